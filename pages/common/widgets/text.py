"""Text elements: Markdown escaping, the glossary, page headers, metrics, messages and map legends."""

import html
import re
from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from core.language import INFO, Message, join_sentences, tr
from core.reporting.text.messages import format_messages
from pages.common.state import session

GLOSSARY = {
    "DTW": Message(
        "**DTW**, dynamic time warping: a distance between two tracks that lets one run faster than the "
        "other."
    ),
    "analog": Message("**Analog**: a past storm whose track looked like this one's."),
    "barycentre": Message("**Mean path**: the average of the analogs' tracks."),
    "issue time": Message("**Now**: the time at which the forecast is issued and the release plan starts."),
    "LSTM": Message(
        "**LSTM**, long short-term memory: a neural network that reads a sequence, here a storm's latest "
        "fixes."
    ),
    "CLIPER": Message(
        "**CLIPER**, climatology and persistence: a regression that any useful track forecast must beat."
    ),
    "SOM": Message(
        "**SOM**, self-organising map: a grid of cells in which similar tracks fall close together."
    ),
    "FCC": Message(
        "**FCC**, flow characteristic curve: the fraction of a flood's volume that has arrived, against "
        "the fraction of its duration that has passed."
    ),
    "TP, QP, TD": Message("**TP, QP, TD**: hours to the peak, peak inflow, and the duration of the flood."),
    "NSE": Message(
        "**NSE**, Nash-Sutcliffe efficiency: 1 is perfect, and 0 is no better than the flood's own mean flow."
    ),
    "KGE": Message(
        "**KGE**, Kling-Gupta efficiency: 1 is perfect. It weighs correlation, spread and volume alike."
    ),
    "RMSE": Message("**RMSE**: root mean square error."),
    "Replay": Message(
        "**Replay** takes the whole track as it happened, and the measured rain total where there is one."
    ),
    "Forecast": Message(
        "**Forecast** uses nothing of this storm from after now, other than an official forecast and what "
        "you type. Its analogs and fitted models draw on other seasons, later ones too."
    ),
}


def escape_markdown(text: str) -> str:
    """Return `text` escaped so that a Streamlit element that renders Markdown shows it literally."""
    # Word joiners (U+2060) prevent the autolinking of URLs and the expansion of :name: to emoji.
    unlinked_text = re.sub(r"([:@]|www)(?=[A-Za-z/.+])", "\\1\u2060", text)
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", unlinked_text)


def format_glossary(*terms: str) -> str:
    """Return the `GLOSSARY` definitions of `terms` as Markdown, for a `help=` argument."""
    return "\n\n".join(str(GLOSSARY[term]) for term in terms)


def format_bold_lead(bold_text: str, remainder: str) -> str:
    """Return Markdown with `bold_text` in bold, followed by `remainder`."""
    # Markdown does not end bold between a full stop and a letter, and Chinese has no space there.
    bold = f"**{bold_text.removesuffix('。')}**。" if bold_text.endswith("。") else f"**{bold_text}**"
    return join_sentences([bold, remainder])


def show_page_header(title: str, summary: str, *terms: str) -> None:
    """Draw `title` and the Markdown `summary`, with a tooltip that defines the glossary `terms`."""
    st.header(title, anchor=False)
    st.markdown(summary, help=format_glossary(*terms) or None)


def show_metrics(values: Mapping[str, tuple[str, str]]) -> None:
    """Draw a row of metrics from `values`, which maps each label to (value, detail)."""
    with st.container(horizontal=True):
        for label, (value, detail) in values.items():
            st.metric(
                escape_markdown(label),
                escape_markdown(value),
                delta_description=escape_markdown(detail) or None,
                width="stretch",
            )


def show_messages(messages: Sequence[Message]) -> None:
    """Show informational messages as a caption, and all others in one warning box."""
    time_zone = session.get_time_zone()
    if infos := [message for message in messages if message.severity == INFO]:
        st.caption(escape_markdown(join_sentences(format_messages(infos, time_zone))))
    if warnings := [message for message in messages if message.severity != INFO]:
        st.warning(
            "  \n".join(map(escape_markdown, format_messages(warnings, time_zone))), icon=":material/warning:"
        )


def show_method_expander() -> Any:
    """Draw and return the "How this works" expander. Build its content only `if expander.open`."""
    return st.expander(tr("How this works"), icon=":material/school:", key="how_it_works", on_change="rerun")


def show_map_legend(colours: Mapping[str, str]) -> None:
    """Draw a legend from `colours` (label: CSS colour), since pydeck maps have none."""
    entries = (
        f'<span style="white-space:nowrap;margin-right:1em"><span style="color:{colour}">●</span> '
        f"{html.escape(label)}</span> "
        for label, colour in colours.items()
    )
    st.html(f'<div style="font-size:0.85rem">{"".join(entries)}</div>')
