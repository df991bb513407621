"""Method names and score tables of the Inflow tab of the Skill page."""

import pandas as pd

from core.language import Message, to_display_volume, tr
from core.published.inflow_fcc.forecast import FCC_VARIANTS
from core.reporting.names import translate_storm_label
from core.reporting.text.inflow import format_method_name
from core.reservoir.skill import Skill

_BASELINE_NAMES = {
    "blend": Message("Mean of ours and SOM-FCC, cell mean, scheme 3"),
    "storage-function": Message("Storage function"),
    "not-updated": Message("Ours, without the measurements"),
    "persistence": Message("Persistence"),
    "climatology": Message("Climatology"),
    "cwa-track": Message("Ours, on CWA's track alone"),
    "own-track": Message("Ours, on our own track forecast"),
}
# Maps each metric to its column header and format string.
_METRIC_FORMATS = {
    "floods": (Message("Floods"), "{:.0f}"),
    "storms": (Message("Storms"), "{:.0f}"),
    "forecasts": (Message("Forecasts"), "{:.0f}"),
    "hours": (Message("Hours"), "{:,.0f}"),
    "volume_crps_million_m3": (Message("CRPS, million m³"), "{:,.0f}"),
    "flood_brier_score": (Message("Brier score"), "{:.2f}"),
    "false_alarms": (Message("False alarms"), "{:.0f}"),
    "r2": (Message("R²"), "{:.2f}"),
    "rmse_mm": (Message("RMSE, mm"), "{:.0f}"),
    "nse": (Message("NSE"), "{:.2f}"),
    "kge": (Message("KGE"), "{:.2f}"),
    "rmse_cms": (Message("RMSE, m³/s"), "{:,.0f}"),
    "peak_error": (Message("Peak error"), "{:.0%}"),
    "timing_error_h": (Message("Timing error, h"), "{:.0f}"),
    "volume_error": (Message("Volume error"), "{:.0%}"),
    "band_coverage": (Message("Band coverage"), "{:.0%}"),
    "volume_coverage": (Message("Volume range coverage"), "{:.0%}"),
}


def format_scored_method_name(method: str) -> str:
    """Return the display name of an inflow method or of a verification baseline."""
    return (
        format_method_name(method) if method in ("default", *FCC_VARIANTS) else str(_BASELINE_NAMES[method])
    )


def format_inflow_score_table(skill: Skill, case: str) -> pd.DataFrame:
    """Return the scores of `case` with a row per method, or per method and lead time for "rolling"."""
    if case == "rolling":
        return _format_scores(
            skill.tabulate_by_lead().sort_index(level="lead_h", sort_remaining=False),
            lead_h=tr("Lead time, h"),
        )
    return _format_scores(skill.tabulate_by_method(case))


def format_flood_score_table(skill: Skill, case: str) -> pd.DataFrame:
    """Return the scores of `case` with a row per flood and method."""
    return _format_scores(
        skill.tabulate_by_flood(case).rename(index=translate_storm_label, level="flood"), flood=tr("Flood")
    )


def _format_scores(scores: pd.DataFrame, **index_headers: str) -> pd.DataFrame:
    rows = scores.rename(
        columns=lambda metric: metric.removeprefix("median_").removeprefix("mean_")
    ).reset_index()
    if "volume_crps_million_m3" in rows:
        rows["volume_crps_million_m3"] = rows["volume_crps_million_m3"] * to_display_volume(1e6)
    columns = {header: rows[name] for name, header in index_headers.items()}
    columns[tr("Method")] = rows["method"].map(format_scored_method_name)
    for metric, (header, template) in _METRIC_FORMATS.items():
        if metric in rows:
            columns[str(header)] = rows[metric].map(template.format, na_action="ignore").fillna("")
    return pd.DataFrame(columns)
