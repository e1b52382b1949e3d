import csv
import io
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import PIL
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps, TiffTags
from PIL.ExifTags import IFD, Base
from PIL.PngImagePlugin import PngInfo

from rarefind.errors import UnreadableImageError
from rarefind.media.decode import decode
from rarefind.media.formats import IMAGE_SUFFIXES
from rarefind.media.thumbnails import thumbnail

FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP", "JPEG2000", "PPM"]
TAGGED_FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF"]
SIDE = 32


@pytest.fixture(scope="module")
def scene():
    """A smooth picture with no symmetry, whose sides no reduction divides."""
    colors = np.random.default_rng(0).integers(0, 256, (3, 4, 3), dtype=np.uint8)
    return Image.fromarray(colors).resize((197, 131), Image.Resampling.BICUBIC)


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def decoded(content, side=SIDE):
    return decode(io.BytesIO(content), side)


def difference(first, second):
    """The mean difference in levels, as a small encoder would see the two."""
    first, second = (image.convert("RGB").resize((16, 16)) for image in (first, second))
    return np.abs(np.subtract(first, second, dtype=float)).mean()


def exif(**tags):
    result = Image.Exif()
    for name, value in tags.items():
        (result.get_ifd(IFD.Exif) if name == "DateTimeOriginal" else result)[Base[name]] = value
    return result.tobytes()


def png(width, height, rows, depth=8):
    """An RGB PNG written by hand, for depths and sizes that Pillow would not or should not make."""
    packer = zlib.compressobj(1)
    pixels = b"".join(packer.compress(b"\0" + row) for row in rows) + packer.flush()
    header = struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + pixels, b"IEND")
    )


def tiff(values, byte_order="<", **options):
    """A TIFF of a kind that Pillow cannot write."""
    file = io.BytesIO()
    tifffile.imwrite(file, values, byteorder=byte_order, **options)
    return file.getvalue()


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_gives_the_same_picture(scene, format):
    picture = decoded(saved(scene, format))
    assert (picture.width, picture.height, picture.image.mode) == (197, 131, "RGB")
    assert picture.image.size == (50, 33)
    assert difference(picture.image, scene) < 4


@pytest.mark.parametrize(
    ("mode", "format", "options"),
    [
        ("RGB", "JPEG", {"progressive": True}),
        ("CMYK", "JPEG", {}),
        ("CMYK", "TIFF", {"compression": "tiff_lzw"}),
        ("LAB", "TIFF", {}),
        ("YCbCr", "JPEG", {}),
        ("P", "PNG", {}),
        ("RGBA", "PNG", {}),
    ],
)
def test_every_color_mode_gives_the_same_picture(scene, mode, format, options):
    assert difference(decoded(saved(scene.convert(mode), format, **options)).image, scene) < 4


def test_a_small_picture_keeps_its_exact_pixels(scene):
    assert decoded(saved(scene), side=224).image.tobytes() == scene.tobytes()


def test_reducing_by_strips_equals_reducing_at_once():
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (1203, 1801, 3), np.uint8))
    assert decoded(saved(noise, "BMP"), side=224).image.tobytes() == noise.reduce(5).tobytes()


def test_an_animation_gives_its_first_frame(scene):
    content = saved(scene, "GIF", save_all=True, append_images=[ImageOps.invert(scene)])
    assert difference(decoded(content).image, scene) < 4


@pytest.mark.parametrize("format", TAGGED_FORMATS)
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_rotated_picture_comes_upright(scene, format, orientation):
    tags = exif(Orientation=orientation)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(saved(scene, exif=tags))))
    picture = decoded(saved(scene, format, exif=tags))
    assert (picture.width, picture.height) == upright.size
    assert difference(picture.image, upright) < 4


@pytest.mark.parametrize("format", TAGGED_FORMATS)
def test_the_digest_follows_pixels_and_not_tags(scene, format):
    digest = decoded(saved(scene, format)).pixel_digest
    for orientation in (1, 3, 6, 8):
        retagged = saved(scene, format, exif=exif(Orientation=orientation, Artist="Someone"))
        assert decoded(retagged).pixel_digest == digest
    edited = scene.copy()
    edited.paste("red", (10, 10, 18, 18))
    assert decoded(saved(edited, format)).pixel_digest != digest


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize(
    ("dtype", "white"),
    [("u2", 65535), ("u2", 4095), ("u2", 1023), ("u2", 255), ("i2", 4095), ("i4", 65535)]
    + [(dtype, white) for dtype in ("f4", "f8") for white in (1, 255)],
)
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_deep_grey_looks_like_eight_bits(scene, dtype, white, byte_order, compression):
    grey = scene.convert("L")
    values = (np.asarray(grey) / 255 * white).astype(dtype)
    assert (
        difference(
            decoded(tiff(values, byte_order, compression=compression)).image,
            decoded(saved(grey)).image,
        )
        < 1
    )


