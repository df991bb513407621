"""The Test storms tab of the inflow paper's page."""

import streamlit as st

from core.language import tr
from core.published.inflow_fcc.forecast import FCC_STRATEGIES
from core.published.inflow_fcc.reported_values import REPORTED_STORMS
from core.reporting.names import translate_storm_label
from core.reservoir.reservoir import Reservoir
from core.verify.inflow_paper import build_case_study, simulate_track_error
from pages.common.state import view
from pages.common.widgets.charts import show_chart
from pages.common.widgets.files import show_csv_button
from pages.sections.inflow_study.charts import build_test_storm_chart
from pages.sections.inflow_study.text import (
    STORM_FINDINGS,
    build_storm_score_table,
    format_match_table,
    format_storm_score_table,
)
from pages.sections.som.cell_charts import build_cell_tracks_chart


def show_storms(reservoir: Reservoir) -> None:
    """Show the storm selector, and the selected test storm's match, hydrographs and scores."""
    key = view.bind_choice(
        st.pills,
        tr("Test storm"),
        REPORTED_STORMS,
        "test_storm",
        "fitow",
        format_func=lambda key: translate_storm_label(REPORTED_STORMS[key].label),
        required=True,
    )
    published_storm = REPORTED_STORMS[key]
    storm = build_case_study(reservoir, published_storm.label)
    file_name_prefix = f"{published_storm.label} inflow paper"
    st.markdown(str(STORM_FINDINGS[key]))
    st.table(format_match_table(published_storm, storm), hide_index=True)
    for column, strategy in zip(st.columns(2), FCC_STRATEGIES, strict=True):
        with column:
            show_chart(build_test_storm_chart(storm, strategy), f"{file_name_prefix} {strategy}")
    observed_outcome = storm.scenario.observed_outcome
    if storm.record.hourly and observed_outcome and observed_outcome.passage is None:
        st.caption(tr("Drawing the measured hours needs the gauge records, which the Data page downloads."))
    scores = build_storm_score_table(storm)
    st.dataframe(format_storm_score_table(scores), hide_index=True, placeholder="")
    show_csv_button(tr("Scores as CSV"), f"{file_name_prefix} scores", lambda: scores)
    if key == "lekima":
        st.markdown(
            tr(
                "We do not have the forecast track that the paper used. We move the whole best track by the "
                "same distance instead, keep the rain total, and predict from the best-matched flood under "
                "scheme 3."
            )
        )
        st.dataframe(format_storm_score_table(simulate_track_error(storm, "fcc-best-3")), hide_index=True)
    if (match := storm.map_view.match) is not None and match.cell is not None:
        show_chart(build_cell_tracks_chart(storm.map_view, match.cell), f"{file_name_prefix} cell")
