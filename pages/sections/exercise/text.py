"""Text and tables of the gate exercise. Until it ends, they use only the view that hides the storm."""

import numpy as np
import pandas as pd

from core.language import Message, format_display_volume, join_sentences, to_display_volume, tr
from core.reporting.names import format_storm_name
from core.reservoir.limits import Limits
from core.reservoir.plan import NEGLIGIBLE_M3
from core.reservoir.routing import HOUR_S
from core.workspace.exercise import TURN_H, BlindView, Exercise

PLAYER_NAMES = {
    "student": Message("You"),
    "plan": Message("The plan"),
    "operators": Message("The operators"),
    "foresight": Message("Perfect foresight"),
}
CURVE_CAVEAT = Message(
    "The inflow is a smooth curve fitted to the real flood, not the measured hours. For study only."
)


def format_exercise_rules(limits: Limits) -> str:
    """Describe the objectives of the exercise and the reservoir's `limits`."""
    return tr(
        "Keep the peak release low: above {safe:,.0f} m³/s it does damage downstream. Do not let the "
        "reservoir fill to {full:g} m in the flood, or there will be a forced spill. End as full as you "
        "can, because people need the water. The maximum ramp rate is {ramp:,.0f} m³/s per hour, and no "
        "water can be released below {floor:g} m.",
        safe=limits.safe_release_cms,
        full=limits.full_level_m,
        ramp=limits.ramp_cms_per_h,
        floor=limits.floor_m,
    )


def format_storm_status(view: BlindView) -> str:
    """Describe the storm's distance, central pressure and forecast closest approach."""
    sentences = [
        tr("The storm was {distance:,.0f} km from the catchment at its last fix.", distance=view.distance_km)
    ]
    if np.isfinite(view.pressure_hpa):
        sentences.append(tr("Its central pressure was {pressure:,.0f} hPa.", pressure=view.pressure_hpa))
    if view.closest_in_h > 0:
        sentences.append(
            tr(
                "It is forecast to come closest in {hours:.0f} h, at {distance:,.0f} km.",
                hours=view.closest_in_h,
                distance=view.closest_km,
            )
        )
    else:
        sentences.append(tr("It has passed its closest approach."))
    return join_sentences(sentences)


def format_turn_metrics(view: BlindView) -> dict[str, tuple[str, str]]:
    """Return {label: (value, detail)} for the level, available storage, inflow and forecast peak."""
    run, level_m = view.run, float(view.run.level_m[-1])
    available_storage_m3 = view.available_storage_m3
    next_turn_mean_cms = view.forecast_cms[0, :TURN_H].mean()
    peak_p10_cms, peak_p90_cms = np.percentile(view.forecast_cms.max(axis=1), [10, 90])
    return {
        tr("Level"): (
            tr("{level:.2f} m", level=level_m),
            tr("{percent:.0f}% full", percent=run.dam.compute_percent_full(level_m)),
        ),
        tr("Available storage"): (
            tr("{volume:,.1f} million m³", volume=to_display_volume(available_storage_m3)),
            tr("{flow:,.0f} m³/s for {hours} h", flow=available_storage_m3 / (TURN_H * HOUR_S), hours=TURN_H),
        ),
        tr("Inflow now"): (
            tr("{flow:,.0f} m³/s", flow=view.inflow_now_cms),
            tr("forecast mean of the next {hours} h: {flow:,.0f}", hours=TURN_H, flow=next_turn_mean_cms),
        ),
        tr("Forecast peak inflow"): (
            tr("{flow:,.0f} m³/s", flow=view.forecast_cms[0].max()),
            tr("10% to 90%: {low:,.0f} to {high:,.0f}", low=peak_p10_cms, high=peak_p90_cms),
        ),
    }


def format_last_turn_warning(view: BlindView) -> str | None:
    """Explain why the last turn's outflow differed from the ordered release, or return None if it did not."""
    excess_outflow_m3 = view.excess_outflow_m3
    if excess_outflow_m3 > NEGLIGIBLE_M3:
        return tr(
            "The reservoir was full, and {volume:,.2f} million m³ was spilled in addition to your release.",
            volume=to_display_volume(excess_outflow_m3),
        )
    if excess_outflow_m3 < -NEGLIGIBLE_M3:
        return tr(
            "Less was released than you ordered, because the level was too low. The lowest allowed is "
            "{floor:g} m.",
            floor=view.run.dam.limits.floor_m,
        )
    return None


def format_exercise_result(exercise: Exercise) -> str:
    """Name the storm, and state its peak inflow and the student's peak release and final storage."""
    scores = exercise.compute_scores().set_index("who")
    return tr(
        "The storm was {storm}. Its inflow peaked at {measured:,.0f} m³/s, and the fitted curve used in "
        "the exercise peaked at {inflow:,.0f}. Your release peaked at {peak:,.0f} m³/s, and you ended "
        "{percent:.0f}% full.",
        storm=format_storm_name(exercise.case.flood.record.track),
        measured=exercise.case.measured_peak_cms,
        inflow=exercise.run.inflow_cms.max(),
        peak=scores.at["student", "peak_release_cms"],
        percent=scores.at["student", "percent_full"],
    )


def format_exercise_score_table(exercise: Exercise) -> pd.DataFrame:
    """Return each player's scores, with translated headers and display units."""
    scores = exercise.compute_scores()
    return pd.DataFrame(
        {
            tr("Decision maker"): [str(PLAYER_NAMES[player]) for player in scores["who"]],
            tr("Peak release, m³/s"): scores["peak_release_cms"].map("{:,.0f}".format),
            tr("Forced spill, million m³"): [
                tr("Not recorded") if np.isnan(spill_m3) else format_display_volume(spill_m3)
                for spill_m3 in scores["forced_spill_m3"]
            ],
            tr("Water retained, million m³"): scores["water_kept_m3"].map(format_display_volume),
            tr("End level, m"): scores["end_level_m"].map("{:.2f}".format),
        }
    )
