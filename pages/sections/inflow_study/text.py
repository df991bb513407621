"""Text and tables that compare the inflow paper with its reproduction."""

import pandas as pd

from core.language import Message, to_display_volume, tr
from core.published.inflow_fcc.forecast import FCC_VARIANTS
from core.published.inflow_fcc.reported_values import REPORTED_VALUES, ReportedStorm
from core.reporting.names import format_storm_name
from core.reporting.text.inflow import format_method_name
from core.reservoir.reservoir import Reservoir
from core.som.fcc import SCHEMES
from core.verify.inflow_paper import (
    STORAGE_FUNCTION_METHOD,
    STUDY_HOURS,
    StormCaseStudy,
    compute_fcc_scatter,
    get_flood_rmse_cms,
    reproduce_reported_values,
)
from pages.sections.som.text import format_range

_DIFFERENT_FLOODS_REASON = Message(
    "The floods are not the same, and most of ours are rebuilt from daily records."
)
_DIFFERENT_CELL_REASON = Message(
    "The cell is not the same, and the paper does not say how it finds the rise."
)
# Maps each published statistic to its label, and the reason why the reproduced value may differ.
_STATISTIC_DESCRIPTIONS = {
    "floods": (Message("Floods of 600 m³/s or more"), Message("Our records cover fewer years.")),
    "hourly_floods": (
        Message("Of these, with hourly inflow"),
        Message("We found no hourly inflow from before 2013."),
    ),
    "seasons": (Message("Years of the floods"), None),
    "training_tracks": (
        Message("Tracks that train the map"),
        Message("Ours trains on every storm that crossed the zone, with or without a flood."),
    ),
    "test_floods": (
        Message("Floods tested"),
        Message("We test every hourly flood in turn, each without its own record."),
    ),
    "grid_squares": (
        Message("Squares of the grid"),
        Message("Equal by design. The paper's text does not say which squares it splits."),
    ),
    "qp_cms": (Message("Peak inflow (QP), m³/s"), _DIFFERENT_FLOODS_REASON),
    "tp_h": (Message("Time to the peak (TP) in scheme 1, h"), _DIFFERENT_FLOODS_REASON),
    "zone_h": (
        Message("Mean time from a storm's arrival to its departure, h"),
        Message("Ours is the time that its centre spends in the zone."),
    ),
    "effect_h": (
        Message("Mean time that a storm affects the inflow, h"),
        Message("The paper does not define it. Ours is the duration of scheme 3."),
    ),
    "large_cells": (Message("Cells with a peak above 5,000 m³/s"), _DIFFERENT_FLOODS_REASON),
    "td_1_h": (
        Message("Duration (TD) in the cell with the longest flood, scheme 1, h"),
        Message("The cell is not the same. A storm that left the zone and came back counts as one passage."),
    ),
    "td_2_h": (Message("Duration in that cell, scheme 2, h"), _DIFFERENT_CELL_REASON),
    "td_3_h": (Message("Duration in that cell, scheme 3, h"), _DIFFERENT_CELL_REASON),
    "capacity_million_m3": (
        Message("Storage at 245 m, million m³"),
        Message("Ours is fitted to the levels and storages of 2020-2021."),
    ),
    "drawdown_1000_h": (Message("Drawdown from 245 m to 240 m at 1,000 m³/s, h"), None),
    "drawdown_300_h": (Message("Drawdown from 245 m to 240 m at 300 m³/s, h"), None),
}
# The paper's findings for each test storm, paraphrased.
STORM_FINDINGS = {
    "fitow": Message(
        "**Figure 7.** The paper finds an almost exact fit with the best-matched flood under schemes 2 and "
        "3, and a good one with the cell's mean under scheme 3. Its match, Cora, is older than our records."
    ),
    "soulik": Message("**Figure 8.** The paper finds a fair fit with both strategies under scheme 3."),
    "dujuan": Message(
        "**Figure 9.** The paper finds an exact fit with the best-matched flood under schemes 2 and 3, and a "
        "good one with the cell's mean under scheme 3."
    ),
    "lekima": Message(
        "**Supplementary Figures 2, 4 and 5.** The paper finds its method better than the storage function "
        "model. A track forecast that was 80 km wrong fell in the next cell, and changed the peak little."
    ),
    "aere": Message(
        "**Supplementary Figure 3.** The paper finds that the best-matched flood fits this peak of 8,594 "
        "m³/s very well, and that the storage function model greatly underestimates it. It dates Aere "
        "2014, but the storm was in 2004. We have only daily means of this flood, so we cannot score its "
        "hours."
    ),
}


