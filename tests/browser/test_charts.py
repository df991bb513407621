"""Chart layout on a page, and print exports, which are measured with libraries other than their writers."""

import base64
import io
import math
import re
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pypdfium2
import pytest
from fontTools.ttLib import TTFont
from PIL import Image

from tests.browser.driver import run_dashboard

pytestmark = pytest.mark.browser

MM_PER_PT = 25.4 / 72
CHINESE_CHARACTERS = "石門水庫入流量蘇迪勒颱風洪峰經濟部"
# Returns each text that overflows its chart's frame, or that the toolbar covers.
FIND_CLIPPED_TEXT_JS = """
() => [...document.querySelectorAll('[class*="st-key-chart-"]')].flatMap((frame) => {
    const outer = frame.getBoundingClientRect();
    const bar = frame.querySelector(".modebar").getBoundingClientRect();
    const legend = frame.querySelector(".legend .bg").getBoundingClientRect();
    const button = frame.querySelector("button[kind=tertiary]").getBoundingClientRect();
    return [...frame.querySelectorAll(".chart-title, .chart-credit, .legendtext, .xtitle")].filter((text) => {
        const box = text.getBoundingClientRect();
        const covered = box.right > bar.left && box.bottom > bar.top && box.top < bar.bottom;
        const scrolled = text.matches(".legendtext") && box.bottom > Math.min(legend.bottom, button.top) + 1;
        const wide = box.left < outer.left - 1 || box.right > outer.right + 1;
        return covered || scrolled || wide || text.scrollWidth > outer.width + 1;
    }).map((text) => text.textContent);
})"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    command = (sys.executable, "-m", "streamlit", "run", "tests/browser/chart_page.py")
    with run_dashboard(tmp_path_factory.mktemp("data"), command) as url:
        yield url


@pytest.mark.parametrize("width", [390, 1366])
def test_chart_text_is_not_clipped_or_covered(create_tab, server, width):
    tab = create_tab(server, size=(width, 800)).open()
    tab.page.locator(".legendtext").nth(9).wait_for()
    assert "<b>Soudelor</b>" in tab.wait_until_idle().text
    assert tab.page.evaluate(FIND_CLIPPED_TEXT_JS) == []


def wait_for_export_preview(tab, size_text):
    tab.page.get_by_text(size_text).wait_for()
    return tab.wait_until_idle()


def read_pdf_characters(pdf):
    """Return the first page of `pdf`, and each visible character with its size and bounding box in points."""
    page = pypdfium2.PdfDocument(pdf)[0]
    text, characters = page.get_textpage(), []
    for index in range(text.count_chars()):
        if (character := text.get_text_range(index, 1)).strip():
            matrix = pypdfium2.raw.FS_MATRIX()
            pypdfium2.raw.FPDFText_GetMatrix(text, index, matrix)
            size = pypdfium2.raw.FPDFText_GetFontSize(text, index) * math.hypot(matrix.a, matrix.b)
            characters.append((character, size, text.get_charbox(index)))
    return page, characters


@pytest.mark.parametrize("tab", ["dark"], indirect=True)
def test_chart_export_has_requested_size_and_font(tab):
    page = tab.open().page
    page.locator(".legendtoggle").nth(1).click()
    page.wait_for_function("document.querySelector('.js-plotly-plot').data[1].visible === 'legendonly'")
    page.get_by_role("button", name="Export").first.click()
    wait_for_export_preview(tab, "183 × ")
    assert len(pd.read_csv(io.BytesIO(tab.download("CSV")[1]))) == 5 * 97
    page.get_by_role("combobox", name="Width").click()
    page.get_by_role("option", name="90 mm: Elsevier journals, one column").click()
    tab.wait_until_idle().type("Font size, pt", "7").type("Height, mm", "100")
    wait_for_export_preview(tab, "90 × 100 mm, with text of 7 pt")

    name, pdf = tab.download("PDF")
    pdf_page, characters = read_pdf_characters(pdf)
    width_pt, height_pt = pdf_page.get_size()
    assert name == "蘇迪勒-inflow-90mm.pdf"
    assert (width_pt * MM_PER_PT, height_pt * MM_PER_PT) == pytest.approx((90, 100), abs=0.01)
    assert {round(size, 1) for _, size, _ in characters} == {7}
    pdf_text = "".join(character for character, _, _ in characters)
    assert set(CHINESE_CHARACTERS) <= set(pdf_text) and "Aug6" in pdf_text and "Hidden" not in pdf_text
    boxes = np.array([box for _, _, box in characters])
    assert boxes.min() >= 0 and boxes[:, 2].max() <= width_pt and boxes[:, 3].max() <= height_pt
    assert b"NotoSansTC" in pdf
    assert pypdfium2.raw.FPDF_PAGEOBJ_IMAGE not in {
        page_object.type for page_object in pdf_page.get_objects()
    }

    png = Image.open(io.BytesIO(tab.download("PNG")[1]))
    assert png.size == (1063, 1181)
    assert png.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    assert np.median(np.asarray(png)) == 255

    svg = tab.download("SVG")[1].decode()
    root = ElementTree.fromstring(svg)
    assert (root.get("width"), root.get("height")) == ("90mm", "100mm")
    pt_per_unit = 90 / MM_PER_PT / float(root.get("viewBox").split()[2])
    assert {round(float(px) * pt_per_unit, 2) for px in re.findall(r"font-size: ([\d.]+)px", svg)} == {7}
    font = TTFont(io.BytesIO(base64.b64decode(re.search(r"font/otf;base64,([^)]+)", svg)[1])))
    assert {ord(character) for character in pdf_text} <= set(font.getBestCmap())

    page.get_by_text("Title and credit").click()
    tab.wait_until_idle().page.get_by_role("slider").first.press("PageUp")
    tab.wait_until_idle().type("Font size, pt", "8")
    wait_for_export_preview(tab, "text of 8 pt")
    pdf_text = "".join(character for character, _, _ in read_pdf_characters(tab.download("PDF")[1])[1])
    assert "洪峰流量" in pdf_text and "Aug8" in pdf_text
    assert "石門" not in pdf_text and "00:00Aug6" not in pdf_text
