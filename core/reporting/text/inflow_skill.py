"""Text for the hindcast skill of an inflow forecast."""

from collections.abc import Callable

import numpy as np

from ...arrays import compute_hours_between
from ...inflow.forecast import InflowForecast
from ...inflow.forecast_warnings import is_too_early
from ...language import join_sentences, to_display_volume, tr
from ...published.inflow_fcc.forecast import FCC_VARIANTS
from ...reservoir.skill import CASE_LABELS, ISSUED_LEADS_H, ROLLING_LEADS_H

ScoreLookup = Callable[[str, str], dict[str, float]]  # (case, method) -> value by metric

VOLUME_CRPS_METRIC = "volume_crps_million_m3"
MAX_READING_AGE_H, MAX_ROLLING_LEAD_H = 3, 12
FORECAST_CASE_LEADS_H = (24, 48)  # the lead times of the "forecast-*h" cases
MIN_SATISFACTORY_NSE = 0.5  # the conventional threshold (Moriasi et al. 2007)
MAX_SKILFUL_ERROR_RATIO = 0.8  # error / baseline error


def format_forecast_skill(forecast: InflowForecast, get_scores: ScoreLookup) -> str:
    """State the hindcast skill of the forecast's method, in the scored case and lead time nearest to it."""
    if is_too_early(forecast.forcing_track):
        return tr("It is too early to say. No forecast made this far ahead has been scored.")
    for case, method in _list_matching_cases(forecast):
        if score_text := _format_scores(get_scores, case, method):
            sentences = [tr("How far to trust it:"), _format_nearest_case(forecast, case, method), score_text]
            has_observed_inputs = case.endswith(("total", "replay", "rolling"))
            if forecast.forcing_track.is_uncertain and has_observed_inputs:
                sentences.append(tr("Errors in the track or rain that you give will add to this."))
            return join_sentences(sentences)
    return tr("This method has no scores in a setting like this one.")


def format_case_skill(get_scores: ScoreLookup, case: str) -> str:
    """State the default method's scores in `case`, a key of `CASES`, and assess its usefulness."""
    sentences = [_format_scores(get_scores, case, "default") or _format_other_scores(get_scores, case)]
    published_rmse_cms = [
        scores["mean_rmse_cms"]
        for name in FCC_VARIANTS
        if "mean_rmse_cms" in (scores := get_scores(case, name))
    ]
    if published_rmse_cms:
        sentences.append(
            tr(
                "Its mean RMSE is {score:,.0f} m³/s, against {published:,.0f} for the best variant of the "
                "published method.",
                score=get_scores(case, "default")["mean_rmse_cms"],
                published=min(published_rmse_cms),
            )
        )
    if case.endswith("total") and case.startswith("issued"):
        sentences.append(tr("A forecast rain total has errors of its own, so expect less in practice."))
    return join_sentences(sentences)


def _list_matching_cases(forecast: InflowForecast) -> list[tuple[str, str]]:
    """List the (case, method) pairs that apply to `forecast`, with the best match first."""
    forcing_track, method = forecast.forcing_track, forecast.method
    cases = []
    if _has_recent_readings(forecast) and forcing_track.lead_h <= MAX_ROLLING_LEAD_H:
        cases.append(("rolling", method))
    issued_case = f"issued-{_find_nearest_lead_h(forecast, ISSUED_LEADS_H)}h"
    if forecast.rain_source != "estimated":
        if forcing_track.is_uncertain:
            cases.append((f"{issued_case}-total", method))
        cases += [("replay", method), ("daily-floods", method)]
    elif forcing_track.is_uncertain:
        uses_default_track = forcing_track.basis != "official" and method == "default"
        cases.append((issued_case, "own-track" if uses_default_track else method))
        cases.append((f"forecast-{_find_nearest_lead_h(forecast, FORECAST_CASE_LEADS_H)}h", method))
    else:
        cases += [("track-only", method), ("daily-floods-track-only", method)]
    return cases


def _has_recent_readings(forecast: InflowForecast) -> bool:
    """Return whether an hour with measured rain and inflow is at most `MAX_READING_AGE_H` old."""
    inputs = forecast.inputs
    times = forecast.time[np.isfinite(inputs.measured_cms) & np.isfinite(inputs.measured_rain_mm)]
    if not len(times):
        return False
    return bool(compute_hours_between(times[-1], forecast.forcing_track.now) <= MAX_READING_AGE_H)


def _find_nearest_lead_h(forecast: InflowForecast, leads_h: tuple[int, ...]) -> int:
    return min(leads_h, key=lambda lead_h: abs(lead_h - forecast.forcing_track.lead_h))


def _format_nearest_case(forecast: InflowForecast, case: str, method: str) -> str:
    if method == "own-track":
        return tr(
            "The nearest scored setting is our own track forecast, {hours} h before the closest approach.",
            hours=_find_nearest_lead_h(forecast, ISSUED_LEADS_H),
        )
    return tr('The nearest scored setting is "{setting}".', setting=str(CASE_LABELS[case]))


