"""Parsing and serialisation of a reservoir's TOML description."""

import re
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import pandas as pd

from ..errors import InputError
from ..records.site import Records, Site
from .limits import Limits
from .storage import StorageCurve, fit_storage_curve

MAX_TOML_KB = 200
_BACKSLASH_IN_PATH = re.compile(r"""^[^#\n]*files\s*=\s*"[^"\n\\]*\\[^\\]""", re.MULTILINE)
_LONG_DOTTED_KEY = re.compile(r"(?:\.[^.,=\n]+){100}")  # parser memory is quadratic in key length


class StorageConfig(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `[storage]` table: points of (level m, million m³), or else the first year of readings to fit."""

    curve_million_m3: tuple[tuple[float, float], ...] = ()
    readings_since: Annotated[int, msgspec.Meta(ge=1900, le=2200)] = 1900


class ReservoirDescription(Site, frozen=True, forbid_unknown_fields=True):
    """The contents of a reservoir's TOML file: its site, and optionally its storage and limits."""

    storage: StorageConfig = StorageConfig()
    limits: Limits | None = None

    @property
    def site(self) -> Site:
        """The catchment and gauge fields, as a plain `Site`."""
        return Site(**{field: getattr(self, field) for field in Site.__struct_fields__})

    def build_storage_curve(self, records: Records) -> StorageCurve | None:
        """Return the tabulated storage curve, or else one fitted to `records`; None if there are no limits.

        Raises `InputError` if the points do not span the floor and the full level, or the readings are too
        few.
        """
        if self.limits is None:
            return None
        if not self.storage.curve_million_m3:
            readings = pd.concat([records.daily, records.hourly]).sort_index()
            recent = readings.loc[str(self.storage.readings_since) :]
            return fit_storage_curve(recent, self.limits.dead_level_m, self.limits.full_level_m)
        levels, volumes = np.array(self.storage.curve_million_m3).T
        if levels.min() > self.limits.floor_m or levels.max() < self.limits.full_level_m:
            raise InputError("The storage curve must reach from the lowest level allowed to the full level.")
        return StorageCurve(levels, volumes * 1e6)


def read_description(file: Path) -> ReservoirDescription:
    """Read a reservoir's TOML `file`. Raises `InputError` if it is unreadable or invalid."""
    try:
        with file.open("rb") as stream:
            return parse_description(stream.read(MAX_TOML_KB * 1000 + 1), file.name)
    except OSError as error:
        raise InputError("{name} cannot be read: {cause}.", name=file.name, cause=error.strerror) from None


def parse_description(data: bytes, name: str) -> ReservoirDescription:
    """Parse the bytes of a TOML file. Raises `InputError`, whose message starts with `name`, if invalid."""
    text = _decode_toml_text(data, name)
    try:
        description = msgspec.toml.decode(text, type=ReservoirDescription)
    except RecursionError:
        raise _make_nesting_error(name) from None
    except (msgspec.ValidationError, InputError) as error:
        raise InputError("{name}: {cause}", name=name, cause=str(error)) from None
    except (msgspec.DecodeError, ValueError) as error:
        if _BACKSLASH_IN_PATH.search(text):
            raise _make_backslash_error(name) from None
        raise InputError("{name} is not valid TOML: {cause}.", name=name, cause=str(error)) from None
    # A backslash before a letter such as n or t is a valid TOML escape, and yields a control character.
    if any(re.search(r"[\x00-\x1f]", source.files) for source in description.gauges):
        raise _make_backslash_error(name)
    return description


def serialize_description(description: ReservoirDescription) -> bytes:
    """Encode `description` as TOML without its empty keys. The inverse of `parse_description`."""
    fields = msgspec.to_builtins(description)
    if description.storage == StorageConfig():
        del fields["storage"]
    fields["gauges"] = [_drop_empty_values(source) for source in fields["gauges"]]
    return msgspec.toml.encode(_drop_empty_values(fields))


def _drop_empty_values(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value not in (None, (), [], {})}


def _decode_toml_text(data: bytes, name: str) -> str:
    if len(data) > MAX_TOML_KB * 1000:
        raise InputError(
            "{name} is over {limit} kB, which is too large for a reservoir description. Choose the TOML "
            "file.",
            name=name,
            limit=MAX_TOML_KB,
        )
    text = data.decode("utf-8-sig", errors="replace")
    # UTF-16 without a byte order mark decodes without error, but contains NUL characters.
    if invalid_match := re.search("[\ufffd\x00]", text):
        raise InputError(
            "{name} is not in UTF-8, as line {line} shows. Save it again with the encoding UTF-8. "
            "In Notepad, that choice is in the Save As window.",
            name=name,
            line=text.count("\n", 0, invalid_match.start()) + 1,
        )
    if _LONG_DOTTED_KEY.search(text):
        raise _make_nesting_error(name)
    return text


def _make_nesting_error(name: str) -> InputError:
    return InputError(
        "{name} nests its lists or tables too deeply. A reservoir needs only a few levels: "
        "look for brackets or dots that are repeated.",
        name=name,
    )


def _make_backslash_error(name: str) -> InputError:
    return InputError(
        "{name} has a path with backslashes between double quotes, where TOML reads them as escape "
        "sequences. Write it with forward slashes, as in {example}, or put it between single quotes.",
        name=name,
        example='files = "C:/data/rain.csv"',
    )
