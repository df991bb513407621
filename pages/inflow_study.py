"""The inflow paper's page: a reproduction of Chang et al. (2020), compared with its published results."""

import streamlit as st

from core.language import tr
from core.published.inflow_fcc.reported_values import INFLOW_PAPER_URL
from core.reservoir.reservoir import load_bundled_reservoir
from pages.common.state import view
from pages.common.widgets.charts import show_chart
from pages.common.widgets.files import show_csv_button
from pages.common.widgets.text import show_page_header
from pages.sections.inflow_study.charts import build_flood_rmse_chart
from pages.sections.inflow_study.maps import show_maps
from pages.sections.inflow_study.storms import show_storms
from pages.sections.inflow_study.text import (
    build_statistics_table,
    format_findings_table,
    format_statistics_table,
    format_study_headline,
)

reservoir = load_bundled_reservoir()
show_page_header(
    tr("The inflow paper"), format_study_headline(reservoir), "SOM", "FCC", "TP, QP, TD", "RMSE", "NSE"
)
st.caption(
    "Chang, L.-C., Chang, F.-J., Yang, S.-N., Tsai, F.-H., Chang, T.-H. and Herricks, E. E. (2020). "
    "Self-organizing maps of typhoon tracks allow for flood forecasts up to two days in advance. "
    f"*Nature Communications* 11, 1983. {INFLOW_PAPER_URL}"
)

tabs = view.bind_tabs(
    {
        "findings": tr("Findings and numbers"),
        "maps": tr("Figures 1 to 6"),
        "storms": tr("Test storms"),
        "limits": tr("What we cannot reproduce"),
    }
)
if tabs["findings"].open:
    with tabs["findings"]:
        st.table(format_findings_table(reservoir), hide_index=True)
        show_chart(build_flood_rmse_chart(reservoir), "Inflow paper RMSE by flood")
        statistics = build_statistics_table(reservoir)
        st.table(format_statistics_table(statistics), hide_index=True)
        show_csv_button(tr("These numbers as CSV"), "Inflow paper numbers", lambda: statistics)
if tabs["maps"].open:
    with tabs["maps"]:
        show_maps(reservoir.model)
if tabs["storms"].open:
    with tabs["storms"]:
        show_storms(reservoir)
if tabs["limits"].open:
    with tabs["limits"]:
        for limitation in (
            tr(
                "**Its 97 floods.** We found no hourly inflow from before 2013. Most of our FCCs are "
                "rebuilt from daily records, so their shapes are less certain than the paper's. This may "
                "be why our reproduction fits less well. It does not show that the paper's results are "
                "wrong."
            ),
            tr(
                "**Its scores and its curves.** The RMSE and R² of its ten test floods are in a supplement "
                "that we do not have, and its text names only five of those storms. We worked from the "
                "text, and read no values from its figures. Open the paper to compare them with ours."
            ),
            tr(
                "**Its map.** The paper gives no seed, learning rate or number of epochs, and it picks a "
                "storm's cell by eye. We pick the cell with the nearest weights."
            ),
            tr(
                "**The start of the rise and the end of the rain.** Schemes 2 and 3 need them, but they "
                "are not known in advance. The paper does not say how its tests found them. We take them "
                "from the matched floods, never from the storm's own record."
            ),
            tr(
                "**The volume.** The paper does not say what fraction of the rain runs off. We fit one "
                "runoff ratio to the other floods, and add a base flow before the duration and a recession "
                "after it."
            ),
            tr(
                "**Two days of warning.** Every result here uses the best track and the measured rain total, "
                "which are known only afterwards. The Skill page scores true forecasts."
            ),
        ):
            st.markdown(limitation)
