PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-heavy lint

# Works on a copy, so that the example stays as it is.
demo: .venv/.core
	@set -e; copy=$$(mktemp -d); trap 'rm -rf "$$copy"' EXIT; cp -r examples/unrepeatable/. "$$copy"; cd "$$copy"; \
	step() { printf '\n$$ %s\n' "$$1"; sh -c "$$1"; }; \
	step 'mlrepromutate audit -c "python train.py" --patch fix.patch'; \
	step 'git apply fix.patch'; \
	step 'mlrepromutate guard record -c "python train.py"'; \
	step 'mlrepromutate audit'

test: .venv/.dev
	$(BIN)/pytest -q -n auto

test-slow: .venv/.dev
	$(BIN)/pytest -q -n auto -m 'slow and not heavy'

# Needs chromium, npm, pdflatex, actionlint and python3.8 on PATH, and downloads two small models.
test-heavy: .venv/.heavy
	$(BIN)/pytest -q -m heavy

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.core: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: .venv/.core
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

.venv/.heavy: .venv/.dev
	$(BIN)/pip install -q torch==2.13.0
	$(BIN)/pip install -q -e '.[semantic]' 'transformers[serving]' playwright \
		gymnasium hydra-core imbalanced-learn ipykernel jax keras lightgbm lightning mlflow nbconvert \
		optuna polars pooch tensorboard torchmetrics wandb xgboost-cpu
	touch $@
