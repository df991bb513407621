"""The assertion that a chart's table contains all of its plotted data."""

import html

import numpy as np
import pandas as pd

from core.reporting.charts.chart import BACKDROP, RESCALED

UTC_OFFSETS = [np.timedelta64(hours, "h") for hours in (0, 8)]
ROUNDING_TOLERANCE = 0.006  # A table or a line may be rounded to 2 decimals.


def assert_table_matches_traces(chart):
    """Assert that each trace but the backdrops has rows in the table, and that these hold its values."""
    traces = [*chart.figure.data, *(trace for frame in chart.figure.frames for trace in frame.data)]
    data_traces = [trace for trace in traces if trace.meta != BACKDROP]
    assert data_traces
    assert not {"x", "y", "z"} & set(chart.table), "columns must be named by quantity, not by axis"
    for trace in data_traces:
        name = html.unescape(trace.name or "")
        rows = chart.table[chart.table["series"] == name]
        assert len(rows), f"{name!r} is drawn, but is not in the table"
        if trace.meta != RESCALED:
            for axis in (axis for axis in "xyz" if axis in trace and trace[axis] is not None):
                assert _has_matching_column(trace[axis], rows), (
                    f"no column holds the {axis} values of {name!r}"
                )


def _has_matching_column(plotted_values, rows):
    values = pd.Series(np.ravel(plotted_values)).infer_objects().dropna()
    if values.empty:
        return True
    if pd.api.types.is_datetime64_any_dtype(values):
        columns = [
            column + offset for _, column in rows.select_dtypes("datetime").items() for offset in UTC_OFFSETS
        ]
        return any(values.isin(column).all() for column in columns)
    if pd.api.types.is_numeric_dtype(values):
        return any(
            _is_approximate_subset(values, column) for _, column in rows.select_dtypes("number").items()
        )
    return any(values.map(html.unescape).isin(column.astype(str)).all() for _, column in rows.items())


def _is_approximate_subset(values, column):
    """Return whether each of `values` is in `column`, within `ROUNDING_TOLERANCE`."""
    column_values = np.unique(column.dropna().astype(float))
    if not len(column_values):
        return False
    upper_index = np.searchsorted(column_values, values).clip(max=len(column_values) - 1)
    difference = np.minimum(
        abs(column_values[upper_index] - values), abs(column_values[(upper_index - 1).clip(0)] - values)
    )
    return bool((difference <= ROUNDING_TOLERANCE).all())
