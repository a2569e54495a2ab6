"""Finding the photos that an inspector may learn from."""

from pathlib import Path

from haarwolf._messages import listed
from haarwolf.datasets.paths import contents
from haarwolf.datasets.splits import TRAIN, class_folders

GOOD = "good"


def is_good(label: object) -> bool:
    return str(label).casefold() == GOOD


def find_good_photos(folder: Path) -> list[Path]:
    """One faulty part among them would teach that its fault is fine, so a doubtful folder is refused."""
    if not folder.is_dir():
        raise ValueError(f"{folder}: there is no such folder of good photos")
    images = contents(folder)[0]
    places = class_folders(folder, images, test_is_split=True)
    wanted = TRAIN if any(split == TRAIN for split, _ in places.values()) else None
    labels = {place: label for place, (split, label) in places.items() if split == wanted}
    names = sorted(set(labels.values()))
    if any(map(is_good, names)):
        labels = {place: label for place, label in labels.items() if is_good(label)}
    elif len(names) > 1:
        raise ValueError(
            f"{folder}: it has the subfolders {listed(filter(None, names))}, and none is called {GOOD}. "
            f"Name the one with the good parts; if all are good, put them in one folder called {GOOD}"
        )
    if not labels:
        raise ValueError(
            f"{folder}: there are no images in it" + " outside its held-out splits" * bool(images)
        )
    return [image for image in images if image.parent in labels]
