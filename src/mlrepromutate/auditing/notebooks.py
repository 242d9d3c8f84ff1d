"""The outputs that are saved in a notebook are claims. A fresh run should give them."""

import os
from collections.abc import Iterator
from pathlib import Path

from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.job import Job
from mlrepromutate.model.audit import StoredOutputs
from mlrepromutate.model.report import Change
from mlrepromutate.results.compare import agree
from mlrepromutate.results.reader import Outputs, read_outputs
from mlrepromutate.results.readings import Results, is_hash
from mlrepromutate.results.vocabulary import names_a_metric


def stored_outputs(job: Job, baseline: Baseline) -> Iterator[StoredOutputs]:
    """For each notebook that the command reads, and that was saved with results."""
    run = baseline.shown
    fresh = _without_notebook_names(run.results.values)
    for path in sorted(run.trace.read):
        if not (path.endswith(".ipynb") and (job.root / path).is_file()):
            continue
        stored = _without_notebook_names(_results_in(job, baseline, path))
        # A stored value that the fresh run lacks is most often a timing, which runs leave out.
        names = [name for name in stored if name in fresh or names_a_metric(name)]
        if names:
            differing = [name for name in names if not agree(stored[name], fresh.get(name))]
            changes = tuple(Change(name, stored[name], fresh.get(name)) for name in differing)
            yield StoredOutputs(notebook=path, compared=len(names), changes=changes)


def _results_in(job: Job, baseline: Baseline, notebook: str) -> Results:
    nothing = Path(os.devnull)
    outputs = Outputs(job.root, nothing, nothing, [notebook], nothing, {}, 0, job.secrets)
    return read_outputs(outputs, baseline.scenario.rules, job.stop.check).values


def _without_notebook_names(results: Results) -> Results:
    """The fresh run may save its notebook under another name, or print the results."""
    return {name.rpartition(".ipynb: ")[2]: value for name, value in results.items() if not is_hash(value)}
