"""Reports made to order, for tests of what reads them."""

from msgspec import structs
from typer.testing import CliRunner

from mlrepromutate.cli.app import build_app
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
from mlrepromutate.reports.storage import write_json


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


def saved(report, path):
    write_json(report, path)
    return path


def invoke(name, *arguments):
    """Runs a command in this process. What would be exit status 2 is raised."""
    return CliRunner().invoke(build_app(name), [name, *map(str, arguments)], catch_exceptions=False)
