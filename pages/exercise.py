"""The Gate exercise page: shows the start, turn or results screen for the `case` URL parameter."""

import streamlit as st

from core.errors import InputError
from pages.common.state import view
from pages.common.widgets.text import escape_markdown
from pages.sections.exercise.screens import load_exercise, show_results, show_start, show_turn

if (case_code := view.get_param("case")) is None:
    show_start()
else:
    try:
        exercise = load_exercise(case_code)
    except InputError as error:
        st.error(escape_markdown(str(error)))
        show_start()
    else:
        show_screen = show_results if exercise.is_over else show_turn
        show_screen(case_code, exercise)
