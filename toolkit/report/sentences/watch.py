"""What the audits of a policy show, in words."""

from collections.abc import Iterator

from toolkit.errors import counted
from toolkit.report.cells import cell_text
from toolkit.scores.promises.audits import MIN_RECENT_AUDITS, WatchRow
from toolkit.scores.tables import Tables

MAX_LABELS_NAMED = 3
NO_AUDITS = "Nothing is known yet, since the baseline answered none of the audits."
_AFTER_AN_ALARM = (
    "Send every request to the baseline for now. Then copy the study file, give its task set a "
    "file of recent requests with unlabelled = true, and run toolkit record and toolkit recommend "
    "--out on the copy. There, toolkit label can settle which model is right."
)


def watch_sentences(tables: Tables) -> list[str]:
    """Return the answer first, then what changed, then what to do or what could be missed."""
    if not tables.watch:
        return [NO_AUDITS]
    [row] = tables.watch
    cells = {name: cell_text(row, name) for name in row.__struct_fields__}
    if row.onset:
        cells["onset_file"] = _file_of(row.onset, tables)
        opening = (
            "Alarm: {model} disagrees with the baseline more than the policy allows. It began at "
            "about audit {onset}, in {onset_file}, and was shown at audit {alarm}. In {hit_rate} "
            "of the {recent} audits since it began, its answer was kept and differed. The limit "
            "on such hits is {limit}."
        )
        closing = _AFTER_AN_ALARM
    elif row.lost_its_saving:
        opening = (
            "Alarm: on the last {recent} audits, the policy saved nothing against the baseline "
            "alone. Its answers are not shown to be worse."
        )
        closing = _AFTER_AN_ALARM
    else:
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
    for model in (watch.model, watch.baseline) if watch.recent >= MIN_RECENT_AUDITS else ():
        moved = [
            f"{row.label}{f' ({row.question})' if row.question else ''} from "
            f"{cell_text(row, 'before')} to {cell_text(row, 'now')}"
            for row in tables.label_shifts
            if row.model == model and row.change
        ][:MAX_LABELS_NAMED]
        if moved:
            yield f"For {model}, the labels whose share moved most are {'; '.join(moved)}."


def _caveats(row: WatchRow, cells: dict[str, str]) -> Iterator[str]:
    if row.unanswered:
        yield f"The baseline failed on {counted(row.unanswered, 'more request')}, left out here."
    if row.n > row.horizon:
        yield f"Each {cells['horizon']} audits add at most 5% to the chance of a false alarm."
