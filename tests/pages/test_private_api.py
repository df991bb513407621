"""These tests fail if an upgrade changes undocumented behaviour of Streamlit that the pages rely on."""

import json
import re
from pathlib import Path

import plotly.graph_objects as go
import pytest
import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from core.paths import ROOT
from core.reporting.charts.layout import prepare_for_screen
from pages.common.private_api import is_script_thread
from pages.common.widgets.charts import _ValidatedFigure
from pages.common.widgets.files import show_file_uploader
from tests.pages.support import BrowserTab, open_function, upload_text

PRIVATE_API_PATTERN = re.compile(
    r"streamlit\.runtime|st\.runtime|import runtime|_file_mgr|\b_validate=|_fullLayout|_preGUI"
    r"|pushState|data-test"
)
ISOLATING_FILES = ["private_api.js", "private_api.py", "widgets/page.html"]


def test_only_isolating_files_use_private_interfaces():
    files = [file for file in (ROOT / "pages").rglob("*") if file.suffix in (".py", ".js", ".html", ".css")]
    matching_files = {
        file for file in [ROOT / "app.py", *files] if PRIVATE_API_PATTERN.search(file.read_text("utf-8"))
    }
    assert matching_files == {ROOT / "pages/common" / name for name in ISOLATING_FILES}


def test_streamlit_frontend_defines_every_test_id():
    source = "".join((ROOT / "pages/common" / name).read_text("utf-8") for name in ISOLATING_FILES)
    # The frontend appends the kind to "stBaseButton-" at run time.
    test_ids = set(re.findall(r'data-testid="(\w+)', source))
    scripts = (Path(st.__file__).parent / "static").rglob("*.js")
    frontend = b"".join(script.read_bytes() for script in scripts)
    assert len(test_ids) > 10
    assert [name for name in test_ids if not re.search(rf"{name}\b".encode(), frontend)] == []


def test_is_script_thread_is_true_only_in_script_run():
    assert BrowserTab().call(is_script_thread)
    assert not is_script_thread()


@pytest.mark.parametrize(("is_released", "expected_file_count"), [(True, 0), (False, 1)])
def test_uploader_removes_file_from_streamlit_memory(monkeypatch, is_released, expected_file_count):
    if not is_released:  # The control case shows that a retained file is counted.
        monkeypatch.setattr("pages.common.widgets.files.release_files", lambda files: None)
    uploads = []

    def show_uploader_and_count_files():
        show_file_uploader("File", "file", "", lambda name, data: uploads.append(data))
        context = get_script_run_ctx()
        return len(context.uploaded_file_mgr.file_storage[context.session_id])

    page = upload_text(open_function(show_uploader_and_count_files), "content")
    assert (uploads, page.session_state["result"]) == ([b"content"], expected_file_count)


def test_plotly_chart_sends_spec_of_validated_figure_unchanged():
    spec = prepare_for_screen(go.Figure(go.Scatter(y=[1, 2]))).spec
    spec["layout"]["unknown_property"] = 1  # Validation would reject this.
    page = open_function(st.plotly_chart, _ValidatedFigure(spec))
    assert json.loads(page.get("plotly_chart")[0].proto.spec) == json.loads(json.dumps(spec))
