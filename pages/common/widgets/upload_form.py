"""Components shared by the track and gauge uploads: the uploader, the parse report and the read options."""

import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import streamlit as st

from core.errors import InputError
from core.io.rain_grids.reader import has_rain_grids
from core.io.tables.dates import DATE_ORDERS
from core.io.tables.files import ENCODINGS
from core.io.tables.headers import Vocabulary
from core.io.tables.numbers import DECIMAL_MARKS
from core.io.tables.options import AmbiguousInputError, TableOptions, use_option_formatter
from core.io.tables.reader import read_table_outline
from core.io.tables.report import ParseReport
from core.io.tables.times import COMMON_ZONES
from core.language import Message, tr, tr_plural
from core.reporting.exports.charts import build_file_stem
from core.reporting.exports.tables import encode_csv
from pages.common.state import gauge_uploads, parse_cache, session, storms
from pages.common.state.notifications import report_input_errors
from pages.common.state.uploads import (
    ARCHIVE_UPLOAD_KEY,
    OPTION_LABELS,
    STORM_UPLOAD_KEY,
    Upload,
    get_control_label,
)
from pages.common.widgets.files import show_file_uploader
from pages.common.widgets.text import escape_markdown

Result = TypeVar("Result")
MAX_VISIBLE_REPAIRS = 6
MAX_SUMMARY_FACT_LENGTH, MAX_FACT_LENGTH = 120, 600
CONTROL_WIDTH_PX = 210


@dataclass(frozen=True)
class UploadForm:
    """The upload under `storage_key`, with the controls that correct its read options."""

    storage_key: str
    upload: Upload

    def get_or_parse(
        self, result_name: str, options: Hashable, parse: Callable[[], Result]
    ) -> Result | InputError:
        """Return the result or the `InputError` of `parse`, cached by file, `result_name` and `options`."""
        with st.spinner(tr("Reading the file…")), use_option_formatter(get_control_label):
            return parse_cache.get_or_compute(
                f"{self.storage_key}-{result_name}",
                (self.upload.file_id, options),
                parse,
                self.upload.size_bytes,
            )

    @report_input_errors()
    def update_corrections(self, **changes: Any) -> None:
        """Apply `changes` to the upload's read options, and store it."""
        gauge_uploads.set_upload(
            self.storage_key,
            (gauge_uploads.get_upload(self.storage_key) or self.upload).with_corrections(**changes),
        )

    def bind_correction(self, option: str, default: Any = None) -> dict[str, Any]:
        """Return the arguments of a widget that edits the read option `option`."""
        value = self.upload.corrections.get(option, default)
        return session.bind_value(
            f"{self.storage_key}-{option}",
            value,
            lambda selected: self.update_corrections(**{option: selected}),
        )

    def show_option_selector(
        self, label: str, option: str, labels: Mapping[Any, object], **widget_options: Any
    ) -> None:
        """Draw a select box for the read option `option`, with the choices of `labels` (value: label)."""
        current_value = self.upload.corrections.get(option)
        st.selectbox(
            label,
            [*labels, *([] if current_value is None or current_value in labels else [current_value])],
            index=None,
            format_func=lambda value: str(labels.get(value, value)),
            placeholder=tr("Automatic"),
            width=CONTROL_WIDTH_PX,
            **self.bind_correction(option),
            **widget_options,
        )


def show_upload_form(
    label: str, storage_key: str, formats_help: str, template: str, **default_options: Any
) -> UploadForm | None:
    """Draw an uploader, with a `template` download or the current file. Returns None if there is no file.

    `default_options` are read options that apply to every file uploaded here. The rain forecast's uploader
    accepts several rain grids at once.
    """
    is_rain_forecast = storage_key == gauge_uploads.RAIN_UPLOAD_KEY
    batch_has_grids: list[bool] = []  # for each file of this upload action

    def store_upload(name: str, data: bytes) -> None:
        if is_rain_forecast:
            batch_has_grids.append(has_rain_grids(data))
            if len(batch_has_grids) > 1 and not (batch_has_grids[0] and batch_has_grids[-1]):
                raise InputError("Only CWA's rain grids can be combined into one rain forecast.")
            name, data = gauge_uploads.bundle_rain_grids(name, data)
        gauge_uploads.set_upload(
            storage_key, Upload.from_bytes(name, data).with_corrections(**default_options)
        )

    show_file_uploader(label, storage_key, formats_help, store_upload, accepts_multiple=is_rain_forecast)
    upload = gauge_uploads.get_upload(storage_key)
    if upload is None:
        _show_csv_button(tr("Template to fill in"), "template", lambda: template, f"{storage_key}-template")
        return None
    is_track = storage_key in (STORM_UPLOAD_KEY, ARCHIVE_UPLOAD_KEY)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f":material/draft: {escape_markdown(upload.name)}", width="content")
        st.button(
            tr("Remove"),
            key=f"{storage_key}-remove",
            help=tr("The storms read from this file are deleted, with their inputs.") if is_track else None,
            on_click=report_input_errors()(
                storms.remove_track_file if is_track else gauge_uploads.remove_upload
            ),
            args=(upload if is_track else storage_key,),
            type="tertiary",
            icon=":material/close:",
        )
    return UploadForm(storage_key, upload)


