"""Following objects through a video."""

from haarwolf.tracking.detecting import VideoFrame, detect_video

__all__ = ["VideoFrame", "detect_video"]
