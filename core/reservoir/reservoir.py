"""The fitted reservoir, and the lookup, loading and saving of its JSON model file."""

import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..arrays import Floats
from ..errors import InputError
from ..folds import FOLD_COUNT
from ..inflow.model import InflowModel
from ..inflow.rain.rain_map import AMOUNT_MAP, FORMAT_1_MAP, TIMING_MAP, MapForm
from ..language import Message
from ..paths import ASSETS, get_data_directory
from ..som.track_map import MAP_SIZES
from .limits import Limits
from .skill import Skill
from .storage import StorageCurve

FORMAT_VERSION = 2  # format 1 lacks storm sizes and gauge corrections; see `Fit`
BUNDLED_RESERVOIR_KEY = "shihmen"
_BUNDLED_DIRECTORY = ASSETS / "reservoirs"


@dataclass(frozen=True, eq=False, repr=False)
class Reservoir:
    """A fitted inflow model with its verification scores, storage curve and limits.

    Without `curve` and `limits` it supports inflow forecasts but no release plan.
    `records_directory` is the directory of its gauge files at fitting time, or None for the data directory.
    """

    model: InflowModel
    skill: Skill
    curve: StorageCurve | None
    limits: Limits | None
    records_directory: str | None = None
    format_version: int = FORMAT_VERSION

    def __repr__(self) -> str:
        return f"<Reservoir {self.name}>"

    @property
    def name(self) -> str:
        """The display name."""
        return self.model.site.name

    @property
    def key(self) -> str:
        """The name as a lower-case slug."""
        return make_reservoir_key(self.name)

    @property
    def lat(self) -> float:
        """The latitude of the catchment centre, in degrees north."""
        return self.model.site.lat

    @property
    def lon(self) -> float:
        """The longitude of the catchment centre, in degrees east."""
        return self.model.site.lon


class _FormatHeader(msgspec.Struct):
    format_version: int


class _ModelFile(msgspec.Struct, forbid_unknown_fields=True):
    """The top level of a model file: the fields of `Reservoir`, in order, under their stored keys."""

    model: InflowModel
    skill: Skill
    curve: StorageCurve | None
    limits: Limits | None
    records_directory: str | None = msgspec.field(default=None, name="records_folder")
    format_version: int = FORMAT_VERSION


def make_reservoir_key(name: str) -> str:
    """Convert `name` to a lower-case, hyphenated slug; "reservoir" if no letter or digit remains."""
    return re.sub(r"[\W_]+", "-", name.lower()).strip("-") or "reservoir"


def list_reservoir_files() -> dict[str, Path]:
    """Return the model files by key. Those in the data directory override the bundled ones."""
    return _index_model_files(_BUNDLED_DIRECTORY) | _index_model_files(get_data_directory() / "reservoirs")


def load_reservoir(name: str = BUNDLED_RESERVOIR_KEY) -> Reservoir:
    """Load a fitted reservoir, for use as the `reservoir` of a `Scenario`.

    `name` is the key or the name of a bundled model, or of one that `fit reservoir` saved in the data
    directory. The default is Shihmen. The returned `Reservoir` is cached until its file changes.

    Raises `InputError` if no model matches `name`, or if its file is unreadable, damaged or in a newer
    format.
    """
    return read_reservoir(_find_reservoir_file(name)[1])


def find_reservoir_key(name: str) -> str:
    """Return the key of the reservoir that `load_reservoir` loads for `name`."""
    return _find_reservoir_file(name)[0]


def load_bundled_reservoir() -> Reservoir:
    """Load the bundled Shihmen model, ignoring any refit in the data directory."""
    return read_reservoir(_BUNDLED_DIRECTORY / f"{BUNDLED_RESERVOIR_KEY}.json")


def read_reservoir(file: Path) -> Reservoir:
    """Read the model `file`, cached by modification time. Raises `InputError` if unreadable or invalid."""
    try:
        return _read_reservoir_cached(file, file.stat().st_mtime_ns)
    except OSError as error:
        raise InputError("{name} cannot be read: {cause}.", name=file.name, cause=error.strerror) from None


