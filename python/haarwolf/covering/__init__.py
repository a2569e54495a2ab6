"""Hiding what a detector finds, in photos and videos."""

from haarwolf.covering.blurring import blur, blur_image

__all__ = ["blur", "blur_image"]
