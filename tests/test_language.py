"""Consistency of the Chinese catalogue with the source, and Chinese formatting conventions."""

import ast
import io
import re
from string import Formatter

import numpy as np
import openpyxl
import pytest

from assets.recipes.translations import (
    iter_message_calls,
    iter_source_messages,
    list_source_files,
    read_catalogue,
)
from core.language import CHINESE, format_display_volume, join_sentences, tr, use_language
from core.paths import ASSETS
from core.reporting.charts.reservoir import build_storage_chart
from core.reporting.exports.briefing import render_briefing
from core.reporting.exports.workbook import build_workbook
from core.reporting.names import format_bilingual_name, format_storm_name, translate_name
from core.times import TAIWAN_DISPLAY_ZONE
from core.tracks.embedded import load_embedded_archive
from core.workspace.scenario import Scenario
from pages.common.export.typefaces import TYPEFACES

ENTRIES = {entry.id: entry.string for entry in read_catalogue(ASSETS / "translations/zh_TW.po") if entry.id}
# (English, Chinese) pairs. A plural entry contributes its English plural form.
TRANSLATION_PAIRS = [
    (key, text) if isinstance(key, str) else (key[1], text[0]) for key, text in ENTRIES.items()
]
ENGLISH_WORDS = re.compile(r"\b[A-Za-z][a-z]{2,} (?!km|mm)[a-z]{2,}\b")


@pytest.fixture(scope="module")
def scenario():
    return Scenario(load_embedded_archive().find("Soudelor 2015"))


@pytest.mark.slow
def test_catalogue_has_no_missing_or_stale_entries():
    """If this fails, run `python -m assets.recipes.translations`, and fill in the empty entries."""
    source_templates = {template for template, _ in iter_source_messages()}
    assert len(source_templates) > 1000
    assert source_templates - set(ENTRIES) == set()
    assert set(ENTRIES) - source_templates == set()
    assert [english for english, chinese in TRANSLATION_PAIRS if not chinese] == []


def parse_placeholders(template):
    return {(name, spec, conversion) for _, name, spec, conversion in Formatter().parse(template) if name}


def test_translations_preserve_placeholders():
    def has_same_placeholders(english, chinese):
        if "million m³" in english:  # 萬噸 need no decimals
            english, chinese = (re.sub(r"\.\df}", "f}", text) for text in (english, chinese))
        has_same_math_delimiters = english.count("$") == chinese.count("$")
        return has_same_math_delimiters and parse_placeholders(english) == parse_placeholders(chinese)

    # The date template differs by design. Its output is checked in a test below.
    assert [
        english for english, chinese in TRANSLATION_PAIRS if not has_same_placeholders(english, chinese)
    ] == ["{time.day} {time:%b %H:%M}"]


def test_translations_use_taiwan_volume_unit():
    assert [
        english for english, chinese in TRANSLATION_PAIRS if ("million m³" in english) != ("萬噸" in chinese)
    ] == []


def test_translations_have_valid_markdown_bold_delimiters():
    """A `**` with punctuation on its inner side needs a space or punctuation on its outer side."""
    broken = [
        chinese
        for _, chinese in TRANSLATION_PAIRS
        for before, bold, after in re.findall(r"(.?)\*\*(.+?)\*\*(?=(.?))", chinese)
        if (before.isalnum() and not bold[0].isalnum()) or (after.isalnum() and not bold[-1].isalnum())
    ]
    assert broken == []


def test_print_fonts_cover_all_catalogue_characters():
    from fontTools.ttLib import TTFont

    used = {character for _, chinese in TRANSLATION_PAIRS for character in chinese if character > "\u2e80"}
    assert len(used) > 500
    for typeface in TYPEFACES.values():
        with TTFont(typeface.file, lazy=True) as font:
            assert used - set(map(chr, font.getBestCmap())) == set()


