"""The bundled IBTrACS archive."""

from dataclasses import replace
from functools import cache

import pandas as pd

from ..paths import ASSETS
from .archive import Archive
from .table import build_tracks_from_table


@cache
def load_embedded_archive() -> Archive:
    """Load the bundled archive of 1980-2024, with 10-minute winds and JMA's gale radii."""
    credit = "NOAA IBTrACS 1980-2024"
    table = pd.read_parquet(ASSETS / "archive.parquet")
    # Size is stored only where it changes, so it is forward-filled. 0 marks the end of gale-force winds.
    size_km = table.groupby("storm_id", sort=False)["size_from_here_km"].ffill()
    table = table.assign(gale_radius_km=size_km.where(size_km > 0), radius_agency="JMA")
    tracks = build_tracks_from_table(table, credit, wind_period_min=10)
    return Archive("embedded", credit, tuple(replace(track, ended_at=track.time[-1]) for track in tracks))
