"""Questions that never get a valid answer, from a model that does answer others."""

from dataclasses import dataclass, field
from typing import NamedTuple

from toolkit.cassette.exchange import Exchange
from toolkit.protocols.reading import Reading
from toolkit.study.item import Item, Key


class UnreadQuestion(NamedTuple):
    name: str
    items: set[Key]
    run: int
    first: Exchange


@dataclass
class UnreadQuestions:
    """A mistyped `answer_field` looks like this, and must not be scored as the model's fault."""

    _settled: set[tuple[str, str]] = field(default_factory=set)
    _open: dict[tuple[str, str], UnreadQuestion] = field(default_factory=dict)

    def observe(self, run: int, item: Item, exchange: Exchange, reading: Reading) -> None:
        if not reading.is_usable:  # Such replies are judged as a streak.
            return
        for question, answer in zip(item.questions, reading.answers(len(item.questions))):
            if (place := (item.task_set, question.name)) in self._settled:
                continue
            if answer.choice:
                self._settled.add(place)
                self._open.pop(place, None)
            elif answer.status == "invalid":
                unread = UnreadQuestion(question.name, set(), run, exchange)
                self._open.setdefault(place, unread).items.add(item.key)

    def accept(self, item: Item) -> None:
        for question in item.questions:
            self._settled.add((item.task_set, question.name))
            self._open.pop((item.task_set, question.name), None)

    def on_at_least(self, items: int) -> list[UnreadQuestion]:
        return [unread for unread in self._open.values() if len(unread.items) >= items]
