"""A test page that shows one chart twice, with long labels that are partly in Chinese."""

import numpy as np
import streamlit as st

from core.paths import ROOT
from core.reporting.charts import theme
from core.reporting.charts.chart import build_chart, build_series, plot_line
from pages.common.widgets.charts import show_chart

TITLE = "石門水庫入流量：蘇迪勒颱風 <b>Soudelor</b> 2015, with every method that the paper prints"
CREDIT = (
    "資料來源：經濟部水利署北區水資源分署、交通部中央氣象署，以及美國國家海洋暨大氣總署的最佳路徑資料。" * 2
)
SERIES_NAMES = [
    "洪峰流量",
    "Hidden",
    *(f"The flood whose track is most alike, under duration scheme {n}" for n in "123"),
]

time = np.datetime64("2015-08-06T00", "s") + np.arange(97).astype("timedelta64[h]")
flows = {
    name: 900 * (1 + n) * np.exp(-(((np.arange(97) - 50) / 12) ** 2)) for n, name in enumerate(SERIES_NAMES)
}
series = [
    plot_line(build_series(name, time=time, inflow_cms=flows[name]), "time", "inflow_cms", colour)
    for name, colour in zip(SERIES_NAMES, theme.SEQUENTIAL, strict=True)
]
layout = {"yaxis": {"title": "入流量, m³/s"}, "xaxis": {"title": "Taiwan time"}}
chart = build_chart(series, layout, TITLE, CREDIT)

st.set_page_config(layout="wide")
st.html(ROOT / "pages/common/widgets/pictures.html")
st.header("Charts")
show_chart(chart, "蘇迪勒 inflow")
show_chart(chart, "蘇迪勒 inflow")
