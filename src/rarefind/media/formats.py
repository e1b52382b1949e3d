"""Which file names hold pictures. Suffixes are lower case, with their dot."""

# The suffix only picks the files to try: the decoder goes by their content.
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
_VIDEO = ".3gp .asf .avi .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .ogv .tlv .webm .wmv"
_RAW = (
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .gpr .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef "
    ".raf .raw .rw2 .rwl .sr2 .srf .srw .x3f"
)
_OTHER_PICTURES = ".dcm .exr .fits .jxl .psd .svg .xcf"

PILLOW_FORMATS = tuple(_SUFFIXES_OF_FORMAT)
IMAGE_SUFFIXES = frozenset(" ".join(_SUFFIXES_OF_FORMAT.values()).split())
UNSUPPORTED: dict[str, str] = {
    **dict.fromkeys(_VIDEO.split(), "video is not supported; extract frames to index it"),
    **dict.fromkeys(_RAW.split(), "RAW is not supported; export a JPEG or TIFF to index it"),
    **dict.fromkeys(
        _OTHER_PICTURES.split(), "this format is not supported; export a PNG or TIFF to index it"
    ),
}
