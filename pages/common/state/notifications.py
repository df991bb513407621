"""Messages that are shown once, above the page."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from core.errors import InputError
from core.language import Message

_SESSION_KEY = "notifications"


def add_notifications(*messages: Message) -> None:
    """Queue `messages` for display above the page, skipping duplicates."""
    pending = st.session_state.setdefault(_SESSION_KEY, [])
    pending.extend(message for message in dict.fromkeys(messages) if message not in pending)


def get_notifications() -> list[Message]:
    """Return the queued messages without removing them."""
    return list(st.session_state.get(_SESSION_KEY, []))


def clear_notifications() -> None:
    """Empty the queue. Call this only after the page is drawn, or a rerun would discard unseen messages."""
    st.session_state.pop(_SESSION_KEY, None)


@contextmanager
def report_input_errors() -> Iterator[None]:
    """Turn an `InputError` into a notification. Uncaught in a callback, it would blank the page."""
    try:
        yield
    except InputError as error:
        add_notifications(error.message)
