"""The package as users get it: imported, installed, and as the docs show it."""

import configparser
import contextlib
import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import types

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from scipy import special

import keras_costsens as kc
from keras_costsens.cli import main
from tests.helpers import ROOT, examples, outside, run_python

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_commands(page, folder, *more):
    """Those that fit a model, as they are written. `more` are further flags for `fit`."""
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    text = "".join(block for block in blocks if "keras-costsens fit" in block)
    with contextlib.chdir(folder):
        for line in text.replace("\\\n", "").splitlines():
            program, *words = shlex.split(line, comments=True)
            if program == "keras-costsens":
                assert main([*words, *(more if words[0] == "fit" else ())]) == 0
            else:
                subprocess.run(
                    f"{sys.executable} {line.removeprefix('python')}", shell=True, check=True
                )


@pytest.fixture(scope="module")
def loan_files(tmp_path_factory):
    """What the README's commands make."""
    folder = tmp_path_factory.mktemp("readme")
    (folder / "datasets").symlink_to(ROOT / "datasets")
    run_commands(PAGES[0], folder)
    return folder


@pytest.mark.slow
def test_the_saving_in_the_readme_is_beyond_luck(loan_files):
    report = json.loads((loan_files / "model/report.json").read_text())
    assert report["saved_interval"][0] > 0 and report["warnings"] == []


@pytest.mark.slow
def test_the_two_jobs_with_limits(tmp_path):
    for source in ("example_costs/card_fraud.csv.gz", "raw/donors.csv.gz"):
        shutil.copy(outside(source), tmp_path)
    run_commands(ROOT / "docs/limits.md", tmp_path, "--members", "trees", "--no-refit")
    fraud, mailing = (
        json.loads((tmp_path / m / "report.json").read_text()) for m in ("fraud", "mailing")
    )
    assert fraud["limits"][0]["price"] > 0 and fraud["likeliest_first"]["saved"] > 0
    decided = pd.read_csv(tmp_path / "decided.csv")
    assert (decided["decision"] == "review").groupby(decided["day"]).sum().max() == 25
    gifts = pd.read_csv(tmp_path / "donors.csv.gz")["TargetD"]
    everyone = mailing["constant_costs"]["mail"] / mailing["test_rows"]
    assert everyone == pytest.approx(0.68 - 0.05 * gifts.mean(), abs=0.04)
    assert mailing["limits"][0]["used"] <= mailing["limits"][0]["allowed"] < 501


def the_exported_model_saves_as_much_on_raw_features(page):
    raw, targets = next(iter(page.test))
    labels, costs = kc.unpack(targets)
    loaded = tf.saved_model.load("credit_model")
    served = loaded.signatures["decide"](features=raw, costs=costs)["decision"]
    in_python = kc.assess(page.model, page.test).savings
    assert kc.evaluate(labels, served, costs).savings == pytest.approx(in_python) and in_python > 0


def the_saved_model_decides_as_the_command_did(page):
    assert page.decisions == pd.read_csv("decisions.csv")["decision"].tolist()


def the_cure_for_class_weights_gives_the_true_probabilities(page):
    truth = special.expit(2 * page.x[1500:, :1] - 2)
    assert (
        np.abs(page.calibrated(page.x[1500:]) - truth).mean()
        < 0.06
        < np.mean(page.weighted(page.x[1500:]) - truth)
    )


def the_gev_network_starts_at_the_base_rate(page):
    assert page.loss.link.inverse(page.start.value) == pytest.approx(page.y.mean())
    assert np.mean(page.probabilities) == pytest.approx(page.y.mean(), rel=0.5)
    assert page.scorer.history.history["savings"][-1] > 0


CHECKS = {
    "README.md": the_exported_model_saves_as_much_on_raw_features,
    "formats.md": the_saved_model_decides_as_the_command_did,
    "guide.md": the_cure_for_class_weights_gives_the_true_probabilities,
    "rare_class.md": the_gev_network_starts_at_the_base_rate,
}


def test_the_release_is_described_and_asks_for_what_it_needs():
    assert re.findall(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.M)[0] == kc.__version__
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    assert "pyarrow>=16" in setup["options"]["install_requires"].split()
    assert all(setup["options.extras_require"].values())


def run_tutorial(name):
    """The site shows its output. These tests assert what its text says of that."""
    page, text = {}, (ROOT / "docs" / name).read_text()
    for code in re.findall(r"```\{code-cell\} python\n(.*?)```", text, re.DOTALL):
        if "[remove-cell]" not in code:  # that one makes the data
            exec(code.removeprefix(":tags: [remove-output]"), page)
    return page


@pytest.mark.slow
def test_the_table_tutorial(loan_files, tmp_path, monkeypatch):
    shutil.copy(loan_files / "loans.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    page = run_tutorial("table_tutorial.md")
    assert page["result"].saved > 0 and (page["limited"]["decision"] == "decline").sum() == 40


@pytest.mark.slow
def test_the_trial_tutorial():
    page = run_tutorial("trial_tutorial.md")
    assert kc.policy.report(page["plan"].decisions, page["costs"][20_000:]).saved_interval[0] > 0
    assert (page["expected"].columns[page["plan"].decisions] == "call").sum() == 500


@pytest.mark.slow
def test_the_tutorial_on_images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(ROOT / "datasets/digit_folders.py", run_name="__main__")
    page = run_tutorial("tutorial.md")
    assert page["after"].to_dict()["total_cost"] < 0.9 * page["before"].to_dict()["total_cost"]
    is_referred = page["decisions"] == "review"
    is_wrong = page["outputs"]["probabilities"].numpy().argmax(axis=1) != page["labels"].numpy()
    assert 0 < is_referred.mean() < 0.4 and is_wrong[~is_referred].mean() < is_wrong.mean() / 2
    (limit,) = page["final"].guarantees
    assert is_wrong[~is_referred].mean() == pytest.approx(limit.rate)
    assert limit.price > 0 and limit.rate_interval[0] < limit.at_most < is_wrong.mean()


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if examples(p) and p.stem != "pretrained"],
    ids=lambda page: page.name,
)
@pytest.mark.slow
def test_the_python_in_the_docs_runs(page, loan_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(loan_files, tmp_path / "work", symlinks=True))
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    keras.utils.set_random_seed(0)
    namespace = {}
    exec("\n".join(examples(page)), namespace)
    assert page.name in CHECKS or namespace["kc"] is kc
    if page.name in CHECKS:
        CHECKS[page.name](types.SimpleNamespace(**namespace))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_in_the_docs_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", prose):
        target = page.parent / link if link else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


@pytest.mark.slow
def test_the_wheel_runs_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "*.egg-info", "build"))
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), site, "zip")
    assert [path.name for path in site.iterdir() if "dist-info" not in path.name] == [kc.__name__]
    code = """
import os, keras_costsens.cli as cli
from importlib import resources
assert (resources.files("keras_costsens.reports") / "templates/page.html").is_file()
assert cli.__file__.startswith(os.environ["PYTHONPATH"])
cli.main("fit german_credit --out model --epochs 1 --json --data-dir tfds".split())"""
    out = run_python(code, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(site)})
    assert json.loads(out)["rows"][-1]["method"] == "constant"
