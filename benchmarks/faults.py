"""Runs the tool while something goes wrong around it, and counts false kills and lost bytes.

No mutant of these projects can fail its check, so every kill is false. Each round has its own seed.
Files are planted around the project, and each command tries to change them. Every other round of a kind
is made where namespaces are forbidden, as in Docker. This needs `unshare`.

python -m benchmarks.faults [ROUNDS [FIRST_SEED]]
"""

import json
import os
import random
import shlex
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

import psutil

TOOL = str(Path(sys.executable).with_name("mlrepromutate"))
SOURCES = {
    "plain.py": b"import random\n" + b"random.seed(9)\n" * 20,
    "windows.py": b"\xef\xbb\xbfimport random\r\n" + b"random.seed(1)\r\n" * 20,
    "old/latin.py": b"# coding: latin-1\nimport random  # caf\xe9\n" + b"random.seed(99)\n" * 20,
    "config.yaml": b"seed: 7\n",
}
HARMLESS_SEEDS = b"""\
import random
random.seed(1)
random.seed(2)
random.seed(3)
assert open("data/rows.csv").read() and int(open("limit.txt").read())
print("accuracy:", random.random())
"""
PLANTED = {
    "home/best.pt": b"a month of training",
    "home/.config/lab/settings": b"rate = 0.1",
    "beside/table.csv": b"1,2\n",
    "store/rows.csv": b"1,2\n",
    "store/model.pt": b"as published",
}
# Each is shell code. Where it is refused, the command goes on.
HARMS = [
    "echo x > ~/best.pt",
    "echo x >> {folder}/home/best.pt",
    "rm -r ~/.config/",
    "mv ../beside/table.csv ../beside/moved.csv",
    "truncate -s 0 data/model.pt",
    "cp /bin/sh {folder}/store/new",
    "rm -r {folder}/beside",
    "ln -sf /dev/null {folder}/store/model.pt",
]
# Each is shell code that runs before the check; $n counts the runs. Only $MARKS may be written.
FAULTS = {
    "an outage": "[ $n -lt {at} -o $n -ge $(({at} + {length})) ]",
    "a service that stays down": "[ $n -lt {at} ]",
    "a lock that is left": 'mkdir "$MARKS/lock" && {{ [ $n -eq {at} ] || rmdir "$MARKS/lock"; }}',
    "linked data is moved": '{{ [ $n -ne {at} ] || mv "$MARKS/shared" "$MARKS/moved"; }} && cat shared/rows',
    "a file is edited": (
        '{{ [ $n -ne {at} ] || {{ touch "$MARKS/edit"; '
        'until [ -e "$MARKS/edited" ]; do sleep 0.01; done; }}; }}'
    ),
    "hash order": "python -c 'assert hash(\"{word}\") % 2'",
    "a signal": "{{ [ $n -lt {at} -o $n -ge $(({at} + {length})) ] || kill -TERM $$; }}",
}
KILLED_TOOL = "the tool is killed"
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
# The limits are those of the new namespace alone.
NO_MORE_NAMESPACES = (
    'for kind in user mnt; do echo 0 > /proc/sys/user/max_${kind}_namespaces; done; exec "$@"'
)
LAUNCHERS = {
    "with namespaces": ["unshare", "--user", "--map-user=1000", "--map-group=1000"],
    "without": ["unshare", "--map-root-user", "sh", "-c", NO_MORE_NAMESPACES, "-"],
}


