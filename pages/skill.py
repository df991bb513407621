"""The Skill page: verification scores, with a tab for each module of `sections/skill` named in `subjects`."""

import importlib

import streamlit as st

from core.language import tr
from pages.common.state import view
from pages.common.widgets.text import show_method_expander, show_page_header

show_page_header(
    tr("Skill"), tr("The skill of each forecast, measured on cases that were held out from its model's fit.")
)
subjects = {
    "inflow": tr("Inflow"),
    "release": tr("Release"),
    "official": tr("Official tracks"),
    "tracks": tr("Tracks"),
    "enso": tr("El Niño and La Niña"),
}
for subject, tab in view.bind_tabs(subjects, "subject").items():
    if tab.open:
        with tab:
            importlib.import_module(f"pages.sections.skill.{subject}").show_tab()

with show_method_expander():
    st.markdown(
        tr(
            "Each flood, season or episode is held out from the fit that predicts it. These are the "
            "figures that the `verify` commands print. The Nash-Sutcliffe efficiency compares a forecast "
            "with the mean of the observations:"
        )
    )
    st.latex(r"\mathrm{NSE} = 1 - \frac{\sum_t (\hat Q_t - Q_t)^2}{\sum_t (Q_t - \bar Q)^2}")
