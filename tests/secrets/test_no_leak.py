"""No secret reaches anything that the tool prints or stores."""

import json

import pytest

KEY, ROTATED = "madeUp0123456789", "madeUp9876543210"
ECHOES = """\
    import json, os, pickle, random, sys, zipfile
    random.seed(3)  # The old key was madeUp0123456789.
    settings = {"service": os.environ["SERVICE_API_KEY"], "options": sys.argv[1:], "rate": 0.1}
    json.dump(settings, open("args.json", "w"))
    pickle.dump(settings, open("args.pkl", "wb"))
    with zipfile.ZipFile("checkpoint.pt", "w") as checkpoint:
        checkpoint.write("args.pkl")
        checkpoint.writestr("weights", os.environ.get("WEIGHTS", "old"))
    print(settings)
    print("loss:", random.random())
    """


def stored(*folders):
    files = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
    return "".join(file.read_text(errors="replace") for file in files if file.name != "train.py")


@pytest.mark.slow
def test_not_in_reports_logs_or_the_history(project):
    project.write({"train.py": ECHOES})
    project.env |= {"SERVICE_API_KEY": KEY, "XDG_CACHE_HOME": str(project.elsewhere / "cache")}
    ran = project.run(f"python train.py --password {ROTATED}", "--log-dir", project.elsewhere / "logs", "-v")
    assert ran.outcomes == ["survived"] and "loss" in stored(project.elsewhere / "logs")
    assert "train.py --password <secret>" in stored(project.elsewhere / "cache")
    assert "madeUp" not in ran.text + project.report_path.read_text() + stored(project.elsewhere)


@pytest.mark.slow
def test_a_guard_holds_when_the_key_is_rotated(project):
    project.write({"train.py": ECHOES}).env["SERVICE_API_KEY"] = KEY
    recorded = project.cli("guard", "record", "-c", "python train.py")
    project.env["SERVICE_API_KEY"] = ROTATED
    checked = project.cli("guard", "check")
    assert (recorded.code, checked.code) == (0, 0), checked.text
    assert "madeUp" not in recorded.text + checked.text + stored(project.root)
    project.env["WEIGHTS"] = "new"
    checked = project.cli("guard", "check")
    assert checked.code == 1 and "checkpoint.pt" in checked.text


def test_a_guard_in_which_an_older_release_stored_the_key_still_holds(project):
    guard = {"command": "python a.py", "results": {"args.json: service": KEY}}
    project.write({"mlrepromutate.guard.json": json.dumps({"version": 2, "guards": {"default": guard}})})
    script = (
        "import json, os\njson.dump({'service': os.environ['SERVICE_API_KEY']}, open('args.json', 'w'))\n"
    )
    project.write({"a.py": script}).env["SERVICE_API_KEY"] = KEY
    assert project.cli("guard", "check").code == 0


def test_a_guard_is_not_recorded_with_a_token_in_its_command(project):
    ran = project.write({"a.py": ""}).cli("guard", "record", "-c", f"python a.py --token {KEY}")
    assert ran.refused("$MY_TOKEN") and KEY not in ran.text and len(project.contents()) == 1


def test_not_in_the_message_about_a_command_that_fails(project):
    ran = project.write({"a.py": "import sys\nsys.exit(sys.argv[2])\n"}).cli(
        "spread", "-c", f"python a.py --seed={KEY.count('m')} --api-key={KEY}"
    )
    assert ran.refused("<secret>") and KEY not in ran.text
