"""A small synthetic reanalysis."""

import numpy as np
import pandas as pd
import xarray as xr


def make_wind_dataset(start="1997-08-01", step_count=8, frequency="6h"):
    """Build a dataset in which, at 300 hPa, u is lat + lon / 10 and v is the time step's index."""
    grid = xr.Dataset(
        coords={
            "time": pd.date_range(start, periods=step_count, freq=frequency),
            "level": [500.0, 300.0],
            "lat": np.arange(70, -11, -10.0),
            "lon": np.arange(0, 360, 10.0),
        }
    )
    step = xr.DataArray(np.arange(step_count, dtype=float), dims="time")
    u, v = xr.broadcast((grid.lat + grid.lon / 10) * grid.level / 300, step)
    return grid.assign(u=u, v=v).transpose("time", "level", "lat", "lon")
