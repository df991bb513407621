import numpy as np
import pytest

from core.reporting.charts import theme

DARK_BACKGROUND = "#12171E"


def compute_luminance(colour):
    """Return the relative luminance of `colour`, as defined by WCAG 2."""
    channels = np.array(theme.to_rgba(colour)[:3]) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


def test_palette_meets_wcag_graphics_contrast_on_dark_background():
    values = [value for name, value in vars(theme).items() if name.isupper()]
    colours = [item for value in values for item in (value if isinstance(value, tuple) else [value])]
    colours = {colour for colour in colours if str(colour).startswith("#")}
    assert len(colours) > 15
    background_luminance = compute_luminance(DARK_BACKGROUND)
    for colour in colours:
        assert (compute_luminance(colour) + 0.05) / (background_luminance + 0.05) >= 3, colour


@pytest.mark.parametrize(
    ("text", "expected_lines"),
    [
        ("Water Resources Agency", ["Water", "Resources", "Agency"]),
        ("經濟部水利署，中央氣象署（CWA）", ["經濟部水利", "署，中央氣象", "署（CWA）"]),
        ("x" * 15, ["x" * 11, "x" * 4]),
        ("", []),
    ],
)
def test_wrap_text_wraps_english_and_chinese(text, expected_lines):
    assert theme.wrap_text(text, 6) == expected_lines
