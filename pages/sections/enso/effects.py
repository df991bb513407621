"""The tab that compares storm counts near Taiwan, and floods at the reservoir, between ENSO phases."""

import pandas as pd
import streamlit as st

from core.enso.episodes import EL_NINO, LA_NINA
from core.enso.phase_comparison import (
    NEAR_TAIWAN_KM,
    compute_flood_percent,
    compute_mean_storm_counts,
    count_storms_near_taiwan,
    has_overlapping_intervals,
)
from core.language import tr
from core.records.passages import MAX_FLOOD_DISTANCE_KM
from core.reporting.names import translate_name
from core.reporting.text.enso import format_episodes_credit, format_flood_percent, format_storms_per_season
from core.tracks.archive import Archive
from pages.common.state import session
from pages.common.widgets.charts import show_chart
from pages.common.widgets.text import escape_markdown, show_method_expander
from pages.sections.enso.charts import build_flood_percent_chart, build_storms_per_season_chart


def show_tab(archive: Archive, enso_index: str) -> None:
    """Show the storms per season and the flood percentage of each phase, with confidence intervals."""
    model = session.get_scenario().reservoir.model
    site = model.site
    storm_counts = compute_mean_storm_counts(count_storms_near_taiwan(archive, enso_index))
    flood_percents = compute_flood_percent(model.recorded.values(), enso_index)
    taiwan_column, flood_column = st.columns(2)
    with taiwan_column:
        st.markdown(format_storms_per_season(storm_counts, _has_interval_overlap(storm_counts)))
        chart = build_storms_per_season_chart(
            storm_counts, NEAR_TAIWAN_KM, tr(". ").join([archive.credit, format_episodes_credit(enso_index)])
        )
        show_chart(chart, f"ENSO storms near Taiwan {enso_index}")
    with flood_column:
        if EL_NINO in flood_percents.index and LA_NINA in flood_percents.index:
            st.markdown(
                format_flood_percent(
                    flood_percents,
                    _has_interval_overlap(flood_percents),
                    escape_markdown(translate_name(site.name)),
                )
            )
            chart = build_flood_percent_chart(
                flood_percents,
                translate_name(site.name),
                MAX_FLOOD_DISTANCE_KM,
                tr(". ").join([translate_name(site.credit), format_episodes_credit(enso_index)]),
            )
            show_chart(chart, f"ENSO floods at {site.name} {enso_index}")
        else:
            st.info(
                tr(
                    "The records of {reservoir} do not cover both phases. Fit it to more years to compare "
                    "them.",
                    reservoir=escape_markdown(translate_name(site.name)),
                )
            )

    with show_method_expander():
        st.latex(r"\bar x \pm t_{0.975,\,n-1}\ s / \sqrt{n}")
        st.markdown(
            tr(
                "The bars for Taiwan are this interval for the mean of $n$ seasons. A season has the phase "
                "of its September. The bars for floods are exact binomial intervals, over the storms that "
                "have an inflow record. A flood is an hourly peak of {flow:,.0f} m³/s, or a daily mean of "
                "half that.\n\n"
                "It takes four times as many years to halve a bar. No phase is safe: one storm is enough "
                "for a flood.",
                flow=site.flood_cms,
            )
        )


def _has_interval_overlap(by_phase: pd.DataFrame) -> bool:
    return has_overlapping_intervals(by_phase.loc[[EL_NINO, LA_NINA]])
