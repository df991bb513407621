"""The sidebar controls that all pages share: storm, time, agency, reservoir and preferences."""

from contextlib import suppress
from datetime import timedelta

import numpy as np
import streamlit as st

from core.arrays import HOUR
from core.errors import InputError
from core.language import LANGUAGES, tr
from core.reporting.names import translate_name
from core.reservoir.reservoir import list_reservoir_files
from core.track_forecast.official import list_storm_agencies
from core.tracks.forecasters import is_official_name
from pages.common.private_api import translate_streamlit_labels
from pages.common.state import link, parse_cache, registry, session, storms, training, workspaces
from pages.common.state.client import get_user_store
from pages.common.state.notifications import report_input_errors
from pages.common.state.session import bind_value
from pages.common.state.store import RETENTION_DAYS, is_store_persistent
from pages.common.state.workspaces import WorkspaceInfo
from pages.common.widgets.setting_input import show_setting
from pages.common.widgets.text import format_glossary

TIME_SLIDER_MARGIN = 24 * HOUR  # extent of the slider after the last fix
CONSENSUS_OPTION = ""  # no agency has an empty name
# The session keys that "Clear all my data" does not delete.
_PRESERVED_SESSION_KEYS = {"user_store", "page", "restored", "language", "is_language_explicit", "utc"}


def show_storm_selector() -> None:
    """Draw the storm selector, which lists this browser's workspaces before the archive's storms."""
    state = session.get_state()
    scenario, infos = state.scenario, workspaces.list_infos()
    archive_tracks = scenario.archive.by_caption
    captions = {key: _format_caption(key, info) for key, info in infos.items() if info.is_listed}
    caption = None
    if workspaces.is_archive_storm(state.workspace_id):
        caption = next(
            (caption for caption, track in archive_tracks.items() if track is scenario.storm), None
        )
    if caption is None and state.workspace_id not in captions:
        info = infos.get(state.workspace_id) or WorkspaceInfo(scenario.storm.caption, scenario.storm.source)
        captions = {state.workspace_id: _format_caption(state.workspace_id, info)} | captions
    workspace_ids = _deduplicate_captions(captions)
    caption = caption or next(text for text, key in workspace_ids.items() if key == state.workspace_id)

    def select_by_caption(selected_caption: str) -> None:
        if selected_caption in workspace_ids:
            session.select_storm(workspace_ids[selected_caption])
        else:
            storms.select_track(archive_tracks[selected_caption])

    st.selectbox(
        tr("Storm"),
        list(workspace_ids | archive_tracks),
        help=tr("Type a name (English or Chinese), a number or a season."),
        **bind_value("storm_picker", caption, select_by_caption),
    )


def show_time_controls() -> None:
    """Draw the issue time slider, the mode selector and, where it applies, the `reveal` toggle."""
    scenario, time_zone = session.get_scenario(), session.get_time_zone()
    storm = scenario.storm
    now = scenario.at or scenario.newest_input_time
    if scenario.is_replay and scenario.at is None:
        with suppress(InputError):
            now = scenario.now
    first_hour = (storm.time[0] + HOUR - np.timedelta64(1, "s")).astype("datetime64[h]")
    last_hour = max(storm.last_observed_time + TIME_SLIDER_MARGIN, now).astype("datetime64[h]")
    st.slider(
        tr("Now ({zone})", zone=time_zone.name),
        time_zone.to_local_datetime(first_hour),
        time_zone.to_local_datetime(last_hour),
        step=timedelta(hours=1),
        format="MM/DD HH:mm",
        help=format_glossary("issue time"),
        **bind_value(
            "now_picker",
            time_zone.to_local_datetime(np.clip(now.astype("datetime64[h]"), first_hour, last_hour)),
            lambda selected: session.update_settings(at=time_zone.to_utc(selected)),
        ),
    )
    show_setting(
        "mode",
        widget="segmented_control",
        options=("replay", "forecast"),
        required=True,
        help=format_glossary("Replay", "Forecast"),
        width="stretch",
    )
    if not scenario.is_replay and (scenario.reveal or now < storm.last_observed_time):
        show_setting("reveal")


