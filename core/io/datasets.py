"""External data sets that are not bundled, and the status of their files in the data directory."""

import csv
import hashlib
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import pandas as pd

from ..errors import InputError, MissingRecordsError
from ..language import ENGLISH, Message, tr, use_language
from ..paths import ASSETS, get_data_directory

_NO_LICENCE = Message("No licence to redistribute is stated")


@dataclass(frozen=True)
class Dataset:
    """Provenance of a data set. The field names are columns of `build_dataset_table`."""

    title: Message
    owner: Message
    terms: Message
    period: Message
    use: Message


# Keyed by directory name.
DATASETS = {
    "shihmen": Dataset(
        Message("Shihmen gauge records"),
        Message("Water Resources Agency, Taiwan (inferred for most files)"),
        _NO_LICENCE,
        Message("1982-2021 daily, 2013-2022 hourly"),
        Message("Measured hydrographs; refitting and scoring the inflow model"),
    ),
    "cma": Dataset(
        Message("CMA best tracks"),
        Message("China Meteorological Administration"),
        Message("Credit tcdata.typhoon.org.cn, Ying et al. 2014 and Lu et al. 2021"),
        Message("1949-2024"),
        Message("A longer archive; refitting and scoring the track forecast"),
    ),
    "jma": Dataset(
        Message("JMA best tracks"),
        Message("Japan Meteorological Agency"),
        Message("Credit JMA's RSMC Tokyo Typhoon Center"),
        Message("1951 to early 2019"),
        Message("Another archive; the tracks of the published ENSO study"),
    ),
    "forecasts": Dataset(
        Message("Official track forecasts"),
        Message("CWA, CMA, JMA, JTWC and HKO"),
        _NO_LICENCE,
        Message("2004-2010, 68 storms near Taiwan"),
        Message("Scoring the forecasts as they were issued"),
    ),
    "oni": Dataset(
        Message("Oceanic Niño Index"),
        Message("NOAA Climate Prediction Center"),
        Message("US government work; credit NOAA"),
        Message("1950 to early 2025"),
        Message("Recomputing the El Niño and La Niña episodes"),
    ),
    "cwa": Dataset(
        Message("Typhoon warnings"),
        Message("Central Weather Administration, Taiwan"),
        _NO_LICENCE,
        Message("1958-2022"),
        Message("Chinese names, when the embedded archive is rebuilt"),
    ),
    "feitsui": Dataset(
        Message("Feitsui gauge records"),
        Message("Water Resources Agency (daily); Feitsui Reservoir Administration (hourly, inferred)"),
        _NO_LICENCE,
        Message("2003-2021 daily, 2022-2024 hourly"),
        Message("Fitting a second reservoir"),
    ),
}


@dataclass(frozen=True)
class SourceFile:
    """A file pinned by size and SHA-256. `file` is its path relative to the data directory."""

    file: str
    size: int
    sha256: str
    url: str

    @property
    def path(self) -> Path:
        """Path of the installed file."""
        return get_data_directory() / self.file

    @property
    def dataset(self) -> str:
        """Key of the file's data set in `DATASETS`."""
        return self.file.partition("/")[0]

    @property
    def staging_path(self) -> Path:
        """Path of the file while its data set is incomplete."""
        return get_staging_directory() / self.sha256

    def is_installed(self) -> bool:
        """Return whether the file at `path` has the pinned size and hash."""
        return self._is_valid_at(self.path)

    def is_staged(self) -> bool:
        """Return whether the file at `staging_path` has the pinned size and hash."""
        return self._is_valid_at(self.staging_path)

    def _is_valid_at(self, path: Path) -> bool:
        try:
            status = path.stat()
            return status.st_size == self.size and _compute_sha256(path, status.st_mtime_ns) == self.sha256
        except OSError:
            return False


def get_staging_directory() -> Path:
    """Return the directory that holds verified files until their data set is complete."""
    return get_data_directory() / ".incoming"


@cache
def load_source_files() -> tuple[SourceFile, ...]:
    """Load the manifest of all pinned files from `assets/sources.csv`."""
    with (ASSETS / "sources.csv").open(encoding="utf-8") as file:
        return tuple(
            SourceFile(row["file"], int(row["bytes"]), row["sha256"], row["url"])
            for row in csv.DictReader(file)
        )


def list_dataset_files(dataset: str) -> list[SourceFile]:
    """List the pinned files of `dataset`. Raises `InputError` if it is unknown."""
    if dataset not in DATASETS:
        raise InputError(
            "Unknown data set '{name}'. Choose from: {names}.", name=dataset, names=", ".join(DATASETS)
        )
    return [source for source in load_source_files() if source.dataset == dataset]


def list_missing_files(dataset: str) -> list[SourceFile]:
    """List the files of `dataset` that are absent or differ from the pinned version."""
    return [source for source in list_dataset_files(dataset) if not source.is_installed()]


def format_dataset_status(dataset: str) -> str:
    """Format the status of `dataset` as translated text, for display only."""
    file_count, missing = len(list_dataset_files(dataset)), list_missing_files(dataset)
    absent_count = sum(not source.is_staged() for source in missing)
    if altered_count := sum(source.path.exists() for source in missing):
        return tr("{count} of {total} files altered", count=altered_count, total=file_count)
    if not missing:
        return tr("ready")
    if absent_count == file_count:
        return tr("absent")
    return tr("{count} of {total} files absent", count=absent_count, total=file_count)


def has_any_files(dataset: str) -> bool:
    """Return whether any file of `dataset` is present or staged."""
    return any(source.path.exists() or source.is_staged() for source in list_dataset_files(dataset))


def require_complete_dataset(dataset: str) -> None:
    """Raise `MissingRecordsError` unless every pinned file of `dataset` is installed and unaltered."""
    if not list_missing_files(dataset):
        return
    error = MissingRecordsError(dataset)
    if has_any_files(dataset):
        error.message = Message(
            "The '{dataset}' records are incomplete or damaged ({state}), so they are not used. Download "
            "the remaining files on the Data page, or with the command: data download {dataset}",
            dataset=dataset,
            state=format_dataset_status(dataset),
        )
    raise error


def compute_size_mb(sources: list[SourceFile]) -> float:
    """Return the total size of `sources` in MB, rounded to 0.1 and at least 0.1."""
    return max(round(sum(source.size for source in sources) / 1e6, 1), 0.1)


def build_dataset_table() -> pd.DataFrame:
    """Build a table with a row per data set. Its values are in English, as in every CSV."""
    with use_language(ENGLISH):
        return pd.DataFrame(
            {
                "dataset": key,
                "state": format_dataset_status(key),
                "size_mb": compute_size_mb(list_dataset_files(key)),
            }
            | {field: str(text) for field, text in vars(dataset).items()}
            for key, dataset in DATASETS.items()
        )


@lru_cache(maxsize=512)
def _compute_sha256(path: Path, _mtime_ns: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
