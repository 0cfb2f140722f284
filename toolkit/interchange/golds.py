"""Rows of outcomes whose gold is unknown, which must never count as right or wrong."""

from toolkit.errors import counted, excerpt
from toolkit.interchange.options import Warn, declared_in, declared_options
from toolkit.interchange.questions import ParsedRow, by_question, stated_labels
from toolkit.study.schema import Study
from toolkit.tasks.labels import find_label, label_key, marks_no_value

_ALLOW = "give --study a task set of that name with unlabelled = true"


def with_unknown_golds(rows: list[ParsedRow], study: Study, warn: Warn) -> list[ParsedRow]:
    """Return the rows with unknown golds emptied, or refuse them if labels are required.

    A gold such as NA is unknown, unless it is shown to be an option.
    """
    unlabelled = {task.name for task in study.tasks if task.unlabelled}
    stated_options = {
        (task_set, name): {
            *map(label_key, declared_options(declared_in(study, task_set, name))),
            *map(label_key, stated_labels(question_rows)),
        }
        for task_set, by_name in by_question(rows).items()
        for name, question_rows in by_name.items()
    }
    checked, maybe_unknown = [], []
    for row in rows:
        gold, options = row.cells.text("gold"), stated_options[row.key.task_set, row.question]
        if gold and (label_key(gold) in options or not marks_no_value(gold)):
            checked.append(row)
        elif row.key.task_set in unlabelled:
            checked.append(row._replace(cells=row.cells.without("gold")) if gold else row)
        elif gold and not options:  # It may be a label, as NA is for North America.
            checked.append(row)
            maybe_unknown.append(row.cells)
        else:
            found = f"{excerpt(gold)!r}, which is no option" if gold else "empty"
            raise row.cells.error(f"gold is {found}. Fill it in, drop the row, or {_ALLOW}.")
    for cells in maybe_unknown[:1]:
        warn(
            f"{cells.where}: the gold {cells.text('gold')!r} is scored as a label. "
            f"If it means that there is none, {_ALLOW}."
        )
    not_options = [
        row.cells
        for row in checked
        if (gold := row.cells.text("gold"))
        and (options := stated_options[row.key.task_set, row.question])
        if label_key(gold) not in options and not (len(options) == 2 and find_label(gold, options))
    ]
    for cells in not_options[:1]:
        warn(
            f"{cells.where}: the gold {excerpt(cells.text('gold'))!r} is none of the "
            "options that are listed or have probabilities "
            f"({counted(len(not_options), 'such row')}). If it is an index, write the option "
            "itself."
        )
    return checked
