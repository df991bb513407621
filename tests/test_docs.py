"""Checks of the README's figures against the bundled scores, and of the links in the docs."""

import re

from core.paths import ROOT
from core.published.inflow_fcc.forecast import FCC_VARIANTS
from core.scores import load_bundled_scores


def format_scores(table, method, cases, metric, format_spec=",.0f"):
    values = table.set_index(["method", "case", "metric"])["value"]
    return ", ".join(format(values[method, case, metric], format_spec) for case in cases)


def read_anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_readme_figures_match_bundled_scores(shihmen):
    inflow_scores = shihmen.skill.table
    best_variant = min(
        FCC_VARIANTS, key=lambda variant: shihmen.skill.get_metrics("replay", variant)["mean_rmse_cms"]
    )
    sources = [
        (inflow_scores, "climatology", ["issued-24h", "issued-48h"], "volume_crps_million_m3"),
        (inflow_scores, "persistence", ["rolling-3h", "rolling-6h", "rolling-24h"], "rmse_cms"),
        (inflow_scores, best_variant, ["replay"], "mean_rmse_cms"),
        (load_bundled_scores("release"), "operators", ["large-floods"], "mean_peak_release_cms"),
        (load_bundled_scores("tracks"), "cliper", ["24h", "48h", "72h"], "mean_error_km"),
        (load_bundled_scores("enso"), "triplot_tuned", ["fifths"], "error", ".3f"),
    ]
    rows = re.findall(
        r"^\|.*\| (\d[^|]*) \|[^|]*: ([^|]*) \|$", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE
    )
    assert rows == [
        (format_scores(table, "default", *selection), format_scores(table, baseline, *selection))
        for table, baseline, *selection in sources
    ]


def test_doc_links_resolve_to_files_and_headings():
    links = [
        (page, *link)
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "assets/README.md"]
        for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    ]
    assert len(links) > 50
    broken_links = []
    for page, path, anchor in links:
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in read_anchors(target)):
            broken_links.append(f"{page.name}: {path}#{anchor}")
    assert broken_links == []
