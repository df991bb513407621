"""Atomic, hash-verified downloads of pinned files into the data directory.

The files of an incomplete data set are staged in a hidden directory, so an interrupted download resumes and a
partial data set is never used silently.
"""

import hashlib
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..language import Message
from ..paths import get_data_directory
from .datasets import SourceFile, get_staging_directory, list_missing_files, load_source_files
from .tables.files import is_zip, iter_zip_members
from .tables.report import quote_text

if TYPE_CHECKING:
    import requests

DOWNLOAD_TIMEOUT_S = 30
RETRYABLE_STATUSES = (429, 503)
# Delay before each retry, if the response has no Retry-After header.
RETRY_DELAYS_S = (1, 3, 9)
MAX_RETRY_DELAY_S = 120
# Called with the completed fraction and a status text.
ProgressCallback = Callable[[float, str | Message], object]


class FetchError(InputError):
    """A failed download. The message is only the cause, which the caller embeds in its own message."""


def download_dataset(dataset: str, on_progress: ProgressCallback) -> None:
    """Download the missing files of `dataset`, from `TYPHOONFLOW_MIRROR` if that is set."""
    missing = list_missing_files(dataset)
    total_bytes = sum(source.size for source in missing)
    for index, source in enumerate(missing):
        if source.is_staged():
            continue
        completed_fraction = sum(previous.size for previous in missing[:index]) / total_bytes
        on_progress(completed_fraction, source.file)
        try:
            download_file(
                resolve_download_url(source.file, source.url),
                source.staging_path,
                source.sha256,
                partial(on_progress, completed_fraction),
            )
        except FetchError as error:
            raise InputError(
                "Could not download {file}: {cause}. The files already downloaded are saved, and the next "
                "download resumes from there. You can also add the files manually (the Data page, or the "
                "command: data add).",
                file=source.file,
                cause=error.message,
            ) from None
    _install_staged_files(missing)


def add_pinned_files(
    files: Iterable[tuple[str, bytes]], complete_sets_only: bool = False
) -> tuple[list[str], list[str]]:
    """Install pinned files from (name, content) pairs, identified by hash. Zip files are searched too.

    With `complete_sets_only`, files stay staged until their data set is complete. Returns the paths that were
    added, and the names that match no pinned file. Raises `InputError` if none matches.
    """
    pinned = {source.sha256: source for source in load_source_files()}
    matched: list[SourceFile] = []
    unmatched_names = []
    for name, data in files:
        is_bundle = is_zip(data) and hashlib.sha256(data).hexdigest() not in pinned
        for member, content in iter_zip_members(data) if is_bundle else [(name, data)]:
            if source := pinned.get(hashlib.sha256(content).hexdigest()):
                write_atomically(source.staging_path, content)
                matched.append(source)
            else:
                unmatched_names.append(member)
    if not matched:
        raise InputError(
            "{file} matches no pinned file's hash. Save each file unchanged from its address. An IBTrACS "
            "file goes under newer seasons (the command: data seasons), and any other track file can be "
            "used as a custom archive.",
            file=quote_text(unmatched_names[0] if unmatched_names else ""),
        )
    for dataset in {source.dataset for source in matched}:
        missing = list_missing_files(dataset)
        if not complete_sets_only or all(source.is_staged() for source in missing):
            _install_staged_files(missing)
    _delete_staged_files(source for source in matched if source.is_installed())
    return [source.file for source in dict.fromkeys(matched)], unmatched_names


def resolve_download_url(file: str, url: str) -> str:
    """Return the URL of `file` under `TYPHOONFLOW_MIRROR` if that is set, else `url`."""
    mirror = os.environ.get("TYPHOONFLOW_MIRROR")
    return f"{mirror.rstrip('/')}/{file}" if mirror else url


def download_file(url: str, target: Path, sha256: str | None, notify: Callable[[Message], object]) -> None:
    """Download `url` to `target` atomically, verifying `sha256` if given. Retry on HTTP 429 and 503."""
    import pooch
    import requests

    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(timeout=DOWNLOAD_TIMEOUT_S)
    for default_delay_s in (*RETRY_DELAYS_S, None):
        with _convert_write_errors():
            try:
                pooch.retrieve(url, sha256, target.name, target.parent, downloader=downloader)
                return
            except requests.HTTPError as error:
                _wait_before_retry(error.response, default_delay_s, notify)
            except requests.RequestException:
                raise FetchError("the connection failed or timed out") from None
            except ValueError:
                raise FetchError("the downloaded file does not match its pinned hash") from None


def write_atomically(path: Path, content: bytes) -> None:
    """Write `content` to `path` through a temporary file, so that no reader sees a partial file."""
    with _convert_write_errors():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=path.parent) as directory:
            Path(directory, path.name).write_bytes(content)
            Path(directory, path.name).replace(path)


def _wait_before_retry(
    response: "requests.Response | None", default_delay_s: int | None, notify: Callable[[Message], object]
) -> None:
    """Sleep for Retry-After, or else `default_delay_s`. Raise `FetchError` if no retry should follow."""
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    status = 0 if response is None else response.status_code
    if response is None or status not in RETRYABLE_STATUSES or default_delay_s is None:
        raise FetchError("the server answered {status}", status=status) from None
    delay_s = float(default_delay_s)
    with suppress(KeyError, InvalidHeader):
        delay_s = Retry().parse_retry_after(response.headers["Retry-After"])
    if delay_s > MAX_RETRY_DELAY_S:
        raise FetchError(
            "the server answered {status}, and asks for a wait of {minutes:.0f} minutes",
            status=status,
            minutes=delay_s / 60,
        ) from None
    notify(Message("The server is busy. Waiting {seconds:.0f} s.", seconds=delay_s))
    time.sleep(delay_s)


@contextmanager
def _convert_write_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            "Cannot write to the data directory {directory}: {cause}. Set TYPHOONFLOW_DATA to a writable "
            "directory.",
            directory=get_data_directory(),
            cause=error.strerror,
        ) from None


def _install_staged_files(sources: Iterable[SourceFile]) -> None:
    with _convert_write_errors():
        for source in filter(SourceFile.is_staged, sources):
            source.path.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):  # Another process has just moved it.
                source.staging_path.replace(source.path)
    with suppress(OSError):
        get_staging_directory().rmdir()


def _delete_staged_files(sources: Iterable[SourceFile]) -> None:
    for source in sources:
        source.staging_path.unlink(missing_ok=True)
