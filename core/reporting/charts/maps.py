"""Interactive pydeck maps and their layers, which need no tile server."""

import base64
import json
from collections.abc import Sequence
from copy import copy
from functools import cache
from typing import Any

import numpy as np
import pydeck

from ...arrays import Floats
from ...geo import load_land_rings
from ...language import Message, get_language
from ...reservoir.reservoir import Reservoir
from ...times import DisplayZone
from ...tracks.intensity import classify_intensity
from ...tracks.track import Track
from ..names import format_storm_name, translate_name
from ..text.storm import format_fix_details
from . import theme
from .geometry import compute_extent, to_path

# An empty map style. With any other value, including None, the browser requests tiles from Carto.
NO_TILES = 'data:application/json,{"version":8,"sources":{},"layers":[]}'
PLACE_LABELS = {
    Message("China"): (112.5, 28.5),
    Message("Japan"): (139.0, 36.6),
    Message("Korea"): (127.8, 36.5),
    Message("Philippines"): (122.5, 12.6),
    Message("Vietnam"): (107.2, 14.5),
    Message("Guam"): (144.8, 12.6),
    Message("Okinawa"): (128.6, 27.3),
    Message("Hawaii"): (203.0, 22.8),
}
MIN_MAP_SIZE_PX = (640, 380)  # width and height on a tablet
PHONE_MAP_WIDTH_PX = 330  # on a 390 px screen
WORLD_WIDTH_PX = 512  # deck.gl's 360° at zoom 0
VIEW_STEP_DEG = 4


class _CompactDeck(pydeck.Deck):  # type: ignore[misc]
    def to_json(self) -> str:
        """Serialise without indentation, which makes pydeck's own output slow to produce and large.

        pydeck serialises only the settings. The layers' data, which is most of the output, bypasses it.
        """
        settings = copy(self)
        settings.layers = [_with_data(layer, []) for layer in self.layers]
        spec = json.loads(pydeck.Deck.to_json(settings))
        for layer_spec, layer in zip(spec["layers"], self.layers, strict=True):
            layer_spec["data"] = layer.data
        return _to_compact_json(spec)


def build_layer(
    layer_type: str, layer_id: str, rows: list[dict[str, Any]], **properties: Any
) -> pydeck.Layer:
    """Build a pydeck layer from `rows`. A row's `label`, if present, is its plain-text tooltip."""
    return pydeck.Layer(
        layer_type, rows, id=layer_id, pickable=bool(rows and "label" in rows[0]), **properties
    )


def build_path_layer(
    layer_id: str, rows: list[dict[str, Any]], colour: str, width_px: float = 2, opacity: float = 1
) -> pydeck.Layer:
    """Build a line layer. Each row has a `path` and, optionally, a tooltip `label`."""
    return build_layer(
        "PathLayer",
        layer_id,
        rows,
        get_path="path",
        get_color=theme.to_rgba(colour, opacity),
        width_min_pixels=width_px,
        width_max_pixels=width_px,
        joint_rounded=True,
    )


def build_point_layer(layer_id: str, rows: list[dict[str, Any]], colour: str | None = None) -> pydeck.Layer:
    """Build a point layer. Each row has `at`, `radius` in pixels and, if `colour` is None, a `colour`."""
    return build_layer(
        "ScatterplotLayer",
        layer_id,
        rows,
        get_position="at",
        get_fill_color="colour" if colour is None else theme.to_rgba(colour),
        get_radius="radius",
        radius_units="'pixels'",
    )


def build_polygon_layer(layer_id: str, rings: Sequence[Floats], colour: str, opacity: float) -> pydeck.Layer:
    """Build a layer of filled polygons without outlines, from `rings` of (lon, lat)."""
    rows = [{"ring": ring.round(2).tolist()} for ring in rings]
    fill = theme.to_rgba(colour, opacity)
    return build_layer("PolygonLayer", layer_id, rows, get_polygon="ring", get_fill_color=fill, stroked=False)


def build_text_layer(
    layer_id: str, rows: list[dict[str, Any]], colour: str, size_px: int, **properties: Any
) -> pydeck.Layer:
    """Build a text layer. Each row has a position `at` and a `text`."""
    return build_layer(
        "TextLayer",
        layer_id,
        rows,
        get_position="at",
        get_text="text",
        get_color=theme.to_rgba(colour),
        get_size=size_px,
        font_family="'sans-serif'",
        character_set="'auto'",
        font_settings={"fontSize": 26},
        **properties,
    )


def build_storm_layers(
    track: Track, time_zone: DisplayZone, now: np.datetime64 | None = None
) -> list[pydeck.Layer]:
    """Build the track, with fixes coloured by intensity. The fix at `now` (default: last) is larger."""
    now = track.time[-1] if now is None else now
    path, intensity_classes, name = to_path(track), classify_intensity(track), format_storm_name(track)
    fixes = [
        {
            "at": path[index],
            "colour": theme.to_rgba(theme.INTENSITY[intensity_classes[index]]),
            "radius": 8 if time == now else 4.5,
            "label": f"{name}\n{time_zone.format_time_with_zone(time)}\n{format_fix_details(track, index)}",
        }
        for index, time in enumerate(track.time)
    ]
    return [
        build_path_layer("storm", [{"path": path}], theme.MEASURED, 2.5),
        build_point_layer("fixes", fixes),
    ]


