import pickle
import subprocess
import sys
import textwrap

import pytest
from support import REPOSITORY

from mlrepromutate.execution.platform import CAN_FORK_SAFELY, usable_cores
from mlrepromutate.model.options import Options
from mlrepromutate.mutation.selection import select

pytestmark = pytest.mark.skipif(not CAN_FORK_SAFELY or usable_cores() < 2, reason="the work is not forked")
OPENING = """\
import os, signal, threading, time
from mlrepromutate.execution.background import in_background
from mlrepromutate.execution.stopping import Stop
"""


def printed_by(program):
    """In a process of its own, since pytest's may have threads."""
    arguments = [sys.executable, "-c", OPENING + textwrap.dedent(program)]
    return subprocess.run(arguments, capture_output=True, text=True, check=True, timeout=60).stdout.split()


def test_the_work_is_forked_unless_there_are_threads():
    program = """
        with in_background(os.getpid) as wait:
            print(wait(Stop()) == os.getpid())
        threading.Thread(target=time.sleep, args=[60], daemon=True).start()
        with in_background(os.getpid) as wait:
            print(wait(Stop()) == os.getpid())
    """
    assert printed_by(program) == ["False", "True"]


def test_an_error_or_an_outcome_that_cannot_be_sent_is_not_lost():
    program = """
        with in_background(lambda: lambda: "kept") as wait:
            print(wait(Stop())())
        with in_background(lambda: 1 / 0) as wait:
            try:
                wait(Stop())
            except ZeroDivisionError:
                print("raised")
    """
    assert printed_by(program) == ["kept", "raised"]


def test_a_signal_ends_the_wait_and_the_fork():
    program = """
        stop = Stop()
        stop.request(signal.SIGTERM)
        try:
            with in_background(lambda: time.sleep(600)) as wait:
                wait(stop)
        except KeyboardInterrupt:
            print("interrupted")
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            print("no-child")
    """
    assert printed_by(program) == ["interrupted", "no-child"]


@pytest.mark.parametrize("example", ["dependency-pin", "prompt-suite", "seed-removal"])
def test_a_selection_can_be_sent_so_that_candidates_are_not_searched_twice(example):
    selection = select(REPOSITORY / "examples" / example, Options())
    assert selection.mutants and pickle.loads(pickle.dumps(selection)) == selection
