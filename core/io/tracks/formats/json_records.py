"""Conversion of JSON records into a text table, for the generic table reader."""

import math
from collections.abc import Sequence
from typing import Any

from ....errors import InputError
from ...tables.files import replace_surrogates
from ...tables.report import ParseReport
from ...tables.table import MAX_COLUMNS, Table, build_cell_frame, list_used_positions
from ..options import TrackOptions

MAX_NESTING_DEPTH = 4


def list_json_objects(value: Any) -> list[dict[str, Any]]:
    """Return the JSON objects in `value`, which may be a list or a single object."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def get_first_value(record: dict[str, Any], keys: Sequence[str]) -> Any:
    """Return the value of the first of `keys` that `record` has, or `None`."""
    return next((record[key] for key in keys if key in record), None)


def flatten_json_records(value: Any, depth: int = 0) -> list[dict[str, Any]]:
    """Return the innermost records of the nested `value`, each with the scalar fields of its ancestors."""
    records = []
    for item in list_json_objects(value):
        scalars = {key: child for key, child in item.items() if not isinstance(child, dict | list)}
        is_fix = any(key.lower().startswith("lat") for key in scalars)
        child_lists = (
            []
            if is_fix or depth > MAX_NESTING_DEPTH
            else [flatten_json_records(child, depth + 1) for child in item.values()]
        )
        child_records = max(child_lists, key=len, default=[])
        records += [scalars | record for record in child_records] or [scalars]
    return records


def parse_json_number(value: object) -> float:
    """Convert a JSON number or numeric string to a finite float. Return NaN for any other `value`."""
    try:
        number = float(str(value))
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def build_record_table(
    records: Sequence[dict[str, Any]], options: TrackOptions, report: ParseReport
) -> Table:
    """Convert `records` into a `Table`, with rows numbered from 1."""
    headers = list(dict.fromkeys(key for record in records for key in record))
    if len(headers) > MAX_COLUMNS:
        raise InputError(
            "The records have over {limit} different keys. Remove the keys that do not describe fixes.",
            limit=MAX_COLUMNS,
        )
    if not records:
        raise InputError("The file has no fixes. Choose another file.")
    headers = [_to_cell_text(header) for header in headers]
    roles = options.build_vocabulary().match_roles(headers)
    rows = {
        row_number: [_to_cell_text(record.get(header)) for header in headers]
        for row_number, record in enumerate(records, 1)
    }
    positions = list_used_positions(roles)
    other_cells = build_cell_frame(rows, sorted(set(range(len(headers))) - set(positions)))
    return Table(headers, roles, build_cell_frame(rows, positions), report, other_cells=other_cells)


def _to_cell_text(value: object) -> str:
    return "" if value is None or isinstance(value, dict | list) else replace_surrogates(str(value).strip())
