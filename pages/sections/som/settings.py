"""Sidebar controls for training a custom SOM."""

import streamlit as st

from core.inflow.model import InflowModel
from core.language import tr
from core.published.inflow_fcc.map_view import (
    EPOCH_RANGE,
    SEED_RANGE,
    SIZE_RANGE,
    STORM_SETS,
    MapSettings,
    list_zone_storms,
)
from pages.common.state import view
from pages.sections.som.text import STORM_SET_NAMES

PARAMETER_NAMES = ("size", "seed", "epochs", "training_storms", "training_seasons")


def show_som_settings(model: InflowModel) -> MapSettings:
    """Show the training controls in the sidebar, and return the selected settings."""
    defaults, seasons = MapSettings(), [storm.season for storm in list_zone_storms(model)]
    full_range = min(seasons), max(seasons)
    with st.sidebar.expander(tr("Train your own map"), icon=":material/tune:"):
        size = view.bind_number(st.slider, tr("Cells along a side"), *SIZE_RANGE, "size", defaults.size)
        seed = view.bind_number(st.number_input, tr("Seed"), *SEED_RANGE, "seed", defaults.seed)
        epochs = view.bind_number(
            st.number_input, tr("Epochs"), *EPOCH_RANGE, "epochs", defaults.epochs, step=10
        )
        storm_set = view.bind_choice(
            st.radio,
            tr("Storms to train on"),
            STORM_SETS,
            "training_storms",
            defaults.storms,
            format_func=lambda code: str(STORM_SET_NAMES[code]),
        )
        season_range = view.bind_range(st.slider, tr("Seasons"), *full_range, "training_seasons")
    return MapSettings(size, seed, epochs, storm_set, None if season_range == full_range else season_range)


def show_custom_som_notice() -> None:
    """Show a notice that the SOM has custom settings, with a button that resets them."""

    def reset_settings() -> None:
        for name in PARAMETER_NAMES:
            view.set_param(name, None)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.info(tr("This map has your own settings. It changes no forecast: forecasts use the standard map."))
        st.button(tr("Back to the standard map"), on_click=reset_settings)
