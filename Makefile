# Each target sets up its own environment, and needs only Python 3.11 or newer.
PYTHON ?= python3
TWO_AT_ONCE = --numprocesses 2 --dist loadfile

.PHONY: demo docs test test-torch

demo: .venv/installed
	.venv/bin/depthsr demo

docs: .venv/installed
	.venv/bin/python docs/reference.py

test: .venv-test/installed
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports
	.venv-test/bin/pytest $(TWO_AT_ONCE) --ignore tests/torch_extra

test-torch: .venv-torch/installed
	.venv-torch/bin/mypy
	OMP_NUM_THREADS=1 .venv-torch/bin/pytest $(TWO_AT_ONCE) tests/torch_extra "tests/test_docs.py::test_the_docstrings_examples_run[torch.py]"

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv-test/installed: pyproject.toml
	$(PYTHON) -m venv .venv-test
	.venv-test/bin/pip install --quiet --editable '.[test]'
	touch $@

# pip prefers the CPU build of this version where its sources have one; PIP_EXTRA_INDEX_URL can add PyTorch's own.
.venv-torch/installed: pyproject.toml
	$(PYTHON) -m venv .venv-torch
	.venv-torch/bin/pip install --quiet --editable '.[torch]' torch==2.13.0 mypy pytest pytest-xdist types-PyYAML
	touch $@
