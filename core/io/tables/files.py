"""File size limits, zip files and text decoding."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import chardet

from ...errors import InputError
from ...language import Message
from .options import format_option_name
from .report import ParseReport, quote_text

MB = 2**20
MAX_FILE_MB = 200
MAX_UNZIPPED_MB = 400
MAX_ZIP_MEMBERS = 5000
MAX_LINES = 6_000_000
ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "cp950": "Big5",
    "gb18030": "GB 18030",
    "cp1252": "Windows-1252",
}
# chardet reports Big5-HKSCS, which lacks some symbols of Windows' Big5 (cp950).
_CODEC_BY_DETECTED_ENCODING = {"big5hkscs": "cp950"} | {name: name for name in ENCODINGS}
_DIGITS_AND_PUNCTUATION = bytes(range(1, 64))
_SIGNATURES = {
    "PDF": rb"%PDF",
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "GRIB": rb"GRIB...[\x00-\x02]",
    "netCDF": rb"CDF[\x01\x02\x05]|\x89HDF",
    "Parquet": rb"PAR1",
    "gzip": rb"\x1f\x8b",
    "7z": rb"7z\xbc",
    "RAR": rb"Rar!",
    "zip": rb"PK\x03\x04",
}
# Raised by zipfile for corrupt or encrypted members, and for unsupported compression.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, OSError, EOFError, RuntimeError, ValueError)


def check_file_size(size_bytes: int) -> None:
    """Raise `InputError` if `size_bytes` is 0 or exceeds `MAX_FILE_MB`."""
    if size_bytes > MAX_FILE_MB * MB:
        raise InputError("The file is over the limit of {limit} MB. Split it.", limit=MAX_FILE_MB)
    if not size_bytes:
        raise InputError("The file is empty. Export it again.")


def read_file_bytes(path: Path) -> bytes:
    """Read the file at `path`. Raises `InputError` if it is unreadable or its size exceeds `MAX_FILE_MB`."""
    try:
        with path.open("rb") as file:
            # A pipe has no size, so the read is bounded too.
            check_file_size(path.stat().st_size or 1)
            return file.read(MAX_FILE_MB * MB + 1)
    except OSError as error:
        raise InputError(
            "Cannot read '{path}': {reason}. Check the path.", path=path, reason=error.strerror
        ) from None


def build_unsupported_format_error(format_name: str) -> InputError:
    """Build the error for a file in the unsupported format `format_name`."""
    return InputError(
        "The format of this file is {name}, which cannot be read here. Give a table, as CSV or Excel.",
        name=format_name,
    )


def decode_text(data: bytes, encoding: str | None, report: ParseReport) -> str:
    """Decode `data` to text with Unix line endings and no byte-order mark. `encoding=None` detects it."""
    check_file_size(len(data))
    for name, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            raise build_unsupported_format_error(name)
    encoding = encoding or _detect_encoding(data)
    try:
        text = data.decode(encoding)
    except (LookupError, ValueError):
        raise InputError(
            "The file is not text in {encoding}. Try another encoding ({option}), or save it as Excel.",
            encoding=quote_text(ENCODINGS.get(encoding, encoding)),
            option=format_option_name("encoding"),
        ) from None
    report.add_fact(Message("Encoding"), ENCODINGS.get(encoding, encoding))
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    if text.count("\n") > MAX_LINES:
        raise InputError("The file is over the limit of {limit:,} lines. Split it.", limit=MAX_LINES)
    return text


def is_json(text: str) -> bool:
    """Return whether `text` starts like a JSON object, or a JSON array of objects."""
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*[{\]])', text))


def replace_surrogates(text: str) -> str:
    """Replace lone surrogates with "?". JSON can encode them, but a string column cannot store them."""
    return text.encode(errors="replace").decode()


def is_zip(data: bytes) -> bool:
    """Return whether `data` starts with a zip signature."""
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


@contextmanager
def open_zip(data: bytes) -> Iterator[zipfile.ZipFile]:
    """Open `data` as a zip file, and check its declared sizes. zipfile never reads beyond those sizes."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as zip_file:
            members = zip_file.infolist()
            unzipped_bytes = sum(member.file_size for member in members)
            if len(members) > MAX_ZIP_MEMBERS or unzipped_bytes > MAX_UNZIPPED_MB * MB:
                raise InputError(
                    "Unzipped, the file is over the limit of {size} MB or {count:,} files. Split it.",
                    size=MAX_UNZIPPED_MB,
                    count=MAX_ZIP_MEMBERS,
                )
            yield zip_file
    except InputError:
        raise
    except _ZIP_ERRORS:
        raise InputError("The file is damaged or has a password. Save it again without one.") from None


def iter_zip_members(data: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield (name, content) for each file in the zip `data`, except hidden files, which macOS adds."""
    with open_zip(data) as zip_file:
        for member in zip_file.infolist():
            if not member.filename.endswith("/") and not PurePosixPath(member.filename).name.startswith("."):
                yield member.filename, zip_file.read(member)


def _detect_encoding(data: bytes) -> str:
    # Strip digits, which would outweigh a short header in the detector's statistics.
    sample = data[:MB].translate(None, _DIGITS_AND_PUNCTUATION)
    candidates = [*ENCODINGS, "utf-8-sig", "ascii"]
    detection = chardet.detect(sample, max_bytes=MB, include_encodings=candidates, compat_names=False)
    return _CODEC_BY_DETECTED_ENCODING.get(detection["encoding"] or "", "utf-8")
