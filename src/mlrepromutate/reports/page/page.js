"use strict";
// A page is complete without this script, which adds the buttons that copy and the filters of a run.
for (const button of document.querySelectorAll("button.copy")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.closest(".copyable").querySelector("pre").textContent);
    button.textContent = "Copied";
  });
}

// The address holds the whole state: #m-ID?group=killed. So a link, a reload and Back all show the same.
const form = document.getElementById("filters");
const mutants = [...document.querySelectorAll(".mutant")];
const CHOICES = ["group", "operator", "file"];
const FIELDS = [...CHOICES, "text"];

function currentPlace() {
  return location.hash.slice(1).split("?")[0];
}

function addressOf(place) {
  const filters = new URLSearchParams();
  for (const name of FIELDS) if (form.elements[name].value) filters.set(name, form.elements[name].value);
  if (form.elements.hideTests.checked) filters.set("hideTests", "1");
  return `#${place}${filters.size ? "?" : ""}${filters}`;
}

function setFilters(filters) {
  for (const name of FIELDS) form.elements[name].value = filters.get(name) ?? "";
  form.elements.hideTests.checked = filters.has("hideTests");
  applyFilters();
}

function applyFilters() {
  const fields = form.elements;
  const words = fields.text.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const mutant of mutants) {
    const text = words.length ? mutant.textContent.toLowerCase() : "";
    mutant.hidden =
      CHOICES.some((name) => fields[name].value && fields[name].value !== mutant.dataset[name]) ||
      (fields.hideTests.checked && "inTest" in mutant.dataset) ||
      !words.every((word) => text.includes(word));
  }
  const shown = mutants.filter((mutant) => !mutant.hidden).length;
  form.querySelector("output").textContent = `${shown} of ${mutants.length}`;
}

function followAddress() {
  setFilters(new URLSearchParams(location.hash.split("?")[1]));
  const target = document.getElementById(currentPlace());
  if (!target) return;
  if (target.hidden) {
    setFilters(new URLSearchParams());
    history.replaceState(null, "", addressOf(target.id));
  }
  for (let part = target.closest("details"); part; part = part.parentElement.closest("details")) part.open = true;
  target.scrollIntoView();
}

function go(place) {
  if (location.hash !== addressOf(place)) history.pushState(null, "", addressOf(place));
  followAddress();
}

function onLink(event, link) {
  event.preventDefault();
  if (link.matches(".skip")) return form.elements.text.focus();
  if (link.matches(".own-link")) navigator.clipboard?.writeText(link.href).catch(() => {});
  // A link in the legend or a table adds its filter to those that are set.
  for (const name of CHOICES) if (name in link.dataset) form.elements[name].value = link.dataset[name];
  go(link.hash.slice(1));
}

function onClick(event) {
  const link = event.target.closest("a[href^='#']");
  const mutant = event.target.closest(".mutant > summary")?.parentElement;
  if (link && !(event.ctrlKey || event.metaKey)) onLink(event, link);
  else if (mutant) history.replaceState(null, "", addressOf(mutant.open ? "mutants" : mutant.id));
}

if (form) {
  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    applyFilters();
    history.replaceState(null, "", addressOf("mutants"));
  });
  form.elements.clear.addEventListener("click", () => {
    setFilters(new URLSearchParams());
    go("mutants");
  });
  document.addEventListener("click", onClick);
  window.addEventListener("hashchange", followAddress);
  // A browser puts back old values of the form just before this event.
  window.addEventListener("pageshow", followAddress);
  applyFilters();
}
