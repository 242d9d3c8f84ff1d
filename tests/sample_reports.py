"""Reports made to order, for tests of what reads them."""

from click.testing import CliRunner
from msgspec import structs

from mlrepromutate.cli.app import app
from mlrepromutate.model.audit import Audit, AuditAnswers
from mlrepromutate.model.diagnosis import Cause, Diagnosis
from mlrepromutate.model.guard import CheckedGuard, GuardCheck
from mlrepromutate.model.report import (
    Change,
    Evidence,
    Execution,
    Framework,
    Mutation,
    OperatorInfo,
    Outcome,
    ProjectInfo,
    Report,
    Validation,
    summarise,
)
from mlrepromutate.model.sanity import Sanity, SanityFinding
from mlrepromutate.model.spread import CurveSpread, Spread
from mlrepromutate.model.why import Reason, TriedCommit, Why
from mlrepromutate.reports.kinds import KINDS, render
from mlrepromutate.reports.storage import write_json
from mlrepromutate.seed_spread.estimates import spread_of


def mutation(name, outcome="survived", *, evidence=None, **fields):
    usual = {
        "id": name,
        "operator": "random-seed",
        "category": "randomness",
        "target": f"{name}.py",
        "line": 4,
        "original": "7",
        "replacement": "8",
        "description": "Change the seed from 7 to 8.",
        "in_test": False,
        "diff": "-seed(7)\n+seed(8)",
        "candidate_metadata": {},
        "reason": f"the reason of {name}",
    }
    return Mutation(outcome=Outcome(outcome), evidence=Evidence(**evidence or {}), **usual | fields)


def changed(name, before=0.884, after=0.849, **fields):
    evidence = {"reached": True, "changes": (Change("accuracy", before, after),), "advice": "Assert on it."}
    return mutation(name, evidence=evidence, **fields)


def report_of(*mutations, command="python check.py", path="/home/someone/study", planned=None, **fields):
    report = Report(
        generated_at_utc="2026-03-01T10:20:30+00:00",
        complete=planned is None,
        project=ProjectInfo(path=str(path)),
        framework=Framework(name="MLReproMutate", version="1.0.0"),
        environment={},
        validation=Validation(command=command, timeout_seconds=300, baseline=Execution(return_code=0)),
        operator=OperatorInfo(name=None, category=None),
        summary=summarise(mutations, planned or len(mutations)),
        mutations=mutations,
    )
    return structs.replace(report, **fields)


def scored(killed, survived, **fields):
    kills = [mutation(f"k{n}", "killed") for n in range(killed)]
    return report_of(*kills, *(mutation(f"s{n}") for n in range(survived)), **fields)


def one_of_each():
    return report_of(
        mutation("dead", evidence={"reached": False}),
        mutation("quiet", evidence={"reached": True, "advice": "Print a result."}, in_test=True),
        changed("slight", 0.5, 0.51),
        changed("large", 0.5, 0.25, operator="data-split", result_metadata={"changed_results": 31}),
        mutation("caught", "killed", evidence={"cause": "check", "failed_tests": ("test_a.py::test_score",)}),
        mutation("crashed", "killed", evidence={"cause": "crash"}),
        mutation("slow", "timeout"),
        mutation("shadowed", "error"),
        mutation("same", "equivalent"),
        mutation("broken", "invalid"),
    )


def saying(text):
    """A report with the text wherever a project or its output can put any."""
    execution = Execution(return_code=1, stdout=text, stderr=f"x{text}")
    own = dict.fromkeys(("target", "original", "replacement", "description", "diff", "reason"), text)
    own |= {"execution": execution, "result_metadata": {"moved_versions": {text: [text, text]}}}
    evidence = {"advice": text, "failed_tests": (text,), "reached_by": (text,)}
    return report_of(
        mutation("a", evidence=evidence | {"changes": (Change(text, text, None), Change(text, 1, 2))}, **own),
        mutation("b", evidence=evidence, **own),
        mutation("c", evidence=evidence | {"reached": False}, **own),
        mutation("d", "killed", evidence=evidence, **own),
        mutation("e", "error", **own),
        command=text,
        warnings=(text,),
        files_written=(text,),
        environment={text: text},
    )


def diagnosis_of(patch=None, **fields):
    epochs = tuple(Change(f"loss [epoch {n}]", 1 / n, 1.1 / n) for n in (20, *range(1, 20)))
    usual = {"source": "entropy", "target": "train.py", "line": 3, "code": "x = random.random()"}
    usual |= {"changes": epochs, "advice": "Seed `random` first.", "is_patched": patch is not None}
    causes = (Cause(**usual | fields),)
    return Diagnosis(command="python train.py", repeats=False, causes=causes, runs=9, patch=patch)


def spread_with(results, **fields):
    """`results` maps a name to the own value and the list of the others."""
    spreads = tuple(spread_of(name, own, values) for name, (own, values) in results.items())
    usual = {"command": "python train.py", "mutated": (), "places": ("train.py:2",)}
    return Spread(seeds=tuple(range(len(spreads[0].values))), results=spreads, **usual | fields)


def spread_with_a_curve():
    runs = [tuple((epoch, (seed + 1) * (1 - epoch / 400)) for epoch in range(1, 301)) for seed in range(4)]
    curve = CurveSpread(name="loss", axis="epoch", end="loss [last]", baseline=runs[0], runs=tuple(runs[1:]))
    results = {
        "loss [last]": (0.25, [0.5, 0.75, 1.0]),
        "tokens": (123456789.5, [123456700, 123456900, 123456800]),
    }
    return spread_with(results, curves=(curve,))


def audit_of_everything():
    leak = SanityFinding(
        check="shuffled-labels",
        target="train.py",
        line=6,
        code="X = SelectKBest(k=30).fit_transform(X, y)",
        evidence="On shuffled labels accuracy is still 0.78, where 0.50 is chance.",
        changes=(Change("accuracy", 0.8125, 0.78125),),
        advice="Split first.",
    )
    answers = AuditAnswers(
        diagnose=diagnosis_of(),
        sanity=Sanity(command="python train.py", findings=(leak,)),
        spread=spread_with_a_curve(),
        run=one_of_each(),
    )
    return Audit(command="python train.py", headline={"accuracy": 0.8125}, answers=answers)


def why_it_fell():
    fall = (Change("accuracy", 0.795, 0.755),)
    diff = "--- a.py\n+++ a.py\n-noise = random.uniform(-0.8, 0.8)\n+noise = random.uniform(-0.9, 0.9)\n"
    edit = Reason(kind="edit", target="a.py", line=9, summary="`0.8` became `0.9`", diff=diff, changes=fall)
    tried = tuple(TriedCommit(commit=f"{n}c0ffee", position=n, value=0.8 - n / 100) for n in range(2))
    return Why(command="python a.py", changes=fall, causes=(edit,), followed="accuracy", tried=tried)


def failed_check():
    moved = (Change("a rather long name of a result [epoch 120]", 123456.789, 0.000012345),)
    guard = CheckedGuard(name="default", command="python train.py", holds=False, compared=3, changes=moved)
    return GuardCheck(changes=moved, guards=(guard,))


def rendered(answer, format):
    kind = next(kind for kind in KINDS.values() if isinstance(answer, kind.answer_type))
    return render(kind, answer, format)


def page_of(answer):
    return rendered(answer, "html")


def saved(report, path):
    write_json(report, path)
    return path


def invoke(name, *arguments):
    """Runs a command in this process. What would be exit status 2 is raised."""
    return CliRunner().invoke(app, [name, *map(str, arguments)], catch_exceptions=False)
