"""Made-up histories of one small project, each with planted causes among harmless commits."""

import json
import random
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

FILES = {
    "README.md": "A classifier.\n",
    "settings.json": '{\n  "name": "run 0",\n  "rate": 0.3,\n  "epochs": 6,\n  "penalty": 0.0\n}\n',
    "prepare.py": '''\
"""Reads and scales the rows."""
import csv
import statistics

CLIP = 9.0


def load(path):
    with open(path) as file:
        rows = list(csv.DictReader(file))
    features = [[float(row['a']), float(row['b'])] for row in rows]
    return features, [int(row['label']) for row in rows]


def scale(column):
    centre = statistics.mean(column)
    width = statistics.stdev(column)
    scaled0 = [(value - centre) / width for value in column]
    return [max(-CLIP, min(CLIP, value)) for value in scaled0]
''',
    "model.py": '''\
"""Logistic regression."""
import math
import random

DECAY = 0.0


def chance(weights, row):
    total0 = sum(weight * value for weight, value in zip(weights, row))
    return 1 / (1 + math.exp(-total0))


def fit(rows, labels, rate, epochs, penalty):
    weights = [random.gauss(0, 0.1) for _ in rows[0]]
    order = list(range(len(rows)))
    for epoch in range(epochs):
        random.shuffle(order)
        for index in order:
            error = chance(weights, rows[index]) - labels[index]
            weights = [w - rate * (error * x + penalty * DECAY * w) for w, x in zip(weights, rows[index])]
    return weights
''',
    "train.py": """\
import json
import math
import random

from model import chance, fit
from prepare import load, scale

random.seed(4)
settings = json.load(open('settings.json'))
features, labels = load('rows.csv')
rows = list(zip(*[scale(column) for column in zip(*features)]))
weights = fit(rows[:30], labels[:30], settings['rate'], settings['epochs'], settings['penalty'])
chances = [chance(weights, row) for row in rows[30:]]
losses = [-math.log(p if label else 1 - p) for p, label in zip(chances, labels[30:])]
print(f'test loss: {sum(losses) / len(losses):.6f}')
""",
}
RUN_NOTEBOOK = """\
import json
for cell in json.load(open('train.ipynb'))['cells']:
    if cell['cell_type'] == 'code':
        exec(''.join(cell['source']))
"""


class Planted(NamedTuple):
    """`mark` is text that stands on the line as the file is now. `commit` counts from 1."""

    mark: str
    commit: int | None


