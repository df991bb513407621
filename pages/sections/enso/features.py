"""Selection of tri-plot features and steering winds, shared by the Tri-plots and the Isomap tabs."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
import streamlit as st

from core.digest import compute_digest
from core.enso.groups import StormGroup, is_warm
from core.errors import InputError
from core.language import join_list_items, tr
from core.published.enso_triplots.features import (
    FEATURE_RANGES,
    STEERING_COLUMNS,
    build_point_sets,
    compute_fix_features,
    filter_by_wind_coverage,
)
from core.published.enso_triplots.triplot import BoxCounts, count_boxes
from core.reporting.text.enso import FEATURE_NAMES, format_episodes_credit, format_steering_credit
from core.tracks.archive import Archive
from pages.common.state import parse_cache, session, view
from pages.common.state.client import get_user_store
from pages.common.state.notifications import report_input_errors
from pages.common.widgets.files import show_file_uploader
from pages.common.widgets.text import escape_markdown

STORE_PREFIX = "enso_winds"


@dataclass(frozen=True)
class FeatureSelection:
    """The selected `features`, their values in `fixes`, and the episode `groups` that the winds cover."""

    groups: list[StormGroup]
    fixes: pd.DataFrame
    features: list[str]
    credit: str

    def compute_box_counts(self, groups: Sequence[StormGroup]) -> BoxCounts:
        """Compute the box counts of `groups` in the selected features."""
        return count_boxes(build_point_sets(groups, self.fixes, self.features))

    @property
    def file_suffix(self) -> str:
        """The feature list as a part of a file name."""
        return "all features" if len(self.features) == len(FEATURE_RANGES) else " ".join(self.features)


def select_features(
    archive: Archive, enso_index: str, groups: list[StormGroup], min_episodes_per_phase: int = 0
) -> FeatureSelection:
    """Show the feature and wind inputs in the sidebar, and return the selection.

    Raise `InputError` if the wind files cover no episode, or fewer than `min_episodes_per_phase` of either
    phase.
    """
    with st.sidebar, st.expander(tr("Features and winds")):
        features = view.bind_choices(
            st.pills,
            tr("Features"),
            FEATURE_RANGES,
            "features",
            FEATURE_RANGES,
            format_func=lambda code: str(FEATURE_NAMES[code]),
            selection_mode="multi",
            help=tr(
                "The steering wind carries the storm along: u is its eastward part, and v its northward part."
            ),
        )
        files = _show_wind_uploader()
    feature_names = join_list_items(str(FEATURE_NAMES[feature]) for feature in features)
    credit = tr(". ").join(
        [tr("Features: {names}", names=feature_names), archive.credit, format_episodes_credit(enso_index)]
    )
    if not set(features) & set(STEERING_COLUMNS):
        if files:
            st.caption(tr("Your wind files are not used, because no steering wind is among the features."))
        return FeatureSelection(groups, compute_fix_features(archive), features, credit)
    credit = tr(". ").join([credit, format_steering_credit(bool(files))])
    if not files:
        return FeatureSelection(groups, compute_fix_features(archive), features, credit)

    fixes = _load_wind_features(archive, files)
    covered_groups = filter_by_wind_coverage(groups, fixes)
    _validate_coverage(covered_groups, min_episodes_per_phase)
    if len(covered_groups) < len(groups):
        st.caption(
            tr(
                "Your wind files cover {count} of the {total} episodes. The others are excluded.",
                count=len(covered_groups),
                total=len(groups),
            )
        )
    return FeatureSelection(covered_groups, fixes, features, credit)


def _validate_coverage(covered_groups: list[StormGroup], min_episodes_per_phase: int) -> None:
    el_nino_count = int(is_warm(covered_groups).sum())
    la_nina_count = len(covered_groups) - el_nino_count
    if not covered_groups or min(el_nino_count, la_nina_count) < min_episodes_per_phase:
        raise InputError(
            "The wind files were read, but they cover only {el_nino} El Niño and {la_nina} La Niña "
            "episodes, which is too few for this view. Add files for more years, or remove them, under "
            "Features and winds.",
            el_nino=el_nino_count,
            la_nina=la_nina_count,
        )


def _show_wind_uploader() -> dict[str, str]:
    """Show the uploader, and return the names of the user's stored wind files, by digest."""
    help_text = tr(
        "NCEP (uwnd, vwnd) or ERA5 (u, v) netCDF files: six-hourly, daily or monthly. "
        "Without them, the storm's own motion is used."
    )
    show_file_uploader(tr("300 hPa winds"), "enso_winds", help_text, _save_wind_file, accepts_multiple=True)
    files = {
        key: name.decode() for key, name in get_user_store().get_by_prefix(f"{STORE_PREFIX}/name").items()
    }
    if files:
        st.caption(escape_markdown(", ".join(files.values())))
        st.button(tr("Remove the wind files"), on_click=_delete_wind_files, args=(files,))
    return files


def _save_wind_file(name: str, data: bytes) -> None:
    from core.published.enso_triplots.winds import check_wind_file  # xarray is slow to import.

    check_wind_file(name, data)
    key = compute_digest(data)
    get_user_store().put(f"{STORE_PREFIX}/data/{key}", data)
    get_user_store().put(f"{STORE_PREFIX}/name/{key}", name.encode())


@report_input_errors()
def _delete_wind_files(files: dict[str, str]) -> None:
    for key in files:
        get_user_store().delete(f"{STORE_PREFIX}/name/{key}")
        get_user_store().delete(f"{STORE_PREFIX}/data/{key}")


def _load_wind_features(archive: Archive, files: dict[str, str]) -> pd.DataFrame:
    """Sample the winds at each fix. Files are read one at a time, oldest first, so newer ones override."""
    from core.published.enso_triplots.winds import assign_reanalysis_winds

    file_contents = (
        (files[key], get_user_store().get(f"{STORE_PREFIX}/data/{key}") or b"") for key in reversed(files)
    )
    size_bytes = sum(get_user_store().get_size_bytes(f"{STORE_PREFIX}/data/{key}") for key in files)
    cache_key = session.get_state().query_params["archive"], *files
    return parse_cache.unwrap_result(
        parse_cache.get_or_compute(
            "winds",
            cache_key,
            lambda: assign_reanalysis_winds(compute_fix_features(archive), file_contents),
            size_bytes,
        )
    )
