# The tools are those that `make test` installs, so both check alike.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv-test/bin/ruff check --fix
        language: system
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        entry: .venv-test/bin/ruff format
        language: system
        types_or: [python, pyi, markdown]
      - id: lint-imports
        name: lint-imports
        entry: .venv-test/bin/lint-imports
        language: system
        files: ^src/
        pass_filenames: false
