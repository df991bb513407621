"""The catchment step: the reservoir's name, location and area, with a map for clicking its centre."""

from functools import lru_cache
from typing import Any

import numpy as np
import pydeck
import shapely
import streamlit as st

from core.arrays import Floats
from core.geo import load_land_rings
from core.language import tr
from core.records.site import FLOOD_CMS_PER_KM2, Site
from core.reporting.charts import maps, theme
from core.tracks.track import Track
from pages.common.state import view
from pages.common.widgets.charts import show_map

PAGE = "own_reservoir"
# Keyed by field of `Site`. The field name is also the URL parameter.
_FIELD_RANGES = {
    "lat": (0.0, 60.0),
    "lon": (95.0, 180.0),
    "area_km2": (0.1, 1e6),
    "flood_peak_cms": (0.1, 1e6),
}
_MAX_NAME_LENGTH = 60

TAIWAN_CENTRE = (23.7, 121.0)
# A map click reports the clicked object, not its coordinates, so the land is covered with transparent dots: a
# fine grid around the view centre, and a coarse grid over the rest of the basin.
_FINE_STEP_DEG, _FINE_HALF_WIDTH_DEG, _COARSE_STEP_DEG = 0.03, 2, 1.0
_MAP_HEIGHT_PX = 460
_ZOOM = 6.3  # Fits the length of Taiwan in `_MAP_HEIGHT_PX`.
_BASIN_BOUNDS = ((0, 50), (100, 150))  # Latitude range, longitude range.
_DOT_RADIUS_M_PER_DEG = 80_000  # Just over half a cell's diagonal, so the dots leave no gaps.
_TOWNS = {  # (lon, lat)
    "台北 Taipei": (121.56, 25.04),
    "台中 Taichung": (120.68, 24.14),
    "高雄 Kaohsiung": (120.3, 22.63),
    "花蓮 Hualien": (121.61, 23.99),
    "台東 Taitung": (121.15, 22.76),
    "嘉義 Chiayi": (120.45, 23.48),
}


def show_catchment_form() -> dict[str, Any] | None:
    """Show the form and the map. Return the `Site` fields, or None while a required field is blank."""
    map_column, form_column = st.columns([3, 2])
    with form_column:
        name = view.bind_text(st.text_input, tr("Name"), "name", max_chars=_MAX_NAME_LENGTH).strip()
        with st.container(horizontal=True):
            lat = _show_number_input(tr("Latitude, °N"), "lat", format="%.3f", step=0.01)
            lon = _show_number_input(tr("Longitude, °E"), "lon", format="%.3f", step=0.01)
        area_km2 = _show_number_input(tr("Catchment area, km²"), "area_km2", format="%g", step=10.0)
        default_flood_text = f"{area_km2 * FLOOD_CMS_PER_KM2:,.0f}" if area_km2 else ""
        flood_cms = _show_number_input(
            tr("Smallest flood peak, m³/s (optional)"),
            "flood_peak_cms",
            format="%g",
            step=10.0,
            placeholder=default_flood_text,
            help=tr(
                "A storm brought a flood if the inflow reached this, or a day's mean reached half of it."
            ),
        )
    centre = None if lat is None or lon is None else (lat, lon)
    with map_column:
        show_map(
            build_catchment_deck(centre, area_km2),
            "catchment_map",
            _MAP_HEIGHT_PX,
            on_select=_handle_map_click,
        )
        st.caption(
            tr("Click the centre of the catchment, not the dam. The circle has the area that you give.")
        )
    if not name or centre is None or area_km2 is None:
        return None
    return {"name": name, "lat": lat, "lon": lon, "area_km2": area_km2, "flood_peak_cms": flood_cms}


def populate_form(site: Site) -> None:
    """Set the form's fields to the values of `site`."""
    for field in ("name", *_FIELD_RANGES):
        value = getattr(site, field)
        view.set_param(field, None if value is None else str(value), PAGE)


