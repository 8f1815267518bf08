import io
import json

import pandas as pd
import pytest

from tests.cli.loan_book import COSTS


@pytest.fixture
def run(command, tmp_path):
    """Runs a command on a table; gives its decisions and notes, or its report."""

    def run(table, name, *arguments, status=0):
        table.to_csv(tmp_path / "rows.csv", index=False)
        if name == "decide":
            ended, out, err = command(name, arguments[0], tmp_path / "rows.csv", *arguments[1:])
        else:
            ended, out, err = command(name, tmp_path / "rows.csv", *arguments, "--json")
        assert ended == status, err
        if status:
            return err
        return (pd.read_csv(io.StringIO(out)), err) if name == "decide" else json.loads(out)

    return run


@pytest.fixture
def scored(run):
    flags = [*COSTS, "--positive", "default", "--probability", "risk"]
    return lambda table, *more, status=0: run(table, "evaluate", *flags, *more, status=status)
