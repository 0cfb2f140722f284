"""Sending one model's requests, and stopping it on a fault that one exchange can show."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from toolkit.cassette.blobs import stored_request
from toolkit.cassette.exchange import Exchange
from toolkit.errors import Unfinished
from toolkit.local.functions import FunctionProcess
from toolkit.masking.studies import Redactor
from toolkit.protocols.answers import UNUSABLE
from toolkit.protocols.costs import cost_bound
from toolkit.protocols.failures import DROPPED, TIMEOUT
from toolkit.protocols.reading import Reading
from toolkit.protocols.services import has_logprobs
from toolkit.protocols.wire import build_request, read_reply
from toolkit.recorder import faults
from toolkit.recorder.budget import Budget
from toolkit.recorder.ledger import Ledger
from toolkit.recorder.log import Ask
from toolkit.recorder.pacing import MAX_RETRY_AFTER_S, Pacer, wait_asked_s
from toolkit.recorder.stalls import Stalls
from toolkit.recorder.work import Work
from toolkit.study.item import Item
from toolkit.study.schema import Study
from toolkit.transport.endpoints import Endpoint
from toolkit.transport.http import Connection
from toolkit.transport.received import Received, timestamp


class Sent(NamedTuple):
    exchange: Exchange
    reading: Reading
    sent_at: float
    """By the log's clock."""


@dataclass
class Sender:
    """Sends one model's requests, within its budget and its provider's pace."""

    study: Study
    redactor: Redactor
    work: Work
    endpoint: Endpoint
    function: FunctionProcess | None
    ledger: Ledger
    pacer: Pacer
    budget: Budget
    stalls: Stalls
    concurrency: int
    halt: asyncio.Event = field(default_factory=asyncio.Event)
    connection_error: str = ""
    """Why the server could last not be reached. It may hold an address, so it is never stored."""
    _why_stopped: str | None = None
    _connections: dict[int, Connection] = field(default_factory=dict)

    def stop(self, reason: str) -> None:
        self._why_stopped = self._why_stopped or reason
        self.halt.set()

    async def close(self) -> None:
        self.work.stopped = self._why_stopped  # Only now are the replies in flight counted.
        self.work.has_ended = True
        for connection in self._connections.values():
            await connection.client.aclose()

    async def send(self, ask: Ask, worker: int) -> Sent | None:
        """Send one request. Return None if the model was stopped before it could be sent.

        The caller must store the exchange at once.
        """
        work, item, reservation = self.work, self.work.log.items[ask.key], object()
        request = build_request(item, work.model)
        try:
            await self._reserve(reservation, request, item)
            await self.pacer.wait_for_turn(self.halt)
            if self.halt.is_set() or not (connection := self._connection(worker)):
                return None
            pieces = stored_request(self.ledger.blobs, request, item, work.model)
            received, sent_at = Received(time.time()), work.now()
            self.ledger.note_sending(work.model, ask.run, item.key, timestamp(received.started))
            stalled_s = self.stalls.total_s()
            await connection.post(request, received)
            stalled = self.stalls.spoiled(stalled_s, received.duration_s)
            try:
                await self.stalls.yield_to_transfers()
            except asyncio.CancelledError:  # The reply is paid for, so store it and then stop.
                self.halt.set()
            exchange = Exchange(
                **item.key._asdict(),
                stalled=stalled,
                concurrency=self.concurrency,
                url=work.model.url or "",
                request=pieces,
                **received.stored_fields(self.redactor, request),
            )
            reading = read_reply(exchange, item, work.model, self.study.scoring)
            work.count_spend(exchange, reading, item, request)
            if reading.fault == "unreachable":
                self.connection_error = connection.last_error
            self._adjust_pace(exchange, reading)
            exchange.void = self._stop_or_void(exchange, reading, received)
            return Sent(exchange, reading, sent_at)
        finally:
            self.budget.release(reservation)

    async def _reserve(self, reservation: object, request: bytes, item: Item) -> None:
        if self.budget.limit_usd is not None:
            model, meter = self.work.model, self.work.meter
            bound = cost_bound(request, item, model, meter.price)
            if not await self.budget.reserve(reservation, meter, bound):
                self.stop(faults.over_budget(self.budget, self.work, bound))

    def _connection(self, worker: int) -> Connection | None:
        if worker not in self._connections:
            try:
                timeout_s = self.study.record.timeout_s
                self._connections[worker] = Connection(self.endpoint, timeout_s)
            except Unfinished as error:
                self.stop(str(error))
        return self._connections.get(worker)

    def _adjust_pace(self, exchange: Exchange, reading: Reading) -> None:
        if reading.fault == "throttled":
            wait_s = wait_asked_s(exchange, reading) or 0
            # A longer wait stops this model, and must not hold up the provider's others.
            if wait_s > MAX_RETRY_AFTER_S:
                wait_s = 0
            self.pacer.throttled(exchange.duration_us / 1e6, wait_s)
        elif not reading.fault:
            self.pacer.answered()

    def _stop_or_void(self, exchange: Exchange, reading: Reading, received: Received) -> str | None:
        """Stop the model if this exchange calls for it. Return why it is void, if it is."""
        if self.function and (problem := self.function.problem(received)):
            self.stop(faults.function_failed(self.work.model, exchange, problem))
            return "the function failed"
        if fault := self._setup_fault(exchange, reading):
            self.stop(fault)
            return fault
        if exchange.stalled and exchange.error in (TIMEOUT, DROPPED):
            return "the recorder stood still while it waited"
        if (
            reading.from_model
            and self.work.meter.cost_is_unknown
            and self.budget.limit_usd is not None
        ):
            self.stop(faults.SPEND_UNKNOWN)
        return None

    def _setup_fault(self, exchange: Exchange, reading: Reading) -> str | None:
        """Return a message if the reply shows a fault in the set-up, such as a wrong key."""
        model, log = self.work.model, self.work.log
        never_answered = not (log.was_answered or log.accept_errors)
        if (
            model.reply == "logprobs"
            and never_answered
            and (reading.is_usable or reading.flaw == UNUSABLE)
            and not has_logprobs(exchange.reply, model)
        ):
            return faults.NO_LOGPROBS
        if reading.fault in ("setup", "spent") or (reading.fault == "denied" and never_answered):
            return faults.rejected(self.endpoint, exchange, reading)
        if (wait_s := wait_asked_s(exchange, reading) or 0) > MAX_RETRY_AFTER_S:
            return faults.wait_too_long(self.endpoint, wait_s)
        if self.study.watch:  # Audits are of whichever build answers the application.
            return None
        return self.work.identity.mismatch(reading)
