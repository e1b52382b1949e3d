"""The frames of a clip that show something new, decoded by FFmpeg.

A frame is known by its time, to the millisecond. Which frames are kept depends only on the last
one that was, so reading can stop at any of them and go on later with the same result.
"""

import itertools
import math
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import timedelta
from typing import BinaryIO, NamedTuple

import av
import numpy as np
from av import Packet, VideoFrame, VideoStream
from numpy.typing import NDArray
from PIL import Image

from rarefind.descriptors.repeats import compared_size, is_repeat
from rarefind.errors import UnreadableImageError
from rarefind.media.clip_tags import clip_tags
from rarefind.media.isolation import note_progress
from rarefind.media.picture import Damage, Picture, Size, upright
from rarefind.media.place import LONGEST_GAP_SECONDS, Place
from rarefind.media.tags import Tags

STEP_SECONDS = 0.5
"""One frame in each is looked at, so that whatever shows for a second is seen."""
KEY_FRAME_SECONDS = (0.4, 1.01)
"""Where key frames are this far apart, as most cameras' are, no other frame is decoded."""
MAX_HOURS = 24
MAX_FRAME_PIXELS = 40_000_000

# Without a list, a playlist named .mp4 would have FFmpeg open other files and addresses.
_OPTIONS = {
    "format_whitelist": "asf,avi,dv,flv,matroska,mov,mpeg,mpegts,mxf,ogg",
    "protocol_whitelist": "none",
}
_THREADS = 3
_SMOOTH_RATE = 20
_PROGRESSIVE = 1
"""FFmpeg's AV_FIELD_PROGRESSIVE."""
_REORDER_SECONDS = 2
_MOST_PACKETS_HELD = 500
_SEEK_LEADS = (0, 2, 15)
"""Seconds. A camcorder's stream has no index, so a seek may land after the frames needed."""


class Timed(NamedTuple):
    time: float
    frame: VideoFrame
    is_alone: bool
    """A key frame that stands for all up to the next."""


def clip_pictures(file: BinaryIO, size: Size, start: Place) -> Iterator[Picture | Damage]:
    """The frame at `start`, and each later one that differs from the last."""
    with closing(_Clip(file)) as clip:
        frames = clip.frames()
        if (first := next(frames, None)) is None:
            raise UnreadableImageError("damaged or incomplete: no frame can be decoded")
        tags = clip_tags(clip.metadata, first.frame, clip.first_packet)
        if start.time is not None and start.time != first.time:
            frames = clip.frames_from(start.time)
        else:
            frames = itertools.chain([first], frames)
        for time, frame, _ in _new_frames(frames):
            yield _picture(frame, time, clip.pixel_shape, size, tags)
        if clip.damage:
            yield Damage(clip.damage)


def _new_frames(frames: Iterator[Timed]) -> Iterator[Timed]:
    kept, kept_time, due = None, 0.0, 0.0
    for time, frame, is_alone in frames:
        if time >= due or is_alone:
            note_progress()
            due = _next_step(time)
            small = _pixels(frame, *compared_size(frame.width, frame.height))
            if (
                kept is None
                or time - kept_time >= LONGEST_GAP_SECONDS
                or not is_repeat(kept, small)
            ):
                kept, kept_time = small, time
                yield Timed(time, frame, is_alone)


def _next_step(time: float) -> float:
    return (math.floor(time / STEP_SECONDS) + 1) * STEP_SECONDS


