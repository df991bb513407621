"""A baseline page: one control, and the charts and maps recorded from a real page at each step."""

import json
import os
from pathlib import Path

import plotly.graph_objects as go
import pydeck
import streamlit as st

RECORDING_DIRECTORY = Path(os.environ["FIGURE_RECORDING_DIRECTORY"])
RECORDED_LAND_URL = "land.json"  # The dashboard's route, which this server does not have.


class PrerenderedDeck(pydeck.Deck):
    def __init__(self, spec):
        super().__init__()
        self.spec = spec

    def to_json(self):
        return self.spec


@st.cache_resource
def load_land_json():
    return (RECORDING_DIRECTORY / "land").read_bytes()


@st.cache_resource
def load_recording(name, land_url):
    """Return the figures and their sizes at each step. The maps fetch the land polygons from `land_url`."""
    steps = json.loads((RECORDING_DIRECTORY / f"{name}.json").read_text("utf-8"))
    for figure in (figure for figures in steps for figure in figures):
        spec = figure["spec"].replace(RECORDED_LAND_URL, land_url)
        figure["chart"] = PrerenderedDeck(spec) if figure["is_map"] else go.Figure(json.loads(spec))
    return steps


st.set_page_config(layout="wide", initial_sidebar_state=270)
st.header("Bare")
step = st.sidebar.slider("Now", 0, 50) + st.sidebar.number_input("Number", 0, 50)
if "recording" in st.query_params:
    land_url = st.runtime.get_instance().media_file_mgr.add(load_land_json(), "application/json", "land")
    steps = load_recording(st.query_params["recording"], land_url.removeprefix("/"))
    with st.container(horizontal=True, gap=None):
        for index, figure in enumerate(steps[step]):
            show_figure = st.pydeck_chart if figure["is_map"] else st.plotly_chart
            show_figure(figure["chart"], key=f"figure{index}", **figure["size"])
else:
    st.plotly_chart(go.Figure(go.Scatter(y=[x ** (2 + step / 10) for x in range(145)])))
