"""The three screens of the gate exercise: start, turn and results."""

import msgspec
import streamlit as st

from core.language import tr
from core.reporting.names import format_storm_name
from core.workspace.exercise import (
    TURN_COUNT,
    TURN_H,
    Exercise,
    find_exercise_case,
    generate_case_code,
    load_exercise_cases,
)
from pages.common.state import view
from pages.common.state.client import get_user_store
from pages.common.state.notifications import report_input_errors
from pages.common.widgets.charts import show_chart
from pages.common.widgets.files import show_csv_button
from pages.common.widgets.text import escape_markdown, format_bold_lead, show_metrics, show_page_header
from pages.sections.exercise import text as exercise_text
from pages.sections.exercise.charts import build_debrief_chart, build_turn_chart, build_turn_map_chart


def load_exercise(case_code: str) -> Exercise:
    """Load the exercise `case_code`, with the decisions in the user store.

    Decisions are not stored in the URL, so a copied link starts a new exercise.
    """
    releases_cms = msgspec.json.decode(
        get_user_store().get(_get_storage_key(case_code)) or b"[]", type=tuple[float, ...]
    )
    return Exercise(find_exercise_case(case_code), releases_cms)


def show_start() -> None:
    """Show the introduction, the start button and the class link for teachers."""
    show_page_header(
        tr("Gate exercise"),
        tr(
            "**Operate the gates of Shihmen Reservoir in a real typhoon, without knowing which.** You see "
            "only what was known at the time. Choose a release, advance {hours} hours, and choose again. "
            "After {steps} decisions the storm is revealed, and your scores are compared with the plan, "
            "the operators and perfect foresight.",
            hours=TURN_H,
            steps=TURN_COUNT,
        ),
    )
    st.button(
        tr("Start with a random storm"),
        type="primary",
        on_click=lambda: view.set_param("case", generate_case_code()),
    )
    teacher_expander = st.expander(
        tr("For teachers: one link for the class"), key="teachers", on_change="rerun"
    )
    if teacher_expander.open:
        with teacher_expander:
            _show_class_link()


def show_turn(case_code: str, exercise: Exercise) -> None:
    """Show the information available at the current turn, and the form for the next release."""
    turn_view, turn_index = exercise.build_view(), len(exercise.releases_cms)
    turn_text = tr(
        "Decision {step} of {steps}, at hour {hour}.",
        step=turn_index + 1,
        steps=TURN_COUNT,
        hour=turn_view.hour,
    )
    show_page_header(
        tr("Gate exercise"), format_bold_lead(turn_text, exercise_text.format_storm_status(turn_view))
    )
    st.caption(exercise_text.format_exercise_rules(turn_view.run.dam.limits))
    show_metrics(exercise_text.format_turn_metrics(turn_view))
    _show_release_form(case_code, exercise)
    if warning := exercise_text.format_last_turn_warning(turn_view):
        st.warning(warning, icon=":material/warning:")
    flow_column, map_column = st.columns([3, 2])
    with flow_column:
        show_chart(
            build_turn_chart(turn_view), tr("Gate exercise, flows at hour {hour}", hour=turn_view.hour)
        )
    with map_column:
        show_chart(
            build_turn_map_chart(turn_view), tr("Gate exercise, storm at hour {hour}", hour=turn_view.hour)
        )
    _show_restart_buttons(case_code)


def show_results(case_code: str, exercise: Exercise) -> None:
    """Show the scores, downloads and debrief chart of a finished `exercise`."""
    show_page_header(tr("Gate exercise"), escape_markdown(exercise_text.format_exercise_result(exercise)))
    st.table(exercise_text.format_exercise_score_table(exercise), hide_index=True)
    st.caption(
        tr(
            "The plan had your forecasts, and also chose one release for each {hours} hours. Perfect "
            "foresight knew the whole flood, and could change the release every hour. The operators' "
            "figures are measured in the real flood. They also had objectives that the exercise lacks, "
            "such as sediment and the tide.",
            hours=TURN_H,
        )
    )
    with st.container(horizontal=True):
        id_columns = {"exercise": case_code, "storm": exercise.case.label}
        show_csv_button(
            tr("Your scores as CSV"),
            tr("Gate exercise {code} scores", code=case_code),
            lambda: exercise.compute_scores().assign(**id_columns),
        )
        show_csv_button(
            tr("Your decisions as CSV"),
            tr("Gate exercise {code} decisions", code=case_code),
            lambda: exercise.build_decision_table().assign(**id_columns),
        )
    show_chart(build_debrief_chart(exercise), tr("Gate exercise on {storm}", storm=exercise.case.label))
    _show_restart_buttons(case_code)


def _show_release_form(case_code: str, exercise: Exercise) -> None:
    turn_index = len(exercise.releases_cms)
    widget_key = f"release_{case_code}_{turn_index}"

    @report_input_errors()
    def commit_release() -> None:
        stored_exercise = load_exercise(case_code)
        # A double click, or another tab, may have made this decision already.
        if len(stored_exercise.releases_cms) == turn_index:
            releases_cms = stored_exercise.commit_release(st.session_state[widget_key]).releases_cms
            get_user_store().put(_get_storage_key(case_code), msgspec.json.encode(releases_cms))

    with (
        st.form(f"turn_{turn_index}", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        st.number_input(
            tr("Release for the next {hours} hours, m³/s", hours=TURN_H),
            min_value=0,
            max_value=round(exercise.max_release_cms),
            value=round(exercise.releases_cms[-1]) if turn_index else 0,
            step=100,
            key=widget_key,
            width=280,
        )
        st.form_submit_button(
            tr("Confirm and advance {hours} hours", hours=TURN_H), type="primary", on_click=commit_release
        )


def _show_class_link() -> None:
    cases = load_exercise_cases()
    label = st.selectbox(
        tr("Storm"),
        cases,
        index=None,
        format_func=lambda label: tr(
            "{storm}: peak {flow:,.0f} m³/s",
            storm=format_storm_name(cases[label].flood.record.track),
            flow=cases[label].measured_peak_cms,
        ),
        placeholder=tr("Choose the storm for your class"),
    )
    if label is not None:
        case_code = st.session_state.setdefault(f"class_code_{label}", generate_case_code(label))
        st.code(f"{st.context.url or ''}?case={case_code}", language=None, wrap_lines=True)
        st.caption(
            tr(
                "Send this link. It does not name the storm, and each student's decisions stay in their own "
                "browser. Students download their results at the end."
            )
        )


def _show_restart_buttons(case_code: str) -> None:
    with st.container(horizontal=True):
        st.button(
            tr("Start this storm again"),
            type="tertiary",
            on_click=report_input_errors()(lambda: get_user_store().delete(_get_storage_key(case_code))),
        )
        st.button(tr("Choose another storm"), type="tertiary", on_click=lambda: view.set_param("case", None))


def _get_storage_key(case_code: str) -> str:
    return f"exercise/{case_code}"
