"""Text and display tables for the inflow that past storms caused at the reservoir."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import pandas as pd

from ...inflow.model import InflowModel, StormRecord
from ...language import Message, tr
from ...reservoir.peaks import Peak, get_peak, rank_floods
from ..names import format_bilingual_name, translate_name

if TYPE_CHECKING:
    from ...analogs.search import AnalogSearch  # imports numba

PEAK_KINDS = {
    "measured": Message("Measured"),
    "published": Message("Published"),
    "rebuilt": Message("Rebuilt"),
    "daily": Message("Daily mean"),
}


def format_storm_outcome(record: StormRecord | None, model: InflowModel) -> str:
    """State whether a storm caused a flood, and its peak. Without an inflow record, this is unknown."""
    if record is None or (peak := get_peak(record, model)) is None:
        return tr("unknown")
    peak_text = _format_peak(record, peak, model)
    if record.flood:
        return tr("flood: {peak}", peak=peak_text)
    if record.overshadowed:
        return tr("another storm's flood: {peak}", peak=peak_text)
    return tr("no flood: {peak}", peak=peak_text)


def round_flow(flow_cms: float) -> float:
    """Round `flow_cms` to two significant figures, the precision of a reconstructed peak."""
    return float(f"{flow_cms:.2g}")


def format_flow_range(low_cms: float, high_cms: float) -> str:
    """Format a range of flows, to two significant figures."""
    return tr("{low:,.0f} to {high:,.0f}", low=round_flow(low_cms), high=round_flow(high_cms))


def format_peak_range(peak: Peak) -> str:
    """Format the range of a reconstructed `peak`. Other kinds have no range, and give ""."""
    if peak.low_cms is None or peak.high_cms is None:
        return ""
    return format_flow_range(peak.low_cms, peak.high_cms)


def build_analog_table(search: "AnalogSearch", model: InflowModel) -> pd.DataFrame:
    """Return the table of `search`, with a column for each analog's outcome at the reservoir."""
    outcomes = [format_storm_outcome(model.find_record(analog.track), model) for analog in search.analogs]
    return search.table().assign(
        **{tr("at {reservoir}", reservoir=translate_name(model.site.name)): outcomes}
    )


def build_flood_table(
    model: InflowModel, hidden_storm_ids: Collection[str] = ()
) -> tuple[list[StormRecord], pd.DataFrame]:
    """Return the flood records by descending peak, without `hidden_storm_ids`, and their display table."""
    floods = [
        (record, peak) for record, peak in rank_floods(model) if record.storm_id not in hidden_storm_ids
    ]
    columns = {
        tr("Storm"): [format_bilingual_name(record.track) for record, _ in floods],
        tr("Closest, km"): [record.closest_km for record, _ in floods],
        tr("Measured rain, mm"): [record.rain_total_mm for record, _ in floods],
        tr("Peak, m³/s"): [peak.cms for _, peak in floods],
        tr("Kind of peak"): [str(PEAK_KINDS[peak.kind]) for _, peak in floods],
        tr("Range, m³/s"): [format_peak_range(peak) for _, peak in floods],
    }
    return [record for record, _ in floods], pd.DataFrame(columns)


def _format_peak(record: StormRecord, peak: Peak, model: InflowModel) -> str:
    if peak.kind == "daily":
        return tr("measured daily mean {flow:,.0f} m³/s", flow=peak.cms)
    if peak.kind == "published":
        return tr("published peak {flow:,.0f} m³/s", flow=peak.cms)
    if peak.kind == "rebuilt":
        return tr(
            "peak of {range} m³/s, rebuilt from a measured daily mean of {mean:,.0f}",
            range=format_peak_range(peak),
            mean=record.peak_cms,
        )
    published_cms = model.site.published_peaks_cms.get(record.track.label, peak.cms)
    if published_cms == peak.cms:
        return tr("measured peak {flow:,.0f} m³/s", flow=peak.cms)
    return tr("measured peak {flow:,.0f} m³/s, published as {other:,.0f}", flow=peak.cms, other=published_cms)
