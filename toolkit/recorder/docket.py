"""What one model has yet to be asked, and finding out whether its server answers anything."""

from collections import deque

from toolkit.recorder import faults
from toolkit.recorder.attempts import Attempts
from toolkit.recorder.sender import Sender, Sent
from toolkit.recorder.work import Ask

LEAST_CHECKS = 3
MOST_WITNESSES = 10
"""How many other items to try, while no answer has come that could serve as a control."""
CONTROLS_IF_FLAKY = 3


class Docket:
    def __init__(self, sender: Sender, attempts: Attempts) -> None:
        self.sender, self._work, self.attempts = sender, sender.work, attempts
        self.queue: deque[Ask] = deque()
        self.suspects: deque[Ask] = deque()
        self.heard: list[Ask] = []
        """Suspects that await the end, when it is known how flaky the server has been."""

    @property
    def cut_off(self) -> bool:
        """Whether the latest request could not reach the server."""
        return self.sender.unreachable is not None

    def put_back(self, ask: Ask, *, first: bool = False) -> None:
        if ask.is_suspect:
            self.suspects.append(ask)
        elif not ask.done:
            self.queue.insert(0 if first else len(self.queue), ask)

    def is_an_answer(self, sent: Sent | None) -> bool:
        """Once the model has given a valid answer, nothing less shows that the server is sound."""
        if not sent:
            return False
        return sent.reading.is_usable if self._work.answered else sent.reading.from_model

    async def answers_another(self, suspect: Ask | None = None) -> bool:
        """Try an item that is due anyway. If there is none, or it fails too, send a control."""
        for _ in range(MOST_WITNESSES):
            fresh = (ask for ask in self.queue if not ask.attempts)
            witness = next((a for a in fresh if not suspect or a.item is not suspect.item), None)
            if not witness:
                break
            self.queue.remove(witness)
            sent = await self.attempts.make(witness)
            self.put_back(witness)
            if not sent or self.is_an_answer(sent) or self.cut_off:
                return self.is_an_answer(sent)
            if self._work.answered:
                break
        # On a flaky server one failed control says little, and a hearing has more rounds.
        flaky = self._work.flakiness.checks_needed() > LEAST_CHECKS
        for _ in range(CONTROLS_IF_FLAKY if flaky and suspect else 1):
            if await self.attempts.control():
                return True
        return False

    def why_no_answer(self) -> str:
        endpoint, detail = self.sender.endpoint, self.sender.unreachable
        if detail is None and self.attempts.latest_failure:
            last, reading = self.attempts.latest_failure
            return faults.outage(endpoint, last, reading, cached=self.attempts.met_a_cache)
        return faults.unreachable(endpoint, self.sender.prepared.redactor.text(detail or ""))