@pytest.mark.parametrize("white", [65535, 4095, 1023])
@pytest.mark.parametrize("container", ["png", "<", ">"])
def test_deep_color_looks_like_eight_bits(scene, white, container):
    values = (np.asarray(scene) / 255 * white).astype(">u2")
    if container == "png":
        content = png(*scene.size, (row.tobytes() for row in values), depth=16)
    else:
        content = tiff(values, container)
    assert difference(decoded(content).image, decoded(saved(scene)).image) < 1


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_unsigned_32_bit_grey(scene, byte_order, compression):
    if byte_order == ">" and int(PIL.__version__.partition(".")[0]) < 13:
        pytest.skip("Pillow 12 does not open these")
    grey = ImageOps.autocontrast(scene.convert("L"))
    content = tiff(np.asarray(grey).astype("u4") * 0x01010000, byte_order, compression=compression)
    assert difference(decoded(content).image, decoded(saved(grey)).image) < 1


def test_deep_grey_in_which_zero_is_white(scene):
    grey = scene.convert("L")
    content = tiff(65535 - np.asarray(grey).astype("u2") * 257, photometric="miniswhite")
    assert difference(decoded(content).image, decoded(saved(grey)).image) < 1


@pytest.mark.parametrize("byte_order", "<>")
def test_deep_color_stored_plane_by_plane(scene, byte_order):
    planes = np.moveaxis(np.asarray(scene).astype("u2") * 256, 2, 0)
    content = tiff(planes, byte_order, photometric="rgb", planarconfig="separate")
    assert decoded(content).image == decoded(saved(scene)).image


@pytest.mark.parametrize(("dtype", "low", "high"), [("u2", 7800, 8300), ("f4", -40, 25)])
def test_measurements_are_stretched_to_show(dtype, low, high):
    ramp = np.tile(np.linspace(low, high, 256).round(3), (8, 1)).astype(dtype)
    assert np.abs(np.asarray(decoded(tiff(ramp)).image)[0, :, 0] - np.arange(256)).max() <= 1


@pytest.mark.parametrize(
    ("dtype", "low", "stray"),
    [
        ("u2", 51300, 0),
        ("u2", 2000, 65535),
        ("i2", 300, -32768),
        ("f4", 10, -9999),
        ("f4", 10, -3e38),
    ],
)
@pytest.mark.parametrize("spoilt", [np.s_[7, 9], np.s_[:, 5], np.s_[:37]])
def test_dead_pixels_and_no_data_do_not_blank_measurements(dtype, low, stray, spoilt):
    values = np.tile(low + np.arange(256), (64, 1)).astype(dtype)
    expected = np.asarray(decoded(tiff(values), 16).image, int)
    values[spoilt] = stray
    assert np.abs(np.asarray(decoded(tiff(values), 16).image) - expected)[-4:, 3:].max() <= 5


def test_missing_measurements_are_black():
    values = np.array([[np.nan, 0.2, 1.0, np.inf]], dtype="f4")
    assert np.asarray(decoded(tiff(values)).image)[0, :, 0].tolist() == [0, 51, 255, 255]
    assert decoded(tiff(values * np.nan)).image.getbbox() is None


@pytest.mark.parametrize("format", TAGGED_FORMATS)
def test_a_color_profile_is_applied(scene, format):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_is_blue = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    swapped = Image.merge("RGB", scene.split()[::-1])
    assert difference(swapped, scene) > 30
    assert difference(decoded(saved(swapped, format, icc_profile=red_is_blue)).image, scene) < 4


def test_a_broken_color_profile_is_passed_over(scene):
    assert difference(decoded(saved(scene, icc_profile=b"nonsense" * 40)).image, scene) < 4


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize(("ink", "background"), [(0, 255), (255, 0)])
def test_transparency_lies_on_a_background_that_shows_the_ink(mode, ink, background):
    drawing = Image.new("RGBA", (128, 128), (90, 90, 90, 0))
    drawing.paste((ink, ink, ink, 255), (0, 0, 64, 128))
    image = decoded(saved(drawing.convert(mode))).image
    assert image.getpixel((4, 4)) == (ink,) * 3
    assert image.getpixel((28, 4)) == (background,) * 3


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF"])
def test_time_and_camera_are_read(scene, format):
    tags = exif(
        Make="NIKON CORPORATION",
        Model="NIKON D90 ",
        DateTime="2024:01:01 00:00:00",
        DateTimeOriginal="2021:05:06 07:08:09",
    )
    picture = decoded(saved(scene, format, exif=tags))
    assert (picture.taken, picture.camera) == (datetime(2021, 5, 6, 7, 8, 9), "NIKON D90")


