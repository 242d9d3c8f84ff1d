"""The tables of docs/corpus.md, from the stored results."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from corpus.manifest import CASES, FOLDER, MANIFEST
from corpus.results import Comparison, Result, load

PAGE = FOLDER.parent / "docs" / "corpus.md"
MARKER = "<!-- The rest of this page is written by `python -m corpus`. -->"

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
    results = {name: result for name in CASES if (result := load(name))}
    by_operator: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results.values():
        for operator, counts in result.counts.items():
            by_operator[operator].update(counts)
    operator_rows = [[f"`{name}`", *_cells(counts)] for name, counts in sorted(by_operator.items())]
    sections = [
        PAGE.read_text("utf-8").partition(MARKER)[0] + MARKER,
        "## Results",
        _headline(results, by_operator),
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
