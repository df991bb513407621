"""Text and tables for fitting a user's reservoir."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.io.gauges.reader import GaugeParseResult
from core.language import Message, join_list_items, tr
from core.records.passages import Passage
from core.reporting.names import format_bilingual_name
from core.reporting.text.inflow_skill import MIN_SATISFACTORY_NSE
from core.reservoir.skill import CASE_LABELS, Skill
from core.times import DisplayZone
from core.verify.fitting import FitProgress

_QUANTITY_NAMES = {
    "rain_mm": Message("rain"),
    "inflow_cms": Message("inflow"),
    "release_cms": Message("release"),
    "level_m": Message("level"),
    "storage_m3": Message("storage"),
}


def format_file_summary(parse_result: GaugeParseResult, time_zone: DisplayZone) -> str:
    """Describe the time step, date range and quantities of a parsed gauge file."""
    first_date, last_date = (
        time_zone.to_local_datetime(time).date() for time in parse_result.table.index.to_numpy()[[0, -1]]
    )
    fields = {
        "quantities": join_list_items(
            str(name) for column, name in _QUANTITY_NAMES.items() if column in parse_result.table
        ),
        "first": first_date,
        "last": last_date,
    }
    if parse_result.step_h == 24:
        return tr("Daily values from {first} to {last}: {quantities}", **fields)
    if parse_result.step_h == 1:
        return tr("Hourly values from {first} to {last}: {quantities}", **fields)
    return tr(
        "Values every {step} h from {first} to {last}: {quantities}", step=parse_result.step_h, **fields
    )


def format_flood_counts(passages: Sequence[Passage]) -> str:
    """State the numbers of storms, floods and hourly floods in `passages`."""
    floods = [passage for passage in passages if passage.is_flood]
    return tr(
        "The records cover {storms:,} storms. Floods found: {floods}, of which {hourly} have hourly records.",
        storms=len(passages),
        floods=len(floods),
        hourly=sum(flood.is_hourly for flood in floods),
    )


def format_detected_flood_table(passages: Sequence[Passage], time_zone: DisplayZone) -> pd.DataFrame:
    """Return a row for each flood in `passages`, in descending order of peak inflow."""
    floods = sorted((passage for passage in passages if passage.is_flood), key=lambda flood: -flood.peak[0])
    columns = {
        tr("Storm"): [format_bilingual_name(flood.track) for flood in floods],
        tr("Date"): [time_zone.to_local_datetime(flood.peak[1]).date() for flood in floods],
        tr("Closest, km"): [round(flood.approach.distance_km) for flood in floods],
        tr("Rain, mm"): np.round([flood.rain_total_mm for flood in floods]),
        tr("Peak, m³/s"): [round(flood.peak[0]) for flood in floods],
        tr("Kind of peak"): [tr("Measured") if flood.is_hourly else tr("Daily mean") for flood in floods],
    }
    return pd.DataFrame(columns)


def format_fit_stage(progress: FitProgress) -> str:
    """Return the progress bar text for `progress.stage`."""
    if progress.stage == "fitting":
        return tr(
            "Fitting the model to {floods} floods in {storms} storms",
            floods=progress.flood_count,
            storms=progress.storm_count,
        )
    return tr("Testing the model on held-out floods")


def format_low_skill_warning(skill: Skill) -> str:
    """Return a warning if the median Replay NSE is below `MIN_SATISFACTORY_NSE`, else an empty string."""
    if skill.get_metrics("replay").get("median_nse", 1) >= MIN_SATISFACTORY_NSE:
        return ""
    return tr(
        "Even with the whole track and the rain total, this model predicts the hourly inflow of a flood "
        "poorly. Give it an hourly rain forecast when you use it, or fit it to more years of records."
    )


def format_skill_summary_table(skill: Skill) -> pd.DataFrame:
    """Return a row for each case with a median NSE, except "rebuilt".

    The scores are the default method's, or the storage function's for "measured-rain".
    """
    methods = dict.fromkeys(CASE_LABELS, "default") | {"measured-rain": "storage-function"}
    scores_by_case = {
        case: scores
        for case in CASE_LABELS
        if "median_nse" in (scores := skill.get_metrics(case, methods[case]))
    }
    scores_by_case.pop("rebuilt", None)
    rows = [
        {
            tr("Setting"): str(CASE_LABELS[case]),
            tr("Floods"): round(scores.get("floods") or scores["storms"]),
            tr("Median NSE"): round(scores["median_nse"], 2),
            tr("Median peak error, %"): round(100 * scores["median_peak_error"]),
            tr("Median volume error, %"): round(100 * scores["median_volume_error"]),
        }
        for case, scores in scores_by_case.items()
    ]
    return pd.DataFrame(rows)
