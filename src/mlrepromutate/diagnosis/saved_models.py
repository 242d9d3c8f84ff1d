"""Some models are saved with other bytes in every run, such as pickled tensors. Their values are traced."""

from collections.abc import Iterator

from mlrepromutate.diagnosis.data_flow import leading_to
from mlrepromutate.diagnosis.search import Proof, unseeded_generators
from mlrepromutate.diagnosis.trials import Trials
from mlrepromutate.engine.statements import Statements
from mlrepromutate.engine.tracing import StatementValue, differing_statements
from mlrepromutate.model.report import Change
from mlrepromutate.results.readings import is_hash


def unsteady_files(trials: Trials) -> list[str]:
    return [name for name in trials.unsteady if is_hash(trials.held.results.values.get(name))]


def generators_behind_unsteady_files(trials: Trials, statements: Statements) -> Iterator[Proof]:
    """The unseeded generators that change a value from which such a file is made."""
    held, files = trials.held, unsteady_files(trials)
    if not files:
        return
    file_names = {path.rpartition("/")[2] for path in held.written if any(path in name for name in files)}
    sources = leading_to(file_names, statements.all) if file_names else set()
    values = held.trace.all(StatementValue)
    always_differing = set(differing_statements(values, trials.on_top.trace.all(StatementValue)))
    for key in dict.fromkeys(unseeded_generators(held)) if sources else ():
        run = trials.run(trials.varying([key]))
        places = set(differing_statements(values, run.trace.all(StatementValue))) - always_differing
        if any(statement.node in sources for statement in filter(None, map(statements.at, places))):
            changes = [
                Change(name, held.results.values[name], run.results.values.get(name)) for name in files
            ]
            yield Proof("entropy", run, tuple(changes), key)