def find_invalid_template_calls(source):
    """Yield the calls whose template is built dynamically, or that lack a value for a placeholder."""
    for arguments, call in iter_message_calls(source):
        keywords = {keyword.arg for keyword in call.keywords} | ({"count"} if len(arguments) == 2 else set())
        for template in arguments:
            if not isinstance(template, ast.Constant | ast.Name | ast.Attribute):
                yield ast.unparse(call)
            elif isinstance(template, ast.Constant) and keywords and None not in keywords:
                required = {name.split(".")[0] for name, _, _ in parse_placeholders(template.value)}
                if required - keywords:
                    yield ast.unparse(call)


@pytest.mark.slow
def test_source_templates_are_static_and_have_all_values():
    assert [
        call for file in list_source_files() for call in find_invalid_template_calls(file.read_text("utf-8"))
    ] == []


@pytest.mark.parametrize(
    "call", ['tr(f"{x} km")', 'Message("a " + b)', 'InputError("{a}".format(a=1))', 'tr("{a} {b}", a=1)']
)
def test_template_check_detects_dynamic_template_or_missing_value(call):
    assert len(list(find_invalid_template_calls(call))) == 1


def test_dates_volumes_names_and_spacing_are_localised(scenario):
    def format_samples():
        return [
            TAIWAN_DISPLAY_ZONE.format_time_with_zone(np.datetime64("2015-08-07T23:00")),
            format_display_volume(12_340_000),
            format_bilingual_name(scenario.storm),
            tr(
                "Inflow to {reservoir}, {storm}",
                reservoir=translate_name("Shihmen"),
                storm=format_storm_name(scenario.storm),
            ),
            tr("Level and storage of {reservoir}", reservoir=translate_name("Flood")),
            join_sentences([tr("The file was read."), "", tr("No run finished.")]),
        ]

    assert format_samples() == [
        "8 Aug 07:00 Taiwan time",
        "12.3",
        "Soudelor 2015 蘇迪勒",
        "Inflow to Shihmen, Soudelor 2015",
        "Level and storage of Flood",
        "The file was read. No run finished.",
    ]
    with use_language(CHINESE):
        assert format_samples() == [
            "8月8日 07:00（臺灣時間）",
            "1,234",
            "蘇迪勒（Soudelor）2015",
            "石門水庫入流量，蘇迪勒 2015",
            "Flood 的水位與蓄水量",
            "檔案已讀取。沒有任何一次訓練完成。",
        ]


def test_chinese_spacing_preserves_markdown_breaks_and_bold():
    with use_language(CHINESE):
        assert tr("{a}  \n{b}", a="（甲）", b="乙") == "（甲）  \n乙"
        assert tr("是 **{a}** 的", a="聖嬰") == "是**聖嬰**的"
        assert tr("是 **{a}** 的", a="5%") == "是 **5%** 的"


def test_storage_chart_localises_axis_unit_but_not_table(scenario):
    english = build_storage_chart(scenario)
    with use_language(CHINESE):
        chinese = build_storage_chart(scenario)
    assert chinese.table.drop(columns="series").equals(english.table.drop(columns="series"))
    assert chinese.figure.data[1].x == pytest.approx(100 * english.figure.data[1].x, abs=0.6)


def test_chinese_briefing_has_no_english_text(scenario):
    with use_language(CHINESE):
        page = render_briefing(scenario, TAIWAN_DISPLAY_ZONE)
    text = re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", "\n", page)
    assert "蘇迪勒" in text and "萬噸" in text
    assert ENGLISH_WORDS.findall(text) == []


def test_chinese_workbook_has_same_numbers_and_no_english_text(scenario):
    def read_cells():
        workbook = openpyxl.load_workbook(io.BytesIO(build_workbook(scenario, TAIWAN_DISPLAY_ZONE)))
        return [*workbook.sheetnames, *(cell for sheet in workbook for row in sheet.values for cell in row)]

    english = read_cells()
    with use_language(CHINESE):
        chinese = read_cells()
    assert "放流計畫" in chinese
    assert [cell for cell in chinese if isinstance(cell, str) and ENGLISH_WORDS.search(cell)] == []
    numbers = [
        [cell for cell in workbook_cells if isinstance(cell, int | float)]
        for workbook_cells in (english, chinese)
    ]
    assert numbers[0] == numbers[1] != []
