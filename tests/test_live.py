"""Cameras and addresses, against small web servers. tests/deployed has RTSP."""

import base64
import signal
import time
import traceback
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import av.logging
import numpy as np
import pytest
from clips import Boxes, pan, portrait, write_video
from commands import needs_signals, rows, run
from streams import PASSWORD, free_port, jpeg_camera, json_lines, running, send, wait_until, web_server
from traffic import Patches, frame_of, ground

import haarwolf as hw
from haarwolf.media.video.live_source import live_source

pytestmark = pytest.mark.usefixtures("in_empty_folder")
ROOM = "room=0,0,200,0,200,150,0,150"


def one_file(content, sent=None):
    return lambda request, _: send(request, content[:sent], Content_Length=len(content))


def face():
    return portrait()[:160]


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("rtsp://admin:s3cr@t#?@cam.local:554/Streaming/101", "rtsp://cam.local:554/Streaming/101"),
        ("RTSP://s3cr@[::1]/a", "rtsp://[::1]/a"),
        ("http://cam/flv?channel=2&user=admin&password=s3cr&t", "http://cam/flv?channel=2"),
        ("http://cam?pwd=s3cr", "http://cam"),
        ("rtsp://cam/user=admin_password=s3cr_channel=1_stream=0.sdp", "rtsp://cam/"),
        ("rtsps://cam/live;token=s3cr", "rtsps://cam/"),
    ],
)
def test_a_name_holds_no_secret(given, name):
    source = live_source(given)
    assert str(source) == name and "s3cr" not in repr(source)


