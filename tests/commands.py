"""Running the command line, and reading its rows."""

import csv
import io
import sys

from click.testing import CliRunner

from haarwolf.cli import main

PROGRAM = [sys.executable, "-m", "haarwolf"]


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))
