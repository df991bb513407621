"""The client's cookie and key-value items. An item that cannot be stored is held in the session state."""

import re
import secrets
from collections.abc import Mapping
from contextlib import suppress

import msgspec
import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from core.digest import compute_digest
from core.errors import InputError
from pages.common.state.notifications import add_notifications, report_input_errors
from pages.common.state.store import MAX_SMALL_ITEM_BYTES, RETENTION_DAYS, UserStore

COOKIE_NAME = "typhoonflow"
_COOKIE_ATTRIBUTES = f"Max-Age={RETENTION_DAYS * 86_400}; Path=/; HttpOnly; SameSite=Lax"
_OWNER_DIGEST_LENGTH = 32


class CookieMiddleware:
    """ASGI middleware that sets or renews the client cookie on every HTML response."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope) if scope["type"] == "http" else None
        if request is None or "text/html" not in request.headers.get("accept", ""):
            return await self.app(scope, receive, send)
        token = _get_or_create_token(request.cookies.get(COOKIE_NAME))
        cookie = f"{COOKIE_NAME}={token}; {_COOKIE_ATTRIBUTES}"

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("set-cookie", cookie)
            await send(message)

        return await self.app(scope, receive, send_with_cookie)


def open_user_store() -> None:
    """Attach the client's store to this session, unless it has one, and record the access.

    Without a cookie, the store is reachable only from this session.
    """
    if "user_store" in st.session_state:
        return
    token = _get_or_create_token(st.context.cookies.get(COOKIE_NAME))
    # Store only the token's hash, so that the database cannot be used to impersonate a client.
    st.session_state["user_store"] = UserStore(compute_digest(token.encode(), _OWNER_DIGEST_LENGTH))
    with suppress(InputError):  # A store failure is reported when an item is saved.
        get_user_store().start_session()


def get_user_store() -> UserStore:
    """Return the store that `open_user_store` attached to this session."""
    user_store: UserStore = st.session_state["user_store"]
    return user_store


def load_item(name: str) -> bytes | None:
    """Return the item `name`, or None if it is missing. A store error becomes a notification."""
    if name in (unsaved_items := _get_unsaved_items()):
        return unsaved_items[name]
    with report_input_errors():
        return get_user_store().get(name)
    return None


def load_items(prefix: str) -> dict[str, bytes]:
    """Return the items named `prefix/NAME` by NAME, newest first."""
    name_prefix = f"{prefix}/"
    unsaved_items = {
        name.removeprefix(name_prefix): data
        for name, data in _get_unsaved_items().items()
        if name.startswith(name_prefix)
    }
    with report_input_errors():  # Unsaved items take precedence in both order and value.
        return unsaved_items | get_user_store().get_by_prefix(prefix) | unsaved_items
    return unsaved_items


def save_item(name: str, data: bytes) -> None:
    """Store `data` as the item `name`. If the store fails, hold it in the session state and notify the user.

    Raises `InputError` instead if `data` is larger than `MAX_SMALL_ITEM_BYTES`.
    """
    try:
        get_user_store().put(name, data)
        _get_unsaved_items().pop(name, None)
    except InputError as error:
        if len(data) > MAX_SMALL_ITEM_BYTES:
            raise
        st.session_state["unsaved_items"] = _get_unsaved_items() | {name: data}
        add_notifications(error.message)


@report_input_errors()
def delete_item(name: str) -> None:
    """Delete the item `name`, if it exists."""
    _get_unsaved_items().pop(name, None)
    get_user_store().delete(name)


def load_params(name: str) -> dict[str, str]:
    """Return the item `name` decoded as a dictionary of strings, which is empty if the item is missing."""
    return msgspec.json.decode(load_item(name) or b"{}", type=dict[str, str])


def save_params(name: str, params: Mapping[str, str]) -> None:
    """Store `params` as the JSON item `name`, unless it is unchanged."""
    if params != load_params(name):
        save_item(name, msgspec.json.encode(params))


def _get_unsaved_items() -> dict[str, bytes]:
    unsaved_items: dict[str, bytes] = st.session_state.get("unsaved_items", {})
    return unsaved_items


def _get_or_create_token(cookie: object) -> str:
    """Return `cookie` if it is a valid token of 32 hexadecimal digits, and otherwise a random token."""
    if isinstance(cookie, str) and re.fullmatch("[0-9a-f]{32}", cookie):
        return cookie
    return secrets.token_hex(16)
