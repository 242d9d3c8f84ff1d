"""Python's caches of compiled code."""

import os
from contextlib import suppress
from glob import escape
from pathlib import Path

from mlrepromutate.workspace.atomic import write_atomically
from mlrepromutate.workspace.scratch import remove
from mlrepromutate.workspace.stamps import BYTECODE_FOLDER


def drop_bytecode(source: Path) -> None:
    """Python trusts a cache with the source's size and second, and 42 to 43 often keeps both."""
    folders = [source.parent / BYTECODE_FOLDER]
    if prefix := os.environ.get("PYTHONPYCACHEPREFIX"):
        folders.append(Path(prefix, *source.parent.parts[1:]))
    for folder in folders if source.suffix == ".py" else []:
        for cached in folder.glob(f"{escape(source.stem)}.*.pyc"):
            cached.unlink(missing_ok=True)


def source_of(cached: Path) -> Path:
    return cached.parent.with_name(f"{cached.name.partition('.')[0]}.py")


def store_bytecode(handed_over: Path) -> None:
    """Puts the bytecode of installed libraries where Python would have. The probe left it in this folder."""
    for file in handed_over.glob(f"**/{BYTECODE_FOLDER}/*.pyc"):
        cached = Path("/", file.relative_to(handed_over))
        with suppress(OSError):
            content = file.read_bytes()
            # The header holds the time of the source, which differs if the run had changed that.
            if int.from_bytes(content[8:12], "little") == int(source_of(cached).stat().st_mtime):
                cached.parent.mkdir(exist_ok=True)
                write_atomically(cached, content)
    remove(handed_over)
