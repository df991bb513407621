"""Text and tables of the Analogs page: the ranking, and each analog's rain and peak inflow."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.analogs.search import AnalogSearch
from core.language import join_sentences, tr
from core.reporting.names import format_bilingual_name
from core.reporting.text.past_floods import PEAK_KINDS
from core.workspace.analogs import AnalogImpact


def format_distance(search: AnalogSearch, rank: int) -> str:
    """Format the DTW distance of the analog at `rank` (0-based): degrees for the paper's method, else km."""
    distance = search.analogs[rank].distance
    return f"{distance:.1f}°" if search.method == "paper" else f"{distance:.0f} km"


def format_impact_summary(impacts: Sequence[AnalogImpact], reservoir_name: str) -> str:
    """Summarise how many analogs have inflow records and floods, and the range of their measured rain."""
    records = [impact.record for impact in impacts if impact.record is not None and impact.peak is not None]
    if not records:
        return tr("None of these storms has an inflow record at {reservoir}.", reservoir=reservoir_name)
    flood_text = tr(
        "Analogs with an inflow record at {reservoir}: {recorded} of {count}. Floods among them: {floods}.",
        reservoir=reservoir_name,
        recorded=len(records),
        count=len(impacts),
        floods=sum(record.flood for record in records),
    )
    rain_mm = [impact.rain_mm for impact in impacts if impact.rain_mm is not None]
    if len(rain_mm) < 2:
        return flood_text
    rain_text = tr(
        "The measured rain was {low:,.0f} to {high:,.0f} mm, with a median of {median:,.0f} mm.",
        low=min(rain_mm),
        high=max(rain_mm),
        median=np.median(rain_mm),
    )
    return join_sentences([flood_text, rain_text])


def build_ranking_table(search: AnalogSearch, impacts: Sequence[AnalogImpact]) -> pd.DataFrame:
    """Return the command's ranking table, with each analog's closest distance, rain total and peak inflow.

    The `peak_kind` column holds `PeakKind` values.
    """
    peaks = [impact.peak for impact in impacts]
    return search.table().assign(
        closest_km=[round(impact.closest_km, 1) for impact in impacts],
        rain_mm=pd.Series([impact.rain_mm for impact in impacts], dtype=float),
        peak_cms=pd.Series([peak and peak.cms for peak in peaks], dtype=float),
        peak_kind=[peak and peak.kind for peak in peaks],
    )


def format_ranking_table(search: AnalogSearch, impacts: Sequence[AnalogImpact]) -> pd.DataFrame:
    """Return `build_ranking_table` with translated headers and rounded values."""
    table = build_ranking_table(search, impacts)
    is_paper = search.method == "paper"
    return pd.DataFrame(
        {
            tr("Rank"): table["rank"],
            tr("Storm"): [format_bilingual_name(analog.track) for analog in search.analogs],
            tr("Distance, °") if is_paper else tr("Distance, km"): table["distance"].round(int(is_paper)),
            tr("Closest, km"): table["closest_km"].round(),
            tr("Rain, mm"): table["rain_mm"].round(),
            tr("Peak, m³/s"): table["peak_cms"].round(),
            tr("Kind of peak"): [str(PEAK_KINDS.get(kind, tr("No record"))) for kind in table["peak_kind"]],
        }
    )
