"""What the audits of a policy show, in words."""

from collections.abc import Iterator

from toolkit.errors import counted
from toolkit.report.cells import cell_text
from toolkit.scores.audits import WatchRow
from toolkit.scores.tables import Tables

LABELS_NAMED = 3
NO_AUDITS = "Nothing is known yet, since the baseline answered none of the audits."


def watch_sentences(tables: Tables) -> list[str]:
    """Return the answer first, then what changed, then what to do or what could be missed."""
    if not tables.watch:
        return [NO_AUDITS]
    [row] = tables.watch
    cells = {name: cell_text(row, name) for name in row.__struct_fields__}
    if row.alarm is None or row.onset is None:
        opening = (
            "Quiet: after {n} audits, {model} is not shown to disagree with the baseline more "
            "than the policy allows. In {hit_rate} of the last {recent}, its answer was kept and "
            "differed. The limit on such hits is {limit}."
        )
        closing = (
            "Quiet does not renew the promise. Those audits leave room for a loss of up to "
            "{loss_high} points, where the margin is {margin}. If hits rose to {rise} now, an "
            "alarm would take about {audits_to_find} more audits. A smaller rise may never show."
        )
    else:
        cells["onset_file"] = _file_of(row.onset, tables)
        opening = (
            "Alarm: {model} disagrees with the baseline more than the policy allows. It began at "
            "about audit {onset}, in {onset_file}, and was shown at audit {alarm}. In {hit_rate} "
            "of the {recent} audits since it began, its answer was kept and differed. The limit "
            "on such hits is {limit}."
        )
        closing = (
            "Send every request to the baseline for now. Then make a study of the requests from "
            "audit {onset} on, and write a new policy. Labels will show which model is right."
        )
    details = [
        _kept_and_saved(row, cells),
        *_builds(row),
        *_labels(tables, row),
        *_caveats(row, cells),
    ]
    return [opening.format_map(cells), *details, closing.format_map(cells)]


def _file_of(audit: int, tables: Tables) -> str:
    row = next(row for row in tables.audits if row.first <= audit <= row.last)
    return row.file or f"file {row.file_number}"


def _kept_and_saved(row: WatchRow, cells: dict[str, str]) -> str:
    sentence = "{model} now keeps {kept} of requests, against {kept_before} in the policy."
    if row.keeps_less:
        sentence = f"Beware: {sentence} That fall is more than chance explains."
    if row.saving_per_1k_usd is None:
        sentence += " The saving is unknown, since a price is."
    elif row.saving_per_1k_usd or row.saving_before_usd:
        sentence += " It saves USD {saving_per_1k_usd} per 1,000, against {saving_before_usd}."
    return sentence.format_map(cells)


def _builds(row: WatchRow) -> Iterator[str]:
    for model, build in ((row.model, row.new_build), (row.baseline, row.new_baseline_build)):
        if build:
            yield f"A new build has answered for {model}: {build}."


def _labels(tables: Tables, watch: WatchRow) -> Iterator[str]:
    moved = [
        f"{row.label}{f' ({row.question})' if row.question else ''} from "
        f"{cell_text(row, 'before')} to {cell_text(row, 'now')} for "
        + ("the baseline" if row.model == watch.baseline else row.model)
        for row in tables.label_shifts[:LABELS_NAMED]
        if row.change
    ]
    if moved:
        yield f"The labels whose share moved most are {'; '.join(moved)}."


def _caveats(row: WatchRow, cells: dict[str, str]) -> Iterator[str]:
    if row.unanswered:
        yield f"The baseline failed on {counted(row.unanswered, 'more request')}, left out here."
    if row.n > row.horizon:
        yield f"Each {cells['horizon']} audits add at most 5% to the chance of a false alarm."
