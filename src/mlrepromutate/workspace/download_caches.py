"""The folders in which libraries keep downloads. Runs share the real ones, so a model is fetched once."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mlrepromutate.probe import libraries
from mlrepromutate.workspace.containment import real_path
from mlrepromutate.workspace.folder_locks import locked


@contextmanager
def download_caches(project: Path) -> Iterator[list[Path]]:
    """The kernel can share only a folder that exists. One made for this goes again if it stays empty."""
    folders = []
    with ExitStack() as cleanup:
        for folder in map(real_path, filter(os.path.isabs, libraries.download_caches(os.environ))):
            # A variable may name a folder that holds much else as the cache.
            if project.is_relative_to(folder) or real_path("~").is_relative_to(folder):
                continue
            with suppress(OSError):
                cleanup.enter_context(_existing(folder))
                folders.append(folder)
        yield folders


@contextmanager
def _existing(folder: Path) -> Iterator[None]:
    missing = [place for place in (folder, *folder.parents) if not place.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # The lock keeps another process of this tool from removing the folder.
        with locked(folder, is_shared=True):
            yield
    finally:
        with suppress(OSError), locked(folder, waits=False):
            for place in missing:
                place.rmdir()
