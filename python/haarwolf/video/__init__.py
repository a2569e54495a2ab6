"""Videos and files of several pages: reading them, following objects through them, and writing them again."""

from haarwolf.video.detecting import VideoFrame, detect_video

__all__ = ["VideoFrame", "detect_video"]
