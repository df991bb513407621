"""Text for a watch: the latest inputs, their ages, and the changes between forecasts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...arrays import HOUR
from ...errors import InputError
from ...language import Message, join_list_items, join_sentences, tr
from ...reservoir.reservoir import Reservoir
from ...reservoir.routing import Dam
from ...reservoir.rule import DECISION_INTERVAL_H
from ...times import DisplayZone
from ...workspace.gauges import find_current_reading_time
from ...workspace.log.entries import IssuedForecast
from ...workspace.scenario import Scenario
from ...workspace.watch.ages import InputAge
from ...workspace.watch.assessment import Assessment
from ...workspace.watch.attribution import compute_order_cms
from ..names import format_storm_name
from .inputs import format_setting_text
from .messages import format_probability
from .release import format_current_order, format_disclaimer

RAIN_ACCUMULATION_H = 96
MIN_REPORTED_CHANGE_CMS = 0.5  # A smaller change rounds to zero.

_CAUSE_TEMPLATES = {
    "track": Message("the track {change:+,.0f}"),
    "rain": Message("the rain forecast {change:+,.0f}"),
    "gauges": Message("the gauges {change:+,.0f}"),
    "settings": Message("the settings {change:+,.0f}"),
    "time": Message("the passage of time {change:+,.0f}"),
    "version": Message("a new version of TyphoonFlow {change:+,.0f}"),
}
_INPUT_NAMES = {
    "bulletin": Message("Track"),
    "readings": Message("Readings"),
    "rain": Message("Rain forecast"),
}
_MEASUREMENT_FORMATS = {
    "level_m": (Message("Measured level"), "{:.2f} m"),
    "inflow_cms": (Message("Measured inflow"), "{:,.0f} m³/s"),
    "release_cms": (Message("Measured release"), "{:,.0f} m³/s"),
}
HISTORY_TITLES = {
    "issue_time": Message("Issued"),
    "peak_cms": Message("Peak, m³/s"),
    "peak_time": Message("Time of peak"),
    "peak_low_cms": Message("Peak 10%, m³/s"),
    "peak_high_cms": Message("Peak 90%, m³/s"),
    "rain_total_mm": Message("Rain, mm"),
    "advised_release_cms": Message("Advised release, m³/s"),
    "made_late": Message("Made afterwards"),
    "version": Message("Version"),
}
REVIEW_TITLES = {
    "lead_h": Message("Lead, h"),
    "forecasts": Message("Forecasts"),
    "bias_cms": Message("Bias, m³/s"),
    "rmse_cms": Message("RMSE, m³/s"),
    "persistence_rmse_cms": Message("RMSE of persistence, m³/s"),
    "band_coverage": Message("Band coverage"),
}


def format_issued_forecast(
    forecast: IssuedForecast, time_zone: DisplayZone, assessment: Assessment | None = None
) -> str:
    """State the issue time, the peak and any exceedance probability of `forecast`.

    For the forecast in force, `assessment` gives the present time and the probability from then on.
    """
    peak_time = np.datetime64(forecast.peak_time)
    fields = {
        "issued": time_zone.format_time_with_zone(forecast.at),
        "peak": forecast.peak_cms,
        "time": time_zone.format_time(peak_time),
        "flow": forecast.threshold_cms,
    }
    if peak_time <= (forecast.at if assessment is None else assessment.time):
        peak_text = tr(
            "Forecast of {issued}: the inflow is not predicted to exceed its past peak, {peak:,.0f} m³/s at "
            "{time}.",
            **fields,
        )
    else:
        peak_text = tr("Forecast of {issued}: a peak of {peak:,.0f} m³/s at {time}.", **fields)
    probability = forecast.exceedance_probability if assessment is None else assessment.probability
    if probability is None:
        return peak_text
    fields["probability"] = format_probability(probability)
    if assessment is None:
        probability_text = tr(
            "The probability of exceeding {flow:,.0f} m³/s was then {probability}.", **fields
        )
    else:
        probability_text = tr(
            "The probability of exceeding {flow:,.0f} m³/s from now on is {probability}.", **fields
        )
    return join_sentences([peak_text, probability_text])


def format_assessment(assessment: Assessment) -> str:
    """Name the storm, and state its exceedance probability or why it has none."""
    storm = format_storm_name(assessment.storm)
    if assessment.scenario is None or assessment.probability is None:
        return tr("No forecast can be made for {storm}. {reason}", storm=storm, reason=assessment.failure)
    return tr(
        "{storm}: the probability of exceeding {flow:,.0f} m³/s from now on is {probability}.",
        storm=storm,
        flow=assessment.scenario.thresholds_cms[0],
        probability=format_probability(assessment.probability),
    )


def format_watch_order(scenario: Scenario, time: np.datetime64, time_zone: DisplayZone) -> str:
    """State the release order, or why there is none. Warn first if its period has ended by `time`."""
    try:
        if not scenario.has_level:
            return tr("An order needs the level. Add a reading, or update from the feeds.")
        plan = scenario.release()
    except InputError as error:
        return tr("There is no order. {reason}", reason=error)
    warning = tr("This order is out of date, and needs newer readings.") if time > plan.next_decision else ""
    return join_sentences([warning, format_current_order(plan, time_zone)])


def format_watch_disclaimer(scenario: Scenario | None) -> str:
    """State that the order is for study only, with the assumed limits if `scenario` has any."""
    if scenario is None or scenario.reservoir.limits is None:
        return tr("For study, not an operating order.")
    return format_disclaimer(scenario.limits)


def format_forecast_change(forecasts: Sequence[IssuedForecast], time_zone: DisplayZone) -> str:
    """State the differences between the last two `forecasts`, and their causes."""
    if len(forecasts) < 2:
        return tr("This is the first forecast of the watch.")
    before, after = forecasts[-2:]
    return join_sentences(
        [
            _format_peak_change(before, after, time_zone),
            _format_peak_time_change(before, after),
            _format_causes(after.causes, after.peak_cms - before.peak_cms),
            _format_approach_change(before, after),
            _format_order_change(before, after),
            _format_setting_changes(before, after, time_zone),
        ]
    )


def format_peak_metric(
    forecast: IssuedForecast, time: np.datetime64, time_zone: DisplayZone
) -> dict[str, tuple[str, str]]:
    """Return the peak under its label, with its 10-90% range if it is after `time`, or else with its time."""
    peak_time, value = np.datetime64(forecast.peak_time), f"{forecast.peak_cms:,.0f} m³/s"
    detail = time_zone.format_time(peak_time)
    if peak_time <= time:
        return {tr("Peak inflow so far"): (value, detail)}
    if forecast.peak_range_cms is not None:
        low, high = forecast.peak_range_cms
        detail = tr("10-90%: {low:,.0f} to {high:,.0f}", low=low, high=high)
    return {tr("Predicted peak"): (value, detail)}


def format_measurement_metrics(
    readings: pd.DataFrame | None, reservoir: Reservoir, now: np.datetime64, time_zone: DisplayZone
) -> dict[str, tuple[str, str]]:
    """Return (latest value, time) by label for each measured quantity, and the accumulated rain.

    Quantities without readings are omitted.
    """
    if readings is None:
        return {}
    metrics = {}
    for column, (label, template) in _MEASUREMENT_FORMATS.items():
        if (time := find_current_reading_time(readings, column, now)) is not None:
            value = float(readings.at[time, column])
            detail = time_zone.format_time(time)
            if column == "level_m" and (percent := _compute_percent_full(reservoir, value)) is not None:
                detail = tr("{percent:.0f}% full, {time}", percent=percent, time=detail)
            metrics[str(label)] = template.format(value), detail
    if "rain_mm" in readings:
        rain_mm = readings["rain_mm"].loc[now - (RAIN_ACCUMULATION_H - 1) * HOUR : now].dropna()
        if len(rain_mm):
            metrics[tr("Measured rain so far")] = (
                f"{rain_mm.sum():,.0f} mm",
                tr("in {hours} h with readings", hours=len(rain_mm)),
            )
    return metrics


def format_input_age(age: InputAge) -> str:
    """State the age of an input in hours, and whether it is stale or missing."""
    name = _INPUT_NAMES[age.kind]
    if age.hours is None:
        return tr("{name}: none", name=name)
    if age.is_stale:
        return tr("{name}: {hours:.0f} h old, stale", name=name, hours=age.hours)
    return tr("{name}: {hours:.0f} h old", name=name, hours=age.hours)


def format_unverified_rain_warning() -> str:
    """Return the warning that Open-Meteo's rain forecast is unverified for the catchment."""
    return tr(
        "The rain is from a global model through Open-Meteo. It has not been verified for these mountains."
    )


