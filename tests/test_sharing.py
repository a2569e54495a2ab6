"""Images that threads and forked children share, and joblib's limit on threads."""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from joblib import parallel_config
from pictures import astronaut
from PIL import Image

from haarwolf._parallel import map_images, map_on_threads, thread_count
from haarwolf.media.images import as_grey

FORKS = """
import os, signal, sys, threading
from haarwolf.media.images import as_grey

def read():
    while True:
        as_grey(sys.argv[1])

threading.Thread(target=read, daemon=True).start()
for _ in range(30):
    if not (child := os.fork()):
        signal.alarm(30)
        as_grey(sys.argv[1])
        os._exit(0)
    if os.waitpid(child, 0)[1]:
        os._exit(1)
os._exit(0)
"""


def test_threads_share_an_image_that_is_not_decoded_yet(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 3
    Image.fromarray(astronaut()[::-1, ::-1]).save(tmp_path / "a.png", exif=exif)
    for _ in range(20):
        with Image.open(tmp_path / "a.png") as picture:
            for grey in map_on_threads(lambda image, _: as_grey(image), [picture] * 4, 4):
                np.testing.assert_array_equal(grey, astronaut())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("name", ["a.jpg", "a.webp"])
def test_a_child_that_is_forked_while_a_thread_reads_its_first_images(name, tmp_path):
    Image.fromarray(astronaut()[:32, :32]).save(tmp_path / name)
    subprocess.run([sys.executable, "-c", FORKS, tmp_path / name], check=True)


@pytest.mark.parametrize("backend", [{}, {"backend": "threading"}, {"backend": "loky"}], ids=str)
def test_joblibs_n_jobs_holds(backend):
    def where(_, threads):
        return os.getpid(), threading.get_ident(), threads

    with parallel_config(n_jobs=1, **backend):
        assert set(map_images(where, range(20), None)) == {where(None, 1)}
        assert (thread_count(None), thread_count(5)) == (1, 5)
    with parallel_config(n_jobs=37, **backend):
        assert thread_count(None) == 37
    cores = thread_count(None)
    with parallel_config(verbose=0, **backend):
        assert thread_count(None) == cores
