"""Notebooks, configs, scripts and Makefiles."""

import json

import pytest
import yaml
from detecting import Found, notebook
from hypothesis import given
from hypothesis import strategies as st

from mlrepromutate.sources.document import Document
from mlrepromutate.sources.json_reader import json_scalars
from mlrepromutate.sources.yaml_reader import yaml_scalars

# Each has one seed, where @ stands.
ONE_SEED = [
    ("c.yaml", "é: 😀\nrun: {seed: @, epochs: 3}  # seed: 1\n"),
    ("c.yaml", "base: &s !!int @\nseed: *s\nother_seed: *s\n"),
    ("c.yaml", "a: 1\n---\nseed_everything: '@'\nnote: |\n  seed: 1\n"),
    ("sweep.yml", "parameters:\n  seed:\n    values:\n      - @\n"),
    ("c.toml", '"é" = 1\n[[runs]]\ndata.random_state = @ # seed = 1\nnote = "seed = 1"\n'),
    ("c.json", '{"é\\"seed\\": 1": 1e+5,\n "runs": [{"seed" : @}]}\n'),
    ("run.sh", "# --seed 1\necho é --seed 1\npython a.py --seed \\\n  @ 2>log\n"),
    ("run.sh", "cat <<E\n--seed 1\nE\npython a.py --num-seeds 3 --seed=@\n"),
    ("run.sh", 'S=@\npython a.py --seed "$S" --name seed_1\n'),
    ("run.sh", "python a.py --seed ${1:-@}\n"),
    ("run.sh", "for s in @; do python a.py --seed $s; done\n"),
    ("C.JSON", '{"seed": @.0}'),
    ("job.slurm", "srun python a.py +trainer.seed=@ lr=1\n"),
    ("Makefile", "SEED ?= @\ntrain:\n\tpython a.py --seed $(SEED)\n"),
    ("Makefile", "train:\n\techo --seed 1\n\tpython a.py --seed @ # --seed 1\n"),
]


@pytest.mark.parametrize("path, text", ONE_SEED)
@pytest.mark.parametrize("line_end, encoding", [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_only_the_seed_changes(tmp_path, path, text, line_end, encoding):
    def saved(seed):
        return text.replace("@", seed).replace("\n", line_end).encode(encoding)

    assert Found(tmp_path, {path: saved("7")}, "random-seed").sources == [saved("8")]


@pytest.mark.parametrize(
    "path, text",
    [
        ("outputs/2024-01-01/.hydra/config.yaml", "seed: 7"),
        ("wandb/run-1/files/config.yaml", "seed: 7"),
        ("eval_results.json", '{"seed": 7}'),
        ("table.json", '[{"seed": 7}]'),
        ("best.yaml", "seed: 7\nval_loss: 0.31"),
        ("vocab.json", '{"seed": 7}'),
        (
            "configs/luck.json",
            '{"kind": "spread", "schema_version": 1, "seeds": [7], "failed": [{"seed": 7}]}',
        ),
        ("mutants.json", '{"candidates": [{"candidate_metadata": {"original_seed": 7}}]}'),
        ("third_party/lib/c.yaml", "seed: 7"),
        ("ignored/c.yaml", "seed: 7"),
    ],
)
def test_records_and_foreign_files_are_left(tmp_path, path, text):
    files = {path: text, ".gitignore": "ignored/", "configs/metrics.yaml": "seed: 1\naux_loss: 0.4"}
    assert Found(tmp_path, files, "random-seed").edits == [("1", "2")]


DATA = st.recursive(
    st.none() | st.booleans() | st.integers(0, 10**9) | st.text(st.characters(codec="utf-8"), max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text('aé😀 :"', max_size=3), inner, max_size=3)
    ),
    max_leaves=8,
)


def leaves(data, keys=()):
    if not isinstance(data, dict | list):
        return [(keys, data)]
    children = data.items() if isinstance(data, dict) else enumerate(data)
    return [leaf for key, child in children for leaf in leaves(child, (*keys, key))]


@given(DATA, st.booleans())
def test_scalars_are_those_that_the_libraries_read_and_stand_at_their_spans(data, is_flat):
    as_json = json.dumps(data, ensure_ascii=is_flat, indent=None if is_flat else 1)
    as_yaml = yaml.safe_dump(
        [data], allow_unicode=True, default_flow_style=is_flat, sort_keys=False, width=999
    )
    for scalars, load, written in [
        (json_scalars(Document("a", as_json)), json.loads, data),
        (yaml_scalars(Document("a", as_yaml)), yaml.safe_load, yaml.safe_load(as_yaml)),
    ]:
        assert [(scalar.keys, scalar.value) for scalar in scalars] == leaves(written)
        assert [load(scalar.text) for scalar in scalars] == [scalar.value for scalar in scalars]


CELLS = [
    "%matplotlib inline\n!pip install a \\\n  b\nimport numpy as np\nfiles = !ls\nnp.random?\n",
    {"cell_type": "markdown", "source": ["np.random.seed(1)"]},
    "%%sql\nSET seed = 1",
    'if True:\n    %cd data\n    name = "é😀\\t"; np.random.seed(@)',
]


@pytest.mark.parametrize("layout", [{}, {"indent": None}, {"ensure_ascii": False}])
def test_a_notebook_changes_only_in_its_cell(tmp_path, layout):
    def saved(seed):
        return notebook(*CELLS, **layout).replace("@", seed).encode()

    found = Found(tmp_path, {"a.ipynb": saved("7")}, "random-seed")
    assert (found.sources, found.skipped) == ([saved("8")], {})
    assert found.candidates[0].location == "a.ipynb:cell 4:3"


@pytest.mark.parametrize(
    "cell",
    [
        "%%time\nseed = 7",
        "%time fit(seed=7)",
        "é = dict(x=1)\n!python a.py --seed 7",
        "%%bash\npython a.py --seed 7",
        "text = ('%d'\n%count)\nseed = 7",
        "await fit(seed=7)",
        {"cell_type": "code", "source": "x = 1\nseed = 7", "outputs": [{"text": ["seed = 1"]}]},
    ],
)
def test_seeds_among_magics(tmp_path, cell):
    assert Found(tmp_path, {"a.ipynb": notebook(cell)}, "random-seed").edits == [("7", "8")]


def test_edits_that_span_a_notebooks_lines_and_cells_are_the_same_as_in_a_file(tmp_path):
    cells = [
        "import torch\nfrom sklearn.model_selection import GroupKFold\n",
        "torch.manual_seed(\n  7\n)\nGroupKFold()",
    ]
    in_file = Found(tmp_path / "file", {"a.py": "".join(cells)}).sources
    in_cells = [
        json.loads(source)["cells"]
        for source in Found(tmp_path / "cells", {"a.ipynb": notebook(*cells)}).sources
    ]
    assert len(in_file) == 4
    assert [
        "".join(line for cell in each for line in cell["source"]).encode() for each in in_cells
    ] == in_file


def test_a_notebook_in_another_language_is_left(tmp_path):
    in_r = json.loads(notebook("seed = 7")) | {"metadata": {"kernelspec": {"language": "R"}}}
    assert Found(tmp_path, {"a.ipynb": json.dumps(in_r)}).edits == []
