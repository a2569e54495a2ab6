"""A web camera on 127.0.0.1, and a command that runs until it is stopped."""

import io
import json
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

from commands import PROGRAM
from PIL import Image

PASSWORD = "s3cr@t#1"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def web_server(respond, port=0, tls=None):
    """`respond` is given each request, and an event that is set when the server stops. Gives the port."""
    stopped = Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(OSError):
                respond(self, stopped)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server.server_port
        finally:
            stopped.set()
            server.shutdown()


def send(request, content, status=200, **headers):
    request.send_response(status)
    for name, value in headers.items():
        request.send_header(name.replace("_", "-"), value)
    request.end_headers()
    request.wfile.write(content)


def jpeg_camera(picture):
    """It sends `picture()` 25 times a second, until that is None."""

    def respond(request, stopped):
        send(request, b"", Content_Type="multipart/x-mixed-replace; boundary=next")
        while not stopped.wait(0.04) and (pixels := picture()) is not None:
            Image.fromarray(pixels).save(jpeg := io.BytesIO(), "JPEG", quality=92)
            head = f"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
            request.wfile.write(head.encode() + jpeg.getvalue() + b"\r\n")

    return respond


@contextmanager
def running(*arguments):
    command = [*PROGRAM, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def json_lines(path):
    """Those that are whole so far."""
    text = Path(path).read_text() if Path(path).exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def wait_until(is_so, process=None):
    deadline = time.monotonic() + 90
    while not is_so():
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.05)
