"""The last two steps of fitting a reservoir: the floods found in the records, and the fit."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from core.errors import InputError
from core.inflow.calibration.model_fit import validate_flood_count
from core.inflow.forecast_warnings import DAILY_RECORDS_ONLY
from core.io.tables.report import ParseReport
from core.language import tr
from core.records.passages import Passage
from core.records.site import Records
from core.reporting.exports.charts import build_file_stem
from core.reservoir.description import ReservoirDescription, serialize_description
from core.reservoir.gauge_records import parse_uploaded_records
from core.reservoir.reservoir import Reservoir, serialize_reservoir
from core.verify.fitting import find_recorded_passages, iter_fit_progress
from pages.common.state import parse_cache, registry, session, training
from pages.common.state.uploads import Upload
from pages.common.widgets.files import show_download_button
from pages.common.widgets.text import escape_markdown, format_glossary, show_messages
from pages.sections.own_reservoir import gauges
from pages.sections.own_reservoir.text import (
    format_detected_flood_table,
    format_fit_stage,
    format_flood_counts,
    format_low_skill_warning,
    format_skill_summary_table,
)

JOB_KEY = "own_reservoir"
_TABLE_ROW_PX, _TABLE_HEADER_PX, _MAX_TABLE_HEIGHT_PX = 35, 38, 250


@dataclass(frozen=True)
class FitInputs:
    """The parsed inputs of a fit. `key` changes whenever a file, a correction or the description changes."""

    key: tuple[object, ...]
    description: ReservoirDescription
    records: Records
    reports: dict[str, ParseReport]
    passages: list[Passage]


def show_active_model() -> None:
    """If a user's reservoir is active, show its name and a button that opens the Inflow page."""
    if registry.is_private_key(session.get_state().workspace.reservoir_key):
        with st.container(horizontal=True, vertical_alignment="center"):
            name = session.get_scenario().reservoir.name
            st.markdown(
                escape_markdown(tr("Every page now uses your model of {name}.", name=name)), width="content"
            )
            if st.button(tr("See its inflow forecast"), icon=":material/water:"):
                st.switch_page("pages/inflow.py")


def show_floods(site_fields: dict[str, Any] | None, files: list[Upload]) -> FitInputs | None:
    """Show the floods found in `files`. Return the fit's inputs, or None if they are insufficient."""
    if site_fields is None or not files:
        st.caption(
            tr("First give the name, the location and the area, and upload files that can all be read.")
        )
        return None
    try:
        fit_inputs = _load_fit_inputs(gauges.build_description(site_fields, files), files)
        st.markdown(escape_markdown(format_flood_counts(fit_inputs.passages)))
        if len(floods := format_detected_flood_table(fit_inputs.passages, session.get_time_zone())):
            height_px = min(_TABLE_ROW_PX * len(floods) + _TABLE_HEADER_PX, _MAX_TABLE_HEIGHT_PX)
            st.dataframe(floods, hide_index=True, placeholder="", height=height_px)
        _show_repairs(fit_inputs.reports)
        validate_flood_count(fit_inputs.description.site, fit_inputs.passages)
    except InputError as error:
        st.warning(escape_markdown(str(error)))
        return None
    return fit_inputs


def show_fit(fit_inputs: FitInputs | None) -> None:
    """Show the fit button, unless `fit_inputs` is None, and the progress or the result of the fit."""
    if fit_inputs is not None:
        context = fit_inputs.key, fit_inputs.description
        training.show_start_button(
            JOB_KEY,
            tr("Fit the model"),
            lambda: training.start_run(
                JOB_KEY, context, iter_fit_progress, fit_inputs.description, fit_inputs.records
            ),
        )
    elif training.get_run(JOB_KEY) is None:
        st.caption(tr("The fit can start once enough floods are found."))
    run = training.show_run(JOB_KEY, _get_progress, lambda _: None)
    if run is None or run.job.latest_update is None or run.job.latest_update.reservoir is None:
        return
    key, description = run.context
    if fit_inputs is None or fit_inputs.key != key:
        st.info(tr("The files or the catchment have changed since this fit. Fit again to use the changes."))
    _show_result(run.job.latest_update.reservoir, description)


def _show_repairs(reports: dict[str, ParseReport]) -> None:
    lines = [
        f"- **{escape_markdown(name)}** {escape_markdown(str(message))}"
        for name, report in reports.items()
        for message in report.repairs
    ]
    if lines:
        with st.expander(tr("Values repaired or rejected in the files ({count})", count=len(lines))):
            st.markdown("\n".join(lines))


def _get_progress(run: training.TrainingRun) -> tuple[float, str]:
    assert run.job.latest_update is not None
    return run.job.latest_update.completed_fraction, format_fit_stage(run.job.latest_update)


def _load_fit_inputs(description: ReservoirDescription, files: list[Upload]) -> FitInputs:
    key = serialize_description(description), *(file.id for file in files)

    def read_inputs() -> FitInputs:
        records, reports = parse_uploaded_records(description.site, {file.name: file.data for file in files})
        return FitInputs(key, description, records, reports, find_recorded_passages(description, records))

    with st.spinner(tr("Looking for floods")):
        return parse_cache.unwrap_result(
            parse_cache.get_or_compute("own-inputs", key, read_inputs, sum(file.size_bytes for file in files))
        )


def _show_result(reservoir: Reservoir, description: ReservoirDescription) -> None:
    scores = format_skill_summary_table(reservoir.skill)
    summary = tr(
        "The model of {name} is fitted. Each flood in these scores was predicted by a fit that excluded it.",
        name=reservoir.name,
    )
    st.markdown(f"**{escape_markdown(summary)}**", help=format_glossary("NSE"))
    st.table(scores.astype(str).map(escape_markdown), hide_index=True)
    if reservoir.model.has_few_hourly_floods:
        show_messages([DAILY_RECORDS_ONLY])
    if reservoir.limits is None:
        st.caption(
            tr(
                "It has no release plan. For one, add the dam's limits to its TOML file, upload that, and "
                "fit again."
            )
        )
    if warning := format_low_skill_warning(reservoir.skill):
        st.warning(warning)
    stem = build_file_stem(reservoir.name)
    with st.container(horizontal=True):
        if st.button(tr("Forecast with it"), type="primary", icon=":material/water:"):
            session.add_reservoir(serialize_reservoir(reservoir))
            st.switch_page("pages/inflow.py")
        show_download_button(tr("Download the model"), f"{stem}.json", lambda: serialize_reservoir(reservoir))
        show_download_button(
            tr("Download its TOML file"), f"{stem}.toml", lambda: serialize_description(description)
        )
