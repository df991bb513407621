"""The Hong Kong Observatory's best-track CSV."""

import datetime as dt
from dataclasses import replace

import pandas as pd

from ....language import Message
from ....tracks.merging import MAX_NAME_GAP
from ...tables.table import Table
from ..options import TrackOptions
from .columns import parse_text_column
from .names import parse_storm_name
from .tabular import parse_tabular_fixes

HKO_SOURCE = "HKO best tracks"


def is_hko(table: Table) -> bool:
    """Return whether `table` has an HKO code column."""
    return "hko_code" in table.roles


def parse_hko_fixes(table: Table, options: TrackOptions) -> pd.DataFrame:
    """Parse `table` as a generic table, in which depressions have no name and no international number."""
    table.report.add_fact(Message("Format"), Message("HKO best tracks"))
    options = replace(options, wind_period_min=10)
    fixes = parse_tabular_fixes(table, options, lambda _: (dt.UTC, Message("fixed by the format")))
    code, number = parse_text_column(table, "hko_code"), parse_text_column(table, "number")
    code, number = (
        text.str.zfill(4).where(text.str.fullmatch(r"\d{1,4}") & ~text.str.fullmatch(r"0|.*00"), "")
        for text in (code, number)
    )
    storm = fixes["name"] + " " + code + " " + number
    # A code such as 0009 is a serial number that restarts each year, so the id also needs the storm's year.
    is_new_storm = (storm != storm.shift()) | (fixes["time"].diff() > MAX_NAME_GAP)
    year = fixes["time"].groupby(is_new_storm.cumsum()).transform("min").dt.strftime("%Y")
    storm_id = "HKO" + code.mask(code.str.startswith("00"), year + "-" + code.str[2:])
    return fixes.assign(
        storm=storm + " " + storm_id,
        storm_id=storm_id.where(code != "", ""),
        name=fixes["name"].map(parse_storm_name),
        number=number,
        is_final=True,
        source=HKO_SOURCE,
    )
