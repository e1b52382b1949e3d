"""Time indexing a still scene in full HD, as a multiple of its playing speed.

    python -m benchmarks.clip_speed [CLIP...] [--encoder siglip2] [--seconds 60]

The made-up clip is H.264 at 30 frames and about 12 megabits a second, with a sensor's noise. A
thing shows in it for one second. Other clips are timed as well. One second warms up first.
"""

import argparse
import tempfile
import time
from pathlib import Path

import av
import numpy as np
import psutil
from PIL import Image

from rarefind import Collection

SIZE, RATE, BITS_A_SECOND = (1920, 1080), 30, 12_000_000


def one_second(path: Path, *, has_thing: bool) -> Path:
    random = np.random.default_rng(0)
    scene = np.array(Image.fromarray(random.integers(40, 200, (54, 96, 3), np.uint8)).resize(SIZE))
    if has_thing:
        scene[500:560, 900:990] = 10
    noise = random.integers(0, 9, (SIZE[1] + RATE, SIZE[0], 1), np.uint8)
    with av.open(path, "w") as clip:
        stream = clip.add_stream("libx264", rate=RATE, options={"preset": "veryfast"})
        codec = stream.codec_context
        (codec.width, codec.height), codec.bit_rate = SIZE, BITS_A_SECOND
        for number in range(RATE):
            pixels = scene + noise[number : number + SIZE[1]]
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        clip.mux(stream.encode())
    return path


def still_scene(folder: Path, seconds: int) -> Path:
    """Encoded seconds are joined, since encoding them all would take longer than indexing."""
    parts = [one_second(folder / f"{thing}.mts", has_thing=thing) for thing in (False, True)]
    with av.open(path := folder / "still.mp4", "w") as clip, av.open(parts[0]) as template:
        stream = clip.add_stream_from_template(template.streams.video[0])
        for second in range(seconds):
            with av.open(parts[second == seconds // 2]) as part:
                for packet in filter(lambda packet: packet.size, part.demux()):
                    shift = round(second / packet.time_base)
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    clip.mux(packet)
    return path


def processor_seconds() -> float:
    """Clips are decoded in child processes."""
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:2]) for each in (own, *own.children()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="*", type=Path)
    parser.add_argument("--encoder", default="siglip2")
    parser.add_argument("--seconds", type=int, default=60)
    wanted = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Collection(f"{home}/c", wanted.encoder) as photos:
        still = still_scene(Path(home), wanted.seconds)
        photos.index(Path(home, "False.mts"))
        for path in still, *wanted.clips:
            with av.open(path) as clip:
                length = clip.duration / av.time_base
            start, used = time.perf_counter(), processor_seconds()
            frames = photos.index(path).added
            wall, used = time.perf_counter() - start, processor_seconds() - used
            print(
                f"{path.name}: {length:.0f} s, {frames} frames kept, {length / wall:.1f} times its "
                f"playing speed; {length / used:.1f} times by processor time on one core"
            )


if __name__ == "__main__":
    main()
