"""The flagged readings of a scenario, each with a button that confirms it."""

from collections.abc import Iterable, Sequence

import streamlit as st

from core.language import Message, tr
from core.records.quality.flags import Flag, Screening
from core.reporting.charts.readings import build_readings_chart
from core.reporting.text.messages import format_message
from core.workspace.flag_messages import FLAG_CODE, describe_flag_group, group_recent_flags
from core.workspace.log.flags import confirm_flags, group_flags_by_entry
from core.workspace.workspace import Workspace
from pages.common.state import session
from pages.common.state.notifications import report_input_errors
from pages.common.widgets.charts import show_chart
from pages.common.widgets.input_forms import EditContext
from pages.common.widgets.text import escape_markdown, show_messages

ROW_WIDTHS = (6, 1)  # of a flag's text and its button
MAX_CHART_COLUMNS = 2


def show_flags(
    screening: Screening | None,
    workspace: Workspace | None = None,
    edit_context: EditContext = session.edit_inputs,
) -> None:
    """Show the recent flags of `screening`. `workspace` holds its readings; by default, the selected one."""
    if screening is None or not (groups := group_recent_flags(screening)):
        return
    workspace, time_zone = workspace or session.get_state().workspace, session.get_time_zone()
    for index, group in enumerate(groups):
        text_column, button_column = st.columns(ROW_WIDTHS, vertical_alignment="center")
        text = format_message(describe_flag_group(group), time_zone)
        text_column.warning(escape_markdown(text), icon=":material/flag:")
        if group_flags_by_entry(workspace, group):  # A replayed record is not an input.
            button_column.button(
                tr("Confirm"),
                key=f"confirm_flags_{index}",
                help=tr("Use these readings as they are. To correct one instead, enter the right value."),
                on_click=_confirm_group,
                args=(edit_context, group),
                width="stretch",
            )
    if columns := list(dict.fromkeys(group[-1].column for group in groups if group[-1].check != "date")):
        _show_gauge_charts(screening, columns)


def show_other_messages(messages: Iterable[Message]) -> None:
    """Show `messages`, except those that `show_flags` shows."""
    show_messages([message for message in messages if message.code != FLAG_CODE])


def _show_gauge_charts(screening: Screening, columns: Sequence[str]) -> None:
    label = tr("Chart of the flagged readings")
    expander = st.expander(label, icon=":material/scatter_plot:", key="flag_charts", on_change="rerun")
    if expander.open:
        containers = expander.columns(min(len(columns), MAX_CHART_COLUMNS))
        for index, column in enumerate(columns):
            with containers[index % MAX_CHART_COLUMNS]:
                show_chart(
                    build_readings_chart(screening, column, session.get_time_zone()), f"readings {column}"
                )


@report_input_errors()
def _confirm_group(edit_context: EditContext, group: Sequence[Flag]) -> None:
    with edit_context() as workspace:
        confirm_flags(workspace, group)
