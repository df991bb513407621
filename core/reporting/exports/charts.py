"""HTML export of Plotly figures, and file names for downloads."""

import re

import plotly.graph_objects as go

MAX_FILE_STEM_LENGTH = 120


def build_file_stem(*parts: str) -> str:
    """Join `parts` into a file stem such as "soudelor-2015-inflow", truncated to `MAX_FILE_STEM_LENGTH`.

    Letters and digits of any script are preserved. Other characters, including path separators, become
    hyphens.
    """
    return re.sub(r"[\W_]+", "-", " ".join(parts)).strip("-").lower()[:MAX_FILE_STEM_LENGTH] or "typhoonflow"


def render_chart_html(figure: go.Figure, full_html: bool = True, include_plotlyjs: bool = True) -> str:
    """Render `figure` as HTML that needs no network.

    The template is replaced by "plotly_white", because Streamlit's template has only placeholder colours.
    """
    light_figure = go.Figure(figure).update_layout(template="plotly_white")
    return str(
        light_figure.to_html(
            full_html=full_html, include_plotlyjs=include_plotlyjs, config={"displaylogo": False}
        )
    )
