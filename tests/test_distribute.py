import contextlib
import json
import os
import socket
import subprocess
import sys

import pytest
import tensorflow as tf

from tests import distributed_run
from tests.helpers import ROOT


def check(mode, train, environments):
    """Each process must end where a single device does, in weights and in metrics."""
    command = [sys.executable, "-m", "tests.distributed_run", mode]
    with contextlib.ExitStack() as stack:
        processes = []
        for extra in environments:
            env = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "no_proxy": "127.0.0.1", **extra}
            processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT, env=env))
            stack.callback(processes[-1].kill)
        expected = distributed_run.outcome(train, tf.distribute.get_strategy())
        for process in processes:
            actual = json.loads(process.communicate(timeout=300)[0])
            for name, figures in expected.items():
                assert actual[name] == pytest.approx(figures, rel=1e-4, abs=1e-6), name


@pytest.mark.slow
def test_fit_on_two_logical_cpus():
    check("mirrored", distributed_run.by_fit, [{}])


@pytest.mark.slow
def test_a_loop_on_two_workers_on_loopback():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (a, b)]}
    configs = [{"cluster": cluster, "task": {"type": "worker", "index": i}} for i in (0, 1)]
    check("workers", distributed_run.by_loop, [{"TF_CONFIG": json.dumps(c)} for c in configs])


@pytest.mark.slow
def test_plain_fit_in_two_jax_processes_on_loopback():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
    env = {**os.environ, "KERAS_BACKEND": "jax", "JAX_PLATFORMS": "cpu", "no_proxy": "127.0.0.1"}
    with contextlib.ExitStack() as stack:
        processes = []
        for arguments in ([], [address, "0"], [address, "1"]):
            command = [sys.executable, "-m", "tests.jax_processes", *arguments]
            processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT, env=env))
            stack.callback(processes[-1].kill)
        outputs = [process.communicate(timeout=100)[0].splitlines()[-1] for process in processes]
    alone, *together = map(json.loads, outputs)
    assert alone["loss"][-1] < alone["loss"][0] and len(set(alone["savings"])) > 1
    for outcome in together:
        for name in ("loss", "savings", "weights"):
            assert outcome[name] == pytest.approx(alone[name], rel=1e-4)