def build_deck(
    layers: Sequence[pydeck.Layer],
    focus: Sequence[Track],
    reservoir: Reservoir | None = None,
    centre: Track | None = None,
) -> pydeck.Deck:
    """Draw `layers` over the land and a graticule, in a view that fits the `focus` tracks and `reservoir`.

    A phone shows only the middle of the view, so that part contains `reservoir` and `centre`.
    """
    reservoir_layers = [] if reservoir is None else _build_reservoir_layers(reservoir)
    return _CompactDeck(
        [*_build_background_layers(get_language()), *layers, *reservoir_layers],
        initial_view_state=_compute_view_state(focus, reservoir, centre),
        map_style=NO_TILES,
        tooltip={"text": "{label}"},
    )


def with_land_url(deck: pydeck.Deck, url: str) -> pydeck.Deck:
    """Return a copy of `deck` that fetches the land polygons once from `url`, instead of embedding them.

    `url` must serve the result of `encode_land_json`.
    """
    deck_copy = copy(deck)
    deck_copy.layers = [_with_data(layer, url) if layer.id == "land" else layer for layer in deck.layers]
    return deck_copy


@cache
def encode_land_json() -> bytes:
    """Encode the basin's land polygons as the JSON data of the land layer."""
    return _to_compact_json([{"ring": ring.tolist()} for ring in load_land_rings("basin")]).encode()


def _compute_view_state(
    focus: Sequence[Track], reservoir: Reservoir | None, centre: Track | None
) -> pydeck.ViewState:
    """Fit the view, with its edges rounded outward so that it stays fixed while the storm moves within it."""
    (west, east), (south, north) = map(_round_outward, compute_extent(focus, reservoir))
    bottom, top = np.degrees(np.arcsinh(np.tan(np.radians([south, north]))))  # Mercator
    degrees_per_px = max((east - west) / MIN_MAP_SIZE_PX[0], (top - bottom) / MIN_MAP_SIZE_PX[1])
    longitude = (west + east) / 2
    if reservoir is not None:
        left, right = _round_outward(compute_extent([] if centre is None else [centre], reservoir)[0])
        degrees_per_px = max(degrees_per_px, (right - left) / PHONE_MAP_WIDTH_PX)
        half_phone_deg = degrees_per_px * PHONE_MAP_WIDTH_PX / 2
        longitude = min(max(longitude, right - half_phone_deg), left + half_phone_deg)
    return pydeck.ViewState(
        longitude=float(longitude),
        latitude=float(np.degrees(np.arctan(np.sinh(np.radians(bottom + top) / 2)))),
        zoom=float(np.log2(360 / WORLD_WIDTH_PX / degrees_per_px)),
    )


def _round_outward(edges: Floats) -> Floats:
    low, high = edges / VIEW_STEP_DEG
    return np.array([np.floor(low) * VIEW_STEP_DEG, np.ceil(high) * VIEW_STEP_DEG])


def _build_reservoir_layers(reservoir: Reservoir) -> list[pydeck.Layer]:
    position = [reservoir.lon, reservoir.lat]
    marker = {
        "at": position,
        "colour": theme.to_rgba(theme.RESERVOIR),
        "radius": 6,
        "label": translate_name(reservoir.name),
    }
    label = {"at": position, "text": translate_name(reservoir.name)}
    return [
        build_point_layer("reservoir", [marker]),
        build_text_layer("reservoir-name", [label], theme.RESERVOIR, 14, get_pixel_offset=[0, -16]),
    ]


@cache
def _build_background_layers(language: str) -> list[pydeck.Layer]:
    """Build the graticule, the land and the labels. `language` is the cache key.

    The data is passed as URLs, so that deck.gl does not parse and triangulate it again on a rerun.
    """
    lons, lats = range(70, 271, 10), range(-20, 61, 10)
    lines = [[[x, -20], [x, 68]] for x in lons] + [[[70, y], [270, y]] for y in lats]
    labels = [{"at": [x, 10.5], "text": f"{x}°E" if x <= 180 else f"{360 - x}°W"} for x in lons]
    labels += [{"at": [x, y + 0.5], "text": f"{y}°N"} for y in lats if y > 10 for x in (135, 175)]
    labels += [{"at": position, "text": str(name)} for name, position in PLACE_LABELS.items()]
    graticule = build_path_layer("graticule", [{"path": line} for line in lines], theme.FAINT, 1, 0.3)
    label_layer = build_text_layer("places", labels, theme.MEASURED, 12)
    for layer in (graticule, label_layer):
        layer.data = _to_data_url(_to_compact_json(layer.data).encode())
    land = build_layer(
        "PolygonLayer",
        "land",
        [],
        get_polygon="ring",
        get_fill_color=theme.to_rgba(theme.FAINT, 0.3),
        get_line_color=theme.to_rgba(theme.FAINT, 0.8),
        line_width_min_pixels=0.7,
    )
    land.data = _to_data_url(encode_land_json())
    return [graticule, land, label_layer]


def _to_data_url(content: bytes) -> str:
    return "data:application/json;base64," + base64.b64encode(content).decode()


def _with_data(layer: pydeck.Layer, data: str | list[dict[str, Any]]) -> pydeck.Layer:
    layer_copy = copy(layer)
    layer_copy.data = data
    return layer_copy


def _to_compact_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