@pytest.mark.parametrize(
    "text",
    [
        "2021-05-06T19:08:00+02:00",
        "2021/05/06 19:08",
        "2021: 5: 6 19: 8: 0",
        "2021:5:6 7:08:00 PM",
        "2021:05:06:19:08:00",
        "20210506190800",
        "Thu May 06 19:08:00 2021",
    ],
)
def test_dates_are_read_as_cameras_write_them(scene, text):
    picture = decoded(saved(scene, "JPEG", exif=exif(DateTimeOriginal=text)))
    assert picture.taken == datetime(2021, 5, 6, 19, 8)


@pytest.mark.parametrize(
    ("tags", "counts"),
    [({}, False), ({"Model": "Trap"}, True), ({"Model": "Scanner", "Software": "Scan 9"}, False)],
)
def test_the_time_saved_counts_only_if_a_camera_saved_it(scene, tags, counts):
    picture = decoded(saved(scene, "JPEG", exif=exif(DateTime="2021:05:06 07:08:09", **tags)))
    assert (picture.taken is not None) == counts


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("second", [0, 9])
def test_a_reconyx_date_is_read_in_either_byte_order(scene, order, second):
    tags = Image.Exif()
    time = struct.pack(order + "6H", second, 8, 7, 5, 6, 2021)
    tags.get_ifd(IFD.Exif)[Base.MakerNote] = b"\x01\xf1" + bytes(20) + time
    assert decoded(saved(scene, "JPEG", exif=tags)).taken == datetime(2021, 5, 6, 7, 8, second)


@pytest.mark.parametrize("time", ["0000:00:00 00:00:00", "    :  :     :  :  ", "yesterday"])
def test_nonsense_in_tags_counts_as_absent(scene, time):
    picture = decoded(saved(scene, "JPEG", exif=exif(DateTimeOriginal=time, Orientation=77)))
    assert (picture.taken, picture.camera, picture.width) == (None, None, 197)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF"])
def test_malformed_exif_is_harmless(scene, format):
    tags = exif(Make="Maker", XResolution=72, DateTimeOriginal="2021:05:06 07:08:09")
    content = saved(scene, format, exif=tags)
    digest = decoded(content).pixel_digest
    start = content.index(tags[6:])
    random = np.random.default_rng(0)
    for _ in range(40):
        damaged = np.frombuffer(tags[6:], np.uint8).copy()
        damaged[random.integers(0, len(damaged), 6)] = random.integers(0, 256, 6)
        if format == "PNG":  # whose chunks carry checksums
            file = saved(scene, exif=damaged.tobytes())
        else:
            file = content[:start] + damaged.tobytes() + content[start + len(damaged) :]
        assert decoded(file).pixel_digest == digest


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_jpeg_with_one_damaged_tag_keeps_the_others(scene):
    content = saved(scene, "JPEG", exif=exif(Orientation=6, Make="Maker", XResolution=72.0))
    entry = content.index(struct.pack(">HH", Base.XResolution, TiffTags.RATIONAL))
    points_nowhere = content[: entry + 8] + b"\0\1\0\0" + content[entry + 12 :]
    for damaged in points_nowhere, content[: entry + 2] + b"\0\7\0\0\0\1" + content[entry + 8 :]:
        assert decoded(damaged) == decoded(content)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("pointer", [IFD.Exif, IFD.GPSInfo, IFD.Interop])
@pytest.mark.parametrize("offset", [3, 2**31])
def test_a_tiff_whose_exif_points_nowhere_is_read(scene, pointer, offset):
    content = tiff(np.asarray(scene), extratags=[(65000, "I", 1, offset)])
    content = content.replace(struct.pack("<HH", 65000, 4), struct.pack("<HH", pointer, 4), 1)
    assert decoded(content) == decoded(saved(scene))


