"""Blurring a file, and judging its copy."""

import numpy as np
from clips import FACE_PIXELS, detail

import haarwolf as hw

WRITTEN_VIDEOS = (".mp4", ".mov", ".mkv", ".webm", ".avi")


def blur(source, destination, **settings):
    return hw.blur(hw.load("face-wild"), source, destination, min_size=24, **settings)


def is_hidden(result, source):
    return detail(np.asarray(result)[FACE_PIXELS]) < detail(np.asarray(source)[FACE_PIXELS]) / 2.5
