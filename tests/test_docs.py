"""Every example in the manual and the docstrings runs, every link leads somewhere, and the reference is current."""

import doctest
import inspect
import re
import runpy
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import scans

import depthsr

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
SOURCES = [file for file in sorted((ROOT / "src").rglob("*.py")) if ">>> " in file.read_text("utf-8")]
REFERENCE = runpy.run_path(str(ROOT / "docs/reference.py"))


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)
    assert len(names) > 2


@pytest.mark.parametrize("job", ["Scans", "Robots", "Apps"])
def test_a_recipe_runs_as_written(run, job):
    scans.build(scans.polycam, Path())
    run("upsample scan -s 1 -m nearest -o run.mcap")
    recipe = (ROOT / "docs/devices.md").read_text("utf-8").partition(f"## {job}\n")[2].split("```")[1]
    lines = re.findall(r"^depthsr ([^#\n]* -o (\S+))", recipe, re.MULTILINE)
    for line, output in lines:
        run(line)
        assert Path(output).stat().st_size if job == "Apps" else len(depthsr.open_recording(output)) == 2
    assert lines


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists() and (not heading or heading in anchors(path)), f"{target}#{heading}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: str(source.relative_to(ROOT / "src/depthsr")))
def test_the_docstrings_examples_run(source, tmp_path, monkeypatch):
    if re.search("^import torch", source.read_text("utf-8"), re.MULTILINE):
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    module = import_module(".".join(source.relative_to(ROOT / "src").with_suffix("").parts))
    failed, attempted = doctest.testmod(module, extraglobs={"np": np, "depthsr": depthsr})
    assert attempted and not failed


@pytest.mark.parametrize("name", [name for name, thing in REFERENCE["PUBLIC"].items() if inspect.isfunction(thing)])
def test_a_public_function_has_an_example_and_names_its_arguments(name):
    function = REFERENCE["PUBLIC"][name]
    arguments = inspect.signature(function).parameters
    assert [word for word in [">>>", *arguments] if word not in function.__doc__] == []
    assert set(re.findall(r"^    (\w+): ", inspect.getdoc(function), re.MULTILINE)) <= set(arguments)


def test_the_reference_is_that_of_the_docstrings():
    assert REFERENCE["PAGE"].read_text("utf-8") == REFERENCE["page"](), "run: make docs"
