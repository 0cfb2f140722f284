"""The rule alone, against simulated servers, with no HTTP and no files."""

import itertools
import os
import random
from collections import Counter

import pytest

from toolkit.cassette.exchange import Exchange
from toolkit.protocols.reading import Answer, Failure, Reading
from toolkit.recorder.breaker import FailuresInARow
from toolkit.recorder.bursts import chance_of_a_streak
from toolkit.recorder.log import Ask, Log
from toolkit.recorder.rule import cleared_errors, closing_step, mark_exchange, next_step
from toolkit.recorder.steps import Done, Send, Stop
from toolkit.study.item import Item, Question, State
from toolkit.study.schema import Record

SEEDS = range(int(os.environ.get("TOOLKIT_CHAOS_SEEDS", "10")))
GOOD, BAD = Answer("valid", "A"), Answer("invalid")
VALID, JUNK, HALF = Reading((GOOD, GOOD)), Reading((BAD, BAD)), Reading((GOOD, BAD))
QUESTIONS = tuple(
    Question(name=name, type="choice", text="?", options={"A": None}, gold="A") for name in "pq"
)


def failure(fault, cause="HTTP"):
    return Reading(Failure("provider_error", cause, fault))


ERROR, TIMEOUT = failure("server"), failure("transport", "timeout")


class Simulation:
    """`server` takes a request's place, from 1, and its item's number. Each takes no time."""

    def __init__(self, server, items=60, seed=0, length=lambda number: 10, runs=1, **record):
        made = [
            Item(task_set="t", id=str(n), state=State("x" * length(n)), questions=QUESTIONS)
            for n in range(items)
        ]
        asks = [Ask(run, item.key) for run in range(1, runs + 1) for item in made]
        self.log = Log({item.key: item for item in made}, asks, Record(**record), str(seed))
        self.server, self.now, self.sent = server, 0, []

    def run(self):
        while not isinstance(step := next_step(self.log), Done | Stop):
            if isinstance(step, Send):
                self.send(step)
            else:
                step.apply(self.log)
            assert len(self.sent) < 50_000
        while closing := closing_step(self.log):
            closing.apply(self.log)
        self.end = step
        return self

    def resume(self, server):
        for entry in self.log.entries:
            entry.is_from_earlier_call = True
        self.server = server
        return self.run()

    def send(self, step):
        self.now, in_a_row = max(self.now, step.not_before), FailuresInARow()
        for ask in step.asks:
            self.sent.append(ask)
            self.now += 1e-6
            reading = self.server(len(self.sent), int(ask.key.item))
            exchange = Exchange(
                **ask.key._asdict(),
                number=len(self.sent),
                started="",
                duration_us=0,
                url="",
                request="",
                error="timeout" if reading is TIMEOUT else None,
            )
            if cleared := cleared_errors(self.log, step, ask, exchange, reading):
                cleared.apply(self.log)
            mark_exchange(self.log, step, ask, exchange, reading)
            in_a_row.add(self.log.add(ask.run, exchange, reading, self.now))
            if in_a_row.tripped and not step.round:
                return

    @property
    def blamed(self):
        return {int(ask.key.item) for ask, last in self.log.outcomes.items() if last.failure}


def sound(place, number):
    return VALID


@pytest.mark.parametrize(("failures", "successes"), [(3, 4), (4, 6), (5, 2)])
def test_the_chance_of_a_run_is_bounded_as_counting_every_order_shows(failures, successes):
    places = range(failures + successes)
    orders = [
        "".join("x" if n in chosen else "." for n in places)
        for chosen in itertools.combinations(places, failures)
    ]
    for length in range(1, failures + 1):
        exact = sum("x" * length in order for order in orders) / len(orders)
        bound = chance_of_a_streak(length, failures, successes)
        # Two runs that long can't both fit, so then the bound counts no order twice.
        assert bound == pytest.approx(exact) if 2 * length > failures else bound >= exact


@pytest.mark.parametrize("retries", [0, 2, 10])
@pytest.mark.parametrize("broken", [ERROR, failure("rejected"), JUNK, HALF])
def test_an_outage_of_any_length_at_any_place_blames_nothing(broken, retries):
    for seed in SEEDS:
        dice = random.Random(seed)
        start, length = dice.randint(1, 60), dice.choice([4, 8, 17, 18, 25, 40, 1000])
        if start + 4 > 60 and length < 8:
            continue  # Its failures would fall on controls and retries, and be too few to tell.
        outage = range(start, start + length)
        simulation = Simulation(
            lambda place, _, outage=outage: broken if place in outage else VALID,
            seed=seed,
            retries=retries,
        )
        assert simulation.run().resume(sound).end == Done()
        assert simulation.blamed == set(), (start, length)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.7])
def test_a_flaky_server_has_only_its_broken_items_blamed(rate):
    for seed in SEEDS:
        dice = random.Random(seed)

        def server(place, number, dice=dice):
            return ERROR if number < 2 or dice.random() < rate else VALID

        simulation = Simulation(server, 40, seed, retries=0).run()
        for _ in range(10):
            simulation.resume(server)
        assert (simulation.end, simulation.blamed) == (Done(), {0, 1})