def format_study_method_name(method: str) -> str:
    """Return the display name of an inflow method, or of the paper's storage function baseline."""
    if method == STORAGE_FUNCTION_METHOD:
        return tr("Storage function, on measured hourly rain")
    return format_method_name(method)


def format_study_headline(reservoir: Reservoir) -> str:
    """Compare the RMSE of the best published variant, the storage function model and the default method."""
    errors = get_flood_rmse_cms(reservoir)
    mean_errors = errors.mean()
    best_variant = mean_errors[list(FCC_VARIANTS)].idxmin()
    return tr(
        "The paper reports that its method beats the storage function model on all ten of its test floods. "
        "In our reproduction, its best variant does so on **{wins} of {floods}** floods. The mean RMSE is "
        "**{paper:,.0f} m³/s** for that variant, **{baseline:,.0f}** for the storage function model and "
        "**{default:,.0f}** for our own method. The storage function model is given the measured hourly "
        "rain. The other two get only the track and the rain total.",
        wins=int((errors[best_variant] < errors[STORAGE_FUNCTION_METHOD]).sum()),
        floods=len(errors),
        paper=mean_errors[best_variant],
        baseline=mean_errors[STORAGE_FUNCTION_METHOD],
        default=mean_errors["default"],
    )


def build_statistics_table(reservoir: Reservoir) -> pd.DataFrame:
    """Return the published and reproduced range of each statistic, for CSV export.

    A statistic with a single value has that value as both its minimum and its maximum.
    """
    reproduced = reproduce_reported_values(reservoir)
    rows = [
        (key, REPORTED_VALUES[key][0], REPORTED_VALUES[key][-1], bounds[0], bounds[-1])
        for key, bounds in reproduced.items()
    ]
    return pd.DataFrame(rows, columns=["figure", "printed_least", "printed_most", "our_least", "our_most"])


def format_statistics_table(table: pd.DataFrame) -> pd.DataFrame:
    """Format the output of `build_statistics_table` with translated labels and display units."""

    def format_bounds(key: str, minimum: float, maximum: float) -> str:
        if key == "capacity_million_m3":
            minimum, maximum = to_display_volume(minimum * 1e6), to_display_volume(maximum * 1e6)
        return f"{minimum:.0f}-{maximum:.0f}" if key == "seasons" else format_range([minimum, maximum])

    rows = []
    for key, *bounds in table.itertuples(index=False):
        name, reason = _STATISTIC_DESCRIPTIONS[key]
        rows.append(
            (str(name), format_bounds(key, *bounds[:2]), format_bounds(key, *bounds[2:]), str(reason or ""))
        )
    return pd.DataFrame(rows, columns=[tr("Quantity"), tr("The paper"), tr("Ours"), tr("The difference")])


