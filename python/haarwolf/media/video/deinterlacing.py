"""Making whole pictures of interlaced frames, whose combs would mislead a detector and show in a browser."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple, cast

import av
from av.filter import Graph


class DecodedFrame(NamedTuple):
    picture: av.VideoFrame
    # When it is shown, and for how long.
    ticks: int
    duration: int


def deinterlaced(frames: Iterator[DecodedFrame]) -> Iterator[DecodedFrame]:
    """One frame for each frame. Those that are not interlaced pass as they are."""
    for (is_interlaced, *_), run in groupby(frames, _kind):
        yield from (_filtered if is_interlaced else iter)(run)


def _kind(frame: DecodedFrame) -> tuple[bool, int, int, str]:
    """A filter is made for one kind of frame."""
    picture = frame.picture
    return picture.interlaced_frame, picture.width, picture.height, picture.format.name


def _filtered(frames: Iterator[DecodedFrame]) -> Iterator[DecodedFrame]:
    """The filter gives each frame once it has seen the next."""
    held = next(frames)
    graph, first = Graph(), held.picture
    graph.link_nodes(
        graph.add(
            "buffer",
            video_size=f"{first.width}x{first.height}",
            pix_fmt=first.format.name,
            time_base=f"1/{av.time_base}",
            colorspace=str(first.colorspace),
            range=str(first.color_range),
        ),
        graph.add("yadif"),
        graph.add("buffersink"),
    ).configure()

    def after(following: av.VideoFrame | None) -> DecodedFrame:
        graph.push(following)
        return held._replace(picture=cast(av.VideoFrame, graph.pull()))

    graph.push(first)
    try:
        for frame in frames:
            yield after(frame.picture)
            held = frame
    except ValueError:
        # The frames up to any damage are all given.
        yield after(None)
        raise
    yield after(None)
