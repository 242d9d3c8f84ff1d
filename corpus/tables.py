"""The summary in docs/corpus.md and the tables in corpus/results/README.md, from the stored results."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from corpus.manifest import CASES, FOLDER, MANIFEST
from corpus.results import Comparison, Result, load

PAGE = FOLDER.parent / "docs" / "corpus.md"
TABLES = FOLDER / "results" / "README.md"
MARKER = "<!-- The rest of this page is written by `python -m corpus`. -->"

_INTRODUCTION = """\
# Results of the corpus

Written by `python -m corpus`; [the manual](../../docs/corpus.md) has the summary.

- "Other" is TIMEOUT, ERROR, INVALID, EQUIVALENT, and survivors of which the runs cannot tell what moved.
- Pins are only edited, not installed. `mapie-tests`, the slowest case, runs only the study's four operators.
- `mlrepromutate` 0.1.4, by other authors, is compared on the [mutants that it makes](../published.toml).
- `--plain` gives each mutant a new process of its own. Mutants that are themselves random are not compared,
  and a sample takes turns between mutants that never execute and the others."""

_SURVIVED = ("changed", "unchanged", "unexecuted")
_COLUMNS = (
    "mutants",
    "killed",
    "survived, result changed",
    "survived, no visible change",
    "never executed",
    "other",
)
_STUDY_OPERATORS = ("cv-fold-count", "data-split", "dependency-pin", "random-seed")


def page() -> str:
    results = _stored()
    published = [result.published for result in results.values() if result.published]
    plain = [result.plain for result in results.values() if result.plain]
    sections = [
        PAGE.read_text("utf-8").partition(MARKER)[0] + MARKER,
        "## Results",
        _headline(results, _by_operator(results)),
        "## Agreement",
        f"Verdicts equal the published tool's on {_agreeing(published)} mutants that both make, and those of "
        f"`--plain`, which takes no shortcuts, on {_agreeing(plain)}.\n"
        "[The full tables](../corpus/results/README.md) list each operator and case.",
    ]
    return "\n\n".join(sections) + "\n"


def _stored() -> dict[str, Result]:
    return {name: result for name in CASES if (result := load(name))}


def _by_operator(results: Mapping[str, Result]) -> dict[str, Counter[str]]:
    by_operator: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results.values():
        for operator, counts in result.counts.items():
            by_operator[operator].update(counts)
    return by_operator


def _agreeing(comparisons: list[Comparison]) -> str:
    compared = sum(comparison.compared for comparison in comparisons)
    return f"{compared - sum(len(comparison.disagreements) for comparison in comparisons)} of {compared}"


def full_tables() -> str:
    results = _stored()
    by_operator = _by_operator(results)
    operator_rows = [[f"`{name}`", *_cells(counts)] for name, counts in sorted(by_operator.items())]
    sections = [
        _INTRODUCTION,
        "## Outcomes",
        _table(["operator", *_COLUMNS], [*operator_rows, ["all", *_cells(_total(by_operator.values()))]]),
        _table(["case", *_COLUMNS, "seconds"], [_case_row(name, result) for name, result in results.items()]),
        "## Agreement",
        _table(["case", "with `mlrepromutate` 0.1.4", "with `--plain`"], _agreement_rows(results)),
        "## Cases",
        _table(
            ["case", "release", "command"],
            [[c.name, f"{c.package} {c.version}", f"`{c.command}`"] for c in CASES.values()],
        ),
        "## Not restored",
        _table(["release", "why"], [[f"{n.package} {n.version}", n.reason] for n in MANIFEST.not_restored]),
    ]
    return "\n\n".join(sections) + "\n"


def _headline(results: Mapping[str, Result], by_operator: Mapping[str, Counter[str]]) -> str:
    every = _total(by_operator.values())
    four = _total(counts for name, counts in by_operator.items() if name in _STUDY_OPERATORS)
    machines = "; ".join(sorted({result.machine for result in results.values()}))
    minutes = sum(result.seconds for result in results.values()) / 60
    table = _table(
        ["mutants", "killed", "killed, without those never executed", "survivors that changed a result"],
        [
            ["the study's 24 repositories", _share(2, 23), "", ""],
            ["this corpus, the study's four operators", *_shares(four)],
            ["this corpus, all default operators", *_shares(every)],
        ],
    )
    packages = len({CASES[name].package for name in results})
    size = f"{len(results)} cases from {packages} source distributions"
    return f"{size} took {minutes:.0f} minutes on {machines}.\n\n{table}"


def _shares(counts: Counter[str]) -> list[str]:
    killed, survived = counts["killed"], sum(counts[group] for group in _SURVIVED)
    executed = killed + survived - counts["unexecuted"]
    return [_share(killed, killed + survived), _share(killed, executed), _share(counts["changed"], survived)]


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / whole:.1%})" if whole else "none"


def _total(counts: Iterable[Mapping[str, int]]) -> Counter[str]:
    return sum(map(Counter, counts), Counter())


def _cells(counts: Counter[str]) -> list[str]:
    named = [counts[group] for group in ("killed", *_SURVIVED)]
    return [f"{number:,}" for number in (counts.total(), *named, counts.total() - sum(named))]


def _case_row(name: str, result: Result) -> list[str]:
    return [name, *_cells(_total(result.counts.values())), str(result.seconds)]


def _agreement_rows(results: Mapping[str, Result]) -> list[list[str]]:
    compared = {name: (r.published, r.plain) for name, r in results.items() if r.published or r.plain}
    return [[name, *map(_agreement, pair)] for name, pair in compared.items()]


def _agreement(comparison: Comparison | None) -> str:
    if comparison is None:
        return ""
    return "; ".join(comparison.disagreements) or f"{comparison.compared} of {comparison.compared}"


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
