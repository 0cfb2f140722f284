"""All the pages of one version."""

import gc
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial

from toolkit.masking.masks import MASK
from toolkit.replayer.replayed import without_cycle_collection
from toolkit.report.built import BuiltPage, BuiltVersion
from toolkit.report.page import Page
from toolkit.report.pages import (
    Contents,
    audits,
    calibration,
    comparisons,
    cost,
    explorer,
    history,
    judges,
    methods,
    mistakes,
    overview,
    recommendations,
    results,
    rot,
)
from toolkit.report.plots.canvas import styled
from toolkit.report.rendering import escape
from toolkit.report.sentences.findings import findings
from toolkit.report.sentences.looks import seen_notices
from toolkit.report.sentences.watch import watch_sentences
from toolkit.report.settings import Settings
from toolkit.report.versions import VersionRow
from toolkit.report.view import View

STILL_DRAWING = "The plots are still being drawn. This page will reload when they are ready."


def draw_version(
    view: View,
    versions: list[VersionRow],
    before: View | None,
    settings: Settings,
    keys: Collection[str],
    *,
    is_latest: bool,
    is_draft: bool = False,
) -> BuiltVersion:
    """Return the pages of one version.

    `keys` are the API keys that an earlier release let into the recording. They are masked.
    A draft has only its leading plots, and says so.
    """
    planned = pages_of(view, versions, before, settings)
    common = {
        "tables": view.tables,
        "notices": [*_notices(view), *([STILL_DRAWING] if is_draft else [])],
        "siblings": [] if is_latest else [(name, title) for name, title, _ in planned],
    }
    plots = not is_draft and (is_latest or settings.plots == "all")
    by_name: dict[str, BuiltPage] = {}
    dashes: dict[tuple[str, str], None] = {}
    with styled(), _collecting_only_new_cycles():
        # Methods is filled last, since it lists the dashes of the other pages.
        for name, title, contents in sorted(planned, key=lambda page: page[0] == "methods"):
            page = Page(name, title, downloads=settings.downloads and plots, plots=plots)
            page.dashes = dashes
            by_name[name] = page.fill(view, **common, **contents(view))
    with without_cycle_collection():
        by_name["items"].files |= explorer.data_files(view, keys)
    pages = [by_name[name] for name, _, _ in planned]
    for built in pages:
        for key in keys:
            _mask(built, key)
    found = watch_sentences(view.tables) if view.tables.watch else findings(view)
    lead = next(iter(found), f"Partial: {view.replayed.progress()}.")
    return BuiltVersion(pages, overview.summary_line(view), lead)


@contextmanager
def _collecting_only_new_cycles() -> Iterator[None]:
    """Keep the garbage collector off the objects that exist already.

    Plots leave cycles behind, and each search for them would walk the whole recording.
    """
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _mask(page: BuiltPage, key: str) -> None:
    page.parts = [part.replace(escape(key), MASK) for part in page.parts]
    page.files = {
        path: data.replace(key.encode(), MASK.encode()) for path, data in page.files.items()
    }


def pages_of(
    view: View, versions: list[VersionRow], before: View | None, settings: Settings
) -> list[tuple[str, str, Callable[[View], Contents]]]:
    """Return the name, title and contents function of each page that applies to a recording."""
    has, is_tuned = view.replayed.tables, any(task.tuning for task in view.study.tasks)
    pages: list[tuple[object, str, str, Callable[[View], Contents]]] = [
        (True, "index", "Findings", overview.contents),
        (
            has.risk_coverage or has.verdicts,
            "recommendations",
            "When to trust",
            recommendations.contents,
        ),
        (judges.applies(has), "judges", "Judges", judges.contents),
        (has.lengths, "rot", "Context rot", rot.contents),
        (has.comparisons or has.wordings, "comparisons", "Comparisons", comparisons.contents),
        (has.reliability, "calibration", "Calibration", calibration.contents),
        (has.results, "cost", "Cost and latency", cost.contents),
        (
            has.confusion
            or any(not row.swapped for row in has.option_order)
            or (has.baselines and is_tuned),
            "mistakes",
            "Mistakes",
            mistakes.contents,
        ),
        (has.results, "results", "All results", results.contents),
        (True, "items", "Items", lambda _: {}),
        (True, "methods", "Methods", partial(methods.contents, settings=settings)),
        (True, "history", "Versions", partial(history.contents, versions=versions, before=before)),
    ]
    if has.watch:  # Advice from audits would mix those before a change with those after it.
        others = (page for page in pages if page[1] in ("cost", "items", "methods"))
        pages = [(True, "index", "Audits", audits.contents), *others]
    return [(name, title, contents) for applies, name, title, contents in pages if applies]


def _notices(view: View) -> list[str]:
    replayed, notices = view.replayed, []
    if not replayed.complete:
        notices.append(
            f"Partial recording: {replayed.progress()}. Nothing here is ranked or tested."
        )
    notices += view.provenance
    notices += seen_notices(view.tables.looks)
    if replayed.corrections:
        notices.append("Methods lists some corrected figures.")
    return notices
