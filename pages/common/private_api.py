"""All Python code that depends on undocumented parts of Streamlit, for lack of a public equivalent.

private_api.js is the browser's counterpart. After an upgrade of Streamlit, run
tests/pages/test_private_api.py and tests/browser/test_private_interfaces.py.
"""

from collections.abc import Iterable

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.typing import UploadedFile

from core.language import ENGLISH, get_language, tr

_UPLOADER_SELECTOR = '[data-testid="stFileUploaderDropzone"]'


def is_script_thread() -> bool:
    """Return whether this thread runs a session's script. On others, `st.session_state` logs a warning."""
    return get_script_run_ctx(suppress_warning=True) is not None


def release_files(files: Iterable[UploadedFile]) -> None:
    """Remove `files` from Streamlit's file manager, which would hold them until the session ends."""
    context = get_script_run_ctx()
    assert context is not None, "release_files must be called on a script thread"
    manager = context.uploaded_file_mgr
    assert isinstance(manager, MemoryUploadedFileManager), f"unsupported file manager {type(manager)}"
    for file in files:
        manager.remove_file(context.session_id, file.file_id)


def translate_streamlit_labels() -> None:
    """Inject CSS that translates or hides Streamlit's built-in labels, which exist only in English."""
    if get_language() == ENGLISH:
        return
    max_upload_mb = st.get_option("server.maxUploadSize")
    labels_by_selector = {
        f'{_UPLOADER_SELECTOR} [data-testid="stBaseButton-secondary"] p': tr("Upload"),
        '[data-testid="stFileUploaderDropzoneInstructions"] span': tr(
            "Up to {max_mb} MB a file", max_mb=max_upload_mb
        ),
        '[data-testid="InputInstructions"]': tr("Press Enter to apply"),
        '[data-testid="stSidebarNavViewButton"]': tr("More or fewer pages"),
        # Enter only starts a new line here. Leaving the field applies it.
        '[data-testid="stTextArea"] [data-testid="InputInstructions"]': "",
    }
    rules = (
        f'{selector} {{ font-size: 0; }} {selector}::after {{ content: "{label}"; font-size: 0.85rem; }}'
        for selector, label in labels_by_selector.items()
    )
    st.html(f"<style>{' '.join(rules)}</style>")
