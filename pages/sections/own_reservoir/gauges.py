"""The gauge file step: uploads of gauge files and of an optional reservoir TOML file."""

from typing import Any

import msgspec
import pandas as pd
import streamlit as st

from core.errors import InputError
from core.io.gauges.options import GaugeOptions
from core.io.gauges.reader import read_gauge
from core.language import get_language, tr
from core.records.site import GaugeSource
from core.reservoir.description import ReservoirDescription, parse_description
from core.reservoir.gauge_records import build_file_pattern, find_gauge_source
from pages.common.state import session, view
from pages.common.state.client import get_user_store
from pages.common.state.uploads import Upload, get_stored_upload, set_stored_upload
from pages.common.widgets.files import show_file_uploader
from pages.common.widgets.gauge_upload import show_gauge_upload
from pages.common.widgets.text import escape_markdown
from pages.sections.own_reservoir import catchment
from pages.sections.own_reservoir.text import format_file_summary

MAX_FILE_COUNT = 100
_GAUGE_KEY_PREFIX, _TOML_KEY = "own-gauge-", "own-toml"


def show_gauge_files(site_fields: dict[str, Any] | None) -> list[Upload]:
    """Show the uploader and a summary of each file. Return the files, or [] if any cannot be read."""
    help_text = tr(
        "CSV, text or Excel files with a time column, and hourly or daily rain and inflow. "
        "A reservoir's TOML file may come with them: it adds the dam's limits and any date corrections."
    )
    show_file_uploader(
        tr("Rain and inflow records"), "own-gauges", help_text, _add_upload, accepts_multiple=True
    )
    if toml_file := get_stored_upload(_TOML_KEY):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                escape_markdown(
                    tr("The dam's limits and date corrections come from {name}.", name=toml_file.name)
                )
            )
            st.button(tr("Remove"), "own-toml-remove", on_click=set_stored_upload, args=(_TOML_KEY, None))
    if not (files := _load_gauge_uploads()):
        st.caption(help_text)
        return []

    summaries = {storage_key: _summarise_file(file, site_fields) for storage_key, file in files.items()}
    unreadable_keys = [storage_key for storage_key, summary in summaries.items() if summary is None]
    rows = [
        (file.name, summaries[storage_key] or tr("Not read. Correct or remove it below."))
        for storage_key, file in files.items()
    ]
    st.table(
        pd.DataFrame(rows, columns=[tr("File"), tr("What was read")]).map(escape_markdown), hide_index=True
    )
    storage_key = view.bind_choice(
        st.selectbox,
        tr("Check, correct or remove a file"),
        files,
        "file",
        next(iter(unreadable_keys), None),
        format_func=lambda storage_key: files[storage_key].name,
        index=None,
        placeholder=tr("Choose a file"),
    )
    if storage_key is not None:
        with st.container(border=True):
            show_gauge_upload(tr("Replace this file"), storage_key)
    return [] if unreadable_keys else list(files.values())


def build_description(site_fields: dict[str, Any], files: list[Upload]) -> ReservoirDescription:
    """Combine `site_fields` and `files` with the uploaded TOML description, if there is one.

    Gauge sources are in the TOML file's order, then in upload order; the first with a value takes precedence.
    Raises `InputError` if two files have the same name.
    """
    if len({build_file_pattern(file.name) for file in files}) < len(files):
        raise InputError("Two of the files have the same name. Remove one, or rename it and upload it again.")
    description = _load_uploaded_description()
    ranked_files = sorted(files, key=lambda file: _get_source_rank(file, description))
    gauges = tuple(_build_gauge_source(file, description) for file in ranked_files)
    if description is None:
        return ReservoirDescription(**site_fields, gauges=gauges)
    return msgspec.structs.replace(description, **site_fields, gauges=gauges)


def _get_source_rank(file: Upload, description: ReservoirDescription | None) -> int:
    """Return the index of `file` in `description.gauges`, or `MAX_FILE_COUNT` if it is not listed."""
    if description and (source := find_gauge_source(description, file.name)):
        return description.gauges.index(source)
    return MAX_FILE_COUNT


def _build_gauge_source(file: Upload, description: ReservoirDescription | None) -> GaugeSource:
    """Combine the read options of `file` with its time shifts in `description`, if any."""
    source = description and find_gauge_source(description, file.name)
    return GaugeSource(build_file_pattern(file.name), file.corrections, source.shifts if source else ())


def _load_gauge_uploads() -> dict[str, Upload]:
    storage_keys = sorted(
        storage_key
        for storage_key in get_user_store().get_by_prefix("slot")
        if storage_key.startswith(_GAUGE_KEY_PREFIX)
    )
    return {storage_key: file for storage_key in storage_keys if (file := get_stored_upload(storage_key))}


def _load_uploaded_description() -> ReservoirDescription | None:
    toml_file = get_stored_upload(_TOML_KEY)
    return None if toml_file is None else parse_description(toml_file.data, toml_file.name)


def _add_upload(name: str, data: bytes) -> None:
    if name.lower().endswith(".toml"):
        _add_toml_file(name, data)
    else:
        storage_key = _allocate_storage_key(name)
        file = _apply_read_options(Upload.from_bytes(name, data), _load_uploaded_description())
        set_stored_upload(storage_key, file)


def _add_toml_file(name: str, data: bytes) -> None:
    """Store a reservoir description, and apply it to the gauge files and the form. Validate it first."""
    description = parse_description(data, name)
    files = {key: _apply_read_options(file, description) for key, file in _load_gauge_uploads().items()}
    files[_TOML_KEY] = Upload.from_bytes(name, data)
    for storage_key, file in files.items():
        set_stored_upload(storage_key, file)
    catchment.populate_form(description)


def _allocate_storage_key(name: str) -> str:
    """Return the key of the gauge file that `name` replaces, or else the next unused key."""
    files = _load_gauge_uploads()
    for storage_key, file in files.items():
        if build_file_pattern(file.name) == build_file_pattern(name):
            return storage_key
    if len(files) >= MAX_FILE_COUNT:
        raise InputError(
            "A fit takes up to {maximum} files. Merge some of them into one file.", maximum=MAX_FILE_COUNT
        )
    last_number = max((int(storage_key.removeprefix(_GAUGE_KEY_PREFIX)) for storage_key in files), default=0)
    return f"{_GAUGE_KEY_PREFIX}{last_number + 1:04}"


def _apply_read_options(file: Upload, description: ReservoirDescription | None) -> Upload:
    source = description and find_gauge_source(description, file.name)
    if not source:
        return file
    try:
        msgspec.convert(source.read, GaugeOptions)
        GaugeOptions(**source.read)
    except (TypeError, msgspec.ValidationError) as error:
        raise InputError(
            "'read' for {name} cannot be used: {cause}", name=file.name, cause=str(error)
        ) from None
    return file.with_corrections(**source.read)


def _summarise_file(file: Upload, site_fields: dict[str, Any] | None) -> str | None:
    """Return the cached summary of `file`, or None if it cannot be parsed."""
    cache = st.session_state.setdefault("own-summaries", {})
    site_options = {} if site_fields is None else {"reservoir": site_fields["name"]}
    key = file.id, *site_options.values(), get_language(), session.get_time_zone()
    if key not in cache:
        try:
            cache[key] = format_file_summary(
                read_gauge(file.data, GaugeOptions(**site_options | file.corrections)),
                session.get_time_zone(),
            )
        except InputError:
            cache[key] = None
    summary: str | None = cache[key]
    return summary
