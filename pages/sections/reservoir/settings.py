"""The Release page's settings: the dam's state, the plan's targets and the reservoir's limits."""

from typing import cast

import streamlit as st

from core.language import tr
from core.reporting.text.release import format_limit_source
from core.reservoir.limits import EditableLimit, Limits
from core.workspace.settings import LIMIT_FIELDS, SETTINGS
from pages.common.state import session
from pages.common.state.notifications import report_input_errors
from pages.common.widgets.editor import show_table_setting
from pages.common.widgets.setting_input import show_setting
from pages.common.widgets.text import escape_markdown


def show_dam_controls() -> None:
    """Show the dam's current state and the release plan's targets in the sidebar."""
    for name, setting in SETTINGS.items():
        if (setting.scope, setting.stage) == ("storm_reservoir", "release") and name != "share":
            show_setting(name, st.sidebar)
    if session.get_scenario().method == "default":  # The other methods have no ensemble.
        show_setting("share", st.sidebar, format="percent")


def show_limit_editors(default_limits: Limits) -> None:
    """Show an editor for each limit. `default_limits` are the reservoir's limits before any edit."""
    scalar_column, outlet_column = st.columns(2)
    with scalar_column:
        for name in LIMIT_FIELDS:
            if not SETTINGS[name].is_table:
                show_setting(name)
                _show_source_or_reset(default_limits, name)
    with outlet_column:
        show_table_setting("outlet_capacity", tr("Level, m"), tr("Outlet capacity, m³/s"), is_timed=False)
        _show_source_or_reset(default_limits, "outlet_capacity")


def _show_source_or_reset(default_limits: Limits, name: str) -> None:
    default_value = getattr(default_limits, name)
    if getattr(session.get_scenario(), name) in (None, default_value):
        st.caption(escape_markdown(format_limit_source(default_limits, cast(EditableLimit, name))))
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(tr("Your own value."), width="content")
        st.button(
            tr("Reset") if SETTINGS[name].is_table else tr("Reset to {value:,g}", value=default_value),
            key=f"reset_{name}",
            on_click=report_input_errors()(session.update_settings),
            kwargs={name: None},
            type="tertiary",
            icon=":material/undo:",
        )
