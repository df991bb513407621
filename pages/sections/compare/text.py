"""Text and tables of the Compare storms page."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.arrays import compute_hours_between
from core.language import to_display_volume, tr
from core.records.storm_metadata import get_cwa_warnings
from core.reporting.names import format_storm_name, translate_name
from core.reporting.text.inflow import RAIN_SOURCES
from core.reporting.text.past_floods import format_storm_outcome
from core.times import DisplayZone
from core.workspace.scenario import Scenario


def format_unique_storm_names(scenarios: Sequence[Scenario]) -> list[str]:
    """Return each scenario's storm name, numbering duplicates such as an upload and its best track."""
    labels = [format_storm_name(scenario.storm) for scenario in scenarios]
    return [
        f"{label} ({labels[:index].count(label) + 1})" if label in labels[:index] else label
        for index, label in enumerate(labels)
    ]


def get_available_cwa_warnings(scenario: Scenario) -> pd.DataFrame:
    """Return CWA's warning periods for the storm, truncated at now unless the outcome is revealed."""
    record = scenario.reservoir.model.find_record(scenario.storm.get_history())
    warnings = get_cwa_warnings(scenario.storm.storm_id if record is None else record.storm_id)
    if scenario.observed_outcome is not None:
        return warnings
    started = warnings[warnings["start"] <= scenario.now]
    return started.assign(end=started["end"].clip(upper=pd.Timestamp(scenario.now)))


def format_comparison_headline(scenarios: Sequence[Scenario]) -> str:
    """Name the storm with the highest predicted peak inflow."""
    peaks_cms = [scenario.inflow().peak_cms for scenario in scenarios]
    return tr(
        "Of these {count} storms, {storm} has the highest predicted peak at {reservoir}: {peak:,.0f} m³/s.",
        count=len(scenarios),
        storm=format_unique_storm_names(scenarios)[int(np.argmax(peaks_cms))],
        reservoir=translate_name(scenarios[0].reservoir.name),
        peak=max(peaks_cms),
    )


def format_comparison_basis(scenario: Scenario) -> str:
    """Describe the mode and the lead time that the compared storms are forecast with."""
    if scenario.is_replay:
        return tr("All are in Replay mode, on their whole tracks.")
    lead_h = float(compute_hours_between(scenario.now, scenario.forcing_track.approach.time))
    if lead_h < 0:
        return tr(
            "All are in Forecast mode. The other storms are forecast {hours:.0f} h after their closest "
            "approach, from their track alone.",
            hours=-lead_h,
        )
    return tr(
        "All are in Forecast mode. The other storms are forecast {hours:.0f} h before their closest "
        "approach, or as early as their track allows, from that track alone.",
        hours=lead_h,
    )


def format_comparison_table(scenarios: Sequence[Scenario], time_zone: DisplayZone) -> pd.DataFrame:
    """Return one row per scenario, with translated headers and display units."""
    rows = [_format_row(scenario, time_zone) for scenario in scenarios]
    return pd.DataFrame(rows, pd.Index(format_unique_storm_names(scenarios), name=tr("Storm"))).reset_index()


def build_comparison_table(scenarios: Sequence[Scenario], time_zone: DisplayZone) -> pd.DataFrame:
    """Return the comparison for CSV export, with language-independent column names and units."""
    forecasts = [scenario.inflow() for scenario in scenarios]
    rows = [
        {
            "storm": scenario.storm.label,
            "closest_km": round(inflow.forcing_track.approach.distance_km),
            "rain_mm": round(inflow.rain_total_mm),
            "predicted_peak_cms": round(inflow.peak_cms),
            "predicted_volume_million_m3": round(inflow.volume_m3 / 1e6, 1),
            "outcome": _format_outcome(scenario),
            "sea_warning": _format_sea_warnings(scenario, time_zone),
            "time_zone": time_zone.name,
        }
        for scenario, inflow in zip(scenarios, forecasts, strict=True)
    ]
    return pd.DataFrame(rows)


def _format_outcome(scenario: Scenario) -> str:
    if scenario.observed_outcome is None:
        return tr("not shown in a forecast")
    return format_storm_outcome(scenario.observed_outcome.record, scenario.reservoir.model)


def _format_row(scenario: Scenario, time_zone: DisplayZone) -> dict[str, object]:
    forecast = scenario.inflow()
    is_measured = scenario.rain_mm == "measured" and forecast.rain_source == "stated"
    source = tr("as measured") if is_measured else RAIN_SOURCES[forecast.rain_source]
    return {
        tr("Closest, km"): round(forecast.forcing_track.approach.distance_km),
        tr("Rain"): tr("{rain:,.0f} mm, {source}", rain=forecast.rain_total_mm, source=source),
        tr("Predicted peak, m³/s"): round(forecast.peak_cms),
        tr("Predicted volume, million m³"): round(to_display_volume(forecast.volume_m3)),
        tr("What happened"): _format_outcome(scenario),
        tr("CWA's sea warning, {zone}", zone=time_zone.name): _format_sea_warnings(scenario, time_zone),
    }


def _format_sea_warnings(scenario: Scenario, time_zone: DisplayZone) -> str:
    periods = []
    for kind, start, end in get_available_cwa_warnings(scenario).itertuples(index=False):
        start_text, end_text = (time_zone.format_time(time.to_datetime64()) for time in (start, end))
        if kind == "sea":
            is_ongoing = scenario.observed_outcome is None and end == scenario.now
            periods.append(
                tr("since {start}", start=start_text)
                if is_ongoing
                else tr("{start} to {end}", start=start_text, end=end_text)
            )
    return tr("; ").join(periods) or tr("none on record")
