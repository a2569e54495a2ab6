"""``train_classifier``."""

import os
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

from haarwolf._files import StrPath
from haarwolf._parallel import thread_count
from haarwolf._progress import Monitor
from haarwolf.datasets import Dataset, Request
from haarwolf.datasets.labels import groups_of, labelled_splits
from haarwolf.datasets.survey import survey_photos
from haarwolf.formats import load
from haarwolf.training.splits import training_split

if TYPE_CHECKING:
    from haarwolf.classifier import Classifier, LBPClassifier

KINDS = ("network", "lbp")
_FOR_FITTING = ("start", "checkpoint", "resume")


class Labelled(NamedTuple):
    crops: Dataset
    groups: list[str] | None

    @classmethod
    def read(cls, path: StrPath, split: str | None) -> "Labelled":
        splits = labelled_splits(Request(path, split))
        crops = training_split(splits)
        return cls(crops, groups_of(crops, splits))

    @property
    def labels(self) -> list[str]:
        return [str(crop.labels[0]) for crop in self.crops]


@overload
def train_classifier(
    data: StrPath, kind: Literal["network"] = ..., *, split: str | None = ..., **settings: Any
) -> "Classifier": ...
@overload
def train_classifier(
    data: StrPath, kind: Literal["lbp"], *, split: str | None = ..., **settings: Any
) -> "LBPClassifier": ...
def train_classifier(
    data: StrPath, kind: str = "network", *, split: str | None = None, **settings: Any
) -> Any:
    """Train an image classifier. For images that you hold in memory, call the class's ``fit`` instead.

    Parameters
    ----------
    data : path
        A folder with one subfolder per class, or a table with the columns image, label and optionally group.
    kind : "network" or "lbp"
        Gives a :class:`Classifier` or an :class:`LBPClassifier`.
    split : str
        The split to train on. By default it is the training split, and it is never the test split.
    **settings
        The parameters of that class. A network also takes ``start``, ``checkpoint`` and ``resume``, as
        :meth:`Classifier.fit` does, and ``start`` may be a model's file.
    """
    return fit_classifier(Labelled.read(data, split), kind, settings)


def fit_classifier(data: Labelled, kind: str, settings: dict[str, Any]) -> "Classifier | LBPClassifier":
    from haarwolf.classifier import (  # Only now, since scikit-learn is slow to import.
        Classifier,
        LBPClassifier,
    )

    if kind not in KINDS:
        raise ValueError(f"kind must be {' or '.join(KINDS)}, not {kind!r}")
    arguments = data.crops.to_lists()[0], data.labels, data.groups
    if kind == "lbp":
        model: LBPClassifier = LBPClassifier().set_params(**settings)
        survey_photos(data.crops, thread_count(model.n_jobs), Monitor(model.verbose))
        return model.fit(*arguments)
    fitting = {name: value for name, value in settings.items() if name in _FOR_FITTING}
    if isinstance(fitting.get("start"), str | os.PathLike):
        fitting["start"] = load(fitting["start"])
    network: Classifier = Classifier().set_params(
        **{name: settings[name] for name in settings.keys() - fitting}
    )
    return network.fit(*arguments, **fitting)
