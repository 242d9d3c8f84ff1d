import shutil
import subprocess
import sys

import pytest
from support import REPOSITORY, SEEDED
from uv import find_uv_bin

pytestmark = pytest.mark.heavy
FILES = {
    **SEEDED,
    "train.sh": "python loose.py --seed 3\n",
    "config.toml": "seed = 4\n",
    "config.yaml": "seed: 5\n",
    "requirements.txt": "idna==3.6\n",
    "unseeded.py": "import random\nprint('loss:', random.random())\n",
}
COMMANDS = {
    "--help": "diagnose",
    "run -c 'bash train.sh && python strict.py' --json-out report.json": "KILLED",
    "report report.json --format html": "config.toml",
    "run -c 'python strict.py' --execution-mode in-place --operator random-seed": "KILLED",
    "run -c 'python -c \"import idna\"' --dependency-mode resolved --operator dependency-pin": "SURVIVED",
    "diagnose -c 'python unseeded.py' --patch fix.patch": "The patch removes",
    "spread -c 'python loose.py' --seeds 3": "accuracy",
    "guard record -c 'python loose.py'": "Recorded",
    "guard check": "hold",
}


def test_the_lowest_versions_that_we_allow_answer_each_question(project):
    environment, source = project.elsewhere / "environment", project.elsewhere / "source"
    shutil.copytree(REPOSITORY / "src", source / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, source)
    uv = [find_uv_bin(), "--quiet", "--no-config"]
    subprocess.run([*uv, "venv", "--python", sys.executable, environment], check=True)
    install = ["pip", "install", "--python", environment, "--resolution", "lowest-direct"]
    subprocess.run([*uv, *install, "-r", source / "pyproject.toml", source], check=True)
    project.write(FILES)
    for arguments, naming in COMMANDS.items():
        done = project.shell(f"{environment}/bin/mlrepromutate {arguments}")
        assert done.returncode == 0 and naming in done.stdout, (arguments, done.stdout, done.stderr)
