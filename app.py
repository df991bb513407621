"""Dashboard entry point: the page list, the navigation menu and the shared sidebar controls."""

from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st
from starlette.middleware import Middleware

from core.errors import InputError
from core.language import Message, set_language_provider, use_language
from core.paths import ROOT
from core.threads import limit_blas_threads
from pages.common.state import link, session, view
from pages.common.state.client import CookieMiddleware
from pages.common.state.link_params import encode_state
from pages.common.state.notifications import clear_notifications, report_input_errors
from pages.common.state.warmup import start_warmup, wait_for_warmup
from pages.common.widgets import examples, notices, sidebar
from pages.common.widgets.charts import build_land_route
from pages.common.widgets.text import escape_markdown


@dataclass(frozen=True)
class Page:
    """A page of the dashboard. `controls` lists the keys of `CONTROLS` that affect it."""

    script: str
    title: Message
    icon: str
    controls: tuple[str, ...] = ("storm", "time", "agency", "reservoir")


# Pages by menu group. The pages of the first group are top-level links.
PAGES = {
    Message(""): [
        Page("overview", Message("Overview"), "home"),
        Page("inflow", Message("Inflow"), "water"),
        Page("reservoir", Message("Release"), "water_pump"),
        Page("watch", Message("Watch"), "visibility", ()),
    ],
    Message("Track"): [
        Page("storm", Message("Storm"), "cyclone"),
        Page("forecast", Message("Track forecast"), "timeline"),
        Page("analogs", Message("Analogs"), "route"),
        Page("som", Message("Track map (SOM)"), "grid_view"),
    ],
    Message("Explore"): [
        Page("events", Message("Past events"), "table_chart"),
        Page("compare", Message("Compare storms"), "compare_arrows"),
        Page("enso", Message("El Niño and La Niña"), "thermostat", ("storm", "reservoir")),
    ],
    Message("Learn"): [
        Page("exercise", Message("Gate exercise"), "school", ()),
        Page("skill", Message("Skill"), "verified", ("reservoir",)),
        Page("study", Message("The track paper"), "science", ()),
        Page("inflow_study", Message("The inflow paper"), "science", ()),
    ],
    Message("Files"): [
        Page("report", Message("Briefing and exports"), "description"),
        Page("own_reservoir", Message("Your own reservoir"), "add_location_alt", ()),
        Page("data", Message("Data"), "database", ()),
    ],
}
CONTROLS = {
    "storm": sidebar.show_storm_selector,
    "time": sidebar.show_time_controls,
    "agency": sidebar.show_agency_selector,
    "reservoir": sidebar.show_reservoir_selector,
}
BLIND_PAGE = "exercise"  # Its URL must not reveal the storm.
RECORD_PAGE = "watch"  # It shows the watch's record, so its URL holds no scenario settings.
STYLE_FILES = ("widgets/page.html", "widgets/pictures.html")  # in pages/common
SCRIPT_FILES = ("private_api.js", "export/record_zoom.js")


def main() -> None:
    """Configure Streamlit and run the requested page in the user's language."""
    wait_for_warmup()
    st.set_page_config(
        page_title="TyphoonFlow", page_icon=ROOT / "assets/icon.svg", layout="wide", initial_sidebar_state=270
    )
    st.logo(ROOT / "assets/logo.svg", size="large", icon_image=ROOT / "assets/icon.svg")
    inject_styles_and_scripts()
    link.restore_preferences()
    with use_language(link.get_language()):  # Resolve the language once a run, not per string.
        current_page = st.navigation(build_menu(), position="top")
        show_page(current_page.url_path or "overview", current_page.run)


def inject_styles_and_scripts() -> None:
    """Add `STYLE_FILES` and `SCRIPT_FILES` to the page. Each script element adds a gap, so there is one."""
    directory = ROOT / "pages/common"
    for name in STYLE_FILES:
        st.html(directory / name)
    source = "".join((directory / name).read_text("utf-8") for name in SCRIPT_FILES)
    st.html(f"<script>{source}</script>", unsafe_allow_javascript=True)


def build_menu() -> dict[str, list[st.Page]]:
    """Return the translated menu groups for `st.navigation`."""
    return {
        str(group): [
            st.Page(f"pages/{page.script}.py", title=str(page.title), icon=f":material/{page.icon}:")
            for page in pages
        ]
        for group, pages in PAGES.items()
    }


def show_page(script: str, run_script: Callable[[], object]) -> None:
    """Draw the sidebar and the notices of the page `script`, update the URL, and call `run_script`.

    Rerun if the script changed the scenario or the page's parameters.
    """
    page = next(page for pages in PAGES.values() for page in pages if page.script == script)
    view.set_current_page(script)
    link.restore_from_url(ignores_settings=script == RECORD_PAGE)
    session.refresh_state()
    for name in page.controls:
        with st.sidebar, report_input_errors():
            CONTROLS[name]()
    # Draw the preferences first, since a page may stop early. CSS moves them below the page's controls.
    with st.sidebar.container(key="preferences"), report_input_errors():
        sidebar.show_preferences()
    initial_state, initial_params = session.get_state(), view.get_params()
    query_params = {} if script == BLIND_PAGE else encode_state(initial_state)
    link.update_url({"storm": query_params["storm"]} if script == RECORD_PAGE else query_params)
    notices.show_notices(shows_storm="storm" in page.controls)
    examples.show_lesson(script)
    try:
        run_script()
    except InputError as error:
        st.error(escape_markdown(str(error)))
    if session.get_state() is not initial_state or view.get_params() != initial_params:
        st.rerun()
    clear_notifications()


limit_blas_threads()
set_language_provider(link.get_language)
# With a directory named pages/, a deep link to a cold server would skip a plain entry script.
app = st.App(
    main, lifespan=start_warmup, routes=[build_land_route()], middleware=[Middleware(CookieMiddleware)]
)
