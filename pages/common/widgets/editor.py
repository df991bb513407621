"""Editable tables. Their cells are text, and their unsaved edits are stored as drafts.

Streamlit clamps or drops a number that its column rejects, and loses edits when the language or tab changes.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
import pandas as pd
import streamlit as st

from core.arrays import HOUR
from core.errors import InputError
from core.io.tables.editor_cells import (
    format_number_cells,
    format_time_cells,
    parse_number_cell,
    parse_time_cell,
)
from core.language import get_language, tr
from core.workspace.settings import SETTINGS
from pages.common.state import session
from pages.common.state.client import delete_item, load_item, save_item
from pages.common.widgets.text import escape_markdown

Rows = list[list[str]]


class _StoredDraft(msgspec.Struct, forbid_unknown_fields=True):
    """The rows before and after the edits. Times are local, at the UTC offset `offset_h`."""

    columns: list[str]
    base: Rows
    rows: Rows
    offset_h: int


@dataclass(frozen=True, eq=False)
class Draft:
    """The unsaved edits of a table: `base` before the first edit, and `rows` after the last."""

    item_name: str
    base: pd.DataFrame
    rows: pd.DataFrame

    @property
    def has_edits(self) -> bool:
        """Whether `rows` differs from `base`."""
        return _to_lists(self.base) != _to_lists(self.rows)

    def save(self) -> None:
        """Store the draft as the item `item_name`."""
        stored = _StoredDraft(
            list(self.base), _to_lists(self.base), _to_lists(self.rows), session.get_time_zone().offset_h
        )
        save_item(self.item_name, msgspec.json.encode(stored))

    def discard(self) -> None:
        """Delete the stored draft."""
        delete_item(self.item_name)


def show_table_editor(
    item_name: str,
    base: pd.DataFrame,
    columns: Mapping[str, Any],
    discards_stale_draft: bool = False,
    **options: Any,
) -> Draft:
    """Draw an editor for the text cells of `base`, and return the draft, which is stored as `item_name`.

    `columns` and `options` are passed to `st.data_editor`. With `discards_stale_draft`, a draft that was made
    for another `base` is discarded.
    """
    options.setdefault("hide_index", True)
    draft = _load_draft(item_name)
    if draft is None or (discards_stale_draft and _to_lists(draft.base) != _to_lists(base)):
        draft = Draft(item_name, base, base)
    # Streamlit holds edits by row position, so the table under them may change only with a new key.
    editor_state = st.session_state.setdefault(f"editor/{item_name}", {"version": 0})
    displayed_state = get_language(), _to_lists(draft.rows)
    if (
        f"{item_name}/{editor_state['version']}" not in st.session_state
        or editor_state["displayed_state"] != displayed_state
    ):
        initial_rows = draft.rows.astype("str").set_axis(pd.RangeIndex(1, len(draft.rows) + 1))
        editor_state.update(version=editor_state["version"] + 1, initial_rows=initial_rows)
    edited_rows = st.data_editor(
        editor_state["initial_rows"],
        key=f"{item_name}/{editor_state['version']}",
        column_config=columns,
        num_rows="dynamic",
        placeholder="",
        **options,
    )
    draft = Draft(item_name, draft.base, edited_rows.fillna(""))
    editor_state["displayed_state"] = get_language(), _to_lists(draft.rows)
    if not draft.has_edits:
        draft.discard()
    elif editor_state["displayed_state"] != displayed_state:
        draft.save()
    return draft


def build_time_column(title: str, **options: Any) -> Any:
    """Return the configuration of a text column for times, labelled with `title` and the time zone."""
    label = tr("{title} ({zone})", title=title, zone=session.get_time_zone().name)
    return st.column_config.TextColumn(label, help=tr("Like 2015-08-07 08:00"), **options)


def show_table_setting(name: str, key_title: str, value_title: str, is_timed: bool = True) -> None:
    """Edit a setting that has rows of (time, number), or of two numbers. A complete row applies at once."""
    time_zone, value = session.get_time_zone(), session.get_scenario().get_effective_value(name)
    key_column = "time" if is_timed else "key"

    def format_rows(rows: Any) -> pd.DataFrame:
        keys, numbers = [key for key, _ in rows], [number for _, number in rows]
        key_cells = format_time_cells(keys, time_zone) if is_timed else format_number_cells(keys)
        return pd.DataFrame({key_column: key_cells, "value": format_number_cells(numbers)})

    columns = {
        "key": st.column_config.TextColumn(key_title),
        "value": st.column_config.TextColumn(value_title),
    }
    if is_timed:
        columns["time"] = build_time_column(
            key_title, default=format_time_cells([session.get_now()], time_zone)[0]
        )
    draft = show_table_editor(
        session.get_item_name("draft", name), format_rows(value), columns, discards_stale_draft=True
    )
    cells = [[text.strip() for text in row] for row in _to_lists(draft.rows)]
    if any(any(row) and not all(row) for row in cells):
        st.caption(tr("A row is used once all its cells are filled."))
    try:
        parsed_rows = [
            (
                parse_time_cell(key, time_zone) if is_timed else parse_number_cell(key),
                parse_number_cell(number),
            )
            for key, number in filter(all, cells)
        ]
        if sorted(parsed_rows) != list(value) and draft.has_edits:
            session.update_settings(**{name: parsed_rows or SETTINGS[name].default})
            base = format_rows(session.get_scenario().get_effective_value(name))
            # Deleting every row of a limit restores the reservoir's default rows.
            Draft(draft.item_name, base, draft.rows if parsed_rows or base.empty else base).save()
    except InputError as error:
        st.error(escape_markdown(str(error)))
        st.button(tr("Discard the changes"), key=f"{draft.item_name}/discard", on_click=draft.discard)


def _load_draft(item_name: str) -> Draft | None:
    if (data := load_item(item_name)) is None:
        return None
    stored, time_zone = msgspec.json.decode(data, type=_StoredDraft), session.get_time_zone()

    def convert_time(text: str) -> str:
        with suppress(InputError):
            time = parse_time_cell(text, time_zone) + (time_zone.offset_h - stored.offset_h) * HOUR
            return format_time_cells([time], time_zone)[0]
        return text

    tables = [pd.DataFrame(rows, columns=stored.columns, dtype="str") for rows in (stored.base, stored.rows)]
    if stored.offset_h != time_zone.offset_h and "time" in stored.columns:
        tables = [table.assign(time=table["time"].map(convert_time)) for table in tables]
    return Draft(item_name, *tables)


def _to_lists(table: pd.DataFrame) -> Rows:
    rows: Rows = table.to_numpy().tolist()
    return rows
