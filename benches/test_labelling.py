"""What suggestions spare a simulated user, and how quickly the page answers."""

import os
import shutil
import time
from itertools import pairwise

import numpy as np
import pytest
from chromium import new_page
from pages import serving
from PIL import Image
from varied_sets import folder_of
from wider import ious

import haarwolf as hw
from haarwolf.labelling.assistant import MODEL_NAME, uncertainty
from haarwolf.labelling.learn import learn
from haarwolf.labelling.store import Store
from haarwolf.labelling.suggestions import suggest
from haarwolf.media.images import as_pixels, upright_size

# The photos that are done at each press of the training button, and at the end.
ROUNDS = (20, 40, 70, 120)


def finish(store, index, photo):
    """With its true boxes."""
    centred = np.hstack([photo.boxes[:, :2] + photo.boxes[:, 2:] / 2, photo.boxes[:, 2:]])
    shares = centred / np.tile(upright_size(store.photos[index]), 2)
    classes = [store.name_class(label, None) for label in photo.labels]
    store.change(
        index, [], [" ".join(map(str, [at, *box])) for at, box in zip(classes, shares, strict=True)], True
    )


def actions(found, photo, good_iou):
    """One for each box that is drawn, deleted, refitted or relabelled. Or one rejects all, to draw anew."""
    fits, count, taken = ious(found.boxes.astype(float), photo.boxes), 0, np.zeros(len(photo.boxes), bool)
    for label, own in zip(found.labels, fits, strict=True):
        own = np.where(taken, 0, own)
        if own.max(initial=0) < 0.3:
            count += 1
            continue
        best = (own + (own >= good_iou) * (photo.labels == label)).argmax()
        taken[best] = True
        count += int(own[best] < good_iou) + int(photo.labels[best] != label)
    return min(count + (~taken).sum(), 1 + len(photo.boxes))


@pytest.mark.parametrize("name", ["bccd", "ppe", "potholes"])
def test_simulated_user(name, data, kept, report, tmp_path):
    """The 120 photos are a random choice, and come in the page's order, the least sure first."""
    photos = hw.read_dataset(folder_of(name, data), "train")
    photos = photos[np.random.default_rng(0).permutation(len(photos))[: ROUNDS[-1]]]
    for index, photo in enumerate(photos):
        shutil.copy(photo.image, tmp_path / f"{index:03}{photo.image.suffix}")
    store, waiting, spent, drawn = Store(tmp_path), list(range(len(photos))), np.zeros(2), 0
    own = tmp_path / MODEL_NAME
    for _ in range(ROUNDS[0]):
        finish(store, index := waiting.pop(0), photos[index])
    for done, until in pairwise(ROUNDS):
        if not (path := kept / f"{name}-labelled-{done}.npz").exists():
            learn(store, own, str(own) if own.exists() else None, 1)
            shutil.copy(own, path)
        detector = hw.load(shutil.copy(path, own))
        lenient = min(detector.min_scores.values()) / 2
        waiting.sort(
            key=lambda at: -uncertainty(detector, detector.detect(photos[at].image, min_score=lenient))
        )
        for _ in range(until - done):
            photo = photos[index := waiting.pop(0)]
            found = suggest(detector, as_pixels(photo.image))
            spent, drawn = (
                spent + [actions(found, photo, iou) for iou in (0.5, 0.7)],
                drawn + len(photo.boxes),
            )
            finish(store, index, photo)
    figure = (
        f"{spent[0] / drawn:.0%} of {drawn} boxes; {spent[1] / drawn:.0%} if a box must fit to an IoU of 0.7"
    )
    report("actions", figure, "50%", spent[0] <= drawn / 2)


@pytest.mark.parametrize("size", [(640, 480), (4000, 3000)], ids=["small", "12 megapixels"])
def test_ten_thousand_photos(size, data, trained, report, tmp_path):
    photos = hw.read_dataset(data / "bccd", "train")[:20]
    for index, photo in enumerate(photos):
        Image.fromarray(as_pixels(photo.image)).resize(size).save(tmp_path / f"{index:05}.jpg", quality=90)
    for index in range(20, 10_000):
        os.link(tmp_path / f"{index % 20:05}.jpg", tmp_path / f"{index:05}.jpg")
    store = Store(tmp_path)
    for index, photo in enumerate(photos):
        finish(store, index, photo.replace(boxes=photo.boxes * size[0] / 640))
    with new_page() as page:
        start = time.perf_counter()
        with serving("label", tmp_path, "--model", trained("bccd")[0]) as server:
            started = time.perf_counter()
            page.goto(server.address)
            page.get_by_text("00020.jpg").wait_for()
            opening = time.perf_counter() - started
            report("opening", f"{opening:.2f} s, after {started - start:.2f} s to start", "2 s", opening < 2)
            page.keyboard.press("t")
            page.wait_for_function("() => document.getElementById('progress').value > 0", timeout=120_000)
            seconds = []
            for _ in range(10):
                page.wait_for_timeout(1000)
                seconds.append(page.evaluate(_TIME_NEXT_PHOTO) / 1000)
            assert server.api("status")["training"]["is_running"]
    report(
        "the next photo, while training",
        f"{np.median(seconds):.3f} s; at worst {max(seconds):.3f} s",
        "0.2 s",
        max(seconds) < 0.2,
    )


_TIME_NEXT_PHOTO = """async () => {
    const [title, start] = [document.getElementById("title"), performance.now()], before = title.textContent;
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
    while (title.textContent === before) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""
