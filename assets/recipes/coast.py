"""Rebuild `assets/coast.json` from Natural Earth's land.

npm pack world-atlas@2.0.2
python -m assets.recipes.coast world-atlas-2.0.2.tgz
"""

import json
import sys
import tarfile
from collections.abc import Iterator

import numpy as np
import shapely
from shapely.affinity import translate

from core.geo import unwrap_lon
from core.paths import ASSETS

BASIN = shapely.box(70, -20, 270, 68)
AROUND_TAIWAN = shapely.box(114, 18, 128, 32)
TAIWAN = shapely.box(119.2, 21.7, 122.3, 25.4)
MIN_LAT = -25  # land entirely south of this is skipped


def iter_land_polygons(package: str, scale: str) -> Iterator[shapely.Geometry]:
    """Yield the outer rings of the TopoJSON land at `scale`, each also shifted 360° east."""
    with tarfile.open(package) as files:
        member = files.extractfile(f"package/land-{scale}.json")
        assert member is not None
        topology = json.load(member)
    step, origin = topology["transform"]["scale"], topology["transform"]["translate"]
    arcs = [np.cumsum(arc, axis=0) * step + origin for arc in topology["arcs"]]
    for geometry in topology["objects"]["land"]["geometries"]:
        for outer, *_ in geometry["arcs"]:
            ring = np.concatenate([arcs[i] if i >= 0 else arcs[~i][::-1] for i in outer])
            ring[:, 0] = unwrap_lon(ring[:, 0])
            if len(ring) > 3 and ring[:, 1].max() > MIN_LAT:
                polygon = shapely.Polygon(ring).buffer(0)
                yield from (polygon, translate(polygon, 360))


def extract_rings(
    polygons: list[shapely.Geometry], window: shapely.Geometry, tolerance: float
) -> list[list[list[float]]]:
    """Clip `polygons` to `window`, simplify to `tolerance` degrees, and return all but the smallest rings."""
    parts = shapely.get_parts(shapely.simplify(shapely.intersection(polygons, window), tolerance))
    large_parts = [part for part in parts if part.area > 3 * tolerance**2]
    return [np.round(part.exterior.coords, 2).tolist() for part in large_parts]


if __name__ == "__main__":
    coarse, fine = list(iter_land_polygons(sys.argv[1], "50m")), list(iter_land_polygons(sys.argv[1], "10m"))
    coast = {
        "basin": extract_rings([polygon for polygon in coarse if not TAIWAN.contains(polygon)], BASIN, 0.07)
        + extract_rings([polygon for polygon in fine if TAIWAN.contains(polygon)], TAIWAN, 0.01),
        "taiwan": extract_rings(fine, AROUND_TAIWAN, 0.04),
    }
    (ASSETS / "coast.json").write_text(json.dumps(coast, separators=(",", ":")))
