"""Text for an inflow forecast, shared by the pages, the briefing and the command line."""

from collections.abc import Sequence

import numpy as np

from ...arrays import HOUR, Floats, compute_hours_between
from ...inflow.event import RainEvent
from ...inflow.forcing_track import ForcingTrack
from ...inflow.forecast import InflowForecast
from ...inflow.forecast_warnings import is_too_early
from ...language import Message, join_sentences, to_display_volume, tr
from ...published.inflow_fcc.forecast import FCC_VARIANTS
from ...times import DisplayZone
from ..names import format_storm_name
from .messages import MIN_REPORTED_PROBABILITY, format_probability

# Above this ratio of the peak range's top to the band's top, the text explains the difference.
MAX_PEAK_TO_BAND_RATIO = 1.05

RAIN_SOURCES = {
    "stated": Message("the given total"),
    "rain_forecast": Message("from the rain forecast"),
    "estimated": Message("estimated from the track"),
}


def format_method_name(method: str) -> str:
    """Return the display name of the inflow `method`: "default", or a variant of the published method."""
    if method == "default":
        return tr("Rain map and storage function")
    strategy, scheme = FCC_VARIANTS[method]
    if strategy == "best":
        return tr("SOM-FCC, best-matched flood, scheme {scheme}", scheme=scheme)
    return tr("SOM-FCC, cell mean, scheme {scheme}", scheme=scheme)


def format_mode_and_track(forcing_track: ForcingTrack) -> str:
    """State the mode and the track source, as in "Forecast mode on the official forecast"."""
    mode = tr("Replay") if forcing_track.is_replay else tr("Forecast")
    if forcing_track.basis == "own_forecast":
        return tr("{mode} mode on the track so far and our own forecast", mode=mode)
    if forcing_track.basis == "whole_track" and forcing_track.is_extended:
        return tr("{mode} mode on the whole track as given, and our own forecast after it", mode=mode)
    if forcing_track.basis == "whole_track":
        return tr("{mode} mode on the whole track as given", mode=mode)
    source = tr("a model forecast") if forcing_track.is_guidance else tr("the official forecast")
    if forcing_track.is_extended and forcing_track.official_until is not None:
        hours = compute_hours_between(forcing_track.track.last_observed_time, forcing_track.official_until)
        return tr(
            "{mode} mode on {source} to {hours:.0f} h, and our own forecast after it",
            source=source,
            mode=mode,
            hours=float(hours),
        )
    return tr("{mode} mode on {source}", mode=mode, source=source)


def format_rain_period(event: RainEvent, time_zone: DisplayZone) -> str:
    """Format the period of `event`, from the start of its first hour to the end of its last."""
    return tr(
        "{first} to {last}",
        first=time_zone.format_time(event.first - HOUR),
        last=time_zone.format_time_with_zone(event.last),
    )


def format_track_summary(forcing_track: ForcingTrack, time_zone: DisplayZone) -> str:
    """State the mode, the track source, the issue time and the closest approach."""
    fields = {
        "mode": format_mode_and_track(forcing_track),
        "km": forcing_track.approach.distance_km,
        "time": time_zone.format_time_with_zone(forcing_track.approach.time),
    }
    if forcing_track.is_replay:
        return tr("{mode}: closest at {km:,.0f} km, {time}.", **fields)
    return tr(
        "{mode}, issued {now}: closest at {km:,.0f} km, {time}.",
        now=time_zone.format_time_with_zone(forcing_track.now),
        **fields,
    )


