"""The ``haarwolf`` command."""

from haarwolf.cli.group import main

__all__ = ["main"]
