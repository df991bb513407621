"""The Track map page: the self-organising map (SOM) of tracks, and the storm's cell in it."""

import streamlit as st

from core.language import tr
from core.published.inflow_fcc.map_view import MapSettings, build_map_view
from core.reporting.names import format_storm_name
from core.reporting.text.inflow import format_track_summary
from pages.common.state import session, view
from pages.common.widgets.charts import show_chart
from pages.common.widgets.text import (
    escape_markdown,
    format_bold_lead,
    show_method_expander,
    show_page_header,
)
from pages.sections.som.charts import build_track_vector_chart
from pages.sections.som.quality import show_classes, show_quality
from pages.sections.som.settings import show_custom_som_notice, show_som_settings
from pages.sections.som.text import format_cell_match
from pages.sections.som.tiles import show_tiles

scenario = session.get_scenario()
model = scenario.reservoir.model
storm_label = format_storm_name(scenario.storm)
forcing_track = scenario.forcing_track
settings = show_som_settings(model)
som = build_map_view(model, settings, forcing_track.track)
assert som.match is not None

show_page_header(
    tr("Track map (SOM)"),
    format_bold_lead(
        escape_markdown(format_cell_match(som.match, storm_label)),
        escape_markdown(format_track_summary(forcing_track, session.get_time_zone())),
    ),
    "SOM",
    "FCC",
    "TP, QP, TD",
)
file_name_prefix = f"{storm_label} SOM {settings.size}x{settings.size}"
if settings != MapSettings():
    show_custom_som_notice()
    seasons = " ".join(map(str, settings.seasons or ()))
    file_name_prefix += f" seed {settings.seed} epochs {settings.epochs} {settings.storms} {seasons}"

tabs = view.bind_tabs(
    {
        "tracks": tr("Tracks"),
        "weights": tr("Weights"),
        "fccs": tr("FCCs"),
        "quality": tr("Quality"),
        "classes": tr("CWA classes"),
        "vector": tr("Grid and vector"),
    }
)
active_tab = next(code for code, tab in tabs.items() if tab.open)
with tabs[active_tab]:
    if active_tab == "quality":
        show_quality(som, file_name_prefix)
    elif active_tab == "classes":
        show_classes(som, file_name_prefix)
    elif active_tab == "vector":
        show_chart(build_track_vector_chart(model.grid, forcing_track.track), f"{storm_label} track vector")
    else:
        show_tiles(som, active_tab, file_name_prefix)

if (explanation := show_method_expander()).open:
    with explanation:
        st.markdown(
            tr(
                "Each track becomes a vector $x$. The grid squares that it crosses have weights of 1 to 4, "
                "highest for the smallest squares, and their neighbours have a small weight. Training "
                "pulls each cell's weights $w$ toward the tracks that fall in it or beside it. A storm "
                "falls in the cell with the nearest weights."
            )
        )
        st.latex(
            r"w \leftarrow w + \eta\, h\,(x - w), \qquad "
            r"Q(t) = V\, \frac{d}{dt}\,\mathrm{FCC}\!\left(\frac{t - t_0}{T_D}\right)"
        )
        st.markdown(
            tr(
                "The published forecast stretches a matched flood's FCC over the duration $T_D$, and "
                "multiplies it by the volume $V$ of the rain. The Inflow page draws it. The storm's own "
                "flood is excluded from the map."
            )
        )
        show_chart(build_track_vector_chart(model.grid, forcing_track.track), f"{storm_label} track vector")