def format_findings_table(reservoir: Reservoir) -> pd.DataFrame:
    """Return the paper's qualitative findings, each with the corresponding reproduced measurement."""
    errors = get_flood_rmse_cms(reservoir)
    scatter = {f"scheme{scheme}": compute_fcc_scatter(reservoir.model, scheme) for scheme in SCHEMES}
    best_match_errors, cell_mean_errors = (
        errors.filter(like=f"fcc-{strategy}").to_numpy() for strategy in ("best", "mean")
    )
    win_counts = errors[list(FCC_VARIANTS)].lt(errors[STORAGE_FUNCTION_METHOD], axis=0).sum()
    rows = [
        (
            tr("The FCCs of a cell are most alike under scheme 3."),
            tr(
                "They lie {scheme1:.1%}, {scheme2:.1%} and {scheme3:.1%} of the volume from their cell's "
                "mean under schemes 1, 2 and 3 (root mean square).",
                **scatter,
            ),
        ),
        (
            tr("The best-matched flood usually predicts better than the cell's mean."),
            tr(
                "It does in {wins} of {pairs} pairs of a flood and a scheme. Its mean RMSE is {best:,.0f} "
                "m³/s, and that of the cell's mean is {mean:,.0f}.",
                wins=int((best_match_errors < cell_mean_errors).sum()),
                pairs=best_match_errors.size,
                best=best_match_errors.mean(),
                mean=cell_mean_errors.mean(),
            ),
        ),
        (
            tr("The method has a lower RMSE than the storage function model on every test flood."),
            tr(
                "The six variants have a lower RMSE on {minimum} to {maximum} of {floods} floods. The "
                "storage function model is given the measured hourly rain, as in the paper, so it is not a "
                "forecast.",
                minimum=int(win_counts.min()),
                maximum=int(win_counts.max()),
                floods=len(errors),
            ),
        ),
    ]
    return pd.DataFrame(rows, columns=[tr("The paper finds"), tr("We find")])


def format_match_table(published_storm: ReportedStorm, storm: StormCaseStudy) -> pd.DataFrame:
    """Compare the published and the reproduced cell, flood count and best-matched flood of a test storm."""
    match = storm.map_view.match
    assert match is not None and match.cell is not None, "each of the paper's storms crossed the zone"
    rows = [
        (tr("Cell (each map has its own numbering)"), published_storm.cell, match.cell + 1),
        (
            tr("Other floods in the cell"),
            published_storm.floods_in_cell,
            len(match.floods_by_cell[match.cell]),
        ),
        (
            tr("Best-matched flood"),
            published_storm.best_match,
            format_storm_name(match.floods[0].record.track),
        ),
    ]
    formatted_rows = [
        (name, str(published or tr("Not printed")), str(reproduced)) for name, published, reproduced in rows
    ]
    return pd.DataFrame(formatted_rows, columns=[tr("Quantity"), tr("The paper"), tr("Ours")])


def build_storm_score_table(storm: StormCaseStudy) -> pd.DataFrame:
    """Return each method's peak, RMSE and NSE. The scores are NaN for a flood without hourly records."""
    skill, label, rows = storm.scenario.reservoir.skill, storm.record.track.label, []
    for method, inflow in storm.inflow_cms.items():
        peak = {"peak_cms": inflow.max(), "peak_h": STUDY_HOURS[inflow.argmax()]}
        rows.append({"method": method, **peak, **skill.get_metrics(f"replay/{label}", method)})
    if scores := skill.get_metrics(f"measured-rain/{label}", STORAGE_FUNCTION_METHOD):
        rows.append({"method": STORAGE_FUNCTION_METHOD, **scores})
    return pd.DataFrame(rows).reindex(columns=["method", "peak_cms", "peak_h", "rmse_cms", "nse"])


def format_storm_score_table(table: pd.DataFrame) -> pd.DataFrame:
    """Translate the headers and method names of a test storm's scores or of its track error table."""
    headers = {
        "method": tr("Method"),
        "north_km": tr("Track moved north, km"),
        "cell": tr("Cell"),
        "peak_cms": tr("Peak, m³/s"),
        "peak_h": tr("Hours after the closest approach"),
        "rmse_cms": tr("RMSE, m³/s"),
        "nse": "NSE",
    }
    display_table = table.dropna(axis=1, how="all").round({"rmse_cms": 0, "nse": 2})
    if "method" in display_table:
        display_table = display_table.assign(method=display_table["method"].map(format_study_method_name))
    return display_table.rename(columns=headers)
