"""Scores published weights. `hub` is a Hugging Face cache with two revisions, so nothing is downloaded."""

import json
from pathlib import Path

from huggingface_hub import hf_hub_download
from sklearn.datasets import load_diabetes
from sklearn.metrics import r2_score

HUB = Path(__file__).parent / "hub"


def run():
    file = hf_hub_download("lab/model", "weights.json", revision="v1", cache_dir=HUB, local_files_only=True)
    weights = json.loads(Path(file).read_text())
    features, target = load_diabetes(return_X_y=True)
    return r2_score(target, features @ weights["coefficients"] + weights["intercept"])


if __name__ == "__main__":
    print(f"r2: {run():.4f}")