def build_catchment_deck(centre: tuple[float, float] | None, area_km2: float | None) -> pydeck.Deck:
    """Build the clickable map, with a circle of `area_km2` at `centre` (lat, lon).

    The `at` field of a clicked row holds (lon, lat).
    """
    lat, lon = _get_view_centre(centre)
    towns = [{"at": position, "text": name, "radius": 3} for name, position in _TOWNS.items()]
    # New layer ids after each click clear Streamlit's selection, which would dim the rest of the map.
    layers = [
        _build_clickable_layer(f"basin {centre}", *_BASIN_BOUNDS, _COARSE_STEP_DEG),
        _build_clickable_layer(
            f"nearby {centre}", _get_fine_grid_range(lat), _get_fine_grid_range(lon), _FINE_STEP_DEG
        ),
        maps.build_point_layer("towns", towns, theme.MEASURED),
        maps.build_text_layer("town-names", towns, theme.MEASURED, 12, get_pixel_offset=[0, 12]),
    ]
    if centre is not None:
        position = [{"at": centre[::-1], "radius": 5}]
        radius_m = 1000 * float(np.sqrt((area_km2 or 0) / np.pi))
        style = {"get_radius": radius_m, "get_fill_color": theme.to_rgba(theme.RESERVOIR, 0.35)}
        layers.append(maps.build_layer("ScatterplotLayer", "area", position, get_position="at", **style))
        layers.append(maps.build_point_layer("centre", position, theme.RESERVOIR))
    deck = maps.build_deck(layers, [Track.from_arrays("", [0], [lat], [lon])])
    deck.initial_view_state = pydeck.ViewState(latitude=lat, longitude=lon, zoom=_ZOOM)
    return deck


def _get_view_centre(centre: tuple[float, float] | None) -> tuple[float, float]:
    """Return the view centre, which is constant while `centre` is in view so that a click does not pan."""
    if centre is None or np.abs(np.subtract(centre, TAIWAN_CENTRE)).max() < _FINE_HALF_WIDTH_DEG:
        return TAIWAN_CENTRE
    return round(centre[0]), round(centre[1])


def _get_fine_grid_range(centre_deg: float) -> tuple[float, float]:
    return centre_deg - _FINE_HALF_WIDTH_DEG, centre_deg + _FINE_HALF_WIDTH_DEG


def _build_clickable_layer(
    layer_id: str, lat_range: tuple[float, float], lon_range: tuple[float, float], step_deg: float
) -> pydeck.Layer:
    rows = [
        {"at": [lon, lat], "label": f"{lat}°N {lon}°E"}
        for lon, lat in _compute_land_points(lat_range, lon_range, step_deg).tolist()
    ]
    style = {"get_radius": step_deg * _DOT_RADIUS_M_PER_DEG, "get_fill_color": theme.to_rgba(theme.FAINT, 0)}
    return maps.build_layer("ScatterplotLayer", layer_id, rows, get_position="at", **style)


@lru_cache(maxsize=8)
def _compute_land_points(
    lat_range: tuple[float, float], lon_range: tuple[float, float], step_deg: float
) -> Floats:
    lon, lat = np.meshgrid(np.arange(*lon_range, step_deg), np.arange(*lat_range, step_deg))
    land = shapely.MultiPolygon([shapely.Polygon(ring) for ring in load_land_rings("basin")])
    shapely.prepare(land)
    is_land = shapely.contains_xy(land, lon, lat)
    return np.column_stack([lon[is_land], lat[is_land]]).round(3)


def _show_number_input(label: str, field: str, **widget_options: Any) -> float | None:
    default: Any = None
    value: float | None = view.bind_number(
        st.number_input, label, *_FIELD_RANGES[field], field, default, value=None, **widget_options
    )
    return value


def _handle_map_click() -> None:
    for dots in st.session_state["catchment_map"].selection.objects.values():
        for field, degrees in zip(("lon", "lat"), dots[0]["at"], strict=True):
            view.set_param(field, str(degrees), PAGE)
