"""Showing the first item, so that a misreading is seen at once."""

from collections.abc import Iterator, Sequence

from toolkit.errors import clipped, excerpt
from toolkit.study.item import Question, as_text

MAX_OPTIONS_SHOWN = 8
MAX_QUESTIONS_SHOWN = 3


def first_item(text: str, questions: Sequence[Question], *, with_gold: bool) -> Iterator[str]:
    """Yield the lines that show an item's text, questions and options."""
    lines = [f"Text: {clipped(text, 600)}"]
    for question in questions[:MAX_QUESTIONS_SHOWN]:
        options = [described(question, label) for label in question.options]
        lines += [f"Question: {clipped(as_text(question.text), 300)}"]
        lines += [f"- {option}" for option in options[:MAX_OPTIONS_SHOWN]]
        if len(options) > MAX_OPTIONS_SHOWN:
            lines += [f"- and {len(options) - MAX_OPTIONS_SHOWN:,} more"]
        if with_gold:
            lines += [f"Right answer: {described(question, question.gold)}"]
    if len(questions) > MAX_QUESTIONS_SHOWN:
        lines += [f"Further questions: {len(questions) - MAX_QUESTIONS_SHOWN:,}"]
    yield "\nThe first item, as a model will see it:"
    for line in "\n".join(lines).split("\n"):
        yield "  " + "".join(char if char.isprintable() else " " for char in line)
    yield ""


def described(question: Question, label: str | None) -> str:
    if label is None:
        return "unknown"
    meaning = question.options[label]
    return excerpt(f"{label}: {as_text(meaning)}" if meaning else label)
