import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from support import Scratch, has_overlays

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# Under nohup or `&` these are ignored, which children would inherit. A handler they do not inherit.
for number in (signal.SIGHUP, signal.SIGINT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def users_environment(tmp_path_factory, monkeypatch):
    """Bytecode is written as it is for users, `python` is this one, and the real cache is left alone."""
    for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def project(tmp_path, users_environment):
    return Scratch(tmp_path)


@pytest.fixture(params=["overlays", "copy"])
def sandbox(request, project):
    """Runs the test in both kinds of sandbox."""
    if request.param == "overlays" and not has_overlays():
        pytest.skip("this machine forbids the namespaces that overlays need")
    project.env["MLREPROMUTATE_SANDBOX"] = request.param
    return request.param
