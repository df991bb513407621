"""Text and display tables for the event catalogue and for flood frequency."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from math import log

import pandas as pd

from ...inflow.model import InflowModel
from ...language import Message, get_language, join_sentences, to_display_volume, tr
from ...records.frequency import CONFIDENCE_LEVEL, MAX_EXTRAPOLATION_FACTOR, compute_return_period_y
from ...records.storm_metadata import SPECIAL_CLASS
from ...reservoir.peaks import Peak, get_frequency_sample_cms, list_annual_maxima, rank_floods
from ...times import DisplayZone
from ...tracks.approach import MAX_RAIN_DISTANCE_KM
from ...workspace.catalogue import build_event_catalogue, find_concurrent_storm_ids
from ...workspace.scenario import Scenario
from ..names import format_bilingual_name, format_storm_name
from .enso import PHASE_NAMES
from .past_floods import PEAK_KINDS, format_flow_range, format_peak_range, round_flow

STANDARD_RETURN_PERIODS_Y = (2, 3, 5, 10, 20, 30, 50, 100)
MIN_REPORTED_RETURN_PERIOD_Y = 1.5

EVENT_HEADERS = {
    "label": Message("Storm"),
    "date": Message("Date"),
    "closest_km": Message("Closest, km"),
    "rain_mm": Message("Rain, mm"),
    "peak_cms": Message("Peak, m³/s"),
    "peak_kind": Message("Kind of peak"),
    "peak_low_cms": Message("Range from"),
    "peak_high_cms": Message("Range to"),
    "return_period_y": Message("Return period, years"),
    "outcome": Message("Outcome"),
    "volume_million_m3": Message("Volume, million m³"),
    "volume_kind": Message("Volume from"),
    "runoff_ratio": Message("Runoff ratio"),
    "wind_ms": Message("Wind, m/s"),
    "pressure_hpa": Message("Pressure, hPa"),
    "gale_radius_km": Message("Gale radius, km"),
    "cwa_class": Message("CWA class"),
    "som_cell": Message("SOM cell"),
    "enso_phase": Message("ENSO phase"),
}
# The columns that can be an axis of the scatter plot.
EVENT_AXES = {
    "season": Message("Year"),
    "month": Message("Month"),
    **{
        column: EVENT_HEADERS[column]
        for column in (
            "closest_km",
            "rain_mm",
            "peak_cms",
            "return_period_y",
            "volume_million_m3",
            "runoff_ratio",
            "wind_ms",
            "pressure_hpa",
            "gale_radius_km",
            "cwa_class",
            "som_cell",
            "enso_phase",
        )
    },
}
OUTCOMES = {
    "flood": Message("Flood"),
    "no-flood": Message("No flood"),
    "other-flood": Message("Another storm's flood"),
    "unknown": Message("Not recorded"),
}
# A flood that is attributed to a nearer storm has a separate group.
PEAK_GROUPS = PEAK_KINDS | {"other-flood": Message("Another storm's"), "unknown": OUTCOMES["unknown"]}
VOLUME_KINDS = {
    "measured": Message("Measured hours"),
    "daily": Message("Daily means"),
    "rebuilt": Message("A fitted curve"),
}
DISTRIBUTION_NAMES = {
    "gumbel": Message("Gumbel"),
    "gev": Message("GEV"),
    "pearson3": Message("Pearson III"),
    "log-pearson3": Message("Log-Pearson III"),
}


def format_flood_magnitude(scenario: Scenario) -> str:
    """State the forecast peak's return period, and the two past floods nearest in size, excluding this storm.

    The result is empty if the peak is below the flood threshold or the record is too short. It is plain text,
    so escape it for markup.
    """
    model, peak_cms = scenario.reservoir.model, scenario.inflow().peak_cms
    maxima_cms = get_frequency_sample_cms(model)
    if maxima_cms is None or peak_cms < model.site.flood_cms:
        return ""
    period_text = _format_return_period(float(compute_return_period_y(maxima_cms, peak_cms)), len(maxima_cms))
    excluded_ids = find_concurrent_storm_ids(scenario)
    past_floods = [
        (format_storm_name(record.track), peak)
        for record, peak in rank_floods(model)
        if peak.kind != "daily" and record.storm_id not in excluded_ids
    ]
    past_floods.sort(key=lambda flood: abs(flood[1].cms - peak_cms))
    if len(past_floods) < 2:
        return period_text
    nearest_text = tr(
        "The recorded floods nearest in size are {first} and {second}.",
        first=_format_flood(*past_floods[0]),
        second=_format_flood(*past_floods[1]),
    )
    return join_sentences([period_text, nearest_text])


def format_catalogue_summary(catalogue: pd.DataFrame, reservoir_name: str) -> str:
    """State the years, the storm count and the flood count of `catalogue`."""
    return tr(
        "From {first} to {last}, {storms:,} recorded storms came within {reach:,} km of {reservoir}, "
        "and {floods} of them brought a flood.",
        first=catalogue["season"].min(),
        last=catalogue["season"].max(),
        storms=len(catalogue),
        reach=MAX_RAIN_DISTANCE_KM,
        reservoir=reservoir_name,
        floods=(catalogue["outcome"] == "flood").sum(),
    )


def load_event_data(
    model: InflowModel, time_zone: DisplayZone, hidden_storm_ids: Collection[str] = ()
) -> pd.DataFrame:
    """Return the event catalogue by descending peak, without `hidden_storm_ids`.

    It has the columns of `EVENT_AXES`, a `label`, and `peak_group`, which is a key of `PEAK_GROUPS`.
    """
    events = _build_event_data(model, time_zone, get_language())
    return events[~events["storm_id"].isin(hidden_storm_ids)] if hidden_storm_ids else events.copy()


@lru_cache(maxsize=8)
def _build_event_data(model: InflowModel, time_zone: DisplayZone, _language: str) -> pd.DataFrame:
    catalogue = build_event_catalogue(model)
    tracks = (model.recorded[storm_id].track for storm_id in catalogue["storm_id"])
    local_closest_time = catalogue["closest_time"] + pd.Timedelta(hours=time_zone.offset_h)
    has_attributed_peak = catalogue["outcome"].isin(["flood", "no-flood"])
    return catalogue.assign(
        label=[format_bilingual_name(track) for track in tracks],
        peak_group=catalogue["peak_kind"].where(has_attributed_peak, catalogue["outcome"]),
        date=local_closest_time.dt.normalize(),
        month=local_closest_time.dt.month,
        volume_million_m3=(catalogue["volume_m3"] / 1e6).round(1),
    ).sort_values("peak_cms", ascending=False, kind="stable")


def build_event_table(events: pd.DataFrame) -> pd.DataFrame:
    """Translate the codes and volumes of `load_event_data`. The columns are the keys of `EVENT_HEADERS`."""
    return events.assign(
        volume_million_m3=events["volume_m3"].map(to_display_volume).round(1),
        peak_kind=_translate_codes(events["peak_group"], PEAK_GROUPS),
        volume_kind=_translate_codes(events["volume_kind"], VOLUME_KINDS),
        outcome=_translate_codes(events["outcome"], OUTCOMES),
        enso_phase=_translate_codes(events["enso_phase"], PHASE_NAMES),
        cwa_class=events["cwa_class"].replace(SPECIAL_CLASS, format_cwa_class(SPECIAL_CLASS)),
    )[list(EVENT_HEADERS)]


def format_cwa_class(code: str) -> str:
    """Return the display name of the CWA track class `code`."""
    return tr("Special") if code == SPECIAL_CLASS else code


def format_design_flood_table(table: pd.DataFrame) -> pd.DataFrame:
    """Format a table of peaks by return period for display, to two significant figures."""
    rows = [
        {
            tr("Return period"): (
                tr("{years} years, beyond the record", years=row.return_period_y)
                if row.beyond_record
                else tr("{years} years", years=row.return_period_y)
            ),
            tr("Peak, m³/s"): f"{round_flow(row.peak_cms):,.0f}",
            tr("{confidence:.0%} interval", confidence=CONFIDENCE_LEVEL): format_flow_range(
                row.low_cms, row.high_cms
            ),
        }
        for row in table.itertuples()
    ]
    return pd.DataFrame(rows)


def format_record_limitations(model: InflowModel) -> str:
    """Describe the annual maxima of `model`, and the limitations of the frequency fit."""
    maxima = list_annual_maxima(model)
    kinds = [peak.kind for _, peak in maxima]
    return tr(
        "The fit uses the largest typhoon inflow in each of {years} years, from {first} to {last}. Of "
        "these, {exact} were measured by the hour or published, {rebuilt} are rebuilt from daily records, "
        "and {daily} are daily means. Such a record supports return periods of up to about {max_years} "
        "years. The interval shows only the sampling uncertainty, and not the error of a rebuilt peak or "
        "of the choice of distribution. These figures are not design floods.",
        years=len(maxima),
        first=maxima[0][0].track.season,
        last=maxima[-1][0].track.season,
        exact=kinds.count("measured") + kinds.count("published"),
        rebuilt=kinds.count("rebuilt"),
        daily=kinds.count("daily"),
        max_years=round(MAX_EXTRAPOLATION_FACTOR * len(maxima), -1),
    )


def _translate_codes(codes: pd.Series, names: Mapping[str, Message]) -> pd.Series:
    return codes.map({code: str(name) for code, name in names.items()})


def _format_return_period(period_y: float, record_y: int) -> str:
    if period_y < MIN_REPORTED_RETURN_PERIOD_Y:
        return tr("A flood of this size occurs in most years.")
    max_period_y = MAX_EXTRAPOLATION_FACTOR * record_y
    supported_periods_y = [years for years in STANDARD_RETURN_PERIODS_Y if years <= max_period_y]
    if period_y > max_period_y:
        return tr(
            "This is rarer than a {years}-year flood; {record} years of records cannot say how much rarer.",
            years=supported_periods_y[-1],
            record=record_y,
        )
    years = min(supported_periods_y, key=lambda years: abs(log(years / period_y)))
    return tr("This is about a {years}-year flood.", years=years)


def _format_flood(storm_label: str, peak: Peak) -> str:
    if peak.kind == "rebuilt":
        return tr("{storm} (rebuilt as {range} m³/s)", storm=storm_label, range=format_peak_range(peak))
    return tr("{storm} ({peak:,.0f} m³/s)", storm=storm_label, peak=peak.cms)
