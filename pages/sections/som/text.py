"""Text and tables of the Track map page."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.inflow.model import Flood, InflowModel
from core.language import Message, tr
from core.published.inflow_fcc.forecast import FloodMatch
from core.published.inflow_fcc.map_view import MapView
from core.records.passages import OFFSETS_H, SCORING_MASK
from core.reporting.names import format_storm_name
from core.som.fcc import PeakTiming, compute_fcc, compute_peak_timing
from core.som.track_map import (
    compute_majority_class_accuracy,
    compute_majority_vote_accuracy,
    compute_quantisation_error,
    compute_single_cell_error,
    compute_topographic_error,
)
from core.verify.inflow_paper import get_flood_peak_cms

# Relative difference between a flood's fitted peak and its QP, above which a remark is shown.
PEAK_MISFIT_TOLERANCE = 0.15
SCHEME_NAMES = {
    1: Message("From the storm's entry into the zone to its exit"),
    2: Message("From the start of the rise to the storm's exit from the zone"),
    3: Message("From the start of the rise to the end of the rain"),
}
STORM_SET_NAMES = {
    "all": Message("All that crossed the zone"),
    "floods": Message("Those with a flood, as in the inflow paper"),
    "classed": Message("Those with a CWA track class"),
}
FLOOD_HEADERS = {
    "flood": Message("Flood"),
    "peak_kind": Message("Hourly inflow"),
    "rain_mm": Message("Rain, mm"),
    "tp_h": Message("TP, h"),
    "qp_cms": Message("QP, m³/s"),
    "td_h": Message("TD, h"),
    "remark": Message("Remark"),
}
_PEAK_REMARKS = {
    "before": Message("Its peak of {flow:,.0f} m³/s came {hours:.0f} h before this duration."),
    "after": Message("Its peak of {flow:,.0f} m³/s came {hours:.0f} h after this duration."),
    "unknown": Message("The flow was still rising 48 h after the closest approach."),
}


def format_cell_match(match: FloodMatch, label: str) -> str:
    """State the cell of the storm named `label`, and the flood with the most similar track."""
    if match.cell is None:
        return tr(
            "{storm} misses the gridded zone, so it has no cell. That does not rule out a flood.", storm=label
        )
    fields = {
        "storm": label,
        "cell": match.cell + 1,
        "flood": format_storm_name(match.floods[0].record.track),
    }
    if match.uses_neighbours:
        return tr(
            "{storm} falls in cell {cell}, which has no other flood. In the nearest cells that have one, "
            "the most similar track is that of {flood}.",
            **fields,
        )
    return tr(
        "{storm} falls in cell {cell}, where the flood with the most similar track is {flood}.", **fields
    )


def format_training_summary(som: MapView) -> str:
    """State the size, training storms, seed and epochs of `som`."""
    seasons = [storm.season for storm in som.training_storms]
    return tr(
        "A {size} × {size} map of {storms} storms of {first}-{last}; seed {seed}, epochs {epochs}.",
        size=som.settings.size,
        storms=len(seasons),
        first=min(seasons),
        last=max(seasons),
        seed=som.settings.seed,
        epochs=som.settings.epochs,
    )


def format_quality_metrics(som: MapView) -> dict[str, tuple[str, str]]:
    """Return {label: (value, detail)} for the quantisation error and the topographic error."""
    vectors, track_map = som.vectors, som.track_map
    return {
        tr("Quantisation error"): (
            f"{compute_quantisation_error(track_map, vectors):.1f}",
            tr("{error:.1f} with a single cell", error=compute_single_cell_error(vectors)),
        ),
        tr("Topographic error"): (
            f"{compute_topographic_error(track_map, vectors):.1%}",
            tr("Lower is better"),
        ),
    }


def format_stability_summary(som: MapView) -> str:
    """State the adjusted Rand index between `som` and maps trained with other seeds."""
    rand_indices, seeds = som.stability.rand_indices, som.stability_seeds
    return tr(
        "Trained again with seeds {first} to {last}, the map groups its storms with an adjusted Rand index "
        "of {mean:.2f} (from {minimum:.2f} to {maximum:.2f}). Identical groups would give 1, and random "
        "groups would give 0. The chart shows how far each cell's storms stay together. Below 0.5, do not "
        "read a cell as a family of tracks.",
        first=seeds[0],
        last=seeds[-1],
        mean=rand_indices.mean(),
        minimum=rand_indices.min(),
        maximum=rand_indices.max(),
    )


def format_class_agreement(counts: pd.DataFrame) -> str:
    """State how well the cell predicts CWA's track class, from storm `counts` by cell and class."""
    return tr(
        "CWA gave a track class to {storms} of these storms, up to 2016. For {by_cell:.0%} of them, the "
        "class is the most common one among the other storms of the same cell. Always predicting the most "
        "common class would be correct for {baseline:.0%}. The map ignores the direction of motion, but "
        "CWA's classes depend on it.",
        storms=int(counts.to_numpy().sum()),
        by_cell=compute_majority_vote_accuracy(counts),
        baseline=compute_majority_class_accuracy(counts),
    )


