import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
os.environ.setdefault("MPLBACKEND", "Agg")

import gc
import socket
from unittest import mock

import hypothesis
import pytest

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


def pytest_collection_finish():
    """Spare the garbage collector from walking all of TensorFlow's objects again and again."""
    gc.freeze()


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    def refuse(*args, **kwargs):
        raise AssertionError(f"Tried to reach the network: {args}")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)


@pytest.fixture(scope="session")
def data_dir(tmp_path_factory):
    return str(tmp_path_factory.mktemp("tfds"))


@pytest.fixture(scope="session")
def without_saved_model():
    """A context. Writing a table's SavedModel takes longer than fitting it."""
    return lambda: mock.patch("keras_costsens.tabular.serving.saved_model._export")


@pytest.fixture
def no_saved_model(without_saved_model):
    with without_saved_model():
        yield


@pytest.fixture
def command(capsys, request):
    """Runs the command line in this process; gives exit status, output and error text."""
    from keras_costsens.cli import main

    if not request.node.get_closest_marker("saved_model"):
        request.getfixturevalue("no_saved_model")

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