class History:
    def __init__(self, name, quiet=6):
        """Up to `quiet` harmless commits stand between any two planted ones."""
        self.random, self._quiet = random.Random(name), quiet
        rows = [(self.random.gauss(5, 2), self.random.gauss(0, 3)) for _ in range(40)]
        lines = [f"{a:.3f},{b:.3f},{int(a + b + self.random.gauss(0, 2) > 5)},note0" for a, b in rows]
        self.files = FILES | {"rows.csv": "\n".join(["a,b,label,note", *lines, ""])}
        self.is_a_notebook = False
        self.planted, self.commits, self.head = [], [], None

    def commit(self, *parents):
        self.commits.append((parents or ((self.head,) if self.head else ()), self._stored_files()))
        self.head = len(self.commits)

    def edit(self, old, new):
        """Whatever the file is called by now, and whatever its quotes are."""
        for spelling in (str, lambda text: text.replace("'", '"')):
            for path, text in self.files.items():
                if spelling(old) in text:
                    self.files[path] = text.replace(spelling(old), spelling(new), 1)
                    return
        raise KeyError(old)

    def cause(self, old, new, mark=None, *, is_committed=True):
        """The commit has harmless edits too."""
        self.edit(old, new)
        for _ in range(4):
            self.decoy()
        if is_committed:
            self.commit()
        self.planted.append(Planted(mark or new, self.head if is_committed else None))
        if is_committed:
            self.harmless()

    def change(self, old, new):
        """A commit that is no cause of today's result."""
        self.edit(old, new)
        self.commit()
        self.harmless()

    def harmless(self, count=None):
        for _ in range(self.random.randint(2, self._quiet) if count is None else count):
            self.decoy()
            self.commit()

    def decoy(self):
        number = self.random.randrange(1, 10**6)
        path = self.random.choice([path for path in self.files if path.endswith(".py")])
        kind = self.random.randrange(8)
        if kind == 0:
            self.files["README.md"] += f"Note {number}.\n"
        elif kind == 1:
            self.files[path] += f"# remark {number}\n"
        elif kind == 2:
            self.files[path] += f"\n\ndef unused{number}(x):\n    return x * {number}\n"
        elif kind == 3:
            self._replace_everywhere(r"run \d+", f"run {number}")
        elif kind == 4:
            name = self.random.choice(["scaled", "total"])
            self._replace_everywhere(rf"\b{name}\d+\b", f"{name}{number}")
        elif kind == 5:
            lines = self.files["rows.csv"].split("\n")
            row = self.random.randrange(1, len(lines) - 1)
            lines[row] = re.sub(r"note\d+", f"note{number}", lines[row])
            self.files["rows.csv"] = "\n".join(lines)
        elif kind == 6:
            self.files[path] += f"print('loaded {path[0]}')\n"
        else:
            self._replace_everywhere(r'Logistic regression[^"]*', f"Logistic regression, take {number}.")

    def reformat(self):
        """Other quotes, other indentation, and one argument to a line."""
        for path, text in self.files.items():
            if path.endswith(".py"):
                text = re.sub(r"(?m)^(    )+", lambda found: " " * (len(found[0]) // 2), text)
                text = re.sub(r"= fit\((.*)\)", lambda call: _exploded(call[1]), text)
                self.files[path] = text.replace("'", '"')
        self.files["settings.json"] = json.dumps(json.loads(self.files["settings.json"]), indent=4) + "\n"

    def rename(self, module, name):
        self.files[f"{name.replace('.', '/')}.py"] = self.files.pop(f"{module}.py")
        self.edit(f"from {module} import", f"from {name} import")

    def write(self, root: Path) -> list[str]:
        """Makes the repository, and gives the hashes of the commits."""
        stream, written = [], {}
        for number, (parents, files) in enumerate(self.commits, 1):
            stream += [f"commit refs/heads/main\nmark :{number}\ncommitter A <a@a.invalid> {number} +0000\n"]
            stream += [_data(f"Change {number}")]
            stream += [
                f"{word} :{parent}\n" for word, parent in zip(("from", "merge"), parents, strict=False)
            ]
            before = written[parents[0]] if parents else {}
            stream += [f"D {path}\n" for path in before.keys() - files.keys()]
            changed = [path for path in files if files[path] != before.get(path)]
            stream += [f"M 100644 inline {path}\n{_data(files[path])}" for path in changed]
            written[number] = files
        script = (
            "git init -qb main && git fast-import --quiet --export-marks=.git/marks && git reset -q --hard"
        )
        subprocess.run(script, shell=True, cwd=root, input="".join(stream).encode(), check=True)
        for path, text in self._stored_files().items():
            (root / path).write_text(text)
        marks = dict(line.split() for line in (root / ".git/marks").read_text().splitlines())
        return [marks[f":{number}"] for number in range(1, len(self.commits) + 1)]

    def place_of(self, mark):
        """The file, the notebook's cell and the line."""
        for path, text in self.files.items():
            is_in_cells = self.is_a_notebook and path == "train.py"
            for number, part in enumerate(_cells_of(text) if is_in_cells else [text], 2):
                if mark in part:
                    line = part[: part.index(mark)].count("\n") + 1
                    return ("train.ipynb", number, line) if is_in_cells else (path, None, line)
        raise KeyError(mark)

    def _replace_everywhere(self, pattern, replacement):
        self.files = {path: re.sub(pattern, replacement, text) for path, text in self.files.items()}

    def _stored_files(self):
        if not self.is_a_notebook:
            return dict(self.files)
        counts = {"execution_count": len(self.commits), "outputs": [], "metadata": {}}
        cells = [
            {"cell_type": "code", "source": source.splitlines(keepends=True), **counts}
            for source in _cells_of(self.files["train.py"])
        ]
        title = {"cell_type": "markdown", "source": ["# Training"], "metadata": {}}
        notebook = json.dumps({"cells": [title, *cells], "metadata": {}, "nbformat": 4}, indent=1)
        return self.files | {"train.ipynb": notebook, "train.py": RUN_NOTEBOOK}


def _cells_of(script):
    return script.split("\n\n", 2)


def _exploded(arguments):
    return "= fit(\n" + "".join(f"  {argument},\n" for argument in arguments.split(", ")) + ")"


def _data(text):
    return f"data {len(text.encode())}\n{text}\n"
