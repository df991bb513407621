"""The Storm page's tabs for stored and live inputs."""

import streamlit as st

from core.language import tr
from pages.common.state import session, storms, workspaces
from pages.common.state.notifications import report_input_errors
from pages.common.widgets.input_list import show_inputs


def show_storm_inputs() -> None:
    """Show the selected storm's input log, and a delete button unless the storm is from an archive."""
    state = session.get_state()
    show_inputs(state.workspace, session.edit_inputs)
    if not state.is_watched and workspaces.load_limits(state.workspace.reservoir_key):
        st.caption(tr("Edited limits and thresholds belong to the reservoir. Reset them where you set them."))
    if not workspaces.is_archive_storm(state.root_id):
        with st.popover(tr("Delete this storm"), icon=":material/delete:", key=f"delete_{state.root_id}"):
            st.markdown(tr("Its track and all its inputs are deleted. This cannot be undone."))
            handle_delete = report_input_errors()(storms.delete_storm)
            st.button(
                tr("Delete it"),
                type="primary",
                key="delete_storm",
                on_click=handle_delete,
                args=(state.root_id,),
            )


def show_watch_link() -> None:
    """Show a button that opens the Watch page, where live storms are followed."""
    st.markdown(
        tr("The Watch page fetches CWA's bulletins and the reservoir's readings, without an API key.")
    )
    if st.button(tr("Open the watch"), icon=":material/visibility:"):
        st.switch_page("pages/watch.py")
