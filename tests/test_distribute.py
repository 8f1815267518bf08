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


def test_fit_on_two_logical_cpus():
    check("mirrored", distributed_run.by_fit, [{}])


def test_a_loop_on_two_workers_on_loopback():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (a, b)]}
    configs = [{"cluster": cluster, "task": {"type": "worker", "index": i}} for i in (0, 1)]
    check("workers", distributed_run.by_loop, [{"TF_CONFIG": json.dumps(c)} for c in configs])