def _format_scores(get_scores: ScoreLookup, case: str, method: str) -> str:
    """Format the hydrograph or volume scores of `case`, or return "" if it has none."""
    if case == "rolling":
        return _format_rolling_scores(get_scores) if method == "default" else ""
    scores = get_scores(case, method)
    if VOLUME_CRPS_METRIC in scores:
        climatology_crps = get_scores(case.removesuffix("-total"), "climatology")[VOLUME_CRPS_METRIC]
        score_text = tr(
            "On {storms:.0f} past storms, flood or not, the error of the volume (CRPS) was {error:,.0f} "
            "million m³, against {climatology:,.0f} for climatology.",
            storms=scores["storms"],
            error=to_display_volume(scores[VOLUME_CRPS_METRIC] * 1e6),
            climatology=to_display_volume(climatology_crps * 1e6),
        )
        assessment = _assess_against_baseline(scores[VOLUME_CRPS_METRIC], climatology_crps)
    elif "median_nse" in scores:
        score_text = tr(
            "On {floods:.0f} past floods the median NSE was {nse:.2f}, and the median peak error was "
            "{peak:.0%}.",
            floods=scores.get("floods") or scores["storms"],
            nse=scores["median_nse"],
            peak=scores["median_peak_error"],
        )
        assessment = _assess_nse(scores["median_nse"])
    else:
        return ""
    return join_sentences([score_text, assessment, _format_band_coverage(scores)])


def _format_rolling_scores(get_scores: ScoreLookup) -> str:
    short_lead_h, long_lead_h = ROLLING_LEADS_H[1], ROLLING_LEADS_H[-1]
    short_scores, long_scores = (
        get_scores(f"rolling-{lead_h}h", "default") for lead_h in (short_lead_h, long_lead_h)
    )
    if not (short_scores and long_scores):
        return ""
    short_persistence_cms, long_persistence_cms = (
        get_scores(f"rolling-{lead_h}h", "persistence")["rmse_cms"] for lead_h in (short_lead_h, long_lead_h)
    )
    score_text = tr(
        "During past floods the RMSE was {short_rmse:,.0f} m³/s at {first} h ahead and {long_rmse:,.0f} at "
        "{last} h. A persistence forecast (constant inflow) gives {short_persistence:,.0f} and "
        "{long_persistence:,.0f}.",
        short_rmse=short_scores["rmse_cms"],
        long_rmse=long_scores["rmse_cms"],
        first=short_lead_h,
        last=long_lead_h,
        short_persistence=short_persistence_cms,
        long_persistence=long_persistence_cms,
    )
    return join_sentences(
        [
            score_text,
            _assess_against_baseline(long_scores["rmse_cms"], long_persistence_cms),
            _format_band_coverage(long_scores),
        ]
    )


def _format_other_scores(get_scores: ScoreLookup, case: str) -> str:
    scores = get_scores(case, "default")
    if case == "flood-chance":
        brier_score = scores["flood_brier_score"]
        climatology_score = get_scores(case, "climatology")["flood_brier_score"]
        score_text = tr(
            "In {count:.0f} forecasts made one to three days ahead, the Brier score of the flood "
            "probability was {score:.2f}, against {climatology:.2f} for climatology. Lower is better.",
            count=scores["forecasts"],
            score=brier_score,
            climatology=climatology_score,
        )
        return join_sentences([score_text, _assess_against_baseline(brier_score, climatology_score)])
    if case == "rain-total":
        return tr(
            "On {storms:.0f} storms, the rain map explains {r2:.0%} of the variance of the rain total, with "
            "an RMSE of {rmse:.0f} mm. An official rain forecast is worth using when you have one.",
            storms=scores["storms"],
            r2=scores.get("r2", 0),
            rmse=scores.get("rmse_mm", 0),
        )
    if case == "measured-rain":
        return tr(
            "With the measured hourly rain, the storage function has a median NSE of {nse:.2f}. No "
            "forecast has that rain, so this is an upper bound on the skill.",
            nse=get_scores(case, "storage-function")["median_nse"],
        )
    if "false_alarms" in scores:
        score_text = tr(
            "Of {storms:.0f} storms that brought no flood, the central forecast gave a false alarm for "
            "{alarms:.0f}.",
            storms=scores["storms"],
            alarms=scores["false_alarms"],
        )
        return join_sentences([score_text, _format_band_coverage(scores)])
    return _format_band_coverage(scores)


def _format_band_coverage(scores: dict[str, float]) -> str:
    if "band_coverage" not in scores:
        return ""
    return tr(
        "The band contained {coverage:.0%} of the measurements, against a nominal 80%.",
        coverage=scores["band_coverage"],
    )


def _assess_against_baseline(error: float, baseline: float) -> str:
    if error <= MAX_SKILFUL_ERROR_RATIO * baseline:
        return tr("That is clearly better, so this forecast is worth using.")
    if error < baseline:
        return tr("That is only a little better, so use this forecast as an early warning and no more.")
    return tr("That is no better, so do not rely on this forecast.")


def _assess_nse(nse: float) -> str:
    if nse >= MIN_SATISFACTORY_NSE:
        return tr("In this setting the hydrograph is worth using.")
    if nse > 0:
        return tr("In this setting the hydrograph is a rough guide, so plan with the band.")
    return tr(
        "In this setting the central forecast is no better than a constant flow, so use only the band and "
        "the probabilities."
    )
