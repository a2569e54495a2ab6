"""What the labelling page asks of the server."""

import os
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from haarwolf._files import describe
from haarwolf.labelling.assistant import Assistant
from haarwolf.labelling.pictures import thumbnail, whole_photo
from haarwolf.labelling.server import Api, as_text, serve
from haarwolf.labelling.store import Store


def label_photos(store: Store, model: str | None, effort: float, port: int, opens_browser: bool) -> None:
    def folder() -> dict[str, Any]:
        return {"name": as_text(store.folder.name), "photos": list(map(as_text, store.names)), **status()}

    def status() -> dict[str, Any]:
        return {
            # One letter for each photo: new, unfinished or done.
            "states": "".join(store.state(index)[0] for index in range(len(store.photos))),
            "classes": store.classes(),
            "training": asdict(assistant.training),
            "model": assistant.source and as_text(assistant.source.removeprefix(f"{Path.cwd()}{os.sep}")),
            "generation": assistant.generation,
        }

    def labels(index: int) -> dict[str, Any]:
        try:
            return {"lines": store.lines(index), "state": store.state(index)}
        except ValueError as error:
            return {"lines": [], "state": store.state(index), "locked": as_text(describe(error))}

    def change(index: int, removed: list[str], added: list[str], done: bool | None = None) -> dict[str, Any]:
        store.change(index, list(map(str, removed)), list(map(str, added)), done)
        return labels(index)

    def name_class(name: str, index: int | None = None) -> dict[str, Any]:
        if index is not None and assistant.training.is_running:
            raise ValueError("rename it once the training has ended")
        before = store.classes()
        index = store.name_class(str(name), index)
        if index < len(before):
            assistant.rename(before[index], store.classes()[index])
        return {"index": index, "classes": store.classes()}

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
            "POST classes": name_class,
            "POST training": assistant.train,
        }
        serve("label.html", api, port, opens_browser)
