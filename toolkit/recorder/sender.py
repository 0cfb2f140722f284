"""Sending one model's requests, and stopping it on a fault that one exchange can show."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from toolkit.cassette.blobs import stored_request
from toolkit.cassette.exchange import Exchange
from toolkit.errors import Unfinished
from toolkit.local.functions import RAISED
from toolkit.planner.prepare import Prepared
from toolkit.protocols.answers import UNUSABLE
from toolkit.protocols.failures import DROPPED, TIMEOUT
from toolkit.protocols.reading import Reading
from toolkit.protocols.services import has_logprobs
from toolkit.protocols.wire import build_request, read_reply
from toolkit.recorder import faults
from toolkit.recorder.budget import Budget
from toolkit.recorder.ledger import Ledger
from toolkit.recorder.pacing import MAX_RETRY_AFTER_S, Pacer, retry_after_s
from toolkit.recorder.stalls import Stalls
from toolkit.recorder.work import Work
from toolkit.study.item import Item
from toolkit.transport.endpoints import Endpoint
from toolkit.transport.http import Connection
from toolkit.transport.received import Received, timestamp


class Sent(NamedTuple):
    exchange: Exchange
    reading: Reading


def lost_in_a_stall(exchange: Exchange) -> bool:
    return exchange.stalled and exchange.error in (TIMEOUT, DROPPED)


@dataclass
class Sender:
    prepared: Prepared
    work: Work
    endpoint: Endpoint
    ledger: Ledger
    pacer: Pacer
    budget: Budget
    stalls: Stalls
    concurrency: int
    accept_errors: bool
    halt: asyncio.Event = field(default_factory=asyncio.Event)
    was_answered: bool = False
    """Whether the model has replied since this recording began or resumed."""
    unreachable: str | None = None
    """Why the latest request could not leave, if it could not."""
    _connections: dict[int, Connection] = field(default_factory=dict)

    def stop(self, reason: str) -> None:
        self.work.stopped = self.work.stopped or reason
        self.halt.set()

    async def close(self) -> None:
        for connection in self._connections.values():
            await connection.client.aclose()

    async def send(self, run: int, item: Item, worker: int) -> Sent | None:
        """None if the model halted first. The caller adds the exchange to the ledger at once."""
        model, ticket = self.work.model, object()
        request = build_request(item, model)
        try:
            if not await self.budget.reserve(ticket, self.work.meter, len(request)):
                self.stop(faults.over_budget(self.budget))
            await self.pacer.wait_for_turn(self.halt)
            if self.halt.is_set() or not (connection := self._connection(worker)):
                return None
            pieces = stored_request(self.ledger.blobs, request, item, model)
            received = Received(time.time())
            self.ledger.note_sending(model, run, item.key, timestamp(received.started))
            stalled_s = self.stalls.total_s()
            await connection.post(request, received)
            stalled = self.stalls.spoiled(stalled_s, received.duration_s)
            try:
                await self.stalls.give_way()
            except asyncio.CancelledError:  # The reply is paid for, so store it and then stop.
                self.halt.set()
            exchange = Exchange(
                **item.key._asdict(),
                stalled=stalled,
                concurrency=self.concurrency,
                url=model.url or "",
                request=pieces,
                **received.stored_fields(self.prepared.redactor, request),
            )
            reading = read_reply(exchange, item, model, self.prepared.study.scoring)
            self.work.count_spend(exchange, reading, len(request))
            self.unreachable = connection.last_error if reading.fault == "unreachable" else None
            exchange.void = self._heed(exchange, reading)
            return Sent(exchange, reading)
        finally:
            self.budget.release(ticket)

    def _connection(self, worker: int) -> Connection | None:
        if worker not in self._connections:
            try:
                timeout_s = self.prepared.study.record.timeout_s
                self._connections[worker] = Connection(self.endpoint, timeout_s)
            except Unfinished as error:
                self.stop(str(error))
        return self._connections.get(worker)

    def _heed(self, exchange: Exchange, reading: Reading) -> str | None:
        """Act on what an exchange shows. Returns why it is no attempt, if it is none."""
        if fault := self._setup_fault(exchange, reading):
            self.stop(fault)
            return fault
        if reading.fault == "unreachable":
            return "the server could not be reached"
        if lost_in_a_stall(exchange):
            return "the recorder stood still while it waited"
        if reading.fault == "throttled":
            wait_s = retry_after_s(exchange.headers) or reading.wait_s
            self.pacer.throttled(exchange.duration_us / 1e6, wait_s)
        elif not reading.fault:
            self.pacer.answered()
        self.was_answered |= reading.from_model
        if reading.from_model and self.work.meter.is_blind and self.budget.limit_usd is not None:
            self.stop(faults.SPEND_UNKNOWN)
        return None

    def _setup_fault(self, exchange: Exchange, reading: Reading) -> str | None:
        unproven = not (self.work.answered or self.accept_errors)
        model = self.work.model
        if self.work.function and exchange.status == RAISED:
            self.stop(faults.function_failed(model, exchange, self.work.function.complaint))
            return "the function failed"
        if (
            model.reply == "logprobs"
            and unproven
            and (reading.is_usable or reading.flaw == UNUSABLE)
            and not has_logprobs(exchange.reply, model)
        ):
            return faults.NO_LOGPROBS
        if reading.fault in ("setup", "spent") or (reading.fault == "denied" and unproven):
            return faults.turned_away(self.endpoint, exchange, reading)
        wait_s = retry_after_s(exchange.headers) or reading.wait_s or 0
        if reading.fault and wait_s > MAX_RETRY_AFTER_S:
            return faults.told_to_wait(self.endpoint, wait_s)
        return self.work.identity.mismatch(reading)
