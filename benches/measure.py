"""Measurements that several benchmarks take."""

import subprocess
import sys
from typing import NamedTuple

import numpy as np

import haarwolf as hw
from haarwolf.media.images import find_images

PROGRAM = [sys.executable, "-m", "haarwolf"]

# A child starts with its parent's peak memory on record, so a small process starts the command.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
"""


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} CPU s, {self.megabytes:.0f} MB"


def run_process(command, **options):
    result = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, *command], stdout=subprocess.PIPE, check=True, **options
    )
    return Usage(*map(float, result.stdout.split()))


def mit_cmu_boxes(data):
    """Every image, also those with no face, and its true boxes."""
    images, boxes = hw.read_boxes(data / "mit_cmu/boxes.csv")
    faceless = sorted(set(find_images(data / "mit_cmu/images")) - set(images))
    return [*images, *faceless], [*boxes, *[np.empty((0, 4))] * len(faceless)]


def mit_cmu_report(data, cascade):
    return hw.evaluate(cascade, *mit_cmu_boxes(data))
