"""The Your own reservoir page: fits the inflow model to a user's catchment and gauge files."""

import streamlit as st

from core.language import tr
from pages.common.state import session
from pages.common.widgets.files import show_file_uploader
from pages.common.widgets.text import show_page_header
from pages.sections.own_reservoir import catchment, fit, gauges

show_page_header(
    tr("Your own reservoir"),
    tr(
        "**Fit the inflow model to another catchment's rain and inflow records, then forecast with it.** "
        "Only this browser can see your files and your model."
    ),
)
with st.expander(tr("Load a model that you downloaded before")):
    show_file_uploader(
        tr("Model file"),
        "own-model",
        tr("The JSON file from step 4."),
        lambda _, data: session.add_reservoir(data),
    )
fit.show_active_model()

st.subheader(tr("1. The catchment"), anchor=False)
site_fields = catchment.show_catchment_form()
st.subheader(tr("2. The gauge files"), anchor=False)
files = gauges.show_gauge_files(site_fields)
st.subheader(tr("3. The floods found"), anchor=False)
fit_inputs = fit.show_floods(site_fields, files)
st.subheader(tr("4. The fit"), anchor=False)
fit.show_fit(fit_inputs)
