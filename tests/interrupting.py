"""Stopping a training with a real signal, at the moment when a checkpoint appears.

A signal from outside could come after the end on a busy machine, so the file system's rename sends it.
As a program, this takes a signal's number and then the words of a haarwolf command.
"""

import os
import signal
import sys
from contextlib import contextmanager
from unittest.mock import patch

from haarwolf.cli import main


@contextmanager
def signal_at_each_checkpoint(number=signal.SIGINT):
    rename = os.replace

    def rename_and_signal(source, target):
        rename(source, target)
        if str(target).endswith("checkpoint"):
            signal.raise_signal(number)

    with patch("os.replace", rename_and_signal):
        yield


def stopped_after_each_round(train):
    """Calls ``train`` again after each Ctrl-C. Gives its model, and how often it was stopped."""
    with signal_at_each_checkpoint():
        for stops in range(100):
            try:
                return train(), stops
            except KeyboardInterrupt:
                continue
    raise AssertionError("the training makes no progress from one checkpoint to the next")


if __name__ == "__main__":
    with signal_at_each_checkpoint(int(sys.argv[1])):
        main(sys.argv[2:])
