"""A headless Chromium, and a server for static files."""

import shutil
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from playwright.sync_api import sync_playwright


@contextmanager
def new_page():
    """A script's error fails the caller. Without Chromium on the path, Playwright's own is used."""
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream", "--no-proxy-server"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page, errors = browser.new_context(viewport={"width": 1280, "height": 800}).new_page(), []
        page.on("pageerror", lambda error: errors.append(error.stack))
        try:
            yield page
        finally:
            browser.close()
            assert not errors, errors


@contextmanager
def static_site(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


class Canvas:
    """The mouse, in the pixels of a picture of this size that is fitted to the editor."""

    def __init__(self, page, width, height):
        area, self._mouse = page.locator("canvas").bounding_box(), page.mouse
        self.scale = min((area["width"] - 68) / width, (area["height"] - 68) / height)
        self._origin = [
            area[at] + (area[side] - self.scale * own) / 2
            for at, side, own in (("x", "width", width), ("y", "height", height))
        ]

    def at(self, x, y):
        return self._origin[0] + self.scale * x, self._origin[1] + self.scale * y

    def click(self, x, y):
        self._mouse.click(*self.at(x, y))

    def drag(self, x, y, across, down):
        self._mouse.move(*self.at(x, y))
        self._mouse.down()
        self._mouse.move(*self.at(x + across, y + down), steps=2)
        self._mouse.up()

    def stroke(self, points):
        self._mouse.move(*self.at(*points[0]))
        self._mouse.down()
        for point in points[1:]:
            self._mouse.move(*self.at(*point))
        self._mouse.up()
