"""Convert the SVG that Plotly renders in the browser to SVG, PDF and PNG files of an exact size."""

import io
import tempfile
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal
from xml.etree import ElementTree

from PIL import Image

from core.errors import InputError
from pages.common.export.print_layout import MM_PER_INCH, PrintLayout
from pages.common.export.typefaces import TYPEFACES

MAX_SVG_LENGTH = 20_000_000
MAX_PIXEL_COUNT = 60_000_000  # 240 MB during rasterisation
SVG_NAMESPACE = "http://www.w3.org/2000/svg"
# The SVG elements that Plotly emits.
ALLOWED_ELEMENTS = {
    "svg",
    "defs",
    "g",
    "clipPath",
    "path",
    "rect",
    "line",
    "circle",
    "text",
    "tspan",
    "image",
    "linearGradient",
    "radialGradient",
    "stop",
    "pattern",
}
TYPST_PAGE_TEMPLATE = """
#set page(width: {width}mm, height: {height}mm, margin: 0mm, fill: white)
#place(image(bytes(sys.inputs.svg), format: "svg", width: {width}mm, height: {height}mm))
"""

ElementTree.register_namespace("", SVG_NAMESPACE)
ElementTree.register_namespace("xlink", "http://www.w3.org/1999/xlink")


@dataclass(frozen=True)
class PrintedFigure:
    """A figure for print. `svg` declares its size in millimetres and embeds its font."""

    svg: str
    width_mm: float
    height_mm: float

    def to_pdf(self) -> bytes:
        """Return a vector PDF with selectable text and the font embedded."""
        return self._compile_typst("pdf")

    def to_png(self, dpi: int) -> bytes:
        """Return an RGB PNG at `dpi`. Raises `InputError` if `check_dpi` does."""
        self.check_dpi(dpi)
        image = Image.open(io.BytesIO(self._compile_typst("png", dpi))).convert("RGB")
        buffer = io.BytesIO()
        image.save(buffer, "PNG", dpi=(dpi, dpi))
        return buffer.getvalue()

    def check_dpi(self, dpi: int) -> None:
        """Raise `InputError` if a PNG at `dpi` would exceed `MAX_PIXEL_COUNT`."""
        if self.width_mm * self.height_mm * (dpi / MM_PER_INCH) ** 2 > MAX_PIXEL_COUNT:
            raise InputError(
                "At {dpi} dpi, a PNG of this size would have more than {maximum} million pixels. Choose a "
                "lower resolution, or take the PDF or the SVG.",
                dpi=dpi,
                maximum=MAX_PIXEL_COUNT // 10**6,
            )

    def _compile_typst(self, file_format: Literal["pdf", "png"], dpi: int | None = None) -> bytes:
        import typst

        source: Any = TYPST_PAGE_TEMPLATE.format(width=self.width_mm, height=self.height_mm).encode()
        with tempfile.TemporaryDirectory() as empty_directory:
            result = typst.compile(
                source,
                root=empty_directory,
                font_paths=_load_fonts(),
                format=file_format,
                ppi=dpi,
                sys_inputs={"svg": self.svg},
            )
        assert isinstance(result, bytes), "one page gives one file"
        return result


def build_printed_figure(rendered_svg: str, layout: PrintLayout, font_url: str) -> PrintedFigure:
    """Validate `rendered_svg`; add the size of `layout`, the font at `font_url` and a white background."""
    root = _parse_untrusted_svg(rendered_svg)
    width_px, height_px = layout.width_mm / layout.mm_per_px, layout.height_mm / layout.mm_per_px
    root.attrib = {
        "width": f"{layout.width_mm:g}mm",
        "height": f"{layout.height_mm:g}mm",
        "viewBox": f"0 0 {width_px:.3f} {height_px:.3f}",
    }
    style = ElementTree.Element(f"{{{SVG_NAMESPACE}}}style")
    style.text = f"@font-face {{ font-family: '{layout.typeface.family}'; src: url({font_url}); }}"
    background = ElementTree.Element(f"{{{SVG_NAMESPACE}}}rect", width="100%", height="100%", fill="white")
    root[:0] = [style, background]
    return PrintedFigure(ElementTree.tostring(root, "unicode"), layout.width_mm, layout.height_mm)


def _parse_untrusted_svg(svg: str) -> ElementTree.Element:
    """Parse `svg` from a browser. Reject elements outside `ALLOWED_ELEMENTS` and external `href` links."""
    validation_error = InputError("The browser did not draw this chart in a form that can be printed.")
    if len(svg) > MAX_SVG_LENGTH or "<!DOCTYPE" in svg:
        raise validation_error
    try:
        root = ElementTree.fromstring(svg)
    except ElementTree.ParseError as error:
        raise validation_error from error
    for element in root.iter():
        links = [value for name, value in element.items() if name.endswith("href")]
        is_allowed = element.tag.removeprefix(f"{{{SVG_NAMESPACE}}}") in ALLOWED_ELEMENTS
        if not is_allowed or not all(link.startswith("data:image/png;base64,") for link in links):
            raise validation_error
    return root


@cache
def _load_fonts() -> Any:
    """Return the bundled fonts, with the system fonts as a fallback for missing glyphs."""
    import typst

    return typst.Fonts(font_paths=list({str(face.file.parent) for face in TYPEFACES.values()}))