def _picture(frame: VideoFrame, time: float, pixel_shape: float, size: Size, tags: Tags) -> Picture:
    width, height = round(frame.width * pixel_shape), frame.height
    factor = size.factor(width, height)
    pixels = _pixels(frame, -(-width // factor), -(-height // factor))
    tags = replace(tags, taken=tags.taken and tags.taken + timedelta(seconds=int(time)))
    return upright(Image.fromarray(pixels), (width, height), tags, place=Place(time=time))


def _pixels(frame: VideoFrame, width: int, height: int) -> NDArray[np.uint8]:
    reduced = frame.reformat(width, height, "rgb24", interpolation="AREA")
    return np.array(reduced.to_ndarray(), np.uint8)


class _Clip:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self.damage, self.first_packet = file, "", b""
        self._open()
        stream = self._stream
        self.metadata = stream.metadata | self._container.metadata
        self.pixel_shape = min(max(float(stream.sample_aspect_ratio or 1), 0.25), 4)
        self._tick, self._origin = float(stream.time_base or 1), stream.start_time or 0
        self._duration = (stream.duration or 0) * self._tick
        if self._container.format.name == "avi":  # FFmpeg scales this one's to the bytes left.
            self._duration = max(self._duration, stream.frames * self._tick)
        if self._duration > MAX_HOURS * 3600:
            raise UnreadableImageError(
                f"it is longer than the limit of {MAX_HOURS} hours; split it"
            )

    def close(self) -> None:
        self._container.close()

    def frames(self) -> Iterator[Timed]:
        """From where the file is. Their times may be a little out of order, as in an AVI."""
        latest = None
        for frame, is_alone in self._decoded():
            if (time := self._time_of(frame)) is None or time < 0:
                continue
            if time > MAX_HOURS * 3600 or time < (latest or 0) - _REORDER_SECONDS:
                self.damage = f"its clock jumps after {Place(time=latest or 0)}; split it there"
                return
            latest = max(latest or 0, time)
            yield Timed(time, frame, is_alone)
        if latest is not None and self._is_cut_short(latest):
            self.damage = f"damaged or incomplete after {Place(time=latest)}"

    def frames_from(self, wanted: float) -> Iterator[Timed]:
        for lead in (*(lead for lead in _SEEK_LEADS if lead < wanted), None):
            if not self._seek(None if lead is None else wanted - lead):
                continue
            frames = self.frames()
            for found in frames:
                if found.time == wanted:
                    return itertools.chain([found], frames)
                if found.time > wanted + _REORDER_SECONDS:
                    break
                note_progress()
        raise UnreadableImageError(f"it has no frame at {Place(time=wanted)}")

    def _open(self) -> None:
        self._file.seek(0)
        try:
            self._container = av.open(self._file, "r", options=_OPTIONS)
        except av.FFmpegError, OSError:
            raise UnreadableImageError("not a supported video, or its header is damaged") from None
        stream = self._container.streams.best("video")
        if not isinstance(stream, VideoStream) or stream.codec_context is None:
            raise UnreadableImageError("it has no video, or video of a kind that is not supported")
        self._stream, decoder = stream, stream.codec_context
        if decoder.width * decoder.height > MAX_FRAME_PIXELS:
            raise UnreadableImageError(
                f"its frames of {decoder.width:,} x {decoder.height:,} pixels exceed the limit "
                f"of {MAX_FRAME_PIXELS // 10**6} megapixels"
            )
        decoder.thread_type = "AUTO"
        decoder.thread_count = _THREADS
        if (stream.average_rate or 0) >= _SMOOTH_RATE:
            decoder.skip_frame = "NONREF"  # No other frame needs these, and enough are left.

    def _seek(self, time: float | None) -> bool:
        """To a key frame before `time`, or else to the very start."""
        self.damage = ""
        if time is None:
            self.close()
            self._open()
            return True
        try:
            self._container.seek(self._origin + int(time / self._tick), stream=self._stream)
        except av.FFmpegError:
            return False
        return True

    def _decoded(self) -> Iterator[tuple[VideoFrame, bool]]:
        """Each frame, and whether it is alone."""
        due, self._end, keys_suffice = 0.0, 0.0, True
        is_all_keys = self._stream.codec_context.codec.intra_only
        for run, is_short in self._runs():
            if is_short and keys_suffice:
                yield from ((frame, False) for frame in self._drained())
                if key := self._key_frame(run):
                    yield key, True
                    continue
                keys_suffice = False  # Some streams renew their picture bit by bit.
            for packet in run:
                time = self._time_of(packet)
                if is_all_keys and time is not None and time < due:
                    continue
                frames = self._decode(packet)
                if frames and time is not None:
                    due = _next_step(time)
                    self._end = time + (packet.duration or 0) * self._tick
                yield from ((frame, False) for frame in frames)

    def _runs(self) -> Iterator[tuple[list[Packet[VideoStream]], bool]]:
        """All packets in order, and whether they reach from one key frame to a near next one."""
        held: list[Packet[VideoStream]] = []
        least, most = KEY_FRAME_SECONDS
        with suppress(av.FFmpegError):
            for packet in self._container.demux(self._stream):
                self.first_packet = self.first_packet or bytes(packet)
                if held:
                    span = (self._time_of(packet) or 0) - (self._time_of(held[0]) or 0)
                    is_open = held[0].is_keyframe and len(held) < _MOST_PACKETS_HELD
                    if packet.is_keyframe or span > most or not is_open:
                        yield held, is_open and packet.is_keyframe and least <= span <= most
                        held = []
                held.append(packet)
        yield held, False

    def _key_frame(self, run: list[Packet[VideoStream]]) -> VideoFrame | None:
        """An interlaced frame may take two packets."""
        packets = run[: 1 if self._stream.codec_context.field_order == _PROGRESSIVE else 2]
        frames = [*itertools.chain.from_iterable(map(self._decode, packets)), *self._drained()]
        key = next((frame for frame in frames if frame.key_frame), None)
        if key and key.pts is None:
            key.pts = run[0].dts
        return key

    def _drained(self) -> list[VideoFrame]:
        frames = self._decode(None)
        self._stream.codec_context.flush_buffers()
        return frames

    def _decode(self, packet: Packet[VideoStream] | None) -> list[VideoFrame]:
        """Passes over a damaged packet, as players do."""
        with suppress(av.FFmpegError):
            return self._stream.decode(packet)
        return []

    def _is_cut_short(self, latest: float) -> bool:
        return max(latest, self._end) < self._duration - _REORDER_SECONDS

    def _time_of(self, item: Packet[VideoStream] | VideoFrame) -> float | None:
        ticks = item.dts if item.pts is None else item.pts
        return None if ticks is None else round((ticks - self._origin) * self._tick, 3)
