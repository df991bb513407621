"""The Flood frequency tab of the Past events page."""

from collections.abc import Collection

import streamlit as st

from core.errors import InputError
from core.language import tr
from core.records.frequency import DEFAULT_DISTRIBUTION, DISTRIBUTIONS
from core.reporting.text.events import (
    DISTRIBUTION_NAMES,
    format_design_flood_table,
    format_record_limitations,
)
from core.reservoir.peaks import get_frequency_sample_cms
from core.reservoir.reservoir import Reservoir
from core.workspace.catalogue import build_design_flood_table
from pages.common.state import view
from pages.common.widgets.charts import show_chart
from pages.common.widgets.files import show_csv_button
from pages.common.widgets.text import escape_markdown
from pages.sections.events.charts import build_frequency_chart


def show_flood_frequency(reservoir: Reservoir, hidden_ids: Collection[str]) -> None:
    """Show the frequency curve and the design floods. The storms in `hidden_ids` are not plotted."""
    model = reservoir.model
    distribution = view.bind_choice(
        st.radio,
        tr("Distribution"),
        DISTRIBUTIONS,
        "distribution",
        DEFAULT_DISTRIBUTION,
        format_func=lambda code: str(DISTRIBUTION_NAMES[code]),
        horizontal=True,
        disabled=get_frequency_sample_cms(model) is None,
        help=tr("The table of storms and the forecasts always use Gumbel. The others are for comparison."),
    )
    try:
        table = build_design_flood_table(model, distribution)
    except InputError as error:
        st.info(escape_markdown(str(error)))
        return
    file_name = f"{reservoir.name} flood frequency {distribution}"
    chart_column, table_column = st.columns([3, 2])
    with chart_column:
        show_chart(build_frequency_chart(model, distribution, hidden_ids), file_name)
        st.caption(
            tr(
                "A dot's plotting position depends only on its rank among the years. The table of storms "
                "reads each return period from the Gumbel curve, so the two differ."
            )
        )
    with table_column:
        st.table(format_design_flood_table(table), hide_index=True)
        st.caption(escape_markdown(format_record_limitations(model)))
        show_csv_button(tr("Table as CSV"), f"{file_name} table", lambda: table)
