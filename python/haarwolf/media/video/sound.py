"""Carrying a video's sound into its copy: as it is where that can be done, and otherwise encoded again."""

import io
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.stream import Discard

from haarwolf.media.video.clock import Clock
from haarwolf.media.video.opening import as_fraction, open_video

_ENCODERS = {"mp4": "aac", "mov": "aac", "matroska": "flac", "webm": "libopus", "avi": "pcm_s16le"}
# In FFmpeg 9.1, the other coders can loop for ever where a tone follows silence.
_OPTIONS = {"aac": {"aac_coder": "fast"}}
# By the number of channels. Each of these encoders takes them all.
_LAYOUTS = ("mono", "stereo", "3.0", "quad", "5.0", "5.1", "6.1", "7.1")
_BITS_PER_CHANNEL_SECOND = 96_000
_TRIAL_PACKETS = 16
# An encoder's warm-up, which an edit list hides at the start of any MP4, fills at most so many packets.
_WARM_UP_PACKETS = 2


class Sounds:
    """The sound streams of a copy. Give it all the packets of the source that are not the picture's."""

    def __init__(self, source: Path, streams: Iterable[av.AudioStream], output: Any, start: Fraction) -> None:
        """The copy's clock begins at the second ``start`` of the source's."""
        self._start = start
        self._sounds: dict[int, _Copied | _Encoded] = {}
        surveys = _survey(source)
        for stream in streams:
            if not _is_known(stream):
                warnings.warn(f"{source}: a sound of an unknown kind is left out", stacklevel=1)
                continue
            survey = surveys[stream.index]
            can_copy = not survey.is_edited and _holds(output.format.name, stream, survey.first_packets)
            sound = _Copied(stream, output) if can_copy else _Encoded(stream, output, source)
            sound.stream.disposition = stream.disposition
            if stream.language and stream.language.isascii():
                sound.stream.metadata["language"] = stream.language
            self._sounds[stream.index] = sound

    def convert(self, packet: Any) -> list[Any]:
        sound = self._sounds.get(packet.stream_index)
        return self._from_start(sound.convert(packet) if sound else [])

    def flush(self) -> list[Any]:
        return self._from_start([packet for sound in self._sounds.values() for packet in sound.flush()])

    def _from_start(self, packets: list[Any]) -> list[Any]:
        for packet in packets:
            packet.pts = packet.dts = packet.dts - round(self._start / packet.time_base)
        return packets


def _is_known(stream: av.AudioStream) -> bool:
    context = stream.codec_context
    return bool(context is not None and stream.time_base and context.sample_rate and context.channels)


@dataclass
class _Survey:
    first_packets: list[tuple[bytes, int | None, int | None]] = field(default_factory=list)
    # Packets that an edit list hides are still in the file, and a copy of them could be heard.
    is_edited: bool = False
    has_begun: bool = False
    hidden: int = 0

    def add(self, packet: Any) -> None:
        if len(self.first_packets) < _TRIAL_PACKETS:
            self.first_packets.append((bytes(packet), packet.dts, packet.duration))
        if packet.is_discard:
            self.hidden += 1
            self.is_edited |= not self.has_begun and self.hidden > _WARM_UP_PACKETS
        else:
            self.is_edited |= self.has_begun and self.hidden > 0
            self.has_begun, self.hidden = True, 0


def _survey(source: Path) -> dict[int, _Survey]:
    # Damage is reported when the picture is read.
    with open_video(source) as container, suppress(av.FFmpegError):
        surveys = {stream.index: _Survey() for stream in container.streams.audio}
        for stream in container.streams:
            if stream.index not in surveys:
                stream.discard = Discard.all
        may_be_edited = "mov" in container.format.name
        for packet in container.demux(*container.streams.audio) if surveys else ():
            if packet.size:
                surveys[packet.stream_index].add(packet)
            if not may_be_edited and all(
                len(own.first_packets) == _TRIAL_PACKETS for own in surveys.values()
            ):
                break
    return surveys


