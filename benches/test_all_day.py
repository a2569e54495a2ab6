"""A count's memory over an hour of looped video."""

import json
import mmap
import subprocess
import time
from pathlib import Path

import av
import numpy as np
from clips import portrait, write_video
from measure import PROGRAM

SHAPES = "--line", "48,0,48,64", "--zone", "24,0,72,0,72,64,24,64"


def write_an_hour(path):
    """A face is in the middle at the start, and passes again every four seconds. Frames are 96x64."""
    small = portrait()[:128:2, ::2]
    frames = [np.roll(np.pad(small, [(0, 0), (0, 72), (0, 0)]), 2 * at, 1)[:, :96] for at in range(100)]
    loop = write_video(path.with_stem("loop"), frames, sound=False)
    with av.open(loop) as source, av.open(path, "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for turn in range(900):
            source.seek(0)
            for packet in source.demux():
                if packet.size:
                    shift = round(4 * turn / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    output.mux(packet)


def test_memory_stays_flat(tmp_path, report):
    write_an_hour(hour := tmp_path / "hour.mp4")
    events, megabytes, start = tmp_path / "events.jsonl", {}, time.perf_counter()
    command = [*PROGRAM, "count", hour, *SHAPES, "--min-size", "20", "--every", "1m", "--events", events]
    with subprocess.Popen([*command, "--format", "jsonl"], stdout=subprocess.PIPE) as process:
        for line in process.stdout:
            pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            megabytes.setdefault(round(json.loads(line)["end"] / 60), pages * mmap.PAGESIZE / 1e6)
    assert process.returncode == 0
    growth = megabytes[59] - megabytes[5]
    report(
        "memory after 5 and 59 minutes",
        f"{megabytes[5]:.1f} and {megabytes[59]:.1f} MB",
        "within 3 MB",
        growth < 3,
    )
    entries = events.read_text().count('"enter"')
    report("entries", entries, "901", entries == 901)
    report("seconds", f"{time.perf_counter() - start:.0f}")
