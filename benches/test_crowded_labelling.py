"""How many actions a simulated user needs on crowded photos, until a model counts well.

A click, a drag and a key are each one action. It asks the functions that the page asks, and errs as little
as the true labels do.
"""

import shutil

import numpy as np
import pytest
from varied_sets import folder_of

import haarwolf as hw
from haarwolf.detection.iou import ious
from haarwolf.detection.polygons import as_text, box_round
from haarwolf.labelling.assistant import MODEL_NAME, uncertainty
from haarwolf.labelling.learn import learn
from haarwolf.labelling.marking import outline_under
from haarwolf.labelling.store import Store
from haarwolf.labelling.suggestions import suggest
from haarwolf.media.images import as_pixels

# Before each training: so many more photos, and the objects of the region that is finished in each.
ROUNDS = ((5, 8), (4, 20), (4, 20), (4, 20), (4, 20), (4, 20))
MOST_ACTIONS = 300


class User:
    def __init__(self, store):
        self.store, self.rng, self.examples = store, np.random.default_rng(0), []
        # Naming the class.
        self.actions, self.clicks, self.bad_clicks = 1, 0, 0
        store.name_class("object", None)

    def finish_region(self, index, photo, objects, model):
        pixels = as_pixels(photo.image)
        size, centres = np.array(pixels.shape[1::-1]), photo.boxes[:, :2] + photo.boxes[:, 2:] / 2
        middle = centres[self.rng.integers(len(centres))]
        distances = np.sort(np.abs(centres - middle).max(axis=1))
        reach = distances[objects - 1 : objects + 1].mean() if len(centres) > objects else size.max()
        start, end = np.clip([middle - reach, middle + reach], 0, size)

        def within(boxes):
            return np.flatnonzero(np.abs(boxes[:, :2] + boxes[:, 2:] / 2 - middle).max(axis=1) <= reach)

        found = suggest(model, pixels, 0.05) if model else hw.Detections([])
        found, wanted = found[within(found.xywh)], set(within(photo.boxes).tolist())
        # The slider is one action, and at its end it rejects all.
        choices = [(0, model.min_score if model else 1), *((1, at) for at in np.linspace(0.05, 0.95, 19))]
        options = [
            _reviewed(found[found.scores >= at].xywh, photo.boxes, wanted, cost) for cost, at in choices
        ]
        spent, marked, missing = min(options, key=lambda option: option[0] + len(option[2]))
        self.actions += spent
        for at in sorted(missing):
            marked.append(self._mark(pixels, photo.boxes[at], marked))
        lines = [
            f"0 {as_text(np.hstack([box[:2] + box[2:] / 2, box[2:]]) / np.tile(size, 2), 6)}"
            for box in marked
        ]
        is_whole = len(centres) <= objects
        lines += (
            [] if is_whole else [f"done {as_text(np.array([start + end, 2 * (end - start)]) / size / 2, 6)}"]
        )
        self.store.change(index, [], lines, is_whole)
        # Enter, or else G, a drag and the key for another photo.
        self.actions += 1 if is_whole else 3

    def _mark(self, pixels, true, marked):
        click = true[:2] + true[2:] * self.rng.normal(0.5, 0.08, 2)
        box = box_round(
            outline_under(hw.load("outliner"), pixels, tuple(click), marked, marked or self.examples)
        )
        is_bad = ious(box, [true])[0] < 0.5
        # A bad one is undone, and a box dragged.
        self.actions, self.clicks, self.bad_clicks = (
            self.actions + 1 + 2 * is_bad,
            self.clicks + 1,
            self.bad_clicks + is_bad,
        )
        self.examples = [true if is_bad else box, *self.examples][:30]
        return self.examples[0]


def _reviewed(offered, true, wanted, actions):
    """The actions once the wrong suggestions are deleted, the kept ones, and the objects still to mark."""
    kept = {}
    for box in offered:
        fits = ious(box, true)
        if fits.max() >= 0.5 and fits.argmax() not in kept:
            kept[fits.argmax()] = box
        else:
            actions += 2  # A click on it, and Delete.
    return actions, list(kept.values()), wanted - kept.keys()


def count_errors(model, photos):
    """Of the total, and the sum of each photo's, as shares of the true total."""
    found = np.array([len(each) for each in model.detect_many(photo.image for photo in photos)])
    true = np.array([len(photo.boxes) for photo in photos])
    return found.sum() / true.sum() - 1, np.abs(found - true).sum() / true.sum()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["logs", "nuclei"])
def test_actions_until_it_counts(name, data, report, tmp_path):
    photos, test = (hw.read_dataset(folder_of(name, data), split) for split in ("train", "test"))
    photos = [photos[at] for at in np.random.default_rng(0).permutation(len(photos)) if len(photos[at].boxes)]
    for index, photo in enumerate(photos):
        shutil.copy(photo.image, tmp_path / f"{index:03}{photo.image.suffix}")
    user, waiting, model, path = User(Store(tmp_path)), list(range(len(photos))), None, tmp_path / MODEL_NAME
    good_from = None
    for count, objects in ROUNDS:
        for _ in range(count):
            user.finish_region(index := waiting.pop(0), photos[index], objects, model)
        learn(user.store, path, str(path) if model else None, 1)
        user.actions += 1
        total, per_photo = count_errors(model := hw.load(path), test)
        report(
            f"after {user.actions} actions",
            f"the total is off by {total:+.1%}, and a photo by {per_photo:.1%}",
        )
        # A total that passes through the truth by luck does not count.
        good_from = (good_from or user.actions) if abs(total) <= 0.1 else None
        if per_photo <= 0.1 or user.actions > MOST_ACTIONS:
            break
        waiting.sort(
            key=lambda at: -uncertainty(model, model.detect(photos[at].image, min_score=model.min_score / 2))
        )
    report("clicks that missed an IoU of 0.5", f"{user.bad_clicks} of {user.clicks}")
    is_met = good_from is not None and good_from <= MOST_ACTIONS
    report("actions until the total stays within 10%", good_from or "more", MOST_ACTIONS, is_met)
