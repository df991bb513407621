"""Rebuild `assets/events/`. Needs the Shihmen and CWA records, and a copy of CWA's typhoon database.

python -m assets.recipes.events cwa-typhoons-1958-2016.json
"""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from core.paths import get_data_directory
from core.records.passages import build_passage, compute_inflow_volume_m3
from core.records.storm_metadata import EVENTS_DIRECTORY, SPECIAL_CLASS
from core.reservoir.gauge_records import load_reservoir_records
from core.reservoir.reservoir import load_bundled_reservoir
from core.times import TAIWAN_DISPLAY_ZONE
from core.tracks.embedded import load_embedded_archive

Database = dict[str, dict[str, str]]
ARCHIVE_SPELLING = {"BRENDA": "BRENDAN"}
NO_VALUE = "---"
LAND_WARNING = re.compile(r"陸上\s+(\S+ \S+)")
TAIWAN_OFFSET = pd.Timedelta(hours=TAIWAN_DISPLAY_ZONE.offset_h)


def find_storm_id(number: str, database: Database) -> str | None:
    """Return the archive id of CWA's storm `number`, or None unless exactly one storm matches.

    Before 2000 CWA used a separate numbering, so those storms are matched by name and year.
    """
    tracks = [track for track in load_embedded_archive().tracks if track.season == int(number[:4])]
    if number >= "2000":
        matches = [track for track in tracks if track.number == number[2:]]
    else:
        name = database[number]["名稱"].partition("(")[2].strip(") ")
        matches = [track for track in tracks if track.name.upper() in (name, ARCHIVE_SPELLING.get(name))]
    if len(matches) != 1:
        print(
            f"CWA's {number} matches {len(matches)} storms of the archive, and is skipped.", file=sys.stderr
        )
        return None
    return matches[0].storm_id


def build_track_class_table(database: Database) -> pd.DataFrame:
    """Return CWA's track class by storm id, from 1980."""
    classes = {number: storm["侵臺路徑分類"] for number, storm in database.items() if number >= "1980"}
    rows = [
        (find_storm_id(number, database), SPECIAL_CLASS if track_class == "特殊" else track_class)
        for number, track_class in classes.items()
        if track_class != NO_VALUE
    ]
    return pd.DataFrame(rows, columns=["storm_id", "cwa_class"]).dropna().sort_values("storm_id")


def build_warning_table(database: Database) -> pd.DataFrame:
    """Return the UTC periods of sea warnings to 2022, and of the land warnings in `database`."""
    sea_warnings = pd.read_csv(
        get_data_directory() / "cwa/warnings-1958-2022.csv", dtype=str
    ).drop_duplicates()
    rows = [(number, "sea", start, end) for number, _, start, end in sea_warnings.itertuples(index=False)]
    for number, storm in database.items():
        start, end = (LAND_WARNING.search(storm.get(field, "")) for field in ("發布時間", "解除時間"))
        if start and end:
            rows.append((number, "land", start[1], end[1]))
    table = pd.DataFrame(rows, columns=["number", "kind", "start", "end"]).query("number >= '1980'")
    for column in ("start", "end"):
        table[column] = pd.to_datetime(table[column], format="mixed") - TAIWAN_OFFSET
    table.insert(0, "storm_id", table.pop("number").map(lambda number: find_storm_id(number, database)))
    return table.dropna().query("start < end").sort_values(["storm_id", "start"])


def build_volume_table() -> pd.DataFrame:
    """Return Shihmen's inflow volume by storm id, rounded to 10,000 m³."""
    shihmen = load_bundled_reservoir()
    model, records = shihmen.model, load_reservoir_records(shihmen)
    volumes = {
        storm_id: np.round(compute_inflow_volume_m3(build_passage(record.track, model.site, records)), -4)
        for storm_id, record in model.recorded.items()
    }
    return pd.Series(volumes).dropna().astype(int).rename_axis("storm_id").reset_index(name="volume_m3")


if __name__ == "__main__":
    database = json.loads(Path(sys.argv[1]).read_text("utf-8"))
    tables = {
        "cwa-classes": build_track_class_table(database),
        "cwa-warnings": build_warning_table(database),
        "shihmen-volumes": build_volume_table(),
    }
    for name, table in tables.items():
        table.to_csv(EVENTS_DIRECTORY / f"{name}.csv", index=False, date_format="%Y-%m-%dT%H:%M")
