"use strict";
const form = document.getElementById("filters");
const mutants = [...document.querySelectorAll(".mutant")];
const CHOICES = ["group", "operator", "file"];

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

function showOnly(choices) {
  form.reset();
  for (const name of CHOICES) form.elements[name].value = choices[name] ?? "";
  applyFilters();
}

function reveal(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  if (!(target instanceof HTMLDetailsElement)) return;
  if (target.hidden) showOnly({});
  target.open = true;
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link?.hash === "#mutants") showOnly(link.dataset);
  else if (link) reveal(link.hash);
});

if (form) {
  form.hidden = false;
  form.addEventListener("input", applyFilters);
  form.addEventListener("submit", (event) => event.preventDefault());
  applyFilters();
}
reveal(location.hash);
