"""The dense detector's speed beside YOLO11n, ONNX Runtime and PyTorch. The peers are the extra `peers`."""

import os
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest
from onnx_reference import network_input, one_thread_session, onnx_session
from PIL import Image
from varied_sets import HARD

import haarwolf as hw
from haarwolf.media.images import as_pixels
from haarwolf.training.dense.prepare import STARTING_MODEL, run_for
from haarwolf.training.dense.recipe import Recipe
from haarwolf.training.dense.sizing import choose_sizing
from haarwolf.training.scenes import Photos

_PHOTOS = 30


def detector_and_photos(name, data, trained):
    detector, test = hw.load(trained(name)[0]), hw.read_dataset(data / "sets" / name, "test")
    return detector, [as_pixels(photo.image) for photo in test[:: len(test) // _PHOTOS][:_PHOTOS]]


def padded_input(pixels, size):
    """With its longer side at `size`, and both sides multiples of 32."""
    shape = np.rint(np.array(pixels.shape[:2]) * size / max(pixels.shape[:2])).astype(int)
    small = np.asarray(Image.fromarray(pixels).convert("RGB").resize(shape[::-1].tolist()))
    return np.pad(small, [(0, -shape[0] % 32), (0, -shape[1] % 32), (0, 0)], constant_values=114)


def test_detecting(data, trained, race, report, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Ultralytics sets OMP_NUM_THREADS to 1, which would hold every later process to one core.
    with patch.dict(os.environ, YOLO_OFFLINE="1"):
        yolo = pytest.importorskip("ultralytics").YOLO("yolo11n.yaml").export(format="onnx", simplify=False)
    yolo, square = (
        one_thread_session(yolo),
        {"images": np.random.default_rng(0).random((1, 3, 640, 640), "f")},
    )
    jobs = [
        (detector, pixels)
        for name in HARD
        for detector, photos in [detector_and_photos(name, data, trained)]
        for pixels in photos
    ]
    session, same = cache(onnx_session), []
    for detector, pixels in jobs:
        small = padded_input(pixels, float(detector._to_state()["size"]))
        same.append((session(detector, *small.shape[:2]), network_input(small)))
    ours, of_yolo, of_same = race(
        lambda: [detector.detect(pixels, n_jobs=1) for detector, pixels in jobs],
        lambda: [yolo.run(None, square) for _ in jobs],
        lambda: [session.run(None, inputs) for session, inputs in same],
        rounds=3,
    )
    report("a photo, from pixels to boxes", f"{1000 * ours / len(jobs):.1f} ms")
    report("YOLO11n's forward pass at 640", f"{of_yolo / ours:.1f}x", "5x", of_yolo >= 5 * ours)
    report("the same network in ONNX Runtime", f"{of_same / ours:.2f}x", "1.3x", of_same >= 1.3 * ours)


@pytest.mark.parametrize("name", ["aquarium", "potholes", "asl"])
def test_two_threads(name, data, trained, race, report):
    detector, photos = detector_and_photos(name, data, trained)
    two, one = race(
        lambda: [detector.detect(pixels, n_jobs=2) for pixels in photos],
        lambda: [detector.detect(pixels, n_jobs=1) for pixels in photos],
        rounds=10,
    )
    report(
        "on one picture", f"{one / two:.2f}x of {1000 * one / len(photos):.1f} ms", "1.6x", one >= 1.6 * two
    )


def test_training(data, race, report):
    """Ours paints its samples and assigns their cells. PyTorch is spared both, and has plain Adam."""
    torch = pytest.importorskip("torch")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    start, photos = hw.load(STARTING_MODEL), hw.read_dataset(data / "sets/potholes", "train")[:100]
    photos = Photos(photos, np.array([as_pixels(photo.image).shape[1::-1] for photo in photos]))
    # Nothing is dropped, so that both do every layer for every sample.
    recipe = Recipe(20, int(start._to_state()["backbone_layers"]))
    run = run_for(photos, start, choose_sizing(photos, False, None, None), recipe, [], 0, 1)

    def our_steps():
        run.done = 0
        run.do_round(lambda _: None)

    rows = run.finished_arrays()["layers"]
    ours, *peers = race(
        our_steps,
        *(
            torch_steps(torch, rows, recipe, layout)
            for layout in (torch.channels_last, torch.contiguous_format)
        ),
        rounds=3,
    )
    speed, ratio = recipe.steps * recipe.batch / ours, min(peers) / ours
    report("one thread", f"{speed:.0f} samples a second, {ratio:.2f}x PyTorch", "2x", ratio >= 2)


def torch_steps(torch, rows, recipe, layout):
    nn, layers, channels = torch.nn, torch.nn.ModuleList(), [3]
    ends = set(range(len(rows) + 1)) - set(rows[:, [0, 6]].ravel().tolist())
    for index, (source, outputs, kernel, stride, is_depthwise, has_relu, _) in enumerate(rows.tolist()):
        is_normalised = index >= recipe.frozen and index + 1 not in ends
        groups = outputs if is_depthwise else 1
        parts = [
            nn.Conv2d(channels[source], outputs, kernel, stride, kernel // 2, 1, groups, not is_normalised)
        ]
        parts += [nn.BatchNorm2d(outputs)] * is_normalised + [nn.ReLU(inplace=True)] * has_relu
        layers.append(nn.Sequential(*parts).requires_grad_(index >= recipe.frozen))
        channels.append(outputs)
    layers.to(memory_format=layout)
    optimizer = torch.optim.Adam([each for each in layers.parameters() if each.requires_grad], fused=True)
    batch = torch.randn(recipe.batch, 3, recipe.side, recipe.side).contiguous(memory_format=layout)

    def steps():
        for _ in range(recipe.steps):
            maps = [batch]
            for layer, (source, *_, added) in zip(layers, rows.tolist(), strict=True):
                result = layer(maps[source])
                if added >= 0:
                    is_coarser = maps[added].shape != result.shape
                    result = result + (
                        nn.functional.interpolate(maps[added], scale_factor=2) if is_coarser else maps[added]
                    )
                maps.append(result)
            optimizer.zero_grad()
            sum(maps[end].square().mean() for end in ends).backward()
            optimizer.step()

    return steps
