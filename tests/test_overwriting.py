"""No file of the user's is lost, and no result is half written."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import keras
import pandas as pd
import pytest

import keras_costsens as kc
from tests.helpers import STORED, loan_table, run_python

FOLDER, ROWS = STORED / "folder_v1", STORED / "folder_v1_rows.csv"
OWN_WORK = ["notes.txt", "assets/logo.png", "variables/list.txt", "saved_model/assets.extra/warmup"]
FIT = "--label status --positive default --cost-fn amount --cost-fp 9 --epochs 1 --quiet"


def small(units=2):
    return keras.Sequential([keras.Input((4,)), keras.layers.Dense(units, "softmax")])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def add_own_work(folder, *more):
    for name in (*OWN_WORK, *more):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return {folder / name: name.encode() for name in (*OWN_WORK, *more)}


def test_export_replaces_only_the_saved_model(tmp_path):
    kc.export(small(), tmp_path)
    own, before = add_own_work(tmp_path, "model.keras"), contents(tmp_path)
    (tmp_path / "saved_model.pb").chmod(0o600)
    kc.export(small(3), tmp_path, overwrite=True)
    after = contents(tmp_path)
    assert own.items() <= after.items() and after.keys() == before.keys()
    assert after[tmp_path / "saved_model.pb"] != before[tmp_path / "saved_model.pb"]
    assert (tmp_path / "saved_model.pb").stat().st_mode & 0o777 == 0o600


@pytest.mark.saved_model
def test_fit_keeps_the_users_files_and_save_drops_the_old_report(command, tmp_path):
    folder = shutil.copytree(FOLDER, tmp_path / "model")
    own, source = add_own_work(folder), folder / "loans.csv"
    loan_table(200).to_csv(source, index=False)
    assert (
        command("fit", source, *FIT.split(), "--members", "trees", "--out", folder, "--overwrite")[
            0
        ]
        == 0
    )
    model = kc.CostSensitiveClassifier.load(folder)
    assert model.classes_.tolist() == ["default", "paid"] and (folder / "report.html").exists()
    model.save(folder, overwrite=True)
    assert not list(folder.glob("report.*")) and source.exists()
    assert own.items() <= contents(folder).items()


@pytest.mark.parametrize("ours, theirs", [(False, "model.keras"), (True, "report.html")])
def test_a_file_of_the_users_with_one_of_our_names_is_not_replaced(command, tmp_path, ours, theirs):
    if ours:
        shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    add_own_work(tmp_path, theirs)
    before = contents(tmp_path)
    status, _, err = command("fit", ROWS, *FIT.split(), "--out", tmp_path, "--overwrite")
    assert status == 2 and f"{theirs} was not written by keras-costsens" in err
    assert contents(tmp_path) == before


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    kc.export(small(), folder)
    return folder


@pytest.mark.parametrize("failing_move", [1, 3, 6, 8])
def test_a_failure_among_the_moves_restores_the_old_model(
    exported, tmp_path, monkeypatch, failing_move
):
    shutil.copytree(exported, tmp_path, dirs_exist_ok=True)
    before, rename, moves = contents(tmp_path), Path.rename, []

    def unreliable(source, destination):
        moves.append(source)
        if len(moves) == failing_move:
            raise KeyboardInterrupt
        return rename(source, destination)

    monkeypatch.setattr(Path, "rename", unreliable)
    with pytest.raises(KeyboardInterrupt):
        kc.export(small(3), tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_decide_refuses_its_input_under_any_name(command, tmp_path, monkeypatch):
    source, folder = tmp_path / "in.xlsx", shutil.copytree(FOLDER, tmp_path / "model")
    pd.read_csv(ROWS).to_excel(source, index=False)
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    before = contents(tmp_path)
    for name in ("in.xlsx", "model/../in.xlsx", "soft", "hard", "model/model.keras"):
        status, _, err = command("decide", folder, source, "--out", tmp_path / name, "--overwrite")
        assert status == 2 and "is the input" in err
    with source.open("a") as appended:
        monkeypatch.setattr(sys, "stdout", appended)
        assert command("decide", folder, source)[0] == 2
    assert contents(tmp_path) == before


@pytest.mark.parametrize("hard_links", [True, False])
def test_of_two_runs_to_one_output_the_later_fails(command, tmp_path, monkeypatch, hard_links):
    def no_links(*paths):
        raise OSError(errno.EPERM, "not on this file system")

    out = tmp_path / "out.csv"
    if not hard_links:
        monkeypatch.setattr(os, "link", no_links)
    assert command("decide", FOLDER, ROWS, "--out", tmp_path / "alone.csv")[0] == 0
    monkeypatch.setattr(os, "fsync", lambda descriptor: out.write_text("the other run"))
    status, _, err = command("decide", FOLDER, ROWS, "--out", out)
    assert status == 2 and "already exists" in err and out.read_text() == "the other run"
    assert sorted(os.listdir(tmp_path)) == ["alone.csv", "out.csv"]


def test_a_replaced_file_keeps_its_mode(command, tmp_path):
    out = tmp_path / "out.csv"
    out.touch(0o600)
    assert command("decide", FOLDER, ROWS, "--out", out, "--overwrite")[0] == 0
    assert out.stat().st_mode & 0o777 == 0o600 and "decision" in out.read_text()


def test_sigterm_leaves_nothing_behind(tmp_path):
    code = """
import os, signal, sys
from keras_costsens.cli import main
os.fsync = lambda *arguments: signal.raise_signal(signal.SIGTERM)
main(sys.argv[1:])"""
    arguments = "decide", FOLDER, ROWS, "--out", tmp_path / "deep/out.csv"
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True)
    assert done.returncode == -signal.SIGTERM and not os.listdir(tmp_path)


@pytest.mark.slow
def test_a_full_disk_is_an_os_error_that_names_the_folder(tmp_path):
    code = """
import os, resource, sys
import keras_costsens as kc
table_model, network = kc.CostSensitiveClassifier.load(sys.argv[1]), kc.models.mlp(4, 2)
sys.dont_write_bytecode = True
for limit in (10_000, 60_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    for write in (table_model.save, lambda path: kc.export(network, path)):
        try:
            write("model")
        except OSError as error:
            print(error.strerror, os.listdir())"""
    lines = run_python(code, FOLDER, cwd=tmp_path).splitlines()
    assert lines == [f"Cannot write {tmp_path / 'model'}: File too large. []"] * 4
