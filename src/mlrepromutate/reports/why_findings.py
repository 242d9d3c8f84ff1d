"""What `why` found, in words. Every format shows these."""

from mlrepromutate.model.report import Change
from mlrepromutate.model.text import count_of, one_line
from mlrepromutate.model.why import ClaimSearch, Reason, Why
from mlrepromutate.reports.answer_kind import Verdict
from mlrepromutate.reports.cards import Card
from mlrepromutate.reports.changes import values

_NOW = "the files as they are now"


def verdict(why: Why) -> Verdict:
    if why.saved:
        return Verdict("good", f"This machine's run is stored in {why.saved}")
    if why.claim and not why.changes and (why.complete or why.claim.is_found):
        return _verdict_on_claim(why.claim)
    if not why.changes:
        if not why.complete:
            return Verdict("unknown", "The runs were ended before anything was compared")
        return Verdict("good", f"No result has moved, compared with {why.earlier}")
    moved = _move(why.changes[0])
    found = [cause for cause in why.causes if cause.kind != "unknown"]
    if not found:
        return Verdict("unknown", f"{moved}, and no cause was found{'' if why.complete else ' in time'}")
    because = _in_short(found[0]) if len(found) == 1 else count_of(len(found), "cause")
    is_partial = len(found) < len(why.causes) or not why.complete
    return Verdict("bad", f"{moved}{', in part' if is_partial else ''} because of {because}")


def cards(why: Why) -> list[tuple[Card, str | None]]:
    """Each with its diff."""
    return [(_card(cause), cause.diff) for cause in why.causes]


def notes(why: Why) -> list[str]:
    """What was searched, and what is left to do."""
    sentences = []
    if why.saved:
        sentences.append(
            "It holds results, digests and versions, but no data. Send it to the other machine, and run "
            "`mlrepromutate why --against FILE` there with the same command."
        )
    if claim := why.claim:
        if claim.is_found and claim.commit:
            sentences.append(f"Commit {claim.commit[:7]} is the latest found to give {claim.stated}.")
        if claim.tried:
            sentences.append(
                f"Of {count_of(claim.commits, 'commit')} on the main line that can change the result, "
                f"{claim.tried:,} were run."
            )
        if claim.is_found and claim.untried_later:
            sentences.append(
                f"{claim.untried_later:,} later ones lie between runs that agree, and were not run."
            )
        if not claim.is_found and why.complete:
            sentences.append(
                "The number may come from other packages (`--old-python`), another machine (`--against`), "
                "another seed (`spread --claim`), or settings that were never committed."
            )
    if why.how_to_go_on:
        sentences.append(why.how_to_go_on)
    compared = f"Compared with {why.earlier}. " if why.changes else ""
    return [*sentences, f"{compared}This took {count_of(why.runs, 'run')}."]


def _verdict_on_claim(claim: ClaimSearch) -> Verdict:
    value = _value(Change(claim.name, None, claim.value), 1)
    where = f"commit {claim.commit[:7]}" if claim.commit else _NOW
    if not claim.is_found:
        return Verdict(
            "unknown",
            f"No commit that was run gives {claim.name} = {claim.stated}; nearest is {value}, with {where}",
        )
    return Verdict("good", f"{claim.name} is {value} with {where}, which rounds to {claim.stated}")


def _move(change: Change) -> str:
    verb = "went"
    if isinstance(change.baseline, int | float) and isinstance(change.mutant, int | float):
        verb = "fell" if change.mutant < change.baseline else "rose"
    return f"{one_line(change.name, 100)} {verb} from {_value(change, 0)} to {_value(change, 1)}"


def _value(change: Change, side: int) -> str:
    return values(change)[side]


def _in_short(cause: Reason) -> str:
    place = _card(cause).place
    if cause.kind == "edit":
        when = f"in commit {cause.commit[:7]}" if cause.commit else "not yet committed"
        return f"{place}, {cause.summary}, {when}"
    first = f"; {place} is the first statement that differs" if place else ""
    if cause.kind == "package":
        return f"a release: {cause.summary.partition(';')[0]}{first}"
    return f"the machine{first}"


def _card(cause: Reason) -> Card:
    sentences = []
    if cause.kind == "edit":
        sentences.append(
            f"Commit {cause.commit[:7]}: {cause.subject}" if cause.commit else "Not yet committed"
        )
    elif cause.target:
        sentences.append("This is the first statement whose value differs and reaches the result")
    if cause.proof and cause.changes:
        sentences.append(_proof(cause))
    if cause.differences:
        sentences.append(f"What differs: {'; '.join(cause.differences)}")
    heads = {"machine": ("There", "Here"), "unknown": ("Then", "Nearest run")}
    return Card(
        rule=cause.kind,
        title=cause.summary,
        target=cause.target,
        line=cause.line,
        cell=cause.cell,
        code=None if cause.diff else cause.code,
        reason=" ".join(f"{sentence.rstrip('.')}." for sentence in sentences),
        changes=cause.changes,
        change_heads=heads.get(cause.kind, ("Without it", "With it")),
        advice=_advice(cause),
    )


def _proof(cause: Reason) -> str:
    gives = f"gives {_value(cause.changes[0], 0)}{' again' if cause.restores else ''}"
    if cause.proof == "alone":
        return f"Undone alone, it {gives}"
    if cause.proof == "with-others":
        return f"Undone together with the other causes, it {gives}"
    return f"Undone in that commit, it {gives}. It was not undone in today's files"


def _advice(cause: Reason) -> str:
    if cause.package and cause.versions:
        return f"To keep the earlier result, pin `{cause.package}=={cause.versions[0]}`."
    return ""
