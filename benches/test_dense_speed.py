"""The dense detector's speed beside YOLO26n, OpenVINO and PyTorch. The peers are the extra `peers`."""

import math
from collections import defaultdict
from functools import partial

import numpy as np
import pytest
from onnx_reference import network_input, onnx_network
from openvino_peers import fastest, forward_passes, yolo_network
from PIL import Image
from varied_sets import HARD

import haarwolf as hw
from haarwolf.media.images import as_pixels
from haarwolf.network import Operation
from haarwolf.training.dense.prepare import STARTING_MODEL, run_for
from haarwolf.training.dense.recipe import Recipe
from haarwolf.training.dense.sizing import choose_sizing
from haarwolf.training.scenes import Photos

_PHOTOS = 30
_YOLO_SIZE = 640


def detector_and_photos(name, data, trained):
    """Test photos of the set's commonest shape, and that shape as the network sees it."""
    detector, by_shape = hw.load(trained(name)[0]), defaultdict(list)
    for photo in hw.read_dataset(data / "sets" / name, "test"):
        pixels = as_pixels(photo.image)
        by_shape[padded_shape(pixels, detector._parts().sizing.size)].append(pixels)
    shape, photos = max(by_shape.items(), key=lambda pair: len(pair[1]))
    return detector, photos[:: max(len(photos) // _PHOTOS, 1)][:_PHOTOS], shape


def padded_shape(pixels, size):
    """With its longer side at `size`, and both sides multiples of 32."""
    return tuple(32 * math.ceil(round(side * size / max(pixels.shape[:2])) / 32) for side in pixels.shape[:2])


def inputs_of(photos, shape):
    pictures = (Image.fromarray(pixels).convert("RGB").resize(shape[::-1]) for pixels in photos)
    return [network_input(np.asarray(picture))["map0"] for picture in pictures]


def detect_each(detector, photos):
    for pixels in photos:
        detector.detect(pixels, n_jobs=1)


@pytest.mark.parametrize("name", ["asl", "potholes", "aquarium"])
def test_equal_size(name, data, trained, race, report, tmp_path):
    """Ours is the whole detection from the photo's own pixels, and the peers' a bare forward pass."""
    detector, photos, shape = detector_and_photos(name, data, trained)
    inputs = inputs_of(photos, shape)
    yolo = forward_passes(yolo_network(len(detector.classes), shape, tmp_path), inputs)
    same = forward_passes(onnx_network(detector, *shape), inputs)
    ours, *peers = race(partial(detect_each, detector, photos), *yolo.values(), *same.values(), rounds=7)
    report(f"a photo, at {shape[1]}x{shape[0]}", f"{1000 * ours / len(photos):.2f} ms")
    for peer, modes, seconds, target in (
        ("YOLO26n", yolo, peers[: len(yolo)], 2.2),
        ("the same network", same, peers[len(yolo) :], 1.8),
    ):
        best, words = fastest(modes, seconds, len(photos))
        report(f"{peer} in OpenVINO", f"{best / ours:.2f}x ({words})", f"{target}x", best >= target * ours)


def test_default_sizes(data, trained, race, report, tmp_path):
    """Ultralytics scales a photo's longer side to 640 pixels, and pads it to a multiple of 32."""
    jobs, yolo = [], defaultdict(list)
    for name in HARD:
        detector, photos, _ = detector_and_photos(name, data, trained)
        shape = padded_shape(photos[0], _YOLO_SIZE)
        network = yolo_network(len(detector.classes), shape, tmp_path)
        for mode, run in forward_passes(network, inputs_of(photos, shape)).items():
            yolo[mode].append(run)
        jobs.append((detector, photos))
    ours, *peers = race(
        lambda: [detect_each(*job) for job in jobs],
        *(lambda runs=runs: [run() for run in runs] for runs in yolo.values()),
        rounds=3,
    )
    count = sum(len(photos) for _, photos in jobs)
    best, words = fastest(yolo, peers, count)
    report("a photo of the five hard sets", f"{1000 * ours / count:.2f} ms")
    report("YOLO26n in OpenVINO at 640", f"{best / ours:.1f}x ({words})", "4x", best >= 4 * ours)


@pytest.mark.parametrize("name", ["aquarium", "potholes", "asl"])
def test_two_threads(name, data, trained, race, report):
    detector, photos, _ = detector_and_photos(name, data, trained)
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
    recipe = Recipe(20, start._parts().network.backbone)
    run = run_for(photos, start, choose_sizing(photos, False, None, None), recipe, [], 0, 1)

    def our_steps():
        run.done = 0
        run.do_round(lambda _: None)

    network = hw.Detector(run.unrounded_arrays())._parts().network
    ours, *peers = race(
        our_steps,
        *(
            torch_steps(torch, network, recipe, layout)
            for layout in (torch.channels_last, torch.contiguous_format)
        ),
        rounds=3,
    )
    speed, ratio = recipe.steps * recipe.batch / ours, min(peers) / ours
    report("one thread", f"{speed:.0f} samples a second, {ratio:.2f}x PyTorch", "2x", ratio >= 2)


def torch_steps(torch, network, recipe, layout):
    nn, layers, channels = torch.nn, torch.nn.ModuleList(), [3]
    ends = [output.map for output in network.series("cells")]
    for index, layer in enumerate(network.layers):
        source, outputs, kernel, stride = layer.input, layer.channels, layer.kernel, layer.stride
        is_normalised = index >= recipe.frozen and index + 1 not in ends
        groups = outputs if layer.operation is Operation.DEPTHWISE else 1
        parts = [
            nn.Conv2d(channels[source], outputs, kernel, stride, kernel // 2, 1, groups, not is_normalised)
        ]
        parts += [nn.BatchNorm2d(outputs)] * is_normalised + [nn.ReLU(inplace=True)] * layer.has_relu
        layers.append(nn.Sequential(*parts).requires_grad_(index >= recipe.frozen))
        channels.append(outputs)
    layers.to(memory_format=layout)
    optimizer = torch.optim.Adam([each for each in layers.parameters() if each.requires_grad], fused=True)
    batch = torch.randn(recipe.batch, 3, recipe.side, recipe.side).contiguous(memory_format=layout)

    def steps():
        for _ in range(recipe.steps):
            maps = [batch]
            for module, layer in zip(layers, network.layers, strict=True):
                result, added = module(maps[layer.input]), layer.added
                if added is not None:
                    is_coarser = maps[added].shape != result.shape
                    result = result + (
                        nn.functional.interpolate(maps[added], scale_factor=2) if is_coarser else maps[added]
                    )
                maps.append(result)
            optimizer.zero_grad()
            sum(maps[end].square().mean() for end in ends).backward()
            optimizer.step()

    return steps
