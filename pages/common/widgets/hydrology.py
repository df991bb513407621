"""Widgets shared by the inflow and release pages: the rain total, and the download of gauge records."""

from typing import Any

import streamlit as st

from core.errors import InputError, MissingRecordsError
from core.inflow.event import find_rain_event
from core.language import tr
from core.reporting.text.inflow import format_rain_period
from core.reservoir.gauge_records import load_reservoir_records
from core.workspace.scenario import Scenario
from pages.common.state import session
from pages.common.state.notifications import report_input_errors
from pages.common.widgets.dataset_downloads import show_dataset_download
from pages.common.widgets.setting_input import show_setting
from pages.common.widgets.text import escape_markdown

_MEASURED_RAIN: dict[str, Any] = {"rain_mm": "measured", "rain_high_mm": None, "rain_basis": "catchment"}


def show_rain_controls() -> None:
    """Draw the rain total input and, for a typed total, the inputs for its upper bound and basis."""
    scenario = session.get_scenario()
    total_mm, high_mm = scenario.hydrologic_inputs.rain_total_mm, scenario.rain_high_mm

    def set_total(new_total_mm: float | None) -> None:
        is_high_valid = new_total_mm is not None and high_mm is not None and new_total_mm <= high_mm
        basis = "catchment" if new_total_mm is None else scenario.rain_basis
        session.update_settings(
            rain_mm=new_total_mm, rain_high_mm=high_mm if is_high_valid else None, rain_basis=basis
        )

    show_setting(
        "rain_mm",
        st.sidebar,
        placeholder=tr("Estimated from the track")
        if scenario.hydrologic_inputs.rain_forecast is None
        else tr("From your rain forecast"),
        format="%.0f",
        **session.bind_value("rain_picker", total_mm, set_total),
    )
    model, forcing_track = scenario.reservoir.model, scenario.forcing_track
    period = format_rain_period(
        find_rain_event(model.select_fit(forcing_track.track), model.site, forcing_track),
        session.get_time_zone(),
    )
    if total_mm is not None and scenario.rain_mm == "measured":
        st.sidebar.caption(tr("This is the measured mean over the catchment."))
        return
    st.sidebar.caption(tr("The rain from {period}.", period=period))
    if scenario.rain_mm != "measured" and (measured_mm := _find_measured_total(scenario)) is not None:
        st.sidebar.button(
            tr("Reset to the measured {total:,.0f} mm", total=measured_mm),
            key="reset_rain_mm",
            on_click=report_input_errors()(session.update_settings),
            kwargs=_MEASURED_RAIN,
            type="tertiary",
            icon=":material/undo:",
        )
    if total_mm is None and scenario.rain_basis == "catchment":
        return
    show_setting("rain_high_mm", st.sidebar)
    show_setting("rain_basis", st.sidebar, "radio")


def _find_measured_total(scenario: Scenario) -> float | None:
    return scenario.but(**_MEASURED_RAIN).hydrologic_inputs.rain_total_mm if scenario.is_replay else None


def show_records_download(purpose: str) -> None:
    """If the reservoir's gauge records are missing, state that `purpose` needs them and draw a download."""
    try:
        load_reservoir_records(session.get_scenario().reservoir)
    except MissingRecordsError as error:
        st.caption(tr("The gauge records are needed for this: {purpose}.", purpose=purpose))
        show_dataset_download(error.dataset, purpose)
    except InputError as error:
        st.caption(escape_markdown(str(error)))