def build_flood_table(floods: Sequence[Flood], model: InflowModel, scheme: int) -> pd.DataFrame:
    """Return a row per flood, with the columns of `FLOOD_HEADERS`.

    TP and QP are NaN where the peak is outside the duration of `scheme`.
    """
    rows = []
    for flood in floods:
        peak = compute_peak_timing(flood.curve, flood.timing, scheme)
        qp_cms = get_flood_peak_cms(flood, model)
        rows.append(
            (
                format_storm_name(flood.record.track),
                "measured" if flood.record.hourly else "rebuilt",
                flood.record.rain_total_mm,
                np.nan if peak.tp_h is None else round(peak.tp_h),
                np.nan if peak.tp_h is None else qp_cms,
                round(compute_fcc(flood.curve, flood.timing, scheme).td_h),
                _format_peak_remark(flood, peak, qp_cms),
            )
        )
    return pd.DataFrame(rows, columns=list(FLOOD_HEADERS))


def format_flood_table(table: pd.DataFrame) -> pd.DataFrame:
    """Translate the output of `build_flood_table`, and drop the remark column if it is empty."""
    kinds = {"measured": tr("Measured"), "rebuilt": tr("Rebuilt from daily records")}
    display_table = table.assign(peak_kind=table["peak_kind"].map(kinds))
    display_table = display_table if table["remark"].any() else display_table.drop(columns="remark")
    return display_table.rename(columns={code: str(header) for code, header in FLOOD_HEADERS.items()})


def format_cell_range_table(som: MapView, scheme: int) -> pd.DataFrame:
    """Return each cell's range of TP, QP and TD, as in Figures 4 to 6 of the inflow paper."""
    rows = []
    for cell, floods in enumerate(som.floods):
        if floods:
            table = build_flood_table(floods, som.model, scheme)
            ranges = {
                str(FLOOD_HEADERS[code]): format_range(table[code]) for code in ("tp_h", "qp_cms", "td_h")
            }
            rows.append({tr("Cell"): cell + 1, tr("Floods"): len(floods), **ranges})
    return pd.DataFrame(rows)


def format_range(values: Sequence[float] | pd.Series) -> str:
    """Format the range of `values` as integers, ignoring NaN. Return an empty string if all are NaN."""
    valid_values = pd.Series(values, dtype=float).dropna().round()
    if valid_values.nunique() > 1:
        return tr("{minimum:,.0f} to {maximum:,.0f}", minimum=valid_values.min(), maximum=valid_values.max())
    return f"{valid_values.min():,.0f}" if len(valid_values) else ""


def _format_peak_remark(flood: Flood, peak: PeakTiming, qp_cms: float) -> str:
    if peak.position != "within":
        return str(_PEAK_REMARKS[peak.position].with_values(flow=qp_cms, hours=peak.hours))
    fitted_peak_cms = flood.curve.compute_inflow_cms(OFFSETS_H[SCORING_MASK]).max()
    if abs(fitted_peak_cms / qp_cms - 1) > PEAK_MISFIT_TOLERANCE:
        return tr("Its smooth curve peaks at {flow:,.0f} m³/s.", flow=fitted_peak_cms)
    return ""
