"""Live counts against MediaMTX, which is stopped and started again, and against a server with TLS."""

import csv
import json
import os
import shutil
import ssl
import subprocess
from contextlib import ExitStack, contextmanager
from datetime import datetime
from fractions import Fraction
from itertools import count, pairwise
from pathlib import Path
from threading import Event, Thread

import av
import pytest
from clips import Boxes, portrait
from commands import run
from streams import PASSWORD, free_port, jpeg_camera, json_lines, running, wait_until, web_server

import haarwolf as hw

pytestmark = pytest.mark.usefixtures("in_empty_folder")
TOOLS = Path(__file__).parents[2] / "build/tools/bin"


def publish(port, stopped):
    """A face that sways across x = 82, once in two seconds."""
    with av.open(f"rtsp://127.0.0.1:{port}/cam", "w", "rtsp", {"rtsp_transport": "tcp"}) as output:
        video = output.add_stream("libx264", 15, {"preset": "ultrafast", "tune": "zerolatency", "g": "8"})
        video.codec_context.width, video.codec_context.height = 192, 128
        for index in count():
            left = 2 * abs(index % 60 - 30)
            frame = av.VideoFrame.from_ndarray(portrait()[:128, left : left + 192].copy(), "rgb24")
            frame.pts, frame.time_base = index, Fraction(1, 15)
            output.mux(video.encode(frame))
            if stopped.wait(1 / 15):
                return


@contextmanager
def rtsp_camera(port):
    program = shutil.which("mediamtx", path=f"{os.environ['PATH']}{os.pathsep}{TOOLS}")
    assert program, "run .ci/install_tools"
    users = [
        {"user": "any", "permissions": [{"action": "publish"}]},
        {"user": "me", "pass": PASSWORD, "permissions": [{"action": "read"}]},
    ]
    settings = {"rtspAddress": f"127.0.0.1:{port}", "rtspTransports": ["tcp"], "authInternalUsers": users}
    settings |= {"paths": {"cam": {}}, **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)}
    Path("mediamtx.yml").write_text(json.dumps(settings))
    stopped, log = Event(), Path("mediamtx.log")
    with log.open("w") as file, subprocess.Popen([program, "mediamtx.yml"], stdout=file) as server:
        publisher = Thread(target=publish, args=(port, stopped))
        try:
            wait_until(lambda: "[RTSP]" in log.read_text(), server)
            publisher.start()
            wait_until(lambda: "is publishing" in log.read_text(), server)
            yield
        finally:
            stopped.set()
            if publisher.is_alive():
                publisher.join()
            server.kill()


def test_a_count_outlives_its_server_and_shows_the_gap():
    port = free_port()
    address = f"rtsp://me:{PASSWORD}@127.0.0.1:{port}/cam"
    shapes = "--line", "gate=82,0,82,128", "--zone", "all=0,0,192,0,192,128,0,128"

    def kinds():
        return [event["kind"] for event in json_lines("events.jsonl")]

    def table():
        return list(csv.DictReader(Path("rows.csv").read_text().splitlines()))

    with ExitStack() as stack:
        with rtsp_camera(port):
            assert "password is wrong" in run("count", f"rtsp://me:no@127.0.0.1:{port}/cam", status=1).stderr
            options = "--every", "1s", "-o", "rows.csv", "--events", "events.jsonl"
            process = stack.enter_context(running("count", address, *shapes, *options))
            wait_until(lambda: {"enter", "cross"} <= set(kinds()), process)
        wait_until(lambda: any(row["watched"] == "0.0" for row in table()), process)
        with rtsp_camera(port):
            wait_until(lambda: "resume" in kinds() and kinds()[-1] == "cross", process)
            process.terminate()
            said = "".join(process.communicate(timeout=60))
    assert process.returncode == 0 and "trying again" in said and "is back" in said
    assert "s3cr" not in said + Path("rows.csv").read_text() + Path("events.jsonl").read_text()

    periods = [row for row in table() if row["measure"] == "entries"]
    assert all(one["end"] == other["start"] for one, other in pairwise(periods))
    assert all(datetime.fromisoformat(row["clock"]).microsecond == 0 for row in periods[1:])
    assert all((row["face"] == "") == (row["watched"] == "0.0") for row in periods)
    unwatched = float(periods[-1]["end"]) - sum(float(row["watched"]) for row in periods)
    gaps = [event["seconds"] for event in json_lines("events.jsonl") if event["kind"] == "resume"]
    assert unwatched == pytest.approx(sum(gaps), abs=0.02)
    assert sum(int(row["face"] or 0) for row in table() if row["direction"]) == kinds().count("cross")


def test_a_certificate_is_checked(monkeypatch):
    subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", "key.pem", "-out", "camera.pem"]
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("camera.pem", "key.pem")
    with web_server(jpeg_camera(portrait), tls=tls) as port:
        assert "certificate" in run("count", f"https://127.0.0.1:{port}/", status=1).stderr
        monkeypatch.setenv("SSL_CERT_FILE", str(Path("camera.pem").resolve()))
        assert next(hw.detect_video(Boxes(), f"https://127.0.0.1:{port}/")).clock
