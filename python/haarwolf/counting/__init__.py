"""Counting a video's objects: those that cross lines, and those that stay in zones."""

from haarwolf.counting.events import Event
from haarwolf.counting.video import count_video

__all__ = ["Event", "count_video"]
