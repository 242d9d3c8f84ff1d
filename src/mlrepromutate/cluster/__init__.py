"""The engine's work on a Dask cluster."""

from importlib.util import find_spec

from mlrepromutate.engine.job import Job
from mlrepromutate.model.errors import MLReproMutateError


def examine_on_cluster(job: Job) -> None:
    if find_spec("distributed") is None:
        raise MLReproMutateError(
            '--scheduler needs the cluster extra: in the clone, pip install ".[cluster]"'
        )
    from mlrepromutate.cluster.dispatch import dispatch

    dispatch(job)