def parse_reservoir(data: bytes, name: str) -> Reservoir:
    """Decode and validate the bytes of a model file. Raises `InputError`, citing `name`, if invalid.

    An unknown key is invalid at any level, so that a misspelt one cannot replace a fitted value by a default.
    """
    try:
        if (version := msgspec.json.decode(data, type=_FormatHeader).format_version) > FORMAT_VERSION:
            raise InputError(
                "{name} is in format {version}, from a later release. Upgrade TyphoonFlow.",
                name=name,
                version=version,
            )
        reservoir = _decode_reservoir(data)
        cause: object = _find_invalid_field(reservoir.model)
    except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
        cause = str(error)
    if cause:
        raise InputError(
            "The model file {name} is damaged ({cause}). Delete it, or fit again.", name=name, cause=cause
        )
    return reservoir


def serialize_reservoir(reservoir: Reservoir) -> bytes:
    """Encode `reservoir` as the bytes of a JSON model file."""
    model_file = _ModelFile(*(getattr(reservoir, field.name) for field in fields(reservoir)))
    return msgspec.json.encode(model_file, enc_hook=_encode_numpy)


def save_reservoir(reservoir: Reservoir, directory: Path) -> Path:
    """Write the model file atomically in `directory`, and return its path. Raises `InputError` on failure.

    It overwrites only a damaged file or a model with exactly the same name. Any other key collision gets a
    numeric suffix.
    """
    files = _index_model_files(directory)
    existing_files = _index_model_files(_BUNDLED_DIRECTORY) | files
    key = next(
        key
        for key in _iter_key_candidates(reservoir.key)
        if key not in existing_files or _read_stored_name(existing_files[key]) in (None, reservoir.name)
    )
    file = _find_file_by_name(reservoir.name, files) or files.get(key, directory / f"{key}.json")
    try:
        with tempfile.TemporaryDirectory(dir=directory) as temporary_directory:
            with (temporary_file := Path(temporary_directory, "model.tmp")).open("wb") as stream:
                stream.write(serialize_reservoir(reservoir))
                stream.flush()
                os.fsync(stream.fileno())  # Some file systems report a full disk only here.
            return temporary_file.replace(file)
    except OSError as error:
        raise InputError(
            "The model cannot be saved in {directory} ({cause}). The models already there are unchanged. "
            "Free some disk space or choose another directory, and fit again.",
            directory=directory,
            cause=error.strerror,
        ) from None


