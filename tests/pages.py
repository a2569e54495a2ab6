"""Starting a command that serves a page, and asking it as the page does."""

import http.client
import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from commands import PROGRAM
from PIL import Image
from shapes import discs

import haarwolf as hw
from haarwolf.media.images import upright_size


class Server:
    def __init__(self, process):
        self.process, said = process, []
        for line in process.stderr:
            said.append(line)
            if "http://" in line:
                self.address = next(word for word in line.split() if word.startswith("http://"))
                return
        raise AssertionError("".join(said))

    def request(self, path, fields=None, **headers):
        """The status and the content. A path that starts with a slash is taken as it is."""
        place = urlsplit(self.address)
        connection = http.client.HTTPConnection(place.netloc, timeout=60)
        path = path if path.startswith("/") else place.path + path
        connection.request(
            "GET" if fields is None else "POST", path, None if fields is None else json.dumps(fields), headers
        )
        with connection.getresponse() as response:
            content = response.read()
        connection.close()
        return response.status, json.loads(content) if "json" in response.headers["content-type"] else content

    def api(self, path, **fields):
        status, content = self.request(f"api/{path}", fields or None)
        assert status == 200, content
        return content


@contextmanager
def serving(*arguments, **options):
    command = [*PROGRAM, *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield Server(process)
        finally:
            process.kill()


def on_page(store, index):
    """The photo with the boxes that the page shows."""
    rows = np.array([line.split() for line in store.lines(index) if line[0].isdigit()], float).reshape(-1, 5)
    shares = np.hstack([rows[:, 1:3] - rows[:, 3:] / 2, rows[:, 3:]])
    labels = [store.classes()[int(number)] for number in rows[:, 0]]
    return hw.Photo(store.photos[index], shares * np.tile(upright_size(store.photos[index]), 2), labels)


def write_discs(folder, count):
    """Unlabelled photos. Gives their truth."""
    Path(folder).mkdir(parents=True)
    photos = discs(count, 3)
    for index, photo in enumerate(photos):
        Image.fromarray(photo.image).save(f"{folder}/{index:02}.png")
    return photos