def format_rain_summary(forecast: InflowForecast) -> str:
    """State the total, the sources and the range of the rain that `forecast` routes."""
    inputs, total_mm = forecast.inputs, forecast.rain_total_mm
    measured_mm = float(np.nansum(inputs.measured_rain_mm[inputs.in_event | (inputs.stated_total is None)]))
    forecast_mm = float(np.nansum(inputs.forecast_rain_mm))
    if forecast.rain_source == "stated":
        sentences = [tr("Rain: {total:,.0f} mm in all.", total=total_mm)]
    elif forecast.rain_source == "rain_forecast":
        sentences = [
            tr(
                "Rain: {total:,.0f} mm in all, with {rain:,.0f} mm from the rain forecast.",
                total=total_mm,
                rain=forecast_mm,
            )
        ]
        if (estimated_mm := total_mm - forecast_mm - measured_mm) >= 1:
            sentences.append(
                tr(
                    "Another {rain:,.0f} mm is estimated from the track for the hours that it lacks.",
                    rain=estimated_mm,
                )
            )
    else:
        sentences = [tr("Rain: {total:,.0f} mm, estimated from the track.", total=total_mm)]
    if measured_mm >= 1:
        sentences.append(tr("Of the total, {rain:,.0f} mm has been measured.", rain=measured_mm))
    low, high = forecast.rain_range_mm
    if high - low > 1:
        sentences.append(tr("The likely range is {low:,.0f} to {high:,.0f} mm.", low=low, high=high))
    return join_sentences(sentences)


def format_forecast_basis(forecast: InflowForecast, time_zone: DisplayZone) -> str:
    """State the track and the rain on which `forecast` is based."""
    return join_sentences(
        [format_track_summary(forecast.forcing_track, time_zone), format_rain_summary(forecast)]
    )


def format_inflow_headline(forecast: InflowForecast, reservoir_name: str, time_zone: DisplayZone) -> str:
    """State the peak inflow and its time, or that there is no rise, or that the lead time is too long."""
    forcing_track = forecast.forcing_track
    fields = {
        "storm": format_storm_name(forcing_track.track),
        "reservoir": reservoir_name,
        "flow": forecast.peak_cms,
    }
    if is_too_early(forcing_track):
        return tr("It is too early to say what {storm} will bring to {reservoir}.", **fields)
    if np.ptp(forecast.inflow_cms) < 1:
        return tr("{storm} is predicted to leave {reservoir} at its base flow, {flow:,.0f} m³/s.", **fields)
    fields["time"] = time_zone.format_time_with_zone(forecast.peak_time)
    if not forecast.has_peak_passed:
        return tr("{storm} is predicted to bring {reservoir} a peak of {flow:,.0f} m³/s at {time}.", **fields)
    if forecast.inflow_kinds[forecast.inflow_cms.argmax()] == "measured":
        past_text = tr("The inflow to {reservoir} was measured at {flow:,.0f} m³/s at {time}.", **fields)
    else:
        past_text = tr(
            "{storm} is estimated to have brought {reservoir} a peak of {flow:,.0f} m³/s at {time}.", **fields
        )
    future_text = tr(
        "The highest predicted inflow {period} is {flow:,.0f} m³/s.",
        period=_format_future_period(forcing_track, time_zone),
        flow=forecast.future_peak_cms,
    )
    return join_sentences([past_text, future_text])


def format_inflow_metrics(
    forecast: InflowForecast, thresholds_cms: Sequence[float], time_zone: DisplayZone
) -> dict[str, tuple[str, str]]:
    """Return (central value, ensemble detail) by label, for the peak, the volume and each threshold.

    The details are empty if `forecast` has no band.
    """
    period = _format_future_period(forecast.forcing_track, time_zone)
    metrics = _format_peak_metrics(forecast, period, time_zone)
    metrics[tr("Volume")] = (
        tr("{volume:,.0f} million m³", volume=to_display_volume(forecast.volume_m3)),
        tr("over {hours} h", hours=len(forecast.time)),
    )
    for flow in thresholds_cms:
        metrics[tr("Above {flow:,.0f} m³/s {period}", flow=flow, period=period)] = (
            tr("{hours} h", hours=forecast.count_hours_above(flow)),
            tr(
                "exceedance probability: {probability}",
                probability=format_probability(forecast.compute_exceedance_probability(flow)),
            ),
        )
    return metrics if forecast.has_band else {label: (value, "") for label, (value, _) in metrics.items()}