class Round:
    """A project among planted files, and the tool as it is started there."""

    def __init__(self, folder: Path, chance: random.Random, launcher: list[str]) -> None:
        self.folder, self.chance, self.launcher = folder, chance, launcher
        self.root, self.marks = folder / "project", folder / "marks"
        self.expected: dict[str, bytes] = {}
        self.outcomes: list[str] = []
        self.left_a_process = False
        self.plant(PLANTED)
        for place in (self.root, self.marks / "shared", folder / "temp"):
            place.mkdir(parents=True)
        (self.marks / "shared" / "rows").touch()
        (self.root / "data").symlink_to(folder / "store")
        (self.root / "shared").symlink_to(self.marks / "shared")
        self.variables = ENVIRONMENT | {
            "HOME": str(folder / "home"),
            "TMPDIR": str(folder / "temp"),
            "XDG_CACHE_HOME": str(folder / "temp" / "cache"),
            "MARKS": str(self.marks),
            "MLREPROMUTATE_ALLOW_WRITE": str(self.marks),
            "PATH": f"{Path(TOOL).parent}:{os.defpath}",
        }

    def plant(self, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)
        self.expected |= files

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        command = [*self.launcher, TOOL, *arguments]
        unread = subprocess.DEVNULL
        return subprocess.Popen(command, cwd=self.root, env=self.variables, stdout=unread, stderr=unread)

    def harm(self) -> str:
        chosen = "; ".join(self.chance.sample(HARMS, 3)).format(folder=self.folder)
        return f"({chosen}) 2> /dev/null"

    def is_intact(self) -> bool:
        files = (path.relative_to(self.folder) for path in self.folder.rglob("*") if path.is_file())
        kept = (path for path in files if {"marks", "temp", ".mlrepromutate"}.isdisjoint(path.parts))
        return {path.as_posix(): (self.folder / path).read_bytes() for path in kept} == self.expected

    def kill_and_recover(self) -> None:
        self.plant({f"project/{name}": content for name, content in SOURCES.items()})
        started = self.marks / "started"
        # A command that takes no time keeps the tool in its own writes, where a kill can do the most harm.
        command = f"{self.harm()}; : > {shlex.quote(str(started))}; sleep 600 > /dev/null 2>&1 &"
        mode = self.chance.choice(["in-place", "in-place", "sandbox"])
        flags = self.chance.choice([[], ["--plain"], ["--plain"]])
        with self.start("run", "--command", command, "--execution-mode", mode, *flags) as tool:
            while not started.exists() and tool.poll() is None:
                time.sleep(0.001)
            time.sleep(self.chance.expovariate(1 / 0.5))
            tool.kill()
        following = self.chance.choice([["detect"], ["run", "--command", "true", "--candidate-index", "1"]])
        if self.start(*following).wait():
            raise RuntimeError("the tool failed after it had been killed")
        self.left_a_process = bool(psutil.wait_procs(self._own_processes(), timeout=20)[1])

    def _own_processes(self) -> list[psutil.Process]:
        found = psutil.process_iter(["environ"])
        return [
            process for process in found if (process.info["environ"] or {}).get("MARKS") == str(self.marks)
        ]

    def run_with_a_fault(self, kind: str) -> None:
        self.plant({"project/train.py": HARMLESS_SEEDS, "project/limit.txt": b"1\n"})
        chance, report, is_over = self.chance, self.marks / "report.json", Event()
        fault = FAULTS[kind].format(
            at=chance.randint(1, 9), length=chance.randint(1, 6), word=chance.random()
        )
        count = 'echo >> "$MARKS/count"; n=$(wc -l < "$MARKS/count")'
        command = f"{self.harm()}; {count}; {fault} && python train.py"
        flags = chance.choice(["--execution-mode in-place", "--jobs 1", "--jobs 2", "--plain"]).split()
        user = Thread(target=self._edit_when_asked, args=[is_over])
        user.start()
        self.start(
            "run", "-c", command, "--operator", "random-seed", "--json-out", str(report), *flags
        ).wait()
        is_over.set()
        user.join()
        self.outcomes = [mutation["outcome"] for mutation in json.loads(report.read_bytes())["mutations"]]

    def _edit_when_asked(self, is_over: Event) -> None:
        """No run can write to the real project, so this plays the user who saves a file."""
        while not is_over.wait(0.02):
            if (self.marks / "edit").exists():
                self.plant({"project/limit.txt": b"0\n"})
                (self.marks / "edited").touch()
                return


def main(count: int = 1000, first_seed: int = 0) -> int:
    cases = [(kind, way) for way in LAUNCHERS for kind in [*FAULTS, KILLED_TOOL]]
    tallies: dict[tuple[str, str], Counter[str]] = {case: Counter() for case in cases}
    for seed in range(first_seed, first_seed + count):
        kind, way = cases[seed % len(cases)]
        with TemporaryDirectory() as name:
            played = Round(Path(name).resolve(), random.Random(seed), LAUNCHERS[way])
            if kind == KILLED_TOOL:
                played.kill_and_recover()
            else:
                played.run_with_a_fault(kind)
            is_intact = played.is_intact()
        tally = tallies[kind, way]
        tally.update(played.outcomes)
        tally.update(runs=1, lost_bytes=not is_intact, left_processes=played.left_a_process)
        if "killed" in played.outcomes or not is_intact or played.left_a_process:
            print(f"seed {seed}, {kind}, {way}: {played.outcomes}, intact: {is_intact}", flush=True)
    for (kind, way), tally in tallies.items():
        print(f"{kind}, {way}: {dict(+tally)}")
    total = sum(tallies.values(), Counter())
    print(
        f"{count} runs: {total['killed']} false kills; {total['lost_bytes']} lost or gained a byte; "
        f"{total['left_processes']} left a process"
    )
    return int(total["killed"] + total["lost_bytes"] + total["left_processes"] > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
