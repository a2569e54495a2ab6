import signal

import pytest

from haarwolf import _core

# A shell's background jobs ignore Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=_core.simd_levels())
def simd_level(request, monkeypatch):
    """Runs the test at each instruction set that this CPU has."""
    monkeypatch.setenv("HAARWOLF_SIMD", request.param)
    assert _core.simd_level() == request.param
    return request.param


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "set").mkdir()
    monkeypatch.chdir(tmp_path / "set")