def explain_inflow_metrics(forecast: InflowForecast, thresholds_cms: Sequence[float]) -> list[str]:
    """Return a sentence for each pair of values in `format_inflow_metrics` that appear inconsistent."""
    sentences = []
    peak_high_cms = forecast.future_peak_range_cms[1]
    band_max_cms = forecast.band_cms[1][forecast.is_future].max()
    has_peak_range = forecast.has_band and not forecast.has_peak_passed
    if has_peak_range and peak_high_cms > MAX_PEAK_TO_BAND_RATIO * band_max_cms:
        sentences.append(
            tr(
                "The peak may reach {peak:,.0f} m³/s although the band ends at {band:,.0f}: the ensemble "
                "members peak at different hours, and the band is computed for each hour.",
                peak=peak_high_cms,
                band=band_max_cms,
            )
        )
    for flow in thresholds_cms:
        if past_hour_count := forecast.count_past_hours_above(flow):
            sentences.append(
                tr(
                    "The inflow has already been above {flow:,.0f} m³/s for {hours} h, which the duration "
                    "and the probability do not include.",
                    flow=flow,
                    hours=past_hour_count,
                )
            )
        probability = forecast.compute_exceedance_probability(flow)
        if not forecast.count_hours_above(flow) and probability >= MIN_REPORTED_PROBABILITY:
            sentences.append(
                tr(
                    "The central forecast stays below {flow:,.0f} m³/s, which gives 0 h, but {probability} "
                    "of the ensemble members exceed it.",
                    flow=flow,
                    probability=format_probability(probability),
                )
            )
    return sentences


def format_what_if_result(changed: InflowForecast, base: InflowForecast, time_zone: DisplayZone) -> str:
    """Compare the peak and the rain total of the `changed` forecast with those of `base`."""
    return tr(
        "With these changes the peak is {flow:,.0f} m³/s at {time}, from {rain:,.0f} mm of rain. Without "
        "them it is {base_flow:,.0f} m³/s, from {base_rain:,.0f} mm.",
        flow=changed.peak_cms,
        time=time_zone.format_time_with_zone(changed.peak_time),
        rain=changed.rain_total_mm,
        base_flow=base.peak_cms,
        base_rain=base.rain_total_mm,
    )


def _format_future_period(forcing_track: ForcingTrack, time_zone: DisplayZone) -> str:
    """Name the hours after the decision time. The summary and the chart of a replay omit that time."""
    if forcing_track.is_replay:
        return tr("after {time}", time=time_zone.format_time(forcing_track.now))
    return tr("from now on")


def _format_peak_metrics(
    forecast: InflowForecast, period: str, time_zone: DisplayZone
) -> dict[str, tuple[str, str]]:
    """Return the expected peak and its time, or a peak that has passed and the highest inflow in `period`."""

    def format_flow_and_range(flow_cms: float, range_cms: Floats) -> tuple[str, str]:
        return (
            tr("{flow:,.0f} m³/s", flow=flow_cms),
            tr("10-90%: {low:,.0f} to {high:,.0f}", low=range_cms[0], high=range_cms[1]),
        )

    if forecast.has_peak_passed:
        return {
            tr("Peak inflow so far"): (
                tr("{flow:,.0f} m³/s", flow=forecast.peak_cms),
                time_zone.format_time_with_zone(forecast.peak_time),
            ),
            tr("Highest inflow {period}", period=period): format_flow_and_range(
                forecast.future_peak_cms, forecast.future_peak_range_cms
            ),
        }
    early, late = map(time_zone.format_time, forecast.peak_time_range)
    return {
        tr("Peak inflow"): format_flow_and_range(forecast.peak_cms, forecast.peak_range_cms),
        tr("Time of peak, {zone}", zone=time_zone.name): (
            time_zone.format_time(forecast.peak_time),
            tr("{first} to {last}", first=early, last=late),
        ),
    }