@pytest.mark.parametrize(
    "arguments",
    [
        ["count", "{}"],
        ["detect", "{}"],
        ["count", "{}", "--pick"],
        ["count", "{}", "{}"],
        ["count", "{}", "--draw", "out"],
        ["count", "a.png", "--draw", "{}"],
        ["count", "a.png", "--model={}"],
        ["blur", "{}", "-o", "out"],
        ["label", "{}"],
        ["info", "{}"],
        ["info", "face", "{}"],
        ["{}"],
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("start", ["rtsp://me:s3cr@", "http://me:s3/s3cr@", "ftp://me:s3cr@"])
def test_no_error_repeats_the_password(arguments, start):
    address = f"{start}127.0.0.1:{free_port()}/a?pwd=s3cr"
    result = run(*(argument.format(address) for argument in arguments), status=(1, 2))
    assert "Error" in result.stderr and "s3cr" not in result.output
    assert not list(Path().iterdir())


def test_nor_does_a_traceback_or_ffmpeg_s_log(caplog):
    address = f"rtsp://me:{PASSWORD}@127.0.0.1:{free_port()}/a?pwd={PASSWORD[:4]}"
    av.logging.set_level(av.logging.TRACE)
    try:
        with caplog.at_level(1), pytest.raises(OSError, match="/a: Connection refused") as caught:
            next(hw.count_video(Boxes(), address))
    finally:
        av.logging.set_level(None)
    assert "s3cr" not in "".join(traceback.format_exception(caught.value)) + caplog.text
    assert caught.value.__context__ is None
    with pytest.raises(ValueError, match="as a str"):
        hw.detect_video(Boxes(), Path(address))


def test_a_password_is_sent_as_it_was_typed():
    def respond(request, stopped):
        if (
            request.headers["Authorization"]
            == f"Basic {base64.b64encode(f'me:{PASSWORD}'.encode()).decode()}"
        ):
            jpeg_camera(face)(request, stopped)
        else:
            send(request, b"", 401, WWW_Authenticate='Basic realm="camera"')

    with web_server(respond) as port:
        frame = next(hw.detect_video(hw.load("face-wild"), f"http://me:{PASSWORD}@127.0.0.1:{port}/"))
        assert len(frame.found) == 1 and abs((datetime.now(UTC) - frame.clock).total_seconds()) < 30
        assert "password is wrong" in run("count", f"http://me:other@127.0.0.1:{port}/", status=1).stderr


def test_an_address_that_a_file_names_is_never_opened():
    asked = []
    with web_server(lambda request, _: asked.append(request.path)) as port:
        address = f"http://127.0.0.1:{port}/clip.ts"
        files = {
            "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n",
            "a.ffconcat": f"ffconcat version 1.0\nfile '{address}'\n",
            "a.sdp": f"v=0\nc=IN IP4 127.0.0.1\nm=video {port} RTP/AVP 26\na=control:{address}\n",
            "list.txt": f"{address}\n",
            "boxes.csv": f"image,x,y,width,height\n{address},1,1,9,9\n",
        }
        for name, text in files.items():
            for copy in name, "renamed.mp4":
                Path(copy).write_text(text)
                run("count", copy, status=1)
            with web_server(one_file(text.encode())) as other:
                assert "playlists" in run("detect", f"http://127.0.0.1:{other}/{name}", status=1).stderr
        for name in "list.txt", "boxes.csv":
            run("evaluate", "face", name, status=1)
        with pytest.raises((OSError, ValueError)):
            list(hw.detect_video(Boxes(), [address]))
    assert asked == []


def test_a_source_that_never_answers_gets_an_error():
    with web_server(lambda _, stopped: stopped.wait()) as port:
        assert f"{port}/: it does not answer" in run("count", f"http://127.0.0.1:{port}/", status=1).stderr
    assert "camera:987: there is no such camera" in run("count", "camera:987", status=1).stderr


@pytest.mark.parametrize("name", ["clip.mkv", "clip.ts"])
def test_a_recording_on_a_web_server_is_read_once_and_whole(name):
    content = write_video(name, pan(20)).read_bytes()
    with web_server(one_file(content)) as port:
        frames = list(hw.detect_video(Boxes(), f"http://127.0.0.1:{port}/{name}"))
        assert rows(run("count", f"http://127.0.0.1:{port}/{name}"))[0]["face"] == "1"
    assert [(frame.time, frame.clock) for frame in frames] == [(at / 25, None) for at in range(20)]
    with web_server(one_file(content, len(content) * 3 // 4)) as port:
        assert not rows(run("count", f"http://127.0.0.1:{port}/{name}", status=1))


def test_rows_are_added_to_an_earlier_table_even_after_half_a_line():
    with web_server(one_file(write_video("clip.mkv", pan(5)).read_bytes())) as port:
        run("count", f"http://127.0.0.1:{port}/", "-o", "counts.csv")
        header, row = Path("counts.csv").read_text().splitlines()
        Path("counts.csv").write_text(f"{header}\n{row[:9]}")
        run("count", f"http://127.0.0.1:{port}/", "-o", "counts.csv")
    assert Path("counts.csv").read_text().splitlines() == [header, row[:9], row]
    assert "no earlier" in run("count", "clip.mkv", "--every", "1s", "-o", "counts.csv", status=1).stderr


def test_a_slow_reader_gets_fresh_frames():
    sent = []

    def picture():
        """Its grey tells its number."""
        sent.append(time.monotonic())
        return np.full((32, 32), len(sent) % 256, np.uint8)

    ages = []
    with web_server(jpeg_camera(picture)) as port:
        for frame in islice(hw.detect_video(Boxes(), f"http://127.0.0.1:{port}/", keep_images=True), 12):
            ages.append((len(sent) - int(frame.image[0, 0, 0]) + 2) % 256)
            time.sleep(0.3)
    # With no frame dropped, the last would be 80 behind.
    assert min(ages[-4:]) < 20 and frame.gap == 0


def test_objects_that_stay_through_a_gap_are_not_counted_again():
    corners = [(30, 30), (120, 90)]
    with web_server(jpeg_camera(lambda: frame_of(ground("rough"), corners) if corners else None)) as port:
        events, seen = hw.count_video(Patches(), f"http://127.0.0.1:{port}/", zones=[ROOM]), []
        with closing(events):
            seen += next(events), next(events)
            corners.clear()
            seen.append(next(events))
            corners += (30, 30), (170, 20)
            seen += next(events), next(events), next(events)
    assert [event.kind for event in seen] == ["enter", "enter", "gap", "resume", "enter", "exit"]
    gap, resume, entry, leaving = seen[2:]
    assert resume.seconds == pytest.approx(resume.time - gap.time) and entry.track > 2
    assert (leaving.track, leaving.time, leaving.seconds) == (2, resume.time, None)


@needs_signals
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_a_signal_ends_a_count_with_its_results(stop):
    with web_server(jpeg_camera(face)) as port:
        address = f"http://127.0.0.1:{port}/"
        with running("count", address, "--events", "events.jsonl") as process:
            wait_until(lambda: json_lines("events.jsonl"), process)
            process.send_signal(getattr(signal, stop))
            header, row = process.communicate(timeout=60)[0].splitlines()
    assert process.returncode == 0 and header == "image,face,start,end,watched,clock"
    assert row.startswith(f"{address},1,0.0,")


@needs_signals
def test_detect_marks_a_gap_and_adds_to_its_file_after_a_kill():
    port, arguments = free_port(), ("-o", "found.jsonl")
    with (
        web_server(jpeg_camera(face), port),
        running("detect", f"http://127.0.0.1:{port}/", *arguments) as process,
    ):
        wait_until(lambda: json_lines("found.jsonl"), process)
    earlier, is_on = json_lines("found.jsonl"), True
    with (
        web_server(jpeg_camera(lambda: face() if is_on else None), port),
        running("detect", f"http://127.0.0.1:{port}/", *arguments) as process,
    ):
        wait_until(lambda: len(json_lines("found.jsonl")) > len(earlier), process)
        is_on = False
        wait_until(lambda: json_lines("found.jsonl")[-1]["gap"] == "start", process)
        is_on = True
        wait_until(lambda: json_lines("found.jsonl")[-1]["gap"] is None, process)
        process.terminate()
        assert "is back after" in process.communicate(timeout=60)[1] and process.returncode == 0
    written = json_lines("found.jsonl")
    assert written[: len(earlier)] == earlier and [row["gap"] for row in written if row["gap"]] == [
        "start",
        "end",
    ]
    assert written[-1]["track"] == 2 and written[-1]["x"] == earlier[0]["x"]