def test_a_png_with_a_long_edit_history_is_read(scene):
    text = PngInfo()
    text.add_itxt("XML:com.adobe.xmp", "history " * 500_000, zip=True)
    assert decoded(saved(scene, pnginfo=text)).width == 197


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kept", [0.02, 0.5, 0.9])
def test_a_truncated_file_is_refused(scene, format, kept):
    content = saved(scene, format)
    kept = min(kept, 0.6) if format == "JPEG" else kept
    with pytest.raises(UnreadableImageError, match="damaged"):
        decoded(content[: int(kept * len(content))])


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("padding", [b"", b"\0" * 40, b"\xff" * 40])
@pytest.mark.parametrize("lost", [2, 300])
def test_a_jpeg_that_stops_a_little_early_is_read(scene, progressive, padding, lost):
    large = scene.resize((1200, 800))
    content = saved(large, "JPEG", progressive=progressive, exif=exif(Orientation=3))
    assert difference(decoded(content[:-lost] + padding).image, large.rotate(180)) < 5


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not a supported picture"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a supported picture"),
    ],
)
def test_a_file_that_is_no_picture_is_refused(content, reason):
    with pytest.raises(UnreadableImageError, match=reason):
        decoded(content)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("size", [(20_001, 20_000), (10**6, 10**6), (1, 500_001)])
def test_an_oversized_picture_is_refused_from_its_header(size):
    with pytest.raises(UnreadableImageError, match="limit of 400 megapixels"):
        decoded(png(*size, rows=[]))


def test_a_panorama_keeps_its_short_side():
    picture = decoded(saved(Image.new("RGB", (37_000, 800), "teal"), "JPEG"), side=224)
    assert (picture.width, picture.image.size) == (37_000, (18_500, 400))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize(("format", "most_megabytes"), [("JPEG", 250), ("PNG", 1000)])
def test_200_megapixels_on_several_threads_take_bounded_memory(tmp_path, format, most_megabytes):
    width, height = 16_320, 12_240
    path = tmp_path / "large"
    if format == "JPEG":
        Image.new("L", (width, height), 99).save(path, format)
    else:
        path.write_bytes(png(width, height, [b"\x63" * 3 * width] * height))
    script = """
import sys
from concurrent.futures import ThreadPoolExecutor
from rarefind.media.decode import decode
pictures = ThreadPoolExecutor(2).map(lambda path: decode(open(path, "rb"), 224), sys.argv[1:])
print(*(picture.image.getpixel((9, 9))[0] for picture in pictures))
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    run = subprocess.run([sys.executable, "-c", script, path, path], capture_output=True, text=True)
    assert run.stderr == ""
    *levels, kilobytes = map(int, run.stdout.split())
    assert levels == [99, 99]
    assert kilobytes < 1000 * most_megabytes


def test_threads_do_not_disturb_one_another(scene):
    files = [saved(scene.rotate(9 * i), format) for i, format in enumerate(FORMATS * 2)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(decoded, files)) == [decoded(file) for file in files]


def test_a_thumbnail_is_upright_small_and_without_tags(scene):
    content = saved(scene, "JPEG", exif=exif(Orientation=6, Artist="Someone"), comment="private")
    jpeg = thumbnail(content, 60)
    image = Image.open(io.BytesIO(jpeg))
    assert (image.format, image.size) == ("JPEG", (40, 60))
    assert difference(image, scene.transpose(Image.Transpose.ROTATE_270)) < 6
    assert b"Someone" not in jpeg
    assert b"private" not in jpeg


def read(path, side=64):
    return decoded(path.read_bytes(), side)


def test_every_real_file_is_decoded(data):
    with open(data / "formats/MANIFEST.csv") as manifest:
        rows = list(csv.DictReader(manifest))
    assert len(rows) > 80
    for row in rows:
        path = data / "formats" / row["path"]
        size = int(row["width"]), int(row["height"])
        picture = read(path)
        assert path.suffix.lower() in IMAGE_SUFFIXES
        assert (picture.width, picture.height) == size[
            :: -1 if row["exif_orientation"] > "4" else 1
        ]


@pytest.mark.parametrize(
    "pattern",
    [
        "exif-orientation/Landscape_*",
        "exif-orientation/Portrait_*",
        "avif/kimono*",
        "avif/fox*",
        "pillow/*cmyk*",
        "pillow/16bit*",
        "pillow/pil123*",
        "pngsuite/tb*3p08.png",
    ],
)
def test_real_files_of_one_picture_agree(data, pattern):
    first, *others = (read(path).image for path in sorted((data / "formats").glob(pattern)))
    assert max(difference(first, other) for other in others) < 4


def test_a_camera_trap_gives_the_time_printed_on_its_frame(data):
    picture = read(data / "formats/exif-samples/Reconyx_HC500_Hyperfire.jpg")
    assert picture.taken == datetime(2020, 3, 16, 10)
