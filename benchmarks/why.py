"""How often `why` names the planted commit and line, whether it lists anything else, and what it costs.

python -m benchmarks.why [WORDS...]    # only the histories whose names have these words
"""

import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import mlrepromutate
from benchmarks.why_histories import History, Planted

CASES = {}
WIDTH = "stdev(column)", "variance(column)"
RATE = '"rate": 0.3', '"rate": 0.1'
SPREAD = "gauss(0, 0.1)", "gauss(0, 0.9)"
TYPO = "import csv", "import cvs"


def case(plant):
    CASES[plant.__name__.replace("_", "-")] = plant
    return plant


@case
def one_word(history):
    history.cause(*WIDTH)


@case
def a_setting(history):
    history.cause(*RATE)


@case
def a_row_of_data(history):
    value = history.files["rows.csv"].split("\n")[7].split(",")[0]
    history.cause(f"\n{value},", "\n77.7,", "77.7,")


@case
def a_seed(history):
    history.cause("seed(4)", "seed(5)")


@case
def an_added_line(history):
    history.cause("    return weights", "    weights[0] *= 0.5\n    return weights", "weights[0] *=")


@case
def a_removed_line(history):
    history.cause("        random.shuffle(order)\n", "", "for index in order")


@case
def another_indentation(history):
    history.cause("            weights = [w", "        weights = [w", "weights = [w -")


@case
def a_notebook(history):
    history.cause("settings['epochs']", "settings['epochs'] - 2")


@case
def a_notebook_and_a_module(history):
    history.cause("seed(4)", "seed(6)")
    history.cause(*WIDTH)


@case
def unseeded(history):
    history.cause(*WIDTH)


@case
def uncommitted(history):
    history.cause(*SPREAD, is_committed=False)


@case
def three_causes(history):
    history.cause(*RATE)
    history.cause(*WIDTH)
    history.cause(*SPREAD, is_committed=False)


@case
def two_causes_in_one_commit(history):
    history.edit(*RATE)
    history.cause(*WIDTH)
    history.planted.append(Planted(RATE[1], history.planted[0].commit))


@case
def causes_that_act_only_together(history):
    history.cause("DECAY = 0.0", "DECAY = 0.5")
    history.cause('"penalty": 0.0', '"penalty": 0.4')


@case
def a_cause_that_a_later_one_hides(history):
    history.cause(*RATE)
    history.cause("settings['rate']", "0.05", "labels[:30], 0.05")


@case
def a_cause_that_an_earlier_one_hides(history):
    history.cause("settings['rate']", "0.05", "labels[:30], 0.05")
    history.cause(*RATE)


@case
def an_edit_that_was_taken_back(history):
    history.change(*RATE)
    history.harmless(20)
    history.cause(*WIDTH)
    history.change(*reversed(RATE))


@case
def a_line_that_was_edited_twice(history):
    history.change(*RATE)
    history.cause(RATE[1], '"rate": 0.02')


@case
def broken_commits_before(history):
    history.change(*TYPO)
    history.change(*reversed(TYPO))
    history.cause(*SPREAD)


@case
def a_cause_among_broken_commits(history):
    history.change(*TYPO)
    history.harmless(30)
    history.cause(*SPREAD)
    history.harmless(30)
    history.change(*reversed(TYPO))


@case
def reformatted_in_the_same_commit(history):
    history.reformat()
    history.cause('settings["epochs"]', 'settings["epochs"] + 1')


@case
def reformatted_later(history):
    history.cause("settings['epochs']", "settings['epochs'] + 1", "] + 1")
    history.reformat()
    history.harmless()


@case
def renamed_in_the_same_commit(history):
    history.rename("prepare", "steps.scaling")
    history.cause(*WIDTH)


@case
def renamed_later(history):
    history.cause(*WIDTH)
    history.rename("prepare", "scaling")
    history.harmless()


@case
def moved_to_another_file_later(history):
    history.cause(*WIDTH)
    text = history.files["prepare.py"]
    start, end = text.index("def scale"), text.index("\n", text.index("    return [max")) + 1
    history.files["scaling.py"] = f"import statistics\n\nCLIP = 9.0\n\n{text[start:end]}"
    history.edit(text[start:end], "from scaling import scale\n")
    history.harmless()


@case
def a_new_name_in_the_same_line(history):
    history.edit("/ width for", "/ spread for")
    history.cause("width = statistics.stdev", "spread = statistics.pstdev")


@case
def on_a_merged_branch(history):
    base, at_base = history.head, dict(history.files)
    history.harmless(9)
    history.cause(*WIDTH)
    branch, on_branch = history.head, history.files
    history.head, history.files = base, at_base | {"NEWS.md": "Soon.\n"}
    history.commit()
    history.files |= on_branch
    history.commit(history.head, branch)
    history.harmless()


@case
def in_a_merge_itself(history):
    base = history.head
    history.harmless(5)
    history.edit(*RATE)
    history.commit(base, history.head)
    history.planted.append(Planted(RATE[1], history.head))
    history.harmless()


@case
def one_of_1000_commits(history):
    history.harmless(610)
    history.cause(*WIDTH)
    history.harmless(1000 - len(history.commits))


@case
def one_of_1000_commits_unseeded(history):
    history.harmless(130)
    history.cause(*RATE)
    history.harmless(1000 - len(history.commits))


class Outcome(NamedTuple):
    # Each is the file, the cell, the line and the commit.
    planted: set
    found: set
    runs: int


def measure(name, root):
    history = History(name)
    history.is_a_notebook = "notebook" in name
    if "unseeded" in name:
        history.edit("random.seed(4)\n", "")
    history.commit()
    history.harmless()
    CASES[name](history)
    hashes = history.write(root)
    answer = mlrepromutate.why(root, "python train.py", since=hashes[0], on_event=lambda _: None)
    planted = {(*history.place_of(mark), commit and hashes[commit - 1]) for mark, commit in history.planted}
    found = {(cause.target, cause.cell, cause.line, cause.commit) for cause in answer.causes}
    return Outcome(planted, found, answer.runs)


def main(words):
    outcomes = {}
    for name in (name for name in CASES if not words or any(word in name for word in words)):
        with TemporaryDirectory() as folder:
            outcome = outcomes[name] = measure(name, Path(folder))
        wrong = (
            "" if outcome.found == outcome.planted else f"planted {outcome.planted}, found {outcome.found}"
        )
        print(f"{name:36} {outcome.runs:3} runs  {wrong}", flush=True)
    right = sum(one.planted <= one.found for one in outcomes.values())
    harmless = sum(len(one.found - one.planted) for one in outcomes.values())
    print(f"\nCommit and line are right in {right} of {len(outcomes)}; {harmless} other causes were listed.")
    print(f"The median is {statistics.median(one.runs for one in outcomes.values()):g} runs.")


if __name__ == "__main__":
    main(sys.argv[1:])