@pytest.mark.parametrize("rate", [0.2, 0.5, 0.8])
def test_a_model_that_is_invalid_at_random_gains_little_and_seldom_stops(rate):
    gains, stops = [], 0
    for seed in SEEDS:
        dice, first = random.Random(seed), {}

        def server(place, number, dice=dice, first=first):
            reading = JUNK if dice.random() < rate else VALID
            first.setdefault(number, reading)
            return reading

        simulation = Simulation(server, 400, seed, retries=0).run()
        if simulation.end == Done():
            gains.append((Counter(first.values())[JUNK] - len(simulation.blamed)) / 400)
        else:
            stops += 1
    print(f"gain {100 * sum(gains) / len(gains):.3f} points, {stops} of {len(SEEDS)} stopped")
    assert sum(gains) / len(gains) < 0.003
    assert stops <= 0.05 * len(SEEDS) + 1


@pytest.mark.parametrize(("broken", "rounds"), [(ERROR, 20), (TIMEOUT, 5)])
def test_an_error_is_upheld_after_so_many_rounds_with_one_control_each(broken, rounds):
    simulation = Simulation(lambda _, number: broken if number < 3 else VALID, retries=0).run()
    roles = Counter(entry.role for entry in simulation.log.entries if entry.round)
    assert (simulation.blamed, roles) == ({0, 1, 2}, {"control": rounds, "recheck": 3 * rounds})


@pytest.mark.parametrize("answered_at_first", [0, 30])
@pytest.mark.parametrize("retries", [0, 10])
@pytest.mark.parametrize("broken", [ERROR, JUNK])
@pytest.mark.parametrize(
    "length", [lambda n: 5000 if n < 20 else 50, lambda n: 9000 - 400 * n if n < 20 else 50]
)
def test_failures_on_long_items_alone_stop_the_model(length, broken, retries, answered_at_first):
    def server(place, number):
        return broken if number < 20 and place > answered_at_first else VALID

    for seed in SEEDS[:3]:
        simulation = Simulation(server, seed=seed, length=length, retries=retries).run()
        assert (type(simulation.end), simulation.blamed) == (Stop, set())
        assert (type(simulation.resume(server).end), simulation.blamed) == (Stop, set())
        assert (simulation.resume(sound).end, simulation.blamed) == (Done(), set())


def test_a_model_that_is_often_invalid_on_long_items_is_scored_for_one_control():
    for seed in SEEDS:
        simulation = Simulation(
            lambda _, number: JUNK if number < 10 else VALID,
            seed=seed,
            length=lambda number: 5000 if number < 20 else 50,
            retries=0,
        ).run()
        assert (simulation.end, simulation.blamed) == (Done(), set(range(10)))
        assert len(simulation.sent) <= 62
        assert simulation.resume(sound).blamed == set(range(10))


@pytest.mark.parametrize(
    ("reading", "failing"),
    [(JUNK, {0, 7, 8, 9}), (Reading(Failure("too_long", "window")), {0, 1, 2, 3, 4})],
)
def test_the_longest_items_are_scored_if_chance_or_the_window_explains_them(reading, failing):
    simulation = Simulation(
        lambda _, number: reading if number in failing else VALID,
        length=lambda number: 50 + 5000 // (1 + number) * (number < 5),
        retries=0,
    ).run()
    assert (simulation.end, simulation.blamed) == (Done(), failing)


def test_a_long_item_is_blamed_if_another_as_long_is_answered():
    simulation = Simulation(
        lambda _, number: ERROR if number == 0 else VALID,
        length=lambda number: 5000 - 100 * number if number < 3 else 50,
        retries=0,
    ).run()
    controls = {e.ask.key.item for e in simulation.log.entries if e.round and e.role == "control"}
    assert (simulation.blamed, controls) == ({0}, {"1"})


@pytest.mark.parametrize(
    ("fault", "waited_s"), [("denied", 31), ("rejected", 31), ("server", 63 + 9 * 64)]
)
def test_only_an_error_that_may_pass_gets_all_the_reconnects(fault, waited_s):
    simulation = Simulation(
        lambda place, _: failure(fault) if place > 500 else VALID,
        1273,
        retry_on="any-error",
        reconnects=15,
    ).run()
    assert simulation.end.why == "controls failed"
    assert simulation.now == pytest.approx(waited_s, abs=0.1)
    assert len(simulation.sent) <= 500 + 18 + 16


def test_a_retry_waits_for_the_next_pass_and_a_run_ends_before_the_next_begins():
    seen = Counter()

    def server(place, number):
        seen[number] += 1
        return JUNK if number % 10 == 0 and seen[number] == 1 else VALID

    log = Simulation(server, 100, runs=2).run().log
    asks = [entry.ask for entry in log.entries if entry.role == "attempt"]
    assert (len(set(asks[:100])), len(asks)) == (100, 210)
    assert [ask.run for ask in asks] == [1] * 110 + [2] * 100
    assert asks[:100] != sorted(asks[:100], key=lambda ask: int(ask.key.item))


def test_a_model_that_never_fails_is_sent_nothing_extra():
    assert len(Simulation(sound).run().sent) == 60


def test_a_resume_does_not_wait_out_an_earlier_backoff():
    simulation = Simulation(lambda place, _: ERROR if place == 1 else VALID)
    simulation.send(next_step(simulation.log))
    assert next_step(simulation.log).not_before >= 1
    assert simulation.resume(sound).now < 0.1
