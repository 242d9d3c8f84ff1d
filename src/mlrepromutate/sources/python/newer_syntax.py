"""Syntax that the running Python lacks, respelled by LibCST so that `ast` can read the rest.

Everything else keeps its line and its column in bytes. LibCST's parser overflows the native stack
on deeply nested input, so it works in a child process.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

_SECONDS_PER_FILE = 60


def in_older_syntax(texts: list[str]) -> list[str | None]:
    """None for a text that LibCST cannot read either."""
    done: list[str | None] = []
    while rest := texts[len(done) :]:
        done += _answers(rest)
        if len(done) < len(texts):
            done.append(None)  # The one that ended the child.
    return done


def _answers(texts: list[str]) -> list[str | None]:
    # By path and with -P, so that no module in the user's folder is imported.
    command = [sys.executable, "-P", str(Path(__file__).with_name("respelling.py"))]
    request = json.dumps([re.sub(r"\r\n?", "\n", text) for text in texts]).encode()
    try:
        output = subprocess.run(
            command, input=request, capture_output=True, timeout=_SECONDS_PER_FILE * len(texts)
        ).stdout
    except subprocess.TimeoutExpired as expired:
        output = expired.stdout or b""
    return [json.loads(line) for line in output.split(b"\n")[:-1]]
