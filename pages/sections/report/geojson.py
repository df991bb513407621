"""GeoJSON export of a scenario's track and forecast cone."""

from contextlib import suppress

from core.errors import InputError
from core.reporting.exports.geojson import build_line_feature, build_polygon_feature, encode_tracks_geojson
from core.reporting.text.track_forecast import format_forecast_kind
from core.track_forecast.cone import compute_cone_outline
from core.workspace.scenario import Scenario


def build_scenario_geojson(scenario: Scenario) -> str:
    """Return GeoJSON text with the track and, except in Replay mode, the forecast cone and forecast track.

    The track can be uploaded again without loss.
    """
    features = []
    if not scenario.is_replay:
        with suppress(InputError):  # A track with a single fix has no forecast.
            forecast = scenario.forecast()
            lon, lat = compute_cone_outline(forecast.path).T
            features.append(
                build_polygon_feature(lat, lon, {"what": f"{format_forecast_kind(forecast)}, 70% cone"})
            )
            features.append(build_line_feature(forecast.path, {"what": format_forecast_kind(forecast)}))
    return encode_tracks_geojson([scenario.visible_track], features)
