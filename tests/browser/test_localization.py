"""Every page in Chinese, opened by deep link, with all of its tabs and expanders."""

import re
import unicodedata
from collections import Counter

import pypdfium2
import pytest

from app import PAGES

pytestmark = pytest.mark.browser

SCRIPTS = [page.script for pages in PAGES.values() for page in pages]
STORM_QUERY = "storm=1617&mode=forecast&reveal=true"  # Megi 2016

# Returns all visible text, including that of charts and data grids, except code and formulas.
GET_VISIBLE_TEXT_JS = """(root) => {
    const isVisible = (element) => (element.closest("canvas") ?? element).checkVisibility()
        && getComputedStyle(element).fontSize !== "0px";
    const emptyInputs = [...root.querySelectorAll("input:placeholder-shown")];
    const texts = emptyInputs.filter(isVisible).map((input) => input.placeholder);
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        const { parentElement, data } = walker.currentNode;
        const skippedSelector = "code, .katex, style, script, [translate=no], [data-testid=stIconMaterial]";
        if (isVisible(parentElement) && !parentElement.closest(skippedSelector)) texts.push(data);
    }
    return texts.filter((text) => text.trim());
}"""
ENGLISH_PATTERN = re.compile(r"\b[A-Za-z][a-z]+,? (?!and\b|et\b|km\b|mm\b)[a-z]{2,}\b")
# Citations are not translated, and the skip link belongs to Streamlit.
UNTRANSLATED_PATTERN = re.compile(r".*\(20\d\d\)\. .*|\w+ et al\.|Skip to main content")
TYPOGRAPHY_ERROR_PATTERN = re.compile(r"\*\*|[。，；] \S")


@pytest.fixture(autouse=True)
def hidden_maps(tab):
    """Hide the maps, which have no readable text and render slowly without a GPU."""
    tab.page.add_init_script(
        """const sheet = new CSSStyleSheet();
        sheet.replaceSync("[data-testid=stDeckGlJsonChart] { display: none; }");
        document.adoptedStyleSheets.push(sheet);"""
    )


def get_visible_text(tab, test_id="stApp"):
    return tab.page.get_by_test_id(test_id).evaluate(GET_VISIBLE_TEXT_JS)


def iter_views(tab):
    """Open each tab in turn, expand its expanders, and yield its index."""
    collapsed_expanders = tab.page.locator("details:not([open]) > summary").locator("visible=true")
    tabs = tab.page.get_by_role("tab").locator("visible=true")
    for index in range(max(tabs.count(), 1)):
        if index:
            tabs.nth(index).dispatch_event("click")
            tab.wait_until_idle()
        if collapsed_expanders.count():
            collapsed_expanders.evaluate_all("(summaries) => summaries.forEach((summary) => summary.click())")
            tab.wait_until_idle()
        yield index


@pytest.mark.parametrize("script", SCRIPTS)
def test_chinese_page_has_no_english_text(tab, script):
    tab.open(f"{'' if script == 'overview' else script}?{STORM_QUERY}&lang=zh-TW")
    visible_strings = set()
    for _ in iter_views(tab):
        assert tab.page.get_by_test_id("stAlertContentError").count() == 0
        visible_strings |= set(get_visible_text(tab))
    assert sum(bool(re.search("[\u4e00-\u9fff]", text)) for text in visible_strings) > 10
    assert [
        text for text in visible_strings if ENGLISH_PATTERN.search(UNTRANSLATED_PATTERN.sub("", text))
    ] == []
    assert [text for text in visible_strings if TYPOGRAPHY_ERROR_PATTERN.search(text)] == []


def test_chinese_briefing_fits_phone_width_and_one_a4_page(tab, tmp_path):
    _, briefing = tab.open(f"report?{STORM_QUERY}&lang=zh-TW").download("單頁簡報")
    (tmp_path / "briefing.html").write_bytes(briefing)
    tab.page.set_viewport_size({"width": 390, "height": 800})
    tab.page.goto((tmp_path / "briefing.html").as_uri())
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 390
    [pdf_page] = pypdfium2.PdfDocument(tab.page.pdf(prefer_css_page_size=True))
    assert pdf_page.get_size() == pytest.approx((595, 842), abs=1)
    pdf_text = unicodedata.normalize("NFKC", pdf_page.get_textpage().get_text_range())
    assert all(expected in pdf_text for expected in ("梅姬", "洪峰流量", "安全放流量", "TyphoonFlow"))


def get_results_text(tab):
    """Return the text of the page's headline and metrics."""
    elements = tab.page.get_by_test_id("stMain").locator("[data-testid=stMetric], p:has(> strong)")
    return "\n".join(elements.all_inner_texts())


def count_numbers(text):
    """Count the numbers in `text`, after normalising September, volume units and the Beaufort force."""
    text = re.sub(r"([\d,]+) 萬噸", lambda match: f"{int(match[1].replace(',', '')) / 100:.0f}", text)
    text = re.sub(r"（[\d-]+ 級）", "", text).replace("Sep", "9")
    return Counter(re.findall(r"\d+(?:[,.:]\d+)*", text))


@pytest.mark.parametrize("script", ["inflow", "reservoir", "storm", "forecast"])
def test_page_shows_same_numbers_in_both_languages(tab, script):
    english = get_results_text(tab.open(f"{script}?{STORM_QUERY}"))
    assert "Megi" in tab.page.get_by_role("combobox", name="Storm").first.input_value()
    tab.page.get_by_text("繁體中文").click()
    tab.page.get_by_text("以 UTC 顯示時間").wait_for()
    chinese = get_results_text(tab.wait_until_idle())
    assert len(count_numbers(english)) > 5
    assert count_numbers(chinese) == count_numbers(english)
