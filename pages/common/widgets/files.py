"""File upload and download widgets. Uploads are released after use, and downloads are built on click."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from core.errors import InputError
from core.language import ERROR, Message, get_language, use_language
from core.reporting.exports.charts import build_file_stem
from core.reporting.exports.tables import encode_csv
from pages.common.private_api import release_files
from pages.common.state.notifications import add_notifications


def show_download_button(
    label: str, file_name: str, build_content: Callable[[], str | bytes], button_type: Any = "secondary"
) -> None:
    """Draw a button that downloads the result of `build_content` as `file_name`."""
    language = get_language()

    def build_in_language() -> str | bytes:
        with use_language(language):  # Streamlit calls this on another thread
            return build_content()

    st.download_button(
        label,
        build_in_language,
        file_name,
        key=f"download-{file_name}",
        on_click="ignore",
        type=button_type,
        icon=":material/download:",
    )


def show_csv_button(
    label: str, name: str, build_table: Callable[[], pd.DataFrame], button_type: Any = "secondary"
) -> None:
    """Draw a button that downloads the result of `build_table` as CSV.

    The file has a byte-order mark, so that Excel reads Chinese names as UTF-8.
    """
    show_download_button(
        label,
        f"{build_file_stem(name)}.csv",
        lambda: encode_csv(build_table()).encode("utf-8-sig"),
        button_type,
    )


def show_file_uploader(
    label: str,
    key: str,
    tooltip: str,
    on_upload: Callable[[str, bytes], None],
    accepts_multiple: bool = False,
) -> None:
    """Draw an uploader that calls `on_upload` with each file's name and bytes, and then resets.

    The files are released at once, so that none stays in the server's memory.
    """
    version = st.session_state.get(f"{key}-version", 0)
    widget_key = f"{key}-uploader-{version}"

    def process_files() -> None:
        widget_value = st.session_state[widget_key]
        files = list(filter(None, widget_value if accepts_multiple else [widget_value]))
        for file in files:
            try:
                on_upload(file.name, file.getvalue())
            except InputError as error:
                add_notifications(
                    Message(
                        "The file {name} is not used. {reason}",
                        "file_rejected",
                        ERROR,
                        name=file.name,
                        reason=error.message,
                    )
                )
        release_files(files)
        st.session_state[f"{key}-version"] = version + 1

    st.file_uploader(
        label, key=widget_key, on_change=process_files, help=tooltip, accept_multiple_files=accepts_multiple
    )
