"""The Inflow page's controls: the what-if, the rain forecast and readings, the method and the thresholds."""

import streamlit as st

from core.language import tr
from core.published.inflow_fcc.forecast import FCC_VARIANTS
from core.reporting.text.inflow import format_method_name
from core.workspace.settings import SETTINGS
from pages.common.state import session, view
from pages.common.widgets.setting_input import show_setting
from pages.common.widgets.text import format_glossary


def show_what_if_controls() -> None:
    """Show the what-if settings. `size_factor` is omitted if the fitted model does not use storm size."""
    names = [name for name, setting in SETTINGS.items() if setting.stage == "what_if"]
    if not session.get_scenario().reservoir.model.fits[0].uses_storm_size:
        names.remove("size_factor")
    for column, name in zip(st.columns(len(names)), names, strict=True):
        show_setting(name, column)


def show_input_controls() -> None:
    """Show the uploaders and editors for the rain forecast and the readings up to now."""
    # Imported when the tab opens, to reduce the page's load time.
    from pages.common.widgets.editor import show_table_setting
    from pages.common.widgets.gauge_upload import show_gauge_upload

    rain_column, gauge_column = st.columns(2)
    with rain_column:
        show_gauge_upload(tr("An hourly rain forecast, an ensemble, or CWA's rain grids"), "rain_forecast")
        st.caption(tr("Or type the catchment's rain in blocks of six hours."))
        show_table_setting("rain_blocks", tr("From"), tr("Rain in 6 h, mm"))
    with gauge_column:
        show_gauge_upload(tr("Inflow, rain and level measured so far"), "readings")
        show_setting("inflow_now_cms")
        show_setting("replay_gauges")


def show_method_controls() -> list[str]:
    """Show the method selectors, and return the published variants to overlay on the hydrograph."""
    method_column, overlay_column = st.columns(2)
    show_setting("method", method_column)
    label = tr("Draw the published method beside it")
    return view.bind_choices(
        overlay_column.multiselect,
        label,
        FCC_VARIANTS,
        "beside",
        format_func=format_method_name,
        placeholder=tr("None"),
        help=format_glossary("SOM", "FCC"),
    )


def show_threshold_controls() -> None:
    """Show the settings of the flow thresholds whose exceedance probability is reported."""
    names = [name for name, setting in SETTINGS.items() if setting.stage == "probability"]
    for column, name in zip(st.columns(len(names)), names, strict=True):
        show_setting(name, column)
