"""A detector sees square pixels and an ordinary range, and its boxes refer to the stored frame."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from clips import FACE_PIXELS, portrait, read_video, write_video
from commands import rows, run
from numpy.testing import assert_allclose
from PIL import Image
from skimage import data

import haarwolf as hw
from haarwolf.labelling.preparing import folder_to_label

pytestmark = pytest.mark.usefixtures("in_empty_folder")
PQ, HLG = 16, 18


class Watcher:
    """Keeps the last picture that it was shown."""

    def __init__(self, found=None):
        self.found = found or hw.Detections([])

    def detect(self, image):
        self.seen = image
        return self.found


def anamorphic(pictures, shape, is_sideways=False):
    """A player shows these pictures. Gives the clip, and the scale of its upright frames against them."""
    scales = np.minimum([float(1 / shape), float(shape)], 1)

    def prepare(_, video):
        video.codec_context.sample_aspect_ratio = 1 / shape if is_sideways else shape
        if is_sideways:
            video.set_display_rotation(-90)

    size = (scales * pictures[0].shape[1::-1]).astype(int).tolist()
    frames = [np.rot90(Image.fromarray(own).resize(size), int(is_sideways)) for own in pictures]
    return write_video("a.mp4", frames, sound=False, prepare=prepare), scales


def hdr(picture, transfer, white_nits=203):
    """By the encoding formulas of BT.2087 and BT.2100."""
    wide = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    nits = white_nits * (picture / 255) ** 2.4 @ np.transpose(wide) + 1e-9
    if transfer == PQ:
        power = (nits / 10_000) ** (2610 / 16384)
        signal = ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)
    else:
        scene = nits / 1000 * (nits @ [[0.2627], [0.678], [0.0593]] / 1000) ** (-0.2 / 1.2)
        bright = 0.17883277 * np.log(np.maximum(12 * scene, 1) - 0.28466892) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)
    luma = signal @ [0.2627, 0.678, 0.0593]
    chroma = (signal[..., 2] - luma) / 1.8814, (signal[..., 0] - luma) / 1.4746
    with av.open("a.mkv", "w") as output:
        video = output.add_stream("ffv1", 25)
        context, frame = video.codec_context, av.VideoFrame(*picture.shape[1::-1], "yuv444p10le")
        context.width, context.height, context.pix_fmt = frame.width, frame.height, frame.format.name
        for own in context, frame:
            own.colorspace, own.color_primaries, own.color_trc, own.color_range = 9, 9, transfer, 1
        for plane, samples in zip(
            frame.planes, [64 + 876 * luma, *(512 + 896 * own for own in chroma)], strict=True
        ):
            np.frombuffer(plane, "<u2").reshape(frame.height, -1)[:, : frame.width] = np.rint(samples)
        output.mux([*video.encode(frame), *video.encode()])
    return Path("a.mkv")


def seen_in(clip):
    list(hw.detect_video(watcher := Watcher(), clip))
    return watcher.seen


def error(pixels, reference):
    return np.abs(np.asarray(pixels, float) - reference).mean()


@pytest.mark.parametrize("is_sideways", [False, True])
@pytest.mark.parametrize("shape", [Fraction(2), Fraction(4, 3), Fraction(1, 2)])
def test_the_detector_sees_square_pixels_and_its_answers_are_in_stored_ones(shape, is_sideways):
    picture = portrait()[:160]
    clip, scales = anamorphic([picture], shape, is_sideways)
    watcher = Watcher(hw.Detections([[80, 40, 48, 64]], landmarks=[[[96, 56]]]))
    (frame,) = hw.detect_video(watcher, clip, keep_images=True)
    assert error(watcher.seen, picture) < 7
    assert_allclose(frame.image.shape[1::-1], scales * (256, 160))
    for boxes in frame.found.boxes, frame.found.frames:
        assert_allclose(boxes, [np.tile(scales, 2) * (80, 40, 48, 64)])
    assert_allclose(frame.found.landmarks, [[scales * (96, 56)]])


@pytest.mark.parametrize("angle", [-60, 30, 90])
def test_a_rotated_frame_just_holds_its_object(angle):
    clip, scales = anamorphic([portrait()], Fraction(2))
    found = hw.Detections([[80, 40, 48, 64]], angles=[angle], frames=[[80, 40, 48, 64]])
    (frame,) = hw.detect_video(Watcher(found), clip)
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    axes = np.array([[cos, -sin], [sin, cos]])
    corners = ([[24, 32], [24, -32]] @ axes * scales) @ axes.T
    (own,) = frame.found.frames
    assert_allclose([own[:2] + own[2:] / 2, own[2:]], [(52, 72), 2 * np.abs(corners).max(axis=0)])


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_the_detector_sees_the_colours_that_an_hdr_clip_was_made_from(transfer):
    # Brighter ones are compressed.
    picture = data.coffee()[::4, ::4] // 2
    clip = hdr(picture, transfer)
    assert error(seen_in(clip), picture) < 3 < 6 < error(read_video(clip)[0][1], picture)


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_highlights_keep_their_detail(transfer):
    steps = np.linspace(0, 255, 16).repeat(4)[None, :, None] * np.ones((16, 1, 3))
    assert np.diff(seen_in(hdr(steps, transfer, 1000))[8, 2::4, 1].astype(int)).min() >= 3


def test_blur_covers_a_squeezed_face_where_it_is_stored():
    clip, _ = anamorphic([portrait().clip(60)] * 2, Fraction(4))
    hw.blur(hw.load("face-wild"), clip, "out.mp4", style="solid", min_size=32)
    shown = np.asarray(Image.fromarray(read_video("out.mp4")[0][1]).resize((256, 256)))
    assert shown[FACE_PIXELS].max() < 35 < shown[160:].mean()


def test_a_line_is_given_in_stored_pixels():
    clip, _ = anamorphic([portrait()[:128, left : left + 192] for left in range(48, 0, -6)], Fraction(2))
    printed = rows(run("count", clip, "--min-size", 24, "--line", "42,0,42,128"))
    assert sorted(row["face"] for row in printed) == ["0", "1"]
    assert "96x128" in run("count", clip, "--line", "150,0,150,128", status=1).stderr


def test_a_classifier_sees_the_corrected_picture():
    clip, _ = anamorphic([portrait()], Fraction(2))
    Image.fromarray(seen_in(clip)).save("seen.png")
    stored, seen = rows(run("detect", clip, "seen.png", "--classify", "gender"))
    assert int(stored["x"]) == pytest.approx(int(seen["x"]) / 2, abs=1)
    assert stored["confidence"] == seen["confidence"]


@pytest.mark.parametrize("kind", ["anamorphic", "hdr"])
def test_frames_to_label_are_corrected(kind):
    picture = portrait() // 2
    clip = hdr(picture, PQ) if kind == "hdr" else anamorphic([picture], Fraction(2))[0]
    (saved,) = folder_to_label(clip).iterdir()
    with Image.open(saved) as frame:
        assert error(frame, picture) < 5
