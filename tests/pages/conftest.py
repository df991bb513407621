import pytest
from streamlit.testing.v1 import AppTest

from pages.common.state.store import UserStore


def _run_page(name, track, issue_time):
    import runpy

    import streamlit as st

    import app
    from core.paths import ROOT
    from pages.common.state import link, session, storms, view

    link.restore_preferences()
    if track is not None and not st.session_state.get("opened"):
        st.session_state["opened"] = True
        view.set_current_page(name)
        link.restore_from_url()
        storms.select_track(track)
        if issue_time is not None:
            session.update_settings(at=issue_time)
    app.show_page(name, lambda: runpy.run_path(str(ROOT / "pages" / f"{name}.py")))


@pytest.fixture(autouse=True)
def no_component_scan(monkeypatch):
    """Skip each `AppTest`'s scan of the installed packages for Streamlit components. The app uses none."""
    monkeypatch.setattr(
        "streamlit.components.v2.component_manager.BidiComponentManager.discover_and_register_components",
        lambda *_, **__: None,
    )


@pytest.fixture
def open_page(monkeypatch):
    """Return a function that runs one page and asserts that it raised no exception.

    The page opens on `track`, or else on the default storm. `owner` identifies the browser, and the other
    keywords are URL parameters. The page's scenario is `page.session_state["scenario_state"].scenario`.
    """

    # No navigation is registered.
    monkeypatch.setattr("streamlit.page_link", lambda *_, **__: None)

    def run_page(name, track=None, issue_time=None, /, owner=None, **query):
        page = AppTest.from_function(_run_page, args=(name, track, issue_time), default_timeout=120)
        if owner is not None:
            page.session_state["user_store"] = UserStore(owner)
        page.query_params.update(query)
        page.run()
        assert not page.exception
        return page

    return run_page
