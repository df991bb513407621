"""Track bundles: hundreds of tracks as one series of a chart's table, drawn as a single trace."""

from collections.abc import Sequence

import numpy as np

from core.geo import unwrap_lon
from core.reporting.charts.chart import PlottedSeries, build_series
from core.reporting.charts.map_charts import plot_bundle
from core.reporting.names import format_storm_name
from core.tracks.track import Track


def plot_track_bundle(tracks: Sequence[Track], name: str, colour: str) -> PlottedSeries:
    """Plot `tracks` as the series `name`, with one row per fix.

    The `number` column numbers the tracks from 1, because storm names are not unique.
    """
    fix_counts = [len(track) for track in tracks]
    rows = build_series(
        name,
        number=np.arange(1, len(tracks) + 1).repeat(fix_counts),
        storm=np.repeat([format_storm_name(track) for track in tracks], fix_counts),
        time=np.concatenate([track.time for track in tracks]),
        lat=np.concatenate([track.lat for track in tracks]).round(2),
        lon=np.concatenate([unwrap_lon(track.lon) for track in tracks]).round(2),
    )
    return plot_bundle(rows, "number", colour, width=1.2).with_properties(showlegend=True)
