"""Helpers for page tests: read a rendered page, or call `pages.common.state` as a browser tab would."""

import secrets
from functools import cache

from streamlit.testing.v1 import AppTest

from core.io.gauges.options import GaugeOptions
from core.io.tracks.options import TrackOptions
from core.io.tracks.reader import read_tracks
from core.workspace.log.file_inputs import add_files, read_input_file
from pages.common.state import gauge_uploads, session, storms, watch
from pages.common.state.link_params import encode_state
from pages.common.state.store import UserStore
from pages.common.state.uploads import STORM_UPLOAD_KEY, Upload, set_stored_upload

TIMEOUT_S = 120
TEXT_ELEMENT_TYPES = ("markdown", "caption", "info", "warning", "error", "success", "text")


def run_page(page_or_widget):
    """Rerun a page, or the page of a widget. Assert that it raised no exception, and return the page."""
    page = page_or_widget.run()
    assert not page.exception
    return page


def open_function(function, *arguments):
    """Return a page that calls `function(*arguments)` in a new session, and stores the "result" key."""
    page = AppTest.from_function(_call_function, default_timeout=TIMEOUT_S)
    page.session_state["function"] = lambda: function(*arguments)
    return run_page(page)


def get_scenario(page):
    assert not page.exception
    return page.session_state["scenario_state"].scenario


def get_page_markdown(page, element_types=TEXT_ELEMENT_TYPES):
    """Return the source of the elements of `element_types` in a page or a container, joined by spaces."""
    return " ".join(element.value for element_type in element_types for element in page.get(element_type))


def get_page_text(page, element_types=TEXT_ELEMENT_TYPES):
    return unescape_markdown(get_page_markdown(page, element_types))


def unescape_markdown(text):
    return text.replace("\\", "").replace("\u2060", "")


def find_by_label(widgets, label):
    return next(widget for widget in widgets if label in widget.label)


def upload_text(page, text, file_name="file.csv"):
    """Upload `text` to the first uploader of `page`, and rerun."""
    return run_page(page.file_uploader[0].set_value((file_name, text.encode(), "text/plain")))


class BrowserTab:
    """A simulated tab. Instances with the same `owner` belong to one browser."""

    def __init__(self, owner=None):
        self.owner = owner or secrets.token_hex(8)
        self.page = AppTest.from_function(_call_function, default_timeout=TIMEOUT_S)
        self.page.session_state["user_store"] = UserStore(self.owner)

    def call(self, function, *arguments, **keywords):
        """Call `function` in a script run of this tab. Return its result, or raise its exception."""
        errors = []

        def call_and_catch():
            try:
                return function(*arguments, **keywords)
            except Exception as error:
                errors.append(error)

        self.page.session_state["function"] = call_and_catch
        run_page(self.page)
        if errors:
            raise errors[0]
        return self.page.session_state["result"]

    def copy_link(self):
        """Return the URL parameters of this tab's scenario."""
        return self.call(lambda: encode_state(session.get_state()))

    @property
    def state(self):
        if "scenario_state" not in self.page.session_state:
            self.call(lambda: None)
        return self.page.session_state["scenario_state"]


def upload_gauge_file(storage_key, name, data):
    gauge_uploads.set_upload(storage_key, Upload.from_bytes(name, data))


def upload_track_file(name, data):
    set_stored_upload(STORM_UPLOAD_KEY, upload := Upload.from_bytes(name, data))
    storms.select_track(_parse_track(data), upload)


def add_watch_file(name, data):
    with watch.edit_watch() as workspace:
        add_files(workspace, [_parse_input_file(name, data)])


@cache
def _parse_input_file(name, data):
    return read_input_file(name, data, None, TrackOptions(), GaugeOptions())


@cache
def _parse_track(data):
    return read_tracks(data).tracks[0]


def _call_function():
    """The script of a test page. `AppTest` runs its source in a new module, so it has its own imports."""
    import streamlit as st

    from pages.common.state import link, session

    link.restore_preferences()
    link.resume_session()
    session.refresh_state()
    st.session_state["result"] = st.session_state["function"]()
