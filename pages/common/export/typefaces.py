"""The fonts of printed figures. They are installed as a dependency, so Chinese renders on any machine."""

import base64
import io
import string
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from PIL import ImageFont
from pylopdf_fonts_zh_tw import sans_path, serif_path

from core.language import Message

METRICS_FONT_PX = 100
TICK_CHARACTERS = string.printable + "−×µ"  # characters that Plotly may use in tick labels


@dataclass(frozen=True)
class Typeface:
    """A font `file`, with its display `title`, its CSS `family` and the `generic` fallback family."""

    title: Message
    family: str
    generic: str
    file: Path

    @property
    def css_family(self) -> str:
        """The value of the CSS `font-family` property."""
        return f"'{self.family}', {self.generic}"

    def measure_width_em(self, text: str) -> float:
        """Return the rendered width of `text` in em."""
        return self._metrics_font.getlength(text) / METRICS_FONT_PX

    def build_data_url(self, text: str) -> str:
        """Return the font as a data URL, subset to the characters of `text` and of tick labels."""
        return _subset_font(self.file, frozenset(text + TICK_CHARACTERS))

    @cached_property
    def _metrics_font(self) -> ImageFont.FreeTypeFont:
        return ImageFont.truetype(self.file, METRICS_FONT_PX, layout_engine=ImageFont.Layout.BASIC)


TYPEFACES = {
    "sans": Typeface(Message("Sans serif"), "Noto Sans TC", "sans-serif", sans_path()),
    "serif": Typeface(Message("Serif"), "Noto Serif TC", "serif", serif_path()),
}


@lru_cache(maxsize=16)
def _subset_font(file: Path, characters: frozenset[str]) -> str:
    from fontTools import subset

    options = subset.Options(layout_features=["kern"], hinting=False)
    subsetter, buffer = subset.Subsetter(options), io.BytesIO()
    subsetter.populate(text="".join(characters))
    with subset.load_font(file, options) as font:
        subsetter.subset(font)
        font.save(buffer)
    return f"data:font/otf;base64,{base64.b64encode(buffer.getvalue()).decode()}"