def show_agency_selector() -> None:
    """Draw the agency selector, if an agency is selected or a forecast has bulletins from several."""
    scenario = session.get_scenario()
    agency_names = {name.casefold(): name for name in list_storm_agencies(scenario.available_track)}
    if scenario.agency is None and (scenario.is_replay or len(agency_names) < 2):
        return
    selected = (
        CONSENSUS_OPTION
        if scenario.agency is None
        else agency_names.setdefault(scenario.agency.casefold(), scenario.agency)
    )
    st.selectbox(
        tr("Track forecast source"),
        [CONSENSUS_OPTION, *agency_names.values()],
        format_func=lambda name: (
            (name if is_official_name(name) else tr("{model} model", model=name)) or tr("Consensus")
        ),
        help=tr(
            "The consensus is the mean of the agencies' forecasts, or of the models' if none is current."
        ),
        **bind_value("agency_picker", selected, lambda name: session.update_settings(agency=name or None)),
    )


def show_reservoir_selector() -> None:
    """Draw the reservoir selector, if there are two or more reservoirs."""
    shared_names = {key: translate_name(key.replace("-", " ").title()) for key in list_reservoir_files()}
    keys_by_name = _deduplicate_captions(shared_names | registry.list_private_reservoirs())
    if len(keys_by_name) > 1:
        selected_key = session.get_state().workspace.reservoir_key
        selected_name = next((name for name, key in keys_by_name.items() if key == selected_key), None)
        st.selectbox(
            tr("Reservoir"),
            keys_by_name,
            **bind_value(
                "reservoir_picker", selected_name, lambda name: session.select_reservoir(keys_by_name[name])
            ),
        )


def show_preferences() -> None:
    """Draw the language and time zone controls, and the panel for the stored data."""
    translate_streamlit_labels()
    st.segmented_control(
        "Language 語言",
        LANGUAGES,
        format_func=LANGUAGES.__getitem__,
        required=True,
        label_visibility="collapsed",
        width="stretch",
        **bind_value(
            "language_picker",
            link.get_language(),
            lambda code: link.set_preferences(language=code, is_language_explicit=True),
        ),
    )
    st.toggle(
        tr("Times in UTC"),
        **bind_value("utc_picker", st.session_state["utc"], lambda is_utc: link.set_preferences(utc=is_utc)),
    )
    if (expander := st.expander(tr("Your data"), key="your_data", on_change="rerun")).open:
        expander.caption(
            tr(
                "What you upload and type is stored on the server for this browser only, until {days} days "
                "after your last visit. It takes {size:,.1f} MB.",
                days=RETENTION_DAYS,
                size=get_user_store().get_usage_mb(),
            )
        )
        if not is_store_persistent():
            expander.warning(
                tr("This server cannot write to its storage directory, so a restart will clear your data.")
            )
        expander.button(tr("Clear all my data"), on_click=_clear_user_data, icon=":material/delete:")


@report_input_errors()
def _clear_user_data() -> None:
    parse_cache.clear_client_entries()
    training.clear_client_runs()
    get_user_store().clear()
    for key in set(st.session_state) - _PRESERVED_SESSION_KEYS:
        del st.session_state[key]
    session.resume_selection()


def _format_caption(workspace_id: str, info: WorkspaceInfo) -> str:
    if workspaces.has_prefix(workspace_id, workspaces.WATCH_PREFIX):
        return tr("Watch: {storm}", storm=info.caption)
    if info.parent_id is None:
        return f"{info.caption} ({tr(info.source)})"
    if workspaces.has_prefix(info.parent_id, workspaces.WATCH_PREFIX):
        return tr("Trial: {storm}", storm=info.caption)
    return tr("Copy: {storm}", storm=info.caption)


def _deduplicate_captions(captions: dict[str, str]) -> dict[str, str]:
    """Invert `captions` to keys by caption, appending " #N" to each repeated caption."""
    keys: dict[str, str] = {}
    for key, caption in captions.items():
        candidates = (
            caption if count == 1 else f"{caption} #{count}" for count in range(1, len(captions) + 1)
        )
        keys[next(text for text in candidates if text not in keys)] = key
    return keys
