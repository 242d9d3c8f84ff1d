"""A file outside git that the command would make anew never answers for the code."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytestmark = pytest.mark.slow

CACHING = """\
    import os
    factor = float(open("factor.txt").read())
    if not os.path.exists({0!r}):
        os.makedirs(os.path.dirname({0!r}) or ".", exist_ok=True)
        open({0!r}, "w").write(str(0.21 * factor))
    print("accuracy:", open({0!r}).read())
    """


def saved_state(project, *flags, command="python a.py"):
    ran = project.cli("guard", "record", "-c", command, "--this-machine", *flags)
    assert ran.code == 0, ran.text
    return json.loads((project.root / "mlrepromutate.guard.json").read_text())["guards"]["default"][
        "saved_state"
    ]


@pytest.mark.parametrize(
    ("cache", "is_there"), [("x.txt", True), ("data/features.npy", True), ("data/features.npy", False)]
)
def test_a_cache_is_told_from_an_input(project, sandbox, cache, is_there):
    files = {"a.py": CACHING.format(cache), ".gitignore": "*.txt\n*.npy\n", "factor.txt": "2", "data/x": ""}
    project.write(files).commit().shell("python a.py" if is_there else "true")
    assert saved_state(project) == [cache]
    project.shell("python a.py")
    assert project.cli("guard", "check").code == 0
    assert project.write({"factor.txt": "3"}).cli("guard", "check").code == 1
    assert (project.root / cache).read_text() == "0.42"


def test_a_cache_that_only_a_shell_reads(project):
    script = "[ -f cache/f1 ] || { mkdir cache; echo f1: 0.5 > cache/f1; }; cat cache/f1"
    project.write({"a.sh": script, ".gitignore": "cache\n"}).commit().shell("bash a.sh")
    assert saved_state(project, command="bash a.sh") == ["cache"]
    assert saved_state(project, "--link", "cache", command="bash a.sh") == []


def test_a_download_is_an_input_and_is_not_fetched_again(project):
    handler = partial(SimpleHTTPRequestHandler, directory=project.elsewhere)
    (project.elsewhere / "v").write_text("0.5")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        script = f"""\
            import os, urllib.request
            if not os.path.exists("weights.bin"):
                urllib.request.urlretrieve("http://127.0.0.1:{server.server_port}/v", "weights.bin")
            print("f1:", open("weights.bin").read())
            """
        project.write({"a.py": script, ".gitignore": "*.bin\n"}).commit()
        assert project.shell("python a.py").returncode == 0
        assert saved_state(project) == []
        server.shutdown()
