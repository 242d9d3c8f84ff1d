"""The suite as a scorer, for `run --eval` and `calibrate`."""

from mlrepromutate.llm import load_suite


def eval_fn(prompt, cases):
    return load_suite("suite.yaml").with_prompt(prompt).run().score
