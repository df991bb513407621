"""Text for a track forecast."""

import numpy as np

from ...arrays import HOUR, compute_hours_between
from ...language import join_list_items, join_sentences, tr
from ...times import DisplayZone
from ...track_forecast.forecast import TrackForecast
from ...track_forecast.official import list_agency_names
from ...track_forecast.strike_probability import StrikeProbability
from ...tracks.forecasters import is_official_name
from ...tracks.track import Track
from .messages import MIN_REPORTED_PROBABILITY, format_probability
from .storm import format_fix_details, format_position

HEADLINE_LEADS_H = (24, 48, 72)


def format_forecast_name(forecast: TrackForecast) -> str:
    """Return a name such as "CWA forecast". An agency name may be user-supplied, so escape it for markup."""
    if not forecast.bulletins:
        return tr("Our forecast")
    names = list_agency_names(forecast.bulletins)
    if len(names) > 1 and forecast.method == "official":
        return tr("Consensus of {agencies}", agencies=join_list_items(names))
    if len(names) > 1:
        return tr("Mean of the models {models}", models=join_list_items(names))
    if forecast.bulletins[0].member:
        return tr("{model} model ensemble", model=names[0]) if names else tr("Ensemble mean")
    return format_agency_forecast_name(names[0] if names else "")


def format_forecast_kind(forecast: TrackForecast) -> str:
    """Return "Official forecast", "Model forecast" or "Our forecast", without agency names."""
    if not forecast.bulletins:
        return tr("Our forecast")
    return tr("Official forecast") if forecast.method == "official" else tr("Model forecast")


def format_agency_forecast_name(agency: str) -> str:
    """Return the name of the forecast of the agency or model `agency`, or "Official forecast" if empty."""
    if not is_official_name(agency):
        return tr("{model} model", model=agency)
    return tr("{agency} forecast", agency=agency) if agency else tr("Official forecast")


def format_bulletins_used(forecast: TrackForecast, time_zone: DisplayZone) -> str:
    """List the agency and the issue time of each bulletin in `forecast`."""
    issues = dict.fromkeys((bulletin.agency, bulletin.issue_time) for bulletin in forecast.bulletins)
    bulletins = tr("; ").join(f"{agency} {time_zone.format_time(time)}".strip() for agency, time in issues)
    if forecast.method != "official":
        return tr("Model runs used ({zone}): {runs}.", zone=time_zone.name, runs=bulletins)
    return tr("Bulletins used ({zone}): {bulletins}.", zone=time_zone.name, bulletins=bulletins)


def format_passage_probability(
    passage: StrikeProbability,
    storm_label: str,
    location_name: str,
    time_zone: DisplayZone,
) -> str:
    """State the passage probability, the period that it covers and the likely time, in Markdown.

    The caller must escape `storm_label` and `location_name`.
    """
    end = time_zone.format_time_with_zone(passage.time[-1])
    if passage.has_expired:
        return tr("The track forecast ended at {end}. Add a newer fix or bulletin.", end=end)
    probability_text = tr(
        "The probability that {storm} passes within {km:.0f} km of {location} in the {hours:.0f} h up to "
        "{end} is **{probability}**.",
        storm=storm_label,
        km=passage.within_km,
        location=location_name,
        hours=compute_hours_between(passage.time[0], passage.time[-1]),
        end=end,
        probability=format_probability(passage.probability),
    )
    if passage.is_approaching:
        timing_text = tr("The storm is still coming closer when this forecast ends, so it may pass later.")
    elif passage.closest_times is None or passage.probability < MIN_REPORTED_PROBABILITY:
        return probability_text
    else:
        early, likely, late = map(time_zone.format_time, passage.closest_times)
        timing_text = tr(
            "If it does, it should be nearest around **{likely}** (80% between {early} and {late}).",
            likely=likely,
            early=early,
            late=late,
        )
    return join_sentences([probability_text, timing_text])


def format_forecast_metrics(forecast: TrackForecast, time_zone: DisplayZone) -> dict[str, tuple[str, str]]:
    """Return (position, 70% radius) by label, at `HEADLINE_LEADS_H` within the forecast and at its end."""
    last_lead_h = forecast.lead_h[-1]
    leads_h = [*(lead_h for lead_h in HEADLINE_LEADS_H if lead_h < last_lead_h), last_lead_h]
    fixes = forecast.path.interpolate_fixes(forecast.issue_time + np.array(leads_h) * HOUR)
    return {
        tr("In {hours:.0f} h, {time}", hours=lead_h, time=time_zone.format_time(fixes.time[index])): (
            format_position(fixes.lat[index], fixes.lon[index]),
            tr("70% within {km:.0f} km", km=fixes.radius70_km[index]),
        )
        for index, lead_h in enumerate(leads_h)
    }


def format_forecast_tooltip(
    track: Track, fix_index: int, issue_time: np.datetime64, time_zone: DisplayZone
) -> list[str]:
    """Return the tooltip lines of the forecast position at `fix_index`."""
    time, radius_km = track.time[fix_index], track.radius70_km[fix_index]
    lines = [
        tr(
            "{time} (+{hours:.0f} h)",
            time=time_zone.format_time_with_zone(time),
            hours=compute_hours_between(issue_time, time),
        ),
        tr("70% within {km:.0f} km", km=radius_km) if radius_km > 0 else "",
        format_fix_details(track, fix_index),
    ]
    return [line for line in lines if line]
