"""The package as users get it: imported, installed, and as the docs show it."""

import doctest
import importlib
import json
import os
import pkgutil
import re
import shutil
import subprocess
import sys

import pytest

import keras_costsens as kc
from tests.helpers import ROOT, run_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


def test_the_import_needs_neither_tfds_nor_matplotlib():
    # Keras itself loads matplotlib where it finds it, so absence is what can be tested.
    code = """
import sys
sys.modules["matplotlib"] = None
from keras_costsens import EDBD
print("tensorflow_datasets" in sys.modules)"""
    assert run_python(code).strip() == "False"


def test_docstring_examples():
    names = [module.name for module in pkgutil.walk_packages(kc.__path__, "keras_costsens.")]
    results = [doctest.testmod(importlib.import_module(n)) for n in names if "__main__" not in n]
    assert sum(result.attempted for result in results) > 5
    assert not any(result.failed for result in results)


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda page: page.name)
def test_the_python_in_the_docs_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    namespace = {}
    exec("\n".join(examples(page)), namespace)
    assert namespace["kc"] is kc


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_in_the_docs_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    links = re.findall(r"\]\((?!http)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "*.egg-info", "build"))
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), site, "zip")
    assert [path.name for path in site.iterdir() if "dist-info" not in path.name] == [kc.__name__]
    code = """
import os, keras_costsens.cli as cli
assert cli.__file__.startswith(os.environ["PYTHONPATH"])
cli.main("compare german_credit --splits 1 --epochs 1 --json --data-dir tfds".split())"""
    out = run_python(code, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(site)})
    assert json.loads(out)["rows"][-1]["method"] == "constant"
