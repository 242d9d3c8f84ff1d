"""The table of libraries."""

import ast
import os
from pathlib import Path

import pytest

from mlrepromutate.probe import libraries


@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        ({}, "/home/ada/.cache/huggingface/hub"),
        ({"XDG_CACHE_HOME": "/cache"}, "/cache/huggingface/hub"),
        ({"XDG_CACHE_HOME": "/cache", "HF_HOME": "~/hf"}, "/home/ada/hf/hub"),
        ({"HF_HOME": "/hf", "HF_HUB_CACHE": "/models/"}, "/models"),
    ],
)
def test_a_download_cache_follows_the_variables(variables, folder):
    cache = libraries.entry("huggingface_hub").download_caches[0]
    assert cache.folder({"HOME": "/home/ada", **variables}) == os.path.normpath(folder)


def test_what_a_dataset_computed_is_no_download():
    caches = libraries.download_caches({"HF_DATASETS_CACHE": "/data"})
    assert os.path.normpath("/data/downloads") in caches and os.path.normpath("/data") not in caches


def test_every_entry_loads_and_is_written_for_python_38():
    for name, library in libraries.table().items():
        ast.parse((Path(libraries.__file__).parent / f"{name}.py").read_text("utf-8"), feature_version=(3, 8))
        assert library.name
