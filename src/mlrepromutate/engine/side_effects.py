"""Warns where the command itself reached out of its sandbox."""

from collections.abc import Iterable
from pathlib import Path

from mlrepromutate.engine.crew import Crew
from mlrepromutate.engine.job import Job
from mlrepromutate.engine.shadows import installs_pointing_at
from mlrepromutate.model.events import Notice


def warn_of_writes(job: Job, outside_writes: Iterable[str]) -> None:
    inside = sorted(path for path in map(Path, outside_writes) if path.is_relative_to(job.root))
    if inside and job.options.execution_mode == "sandbox":
        more = f" and {len(inside) - 1} more" if inside[1:] else ""
        text = (
            f"The command writes to {inside[0]}{more} in the project itself, "
            "through a link or an absolute path. Those writes are real, and later runs see them."
        )
        job.emit(Notice(text, "warning"))


def warn_of_installs(job: Job, crew: Crew) -> None:
    folders = {folder for worker in crew.everyone for folder in worker.site_folders}
    for record in installs_pointing_at(folders, crew.home):
        if not record.resolve().is_relative_to(crew.home):
            text = (
                f"The command installed the sandbox copy into your environment ({record.resolve()}), "
                f"and that copy is now gone. Repair it by running `pip install -e .` in {job.root}."
            )
            job.emit(Notice(text, "warning"))
