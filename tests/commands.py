"""Running the command line, and reading its rows."""

import csv
import io
import os
import sys

import pytest
from click.testing import CliRunner

from haarwolf.cli import main

PROGRAM = [sys.executable, "-m", "haarwolf"]
# Ctrl-C and a kill, as the numbers of their signals.
each_way_to_stop = pytest.mark.parametrize("stop", [2, 9], ids=["ctrl-c", "kill"])
needs_signals = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code in (status if isinstance(status, tuple) else [status]), result.output
    return result


def rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))