def ensure_writable_directory(directory: Path) -> Path:
    """Create `directory` if needed and return it. Raises `InputError` if it is not writable."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError as error:
        raise InputError(
            "Cannot write to {directory} ({cause}). Set TYPHOONFLOW_DATA to a writable directory.",
            directory=directory,
            cause=error.strerror,
        ) from None
    return directory


def _find_reservoir_file(name: str) -> tuple[str, Path]:
    """Return the key and file that match `name`: by key, else by stored name, else by the slug of `name`."""
    files = list_reservoir_files()
    file = files.get(name) or _find_file_by_name(name, files) or files.get(make_reservoir_key(name))
    if file is None:
        raise InputError(
            "No reservoir '{name}'. Choose one of: {keys}; or fit your own.", name=name, keys=", ".join(files)
        )
    return next(item for item in files.items() if item[1] == file)


def _index_model_files(directory: Path) -> dict[str, Path]:
    """Return the JSON files by key. On a collision, the file whose stem equals the key gets no suffix."""
    files: dict[str, Path] = {}
    paths = directory.glob("*.json")
    for file in sorted(paths, key=lambda file: (file.stem != make_reservoir_key(file.stem), file.name)):
        key = next(key for key in _iter_key_candidates(make_reservoir_key(file.stem)) if key not in files)
        files[key] = file
    return files


def _iter_key_candidates(key: str) -> Iterator[str]:
    yield key
    yield from (f"{key}-{number}" for number in count(2))


def _find_file_by_name(name: str, files: dict[str, Path]) -> Path | None:
    """Return the file whose stored name is exactly `name`, among those with its key or a suffixed one."""
    candidates = (
        file for key, file in files.items() if re.fullmatch(rf"{make_reservoir_key(name)}(-\d+)?", key)
    )
    return next((file for file in candidates if _read_stored_name(file) == name), None)


def _read_stored_name(file: Path) -> str | None:
    """Read the site name from a model file of any format version; None if the file is damaged."""
    try:
        return str(msgspec.json.decode(file.read_bytes())["model"]["site"]["name"])
    except (OSError, msgspec.MsgspecError, RecursionError, UnicodeError, KeyError, TypeError):
        return None


def _decode_reservoir(data: bytes) -> Reservoir:
    """Decode a model file. Raises `msgspec.MsgspecError` for invalid JSON, a wrong type or an unknown key."""
    model_file = msgspec.json.decode(data, type=_ModelFile, dec_hook=_decode_numpy)
    stored = msgspec.json.decode(data)
    for key in ("model", "skill", "curve"):
        _reject_unknown_keys(stored[key], getattr(model_file, key), f"$.{key}")
    return Reservoir(*msgspec.structs.astuple(model_file))


def _reject_unknown_keys(stored: Any, decoded: object, json_path: str) -> None:
    """Raise `msgspec.ValidationError` if the JSON value `stored` has a key that its dataclass lacks.

    `decoded` is the value decoded from `stored`; nested dataclasses are checked too. msgspec's own
    `forbid_unknown_fields` applies only to a `Struct`.
    """
    if is_dataclass(decoded):
        for key, value in stored.items():
            if key not in decoded.__dataclass_fields__:
                raise msgspec.ValidationError(f"Object contains unknown field `{key}` - at `{json_path}`")
            if isinstance(value, (dict, list)):
                _reject_unknown_keys(value, getattr(decoded, key), f"{json_path}.{key}")
    elif isinstance(decoded, (dict, tuple)):
        items = list(decoded.values()) if isinstance(decoded, dict) else decoded
        if items and is_dataclass(items[0]):
            stored_items = stored.items() if isinstance(stored, dict) else enumerate(stored)
            for (key, value), item in zip(stored_items, items, strict=False):
                _reject_unknown_keys(value, item, f"{json_path}[{key}]")


def _find_invalid_field(model: InflowModel) -> Message | None:
    """Return a message that names the first well-typed but unusable field of `model`, or None."""
    storm_ids = {*model.recorded, *(record.storm_id for record in model.recorded.values())}
    storm_ids |= {flood.record.storm_id for flood in model.floods}
    is_usable = {
        "fits": len(model.fits) == FOLD_COUNT + 1,
        "rain_weights": all(
            _is_valid_weight_vector(fit.rain_weights, AMOUNT_MAP if fit.uses_storm_size else FORMAT_1_MAP)
            for fit in model.fits
        ),
        "timing_weights": all(
            fit.timing_weights is None or _is_valid_weight_vector(fit.timing_weights, TIMING_MAP)
            for fit in model.fits
        ),
        "maps": model.maps.keys() >= set(MAP_SIZES),
        "floods": len(model.floods) > 0,
        "recorded": len(model.recorded) > 0 and storm_ids <= model.archive.by_id.keys(),
    }
    invalid_fields = (field_name for field_name, usable in is_usable.items() if not usable)
    return next(
        (Message("its '{part}' are missing or invalid", part=field_name) for field_name in invalid_fields),
        None,
    )


def _is_valid_weight_vector(weights: Floats, form: MapForm) -> bool:
    return weights.shape == (form.term_count,) and bool(np.isfinite(weights).all())


@lru_cache(maxsize=16)
def _read_reservoir_cached(file: Path, _mtime_ns: int) -> Reservoir:
    return parse_reservoir(file.read_bytes(), file.name)


def _encode_numpy(value: Any) -> Any:
    return str(value) if isinstance(value, np.datetime64) else value.tolist()


def _decode_numpy(target_type: Any, value: Any) -> Any:
    return np.datetime64(value, "s") if target_type is np.datetime64 else np.array(value, dtype=float)
