"""What the labelling page asks of the server."""

import os
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from haarwolf._files import describe
from haarwolf.labelling.assistant import Assistant
from haarwolf.labelling.export import exported
from haarwolf.labelling.marking import outline_under, outlines_in, redrawn
from haarwolf.labelling.pictures import thumbnail, whole_photo
from haarwolf.labelling.server import Api, Content, as_text, serve
from haarwolf.labelling.store import Store
from haarwolf.measuring.scale import Scale
from haarwolf.media.images import Pixels, as_pixels

Points = list[list[float]]


def label_photos(store: Store, model: str | None, effort: float, port: int, opens_browser: bool) -> None:
    def folder() -> dict[str, Any]:
        store.refresh()
        names = {"name": as_text(store.folder.name), "photos": list(map(as_text, store.names))}
        return {**names, "has_outlines": store.has_outlines(), **status()}

    def status() -> dict[str, Any]:
        return {
            # One letter for each photo: new, unfinished or done.
            "states": "".join(store.state(index)[0] for index in range(len(store.photos))),
            "classes": store.classes(),
            "training": asdict(assistant.training),
            "model": assistant.source and as_text(assistant.source.removeprefix(f"{Path.cwd()}{os.sep}")),
            "threshold": assistant.threshold,
            "generation": assistant.generation,
        }

    def labels(index: int) -> dict[str, Any]:
        store.refresh(index)
        try:
            return {"lines": store.lines(index), "state": store.state(index)}
        except ValueError as error:
            return {"lines": [], "state": store.state(index), "locked": as_text(describe(error))}

    def change(
        index: int,
        removed: list[str],
        added: list[str],
        done: bool | None = None,
        classes: Sequence[str] = (),
    ) -> dict[str, Any]:
        """``classes`` are what the page takes the lines' numbers to mean."""
        if list(classes) != store.classes()[: len(classes)]:
            raise ValueError("That was not saved, because the classes were changed elsewhere. Do it again.")
        store.change(index, list(map(str, removed)), list(map(str, added)), done)
        assistant.forget_error()
        return labels(index)

    def name_class(name: str, index: int | None = None) -> dict[str, Any]:
        if index is None:
            return {"index": store.name_class(str(name), None), "classes": store.classes()}
        check_idle()
        old = store.classes()[index]
        store.name_class(str(name), index)
        assistant.rename(old, store.classes()[index])
        return {"index": index, "classes": store.classes()}

    def remove_class(name: str, into: str | None = None) -> list[str]:
        check_idle()
        store.remove_class(name, into)
        assistant.rename(name, into)
        return store.classes()

    @lru_cache(2)
    def decoded(path: Path, _modified: int) -> Pixels:
        return as_pixels(path)

    def pixels(index: int) -> Pixels:
        return decoded(store.photos[index], store.photos[index].stat().st_mtime_ns)

    def under_click(index: int, click: list[float], others: Points, like: Points) -> Any:
        x, y = click
        return outline_under(assistant.outliner, pixels(index), (x, y), others, like).tolist()

    def in_boxes(index: int, boxes: Points, others: Points) -> Any:
        return [each.tolist() for each in outlines_in(assistant.outliner, pixels(index), boxes, others)]

    def results(scale: str | None, threshold: float | None) -> Content:
        return Content(exported(store, assistant.model, Scale.of(scale), threshold), "application/zip")

    def check_idle() -> None:
        if assistant.training.is_running:
            raise ValueError("change the class once the training has ended")

    with suppress(OSError):  # A folder that cannot be written may still be looked at.
        store.update_lists()
    with closing(Assistant(store, model, effort)) as assistant:
        api: Api = {
            "GET folder": folder,
            "GET status": status,
            "GET photos/{index:int}/labels": labels,
            "GET photos/{index:int}/suggestions": assistant.suggestions,
            "GET photos/{after:int}/next": assistant.next_photo,
            "GET photos/{index:int}/picture": lambda index: whole_photo(store.photos[index]),
            "GET photos/{index:int}/thumbnail": lambda index: thumbnail(store.photos[index]),
            "POST photos/{index:int}/labels": change,
            "POST photos/{index:int}/click": under_click,
            "POST photos/{index:int}/outlines": in_boxes,
            "POST stroke": lambda outline, stroke, adds: redrawn(outline, stroke, adds).tolist(),
            "POST results": results,
            "GET classes/{index:int}/boxes": lambda index: store.count_boxes(store.classes()[index]),
            "POST classes": name_class,
            "POST classes/removal": remove_class,
            "POST training": assistant.train,
        }
        serve("label.html", api, port, opens_browser)
