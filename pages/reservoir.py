"""The Release page: the release plan, its risks, the user's schedule and the reservoir's limits."""

import streamlit as st

from core.errors import InputError
from core.language import tr
from core.reporting.charts.reservoir import build_storage_chart
from core.reporting.names import translate_name
from pages.common.state import session, view
from pages.common.widgets import hydrology
from pages.common.widgets.charts import show_chart
from pages.common.widgets.editor import show_table_setting
from pages.common.widgets.text import escape_markdown, show_method_expander, show_page_header
from pages.sections.reservoir.plan import show_plan, show_risks
from pages.sections.reservoir.settings import show_dam_controls, show_limit_editors

reservoir = session.get_scenario().reservoir
if reservoir.limits is None:
    show_page_header(
        tr("Release"),
        tr(
            "{name} has no limits yet. Add `[limits]` to its file, and fit it again.",
            name=escape_markdown(translate_name(reservoir.name)),
        ),
    )
    st.stop()

hydrology.show_rain_controls()
show_dam_controls()

header_container = st.container()
schedule_tab, limits_tab = view.bind_tabs(
    {"schedule": tr("Risks, and your own schedule"), "limits": tr("Limits")}
).values()
with limits_tab:
    show_limit_editors(reservoir.limits)
with schedule_tab:
    risks_container = st.container()
    st.markdown(
        tr(
            "To compare a schedule of your own, add rows here. Each release holds from its time until the "
            "next row's. Before the first row, the current release continues."
        )
    )
    show_table_setting("schedule", tr("From"), tr("Release, m³/s"))

scenario = session.get_scenario()
try:
    scenario.release()
except InputError as error:
    with header_container:
        show_page_header(tr("Release"), tr("No plan can be made with these settings."))
        st.error(escape_markdown(str(error)))
else:
    with header_container:
        show_plan(scenario, session.get_time_zone())
    with risks_container:
        show_risks(scenario)
    if (explanation := show_method_expander()).open:
        with explanation:
            st.latex(
                r"S_{t} = S_{t-1} + (Q_t - R_t)\,\Delta t, \qquad S_\text{min} \le S_t \le S_\text{full}"
            )
            st.markdown(
                tr(
                    "The storage $S$ rises with the inflow $Q$ and falls with the release $R$. Before a "
                    "flood, the plan draws the reservoir down for a large flood, but only by as much as a "
                    "small flood would refill. During the flood, it exceeds the safe release only when the "
                    "available storage may not be enough. It refills the reservoir once the peak has "
                    "passed.\n\nWhile the level rises, the release never exceeds the highest inflow so far, "
                    "and never rises faster than the inflow has. These are Taiwan's rules for a reservoir "
                    "in flood. A *forced spill* is water that a full reservoir must discharge in addition "
                    "to the ordered release."
                )
            )
            show_chart(
                build_storage_chart(scenario),
                tr("{reservoir} storage curve", reservoir=translate_name(reservoir.name)),
            )
