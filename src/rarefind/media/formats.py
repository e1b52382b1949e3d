"""Which file names hold pictures. Suffixes are lower case, with their dot."""

import os

# The suffix picks the files to try. The decoder goes by their content, as far as that tells.
_SUFFIXES_OF_FORMAT = {
    "JPEG": ".jpg .jpeg .jpe .jfif .mpo",
    "PNG": ".png .apng",
    "WEBP": ".webp",
    "TIFF": ".tif .tiff",
    "GIF": ".gif",
    "BMP": ".bmp",
    "JPEG2000": ".jp2 .j2k .jpx .jpf",
    "PPM": ".ppm .pgm .pbm .pnm",
    "AVIF": ".avif",
    "HEIF": ".heic .heif .hif",
}
_CLIPS = (
    ".3g2 .3gp .asf .avi .dv .flv .m2t .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .tlv "
    ".tod .vob .webm .wmv"
)
_RAW = (
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .gpr .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef "
    ".raf .raw .rw2 .rwl .sr2 .srf .srw .x3f"
)
_OTHER_PICTURES = ".dcm .exr .fits .psd .svg .xcf"

PILLOW_FORMATS = tuple(_SUFFIXES_OF_FORMAT)
CLIP_SUFFIXES = frozenset(_CLIPS.split())
RAW_SUFFIXES = frozenset(_RAW.split())
DEVELOPED_SUFFIXES = frozenset({".jpg", ".jpeg", ".heic", ".heif", ".hif"})
"""What a camera saves beside a RAW file."""
IMAGE_SUFFIXES = CLIP_SUFFIXES.union(
    RAW_SUFFIXES, [".jxl", ".pdf"], *map(str.split, _SUFFIXES_OF_FORMAT.values())
)
"""Of all the files that are indexed."""
SIDECAR_SUFFIX = ".xmp"
UNSUPPORTED: dict[str, str] = dict.fromkeys(
    _OTHER_PICTURES.split(), "this format is not supported; export a PNG or TIFF to index it"
)


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()
