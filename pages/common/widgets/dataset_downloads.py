"""Buttons that download a missing data set to the server, in a background thread that survives reruns."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any

import streamlit as st

from core.errors import InputError
from core.io.datasets import DATASETS, compute_size_mb, list_missing_files
from core.language import Message, tr
from pages.common.widgets.text import escape_markdown

DownloadTask = Callable[[Callable[[float, str | Message], object]], Any]
REFRESH_INTERVAL_S = 0.5
PROGRESS_DELAY_S = 2  # A download that ends within this time shows no progress bar.


class _Download:
    """A running download, shared by all clients that request the same name."""

    def __init__(self, task: DownloadTask) -> None:
        self.fraction_done = 0.0
        self.status_text: str | Message = ""
        self.future: Future[Any] = _POOL.submit(task, self._update_progress)

    def _update_progress(self, fraction_done: float, status_text: str | Message) -> None:
        self.fraction_done, self.status_text = fraction_done, status_text


_POOL = ThreadPoolExecutor(len(DATASETS) + 1, "download")
_DOWNLOADS_BY_NAME: dict[str, _Download] = {}
_START_LOCK = threading.Lock()


def show_dataset_download(dataset: str, key: str = "") -> None:
    """Draw a download button if `dataset` is incomplete. `key` distinguishes several buttons on one page."""
    if not (missing_files := list_missing_files(dataset)):
        return
    from core.io.downloads import download_dataset

    metadata = DATASETS[dataset]
    label = tr("Download {title} ({size} MB)", title=metadata.title, size=compute_size_mb(missing_files))
    tooltip = tr("Owner: {owner}. Terms: {terms}.", owner=metadata.owner, terms=metadata.terms)
    show_download_task(label, tooltip, dataset, partial(download_dataset, dataset), f"get-{dataset}-{key}")


def show_download_task(label: str, tooltip: str, name: str, task: DownloadTask, key: str) -> Any:
    """Draw a button that starts `task`, or its progress while it runs.

    Returns the task's result once, to the session that started it, and otherwise None.
    """
    future_key = f"{key}-future"
    if (active_download := _DOWNLOADS_BY_NAME.get(name)) and not active_download.future.done():
        _show_progress(active_download, label)
        return None
    if st.button(label, key=key, icon=":material/cloud_download:", help=tooltip):
        with _START_LOCK:
            if name not in _DOWNLOADS_BY_NAME or _DOWNLOADS_BY_NAME[name].future.done():
                _DOWNLOADS_BY_NAME[name] = _Download(task)
        st.session_state[future_key] = _DOWNLOADS_BY_NAME[name].future
        wait([_DOWNLOADS_BY_NAME[name].future], PROGRESS_DELAY_S)
        st.rerun()
    if (future := st.session_state.get(future_key)) is None:
        return None
    if isinstance(error := future.exception(), InputError):
        st.error(escape_markdown(str(error)), icon=":material/error:")
        return None
    return st.session_state.pop(future_key).result()


@st.fragment(run_every=REFRESH_INTERVAL_S)
def _show_progress(download: _Download, label: str) -> None:
    if download.future.done():
        st.rerun()
    st.progress(download.fraction_done, escape_markdown(str(download.status_text) or label))