def _holds(
    container: str, stream: av.AudioStream, packets: list[tuple[bytes, int | None, int | None]]
) -> bool:
    """By a trial, since FFmpeg accepts many sounds that it then cannot write, or cannot read back."""
    trial = io.BytesIO()
    try:
        with av.open(trial, "w", container) as output:
            sound = _Copied(stream, output)
            for content, ticks, duration in packets:
                packet = av.Packet(content)
                packet.dts, packet.duration, packet.time_base = ticks, duration or 0, _tick(stream)
                output.mux(sound.convert(packet))
        trial.seek(0)
        with av.open(trial, "r") as written:
            streams = [own for own in written.streams.audio if _is_known(own)]
            if [own.codec_context.name for own in streams] != [stream.codec_context.name]:
                return False
            return any(_decoded(streams[0], packet) for packet in written.demux())
    except (av.FFmpegError, ValueError):
        return False


def _decoded(stream: av.AudioStream, packet: Any) -> list[av.AudioFrame] | None:
    """None for a damaged packet."""
    try:
        return stream.decode(packet)
    except av.FFmpegError:
        return None


def _tick(stream: av.AudioStream) -> Fraction:
    return as_fraction(stream.time_base) or Fraction(1, stream.codec_context.sample_rate)


class _Copied:
    def __init__(self, source: av.AudioStream, output: Any) -> None:
        self.stream: av.AudioStream = output.add_stream_from_template(source)
        self._clock, self._has_begun = Clock(_tick(source)), False

    def convert(self, packet: Any) -> list[Any]:
        if packet.is_discard and self._has_begun:
            return []
        self._has_begun |= not packet.is_discard
        packet.pts = packet.dts = self._clock.place(packet.dts, packet.duration or 0)
        packet.stream = self.stream
        return [packet]

    def flush(self) -> list[Any]:
        return []


class _Encoded:
    """What a player would give out, and so nothing that an edit list hides."""

    def __init__(self, source: av.AudioStream, output: Any, path: Path) -> None:
        self._source, self._path, own = source, path, source.codec_context
        if own.channels > len(_LAYOUTS):
            raise ValueError(f"{path}: its sound of {own.channels} channels cannot be encoded again")
        encoder = av.Codec(_ENCODERS[output.format.name], "w")
        rates = encoder.audio_rates or [own.sample_rate]
        self._rate = min((rate for rate in rates if rate >= own.sample_rate), default=max(rates))
        self.stream: av.AudioStream = output.add_stream(encoder.name, self._rate, _OPTIONS.get(encoder.name))
        context = self.stream.codec_context
        context.layout, context.time_base = _LAYOUTS[own.channels - 1], Fraction(1, self._rate)
        context.bit_rate = _BITS_PER_CHANNEL_SECOND * own.channels
        if encoder.name == "flac" and own.format and own.format.name.startswith("s32"):
            context.format = "s32"
        self._source_clock, self._clock = Clock(_tick(source)), Clock(Fraction(1, self._rate))
        self._resampler = av.AudioResampler()
        self._kind: tuple[str, str, int] | None = None

    def convert(self, packet: Any) -> list[Any]:
        """None stands for the end."""
        frames = _decoded(self._source, packet)
        if frames is None:
            warnings.warn(f"{self._path}: a damaged part of the sound is left out", stacklevel=1)
        return [encoded for frame in frames or () for encoded in self._encode(self._resampled(frame))]

    def flush(self) -> list[Any]:
        return self.convert(None) + self._encode([*self._resampler.resample(None), None])

    def _resampled(self, frame: av.AudioFrame) -> list[av.AudioFrame]:
        tick, context, rest = _tick(self._source), self.stream.codec_context, []
        frame.pts = self._source_clock.place(frame.pts, round(frame.samples / frame.sample_rate / tick))
        frame.time_base = tick
        # A broadcast changes between stereo and surround sound.
        if (kind := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._kind:
            rest, self._kind = self._resampler.resample(None), kind
            self._resampler = av.AudioResampler(context.format, context.layout, self._rate, frame_size=1024)
        return rest + self._resampler.resample(frame)

    def _encode(self, frames: Iterable[av.AudioFrame | None]) -> list[Any]:
        packets = [packet for frame in frames for packet in self.stream.encode(frame)]
        for packet in packets:
            packet.pts = packet.dts = self._clock.place(packet.dts, packet.duration or 0)
        return packets
