"""Made-up frames of fixed cameras. A scene is a seed, and an animal is where its centre lies."""

import io

import numpy as np
from PIL import ExifTags, Image, ImageDraw

from rarefind.store.views import CLOSE_UP, TEXTURE

SIZE = (320, 240)
ANIMAL_RADIUS = 0.06
WALK = [(0.2, 0.4), (0.35, 0.7), (0.5, 0.3), (0.65, 0.6), (0.8, 0.45), (0.3, 0.25)]


def _noise(rng, cells):
    return np.asarray(Image.fromarray(rng.normal(size=cells).astype(np.float32)).resize(SIZE))


def frame(scene, shot, animals=(), *, night=False, relit=False, grass=False, banner=False):
    land, chance = np.random.default_rng(scene), np.random.default_rng([scene, shot])
    levels = 120 + 25 * _noise(land, (5, 6)) + 18 * _noise(land, (30, 40))
    if grass:
        levels[170:, 220:] += 35 * _noise(chance, (30, 40))[170:, 220:]
    y, x = np.mgrid[0 : 1 : SIZE[1] * 1j, 0 : 1 : SIZE[0] * 1j]
    for across, down in animals:
        levels[np.hypot(x - across, y - down) < ANIMAL_RADIUS] = 25
    if relit:
        levels *= chance.uniform(0.6, 1.3) * (1 + 0.08 * _noise(chance, (2, 3)))
    if night:
        levels *= 0.7 * np.exp(-2 * np.hypot(x - 0.5, y - 0.6) ** 2)
    colours = levels[..., None] * ((1, 1, 1) if night else (0.9, 1.1, 0.7))
    colours = colours + chance.normal(0, 2, colours.shape)
    image = Image.fromarray(colours.clip(0, 255).astype(np.uint8))
    if banner:
        ImageDraw.Draw(image).rectangle((0, 220, *SIZE), "black")
        ImageDraw.Draw(image).text((9, 220), str(chance.integers(10**12)), "white", font_size=17)
    return image


def frame_bytes(*details, caption=None, **conditions):
    exif, file = Image.Exif(), io.BytesIO()
    if caption:
        exif[ExifTags.Base.ImageDescription] = caption
    frame(*details, **conditions).save(file, "JPEG", quality=90, exif=exif)
    return file.getvalue()


def save_frames(folder, scene, animals, first=0, **conditions):
    """A frame for each list of animals. Returns each path with its list."""
    folder.mkdir(parents=True, exist_ok=True)
    truth = {}
    for shot, present in enumerate(animals, first):
        path = folder.resolve() / f"{scene}-{shot}.jpg"
        path.write_bytes(frame_bytes(scene, shot, present, **conditions))
        truth[str(path)] = present
    return truth


def save_clip(path, frames, rate=10, codec="libx264", turn=0, metadata=None, **options):
    """`turn` is how far a player must turn it anticlockwise."""
    import av

    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as clip:
        clip.metadata.update(metadata or {})
        quiet = {"x265-params": "log-level=none"} if codec == "libx265" else {}
        stream = clip.add_stream(codec, rate=rate, options=quiet | options)
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if codec not in ("libx264", "libx265"):
            stream.codec_context.bit_rate = 4_000_000
        if turn:
            stream.set_display_rotation(turn)
        for number, image in enumerate(frames):
            if number == 0:
                stream.codec_context.width, stream.codec_context.height = image.size
            clip.mux(stream.encode(av.VideoFrame.from_image(image)))
        clip.mux(stream.encode())
    return path


def visit(scene, seconds, arrival, rate=10, **conditions):
    """The frames of a still scene, in which an animal stays for one second."""
    empty = [frame(scene, shot, **conditions) for shot in range(7)]
    animal = frame(scene, 0, [WALK[1]], **conditions)
    times = (n / rate for n in range(seconds * rate))
    return [animal if 0 <= t - arrival < 1 else empty[int(t * rate) % 7] for t in times]


def walk(count, empty=0):
    return [[place] for place in WALK[:count]] + [[]] * empty


def close_ups(photos):
    """The latest close-up of each picture that has a row, by its path."""
    store = photos._store
    latest = store.views.latest(CLOSE_UP, store.images.snapshot().present_rows)
    return dict(zip(store.files.paths(list(latest)), latest.values(), strict=True))


def views_by_id(photos):
    """All that a search can see of the views, without what depends on their history."""
    store, found = photos._store, {}
    for view in TEXTURE, CLOSE_UP:
        for row, each in store.views.latest(view, store.images.snapshot().present_rows).items():
            vector = store.views.vectors(view).stored([each.row])
            if vector.any() or each.strength is not None:
                found[view, *store.images.ids([row])] = each.box, each.strength, vector.tobytes()
    return found
