"""Worked examples, each a complete scenario that opens like a link."""

from dataclasses import dataclass, field

import streamlit as st

from core.language import Message
from pages.common.state import link, session, view


@dataclass(frozen=True)
class Example:
    """A storm with URL parameters (`settings`), the `page` that opens, and the `lesson` shown on it."""

    storm: str
    title: Message
    page: str
    lesson: Message
    settings: dict[str, str] = field(default_factory=dict)


EXAMPLES = (
    Example(
        "Soudelor 2015",
        Message("Soudelor: a direct hit"),
        "inflow",
        Message(
            "Soudelor crossed just south of the catchment, and most of its rain fell within half a day. "
            "Switch to Forecast mode to see how much less was known two days before."
        ),
    ),
    Example(
        "Fitow 2013",
        Message("Fitow: a miss that floods"),
        "inflow",
        Message(
            "Fitow passed north of Taiwan, yet its north-west wind blew straight up the valley for a day. "
            "Open the *Rain map*, then shift the track under *What if*."
        ),
    ),
    Example(
        "Dujuan 2015",
        Message("Dujuan: the published method"),
        "som",
        Message(
            "The published method uses the flow curve of a flood with a similar track. Look at this cell's "
            "FCCs, then draw that forecast beside ours on the Inflow page."
        ),
    ),
    Example(
        "Lekima 2019",
        Message("Lekima: deciding in advance"),
        "reservoir",
        Message(
            "This is a true forecast, two days ahead, with no rain total. Move the time, or type a "
            "total, and watch the plan trade one risk against the other."
        ),
        {"mode": "forecast"},
    ),
    Example(
        "Neoguri 2019",
        Message("Neoguri: a sharp turn"),
        "forecast",
        Message(
            "Neoguri is the track paper's own example. It stalled and turned north-east, which is hard to "
            "foresee from the track alone. Move the time to see when the forecast first shows the turn."
        ),
        {"mode": "forecast", "reveal": "true"},
    ),
    Example(
        "Trami 2013",
        Message("Trami: the forecast fails"),
        "inflow",
        Message(
            "The predicted peak is far too high. A third of Trami's rain total fell in separate showers, a "
            "day before the storm arrived and two days after, but the model puts nearly all of it in the "
            "storm's passage. An hourly rain forecast would avoid this."
        ),
    ),
)


def show_example_buttons() -> None:
    """Draw one button per example, which opens its scenario and page."""
    with st.container(horizontal=True, gap="xsmall"):
        for example in EXAMPLES:
            if st.button(str(example.title)):
                link.open_link({"storm": example.storm} | example.settings)
                view.replace_params({}, example.page)
                st.session_state["example"] = example, session.get_state().workspace_id
                st.switch_page(f"pages/{example.page}.py")


def show_lesson(page: str) -> None:
    """Show the lesson of the last opened example, if its storm is selected and `page` is its page."""
    example, workspace_id = st.session_state.get("example", (None, None))
    if example and (example.page, workspace_id) == (page, session.get_state().workspace_id):
        st.info(f"**{example.title}**  \n{example.lesson}", icon=":material/school:")
