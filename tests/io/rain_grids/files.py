"""Rain grids with the structure of CWA's dataset F-C0041, and synthetic values."""

import json

import numpy as np
import pandas as pd

from core.arrays import HOUR

GRID_LON, GRID_LAT = np.meshgrid(np.linspace(117.56, 123.91, 130), np.linspace(20.8, 26.65, 130))
DESCRIPTION = "首行北緯20.8度，末行北緯26.65度；首列東經117.56，末列東經123.91度。"


def build_rain_grid(start, rain_mm, issue_time=None, **fields):
    """Build the file for the 6 h from the UTC time `start`. By default, it is issued 3 h before that.

    `rain_mm` is one value, or an array like `GRID_LAT`. `fields` replace the fields of those names.
    """

    def format_time(time):
        return f"{pd.Timestamp(time + 8 * HOUR):%Y-%m-%dT%H:%M:%S}+08:00"

    def override(**defaults):
        return {name: fields.get(name, value) for name, value in defaults.items()}

    info = override(
        IssueTime=format_time(start - 3 * HOUR if issue_time is None else issue_time),
        StartTime=format_time(start),
        EndTime=format_time(start + 6 * HOUR),
    )
    values = ",".join(map("{:.7e}".format, np.broadcast_to(rain_mm, GRID_LAT.shape).ravel().tolist()))
    contents = override(ContentDescription=DESCRIPTION) | {"Content": override(ContentText=values)}
    header = override(Status="Actual", Dataid="C0041-001")
    document = {"cwaopendata": header | {"Dataset": {"DatasetInfo": info, "Contents": contents}}}
    return json.dumps(document, ensure_ascii=False).encode()


def build_rain_grid_issue(start, totals_mm):
    """Build one issue's files by name, for consecutive periods from `start`. `None` omits a file."""
    return {
        f"F-C0041-{index + 1:03}.json": build_rain_grid(start + 6 * index * HOUR, total_mm, start - 3 * HOUR)
        for index, total_mm in enumerate(totals_mm)
        if total_mm is not None
    }


def serve_rain_grids(server, start, totals_mm):
    """Serve the files of `build_rain_grid_issue` from the directory `/grids` of `server`."""
    for name, data in build_rain_grid_issue(start, totals_mm).items():
        server.responses[f"/grids/{name}"] = 200, data