def format_table(table: pd.DataFrame, titles: dict[str, Message], time_zone: DisplayZone) -> pd.DataFrame:
    """Select the columns in `titles`, rename them to their titles, and format times in `time_zone`."""
    display_table = table[list(titles)].copy()
    for column in display_table.select_dtypes("datetime"):
        display_table[column] = [time_zone.format_time(time) for time in display_table[column].to_numpy()]
    return display_table.rename(columns={name: str(title) for name, title in titles.items()})


def _format_peak_change(before: IssuedForecast, after: IssuedForecast, time_zone: DisplayZone) -> str:
    change_cms = after.peak_cms - before.peak_cms
    fields = {"since": time_zone.format_time(before.at), "change": abs(change_cms), "before": before.peak_cms}
    if abs(change_cms) < MIN_REPORTED_CHANGE_CMS:
        return tr("The peak is unchanged since the forecast of {since}.", **fields)
    if change_cms > 0:
        return tr(
            "Since the forecast of {since}, the peak rose by {change:,.0f} m³/s, from {before:,.0f}.",
            **fields,
        )
    return tr(
        "Since the forecast of {since}, the peak fell by {change:,.0f} m³/s, from {before:,.0f}.", **fields
    )


def _format_peak_time_change(before: IssuedForecast, after: IssuedForecast) -> str:
    """State the shift of the peak time, unless both peaks are below half the threshold."""
    delay_h = int((np.datetime64(after.peak_time) - np.datetime64(before.peak_time)) // HOUR)
    if not delay_h or max(after.peak_cms, before.peak_cms) < after.threshold_cms / 2:
        return ""
    if delay_h > 0:
        return tr("It comes {hours} h later.", hours=delay_h)
    return tr("It comes {hours} h sooner.", hours=-delay_h)


def _format_approach_change(before: IssuedForecast, after: IssuedForecast) -> str:
    if round(after.closest_km) == round(before.closest_km):
        return ""
    return tr(
        "The closest approach moved from {before:,.0f} km to {after:,.0f} km.",
        before=before.closest_km,
        after=after.closest_km,
    )


def _format_order_change(before: IssuedForecast, after: IssuedForecast) -> str:
    before_cms, after_cms = compute_order_cms(before.release_cms), compute_order_cms(after.release_cms)
    if after_cms is None:
        return "" if before_cms is None else tr("There is no order now, because no plan can be made.")
    if before_cms is None:
        return tr("There is now an order, from a level of {level:.2f} m.", level=after.level_m)
    if round(after_cms) == round(before_cms):
        return ""
    sentences = [
        tr(
            "The order, as a mean over the next {hours} h, went from {before:,.0f} to {after:,.0f} m³/s.",
            hours=DECISION_INTERVAL_H,
            before=before_cms,
            after=after_cms,
        ),
        _format_causes(after.order_causes, after_cms - before_cms),
    ]
    if before.level_m != after.level_m:
        sentences.append(
            tr(
                "The level went from {before:.2f} m to {after:.2f} m.",
                before=before.level_m,
                after=after.level_m,
            )
        )
    return join_sentences(sentences)


def _format_causes(causes: dict[str, float], change_cms: float) -> str:
    # If a forecast was later inserted between the two, the stored `causes` do not sum to `change_cms`.
    unexplained_cms = sum(causes.values()) - change_cms
    if abs(change_cms) < MIN_REPORTED_CHANGE_CMS or abs(unexplained_cms) >= MIN_REPORTED_CHANGE_CMS:
        return ""
    contributions = sorted(causes.items(), key=lambda contribution: -abs(contribution[1]))
    phrases = [
        str(_CAUSE_TEMPLATES[name].with_values(change=round(contribution)))
        for name, contribution in contributions
        if round(contribution)
    ]
    return tr("Causes, in m³/s: {causes}.", causes=join_list_items(phrases)) if phrases else ""


def _format_setting_changes(before: IssuedForecast, after: IssuedForecast, time_zone: DisplayZone) -> str:
    changes = []
    for parameter in before.settings | after.settings:
        (label, old), (_, new) = (
            format_setting_text(parameter, forecast.settings.get(parameter), time_zone)
            for forecast in (before, after)
        )
        if old != new:
            changes.append(tr("“{label}” went from {before} to {after}.", label=label, before=old, after=new))
    return join_sentences(changes)


def _compute_percent_full(reservoir: Reservoir, level_m: float) -> float | None:
    if reservoir.curve is None or reservoir.limits is None:
        return None
    return Dam(reservoir.curve, reservoir.limits).compute_percent_full(level_m)
