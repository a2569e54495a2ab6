"""Checking the extra pictures that a trainer takes negatives from."""

from collections.abc import Iterable, Sequence

from haarwolf._files import StrPath
from haarwolf._progress import Monitor
from haarwolf.datasets import Dataset, Photo, as_backgrounds
from haarwolf.datasets.messages import refuse, warn
from haarwolf.images import ImageLike
from haarwolf.training.survey import Fingerprint, fingerprints_or_faults

BackgroundSource = Dataset | Iterable[ImageLike] | StrPath | None

# More damaged files than both of these point to a wrong list, or to a copy that did not finish.
_FEW_DAMAGED = 3
_SHARE_DAMAGED = 0.1


def check_backgrounds(
    source: BackgroundSource,
    marked: Dataset,
    marked_fingerprints: Sequence[Fingerprint],
    threads: int,
    monitor: Monitor,
) -> tuple[list[Photo], list[Fingerprint]]:
    """The backgrounds that add something to the ``marked`` photos, each once, with their fingerprints.

    A few damaged ones are named and passed over. One that is also a marked photo is dropped, because that
    photo is mined with its boxes kept out; one that is also a crop is refused. The backgrounds of a
    Dataset keep their own boxes and ignore regions, which must be kept out of mining too.
    """
    if source is None:
        return [], []
    given = source if isinstance(source, Dataset) else as_backgrounds(source)
    results = fingerprints_or_faults(given, threads, monitor, "checking backgrounds")
    damaged = [result for result in results if isinstance(result, str)]
    if len(damaged) > max(_FEW_DAMAGED, _SHARE_DAMAGED * len(given)) or 2 * len(damaged) >= len(given):
        refuse(damaged, len(given), "backgrounds cannot be read")
    warn(damaged, len(given), "backgrounds cannot be read and are passed over")

    distinct: dict[Fingerprint, Photo] = {}
    for photo, result in zip(given, results, strict=True):
        if isinstance(result, Fingerprint):
            distinct.setdefault(result, photo)
    twins = dict(zip(marked_fingerprints, marked, strict=True))
    shared = [fingerprint for fingerprint in distinct if fingerprint in twins]
    if marked.is_crops:
        pairs = [f"{distinct[fingerprint].origin} is {twins[fingerprint].origin}" for fingerprint in shared]
        refuse(pairs, len(given), "backgrounds are also given as objects")
    if shared:
        monitor.say(f"{len(shared)} backgrounds are marked photos, and their boxes are kept out of mining")
    kept = {fingerprint: photo for fingerprint, photo in distinct.items() if fingerprint not in twins}
    return list(kept.values()), list(kept)