def show_input_error(error: InputError, form: UploadForm | None = None) -> None:
    """Show `error`. If `form` is passed, an `AmbiguousInputError` gets one button for each choice."""
    if form is None or not isinstance(error, AmbiguousInputError):
        # Strip CLI flags from messages that were written for the command line.
        st.error(escape_markdown(re.sub(r" ?[(（]--[-a-z, ]+[)）]", "", str(error))), icon=":material/error:")
        return
    st.warning(escape_markdown(str(error.question)), icon=":material/help:")
    with st.container(horizontal=True, vertical_alignment="center"):
        if label := OPTION_LABELS.get(error.field) or OPTION_LABELS.get(f"{error.field}_column"):
            st.markdown(tr("{label}:", label=label), width="content")
        for value, description in error.choices.items():
            correction = {error.field: [value] if error.field == "rain" else value}
            key = f"{form.storage_key}-answer-{value}"
            st.button(
                escape_markdown(str(description)),
                key=key,
                on_click=form.update_corrections,
                kwargs=correction,
                wrap=True,
            )


def show_parse_report(report: ParseReport, name: str, key: str, summary: str = "") -> None:
    """Draw a one-line `summary` that expands to the detected format. Repairs are always visible."""
    detected = report.format_facts()
    main_topics = [topic for topic in (tr("Storms"), tr("Time zone")) if topic in detected]
    summary = (
        summary
        or " · ".join(f"{topic}: {detected[topic][:MAX_SUMMARY_FACT_LENGTH]}" for topic in main_topics)
        or tr("The file was read.")
    )
    with st.expander(
        escape_markdown(summary), icon=":material/info:" if report.repairs else ":material/check:"
    ):
        st.markdown(
            "  \n".join(
                f"**{topic}:** {escape_markdown(value[:MAX_FACT_LENGTH])}"
                for topic, value in detected.items()
            )
        )
    if report.repairs:
        _show_repairs(report, name, key)


def show_table_options(
    form: UploadForm, options: TableOptions, vocabulary: Vocabulary, columns: Mapping[str, object]
) -> list[str]:
    """Draw the read options of any table, and a selector for each of `columns` (role: label).

    Returns the file's column headers.
    """
    outline = form.get_or_parse(
        "outline",
        (options.encoding, options.sheet),
        lambda: read_table_outline(form.upload.data, vocabulary, options),
    )
    headers, sheets = ([], []) if isinstance(outline, InputError) else outline
    headers = list(dict.fromkeys(filter(None, headers)))
    form.show_option_selector(
        str(OPTION_LABELS["time_zone"]), "time_zone", COMMON_ZONES, accept_new_options=True
    )
    form.show_option_selector(str(OPTION_LABELS["date_order"]), "date_order", DATE_ORDERS)
    form.show_option_selector(str(OPTION_LABELS["decimal"]), "decimal", DECIMAL_MARKS)
    if sheets:
        form.show_option_selector(
            str(OPTION_LABELS["sheet"]), "sheet", dict(zip(sheets, sheets, strict=True))
        )
    else:
        form.show_option_selector(
            str(OPTION_LABELS["encoding"]), "encoding", ENCODINGS, accept_new_options=True
        )
    header_labels = {header: header for header in headers} | {"": tr("(none)")}
    for role, name in columns.items():
        label = OPTION_LABELS.get(f"{role}_column") or Message("{name} column", name=name)
        form.show_option_selector(str(label), role, header_labels, accept_new_options=not headers)
    return headers


def needs_options_panel(parse_result: object) -> bool:
    """Return whether `parse_result` is an error other than an ambiguity, which has its own buttons."""
    return isinstance(parse_result, InputError) and not isinstance(parse_result, AmbiguousInputError)


def show_options_panel(is_open: bool) -> Any:
    """Draw the expander for the read options, and return a container that wraps in a narrow column."""
    return st.expander(tr("Correct how the file is read"), expanded=is_open).container(horizontal=True)


def _show_repairs(report: ParseReport, name: str, key: str) -> None:
    """List the first `MAX_VISIBLE_REPAIRS` repairs, dropped rows first, with a download of all of them."""
    repairs = sorted(report.repairs, key=lambda repair: not repair.dropped)
    lines = [f"- {escape_markdown(str(repair))}" for repair in repairs[:MAX_VISIBLE_REPAIRS]]
    if len(repairs) > MAX_VISIBLE_REPAIRS:
        lines.append("- " + tr("and {count:,} more", count=len(repairs) - MAX_VISIBLE_REPAIRS))
    if dropped_count := sum(len(repair.rows) for repair in repairs if repair.dropped):
        lines.insert(
            0, tr_plural("{count:,} row was dropped.", "{count:,} rows were dropped.", dropped_count)
        )
    (st.warning if dropped_count else st.info)("\n".join(lines))
    label = tr("Every repair and dropped row")
    _show_csv_button(label, f"{name} repairs", lambda: encode_csv(report.to_frame()), f"{key}-repairs")


def _show_csv_button(label: str, name: str, build_text: Callable[[], str], key: str) -> None:
    """Draw a CSV download with an explicit `key`, since two uploaders may hold files of the same name."""
    st.download_button(
        label,
        lambda: build_text().encode("utf-8-sig"),
        f"{build_file_stem(name)}.csv",
        key=key,
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )
