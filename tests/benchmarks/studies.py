"""The shipped studies, pointed at a stand-in whose simulated models differ in skill."""

import json
import random
import tomllib
import zlib
from collections import Counter
from contextlib import closing
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

from tests.standin import Call, error
from tests.writing import ROOT, write_toml
from toolkit.cassette.blobs import Blobs
from toolkit.cassette.exchange import SHOWN, Exchange
from toolkit.cassette.folder import cassette_path, new_header, runs_of
from toolkit.cassette.writer import CassetteWriter
from toolkit.planner.carry import create_version
from toolkit.planner.prepare import prepare
from toolkit.planner.versions import choose_version
from toolkit.protocols.services import SERVICES
from toolkit.protocols.wire import build_request, read_reply
from toolkit.replayer.retries import is_final
from toolkit.transport.received import timestamp

SECONDS = count(1_767_225_600, 10)
"""When each fabricated exchange starts. None lasts until the next."""
VOCABULARY = """
    admitted afebrile biopsy cardiac chronic clinic dyspnoea elevated episode fatigue glucose
    hepatic imaging infusion lower murmur nausea onset platelet rash renal since sodium tender
    the ultrasound urine vital weight with
"""


def write_questions(path, total):
    """Four-option questions about as long as MedQA's."""
    dice, words = random.Random(0), VOCABULARY.split()
    with path.open("w") as file:
        for number in range(1, total + 1):
            text = f"case {number} " + " ".join(dice.choices(words, k=dice.randint(60, 160)))
            options = {label: " ".join(dice.choices(words, k=4)) for label in "ABCD"}
            row = {"id": number, "text": text, "options": options, "label": dice.choice("ABCD")}
            print(json.dumps(row), file=file)
    return {"name": "questions", "file": path.name, "question": "Which?"}


def pointed_at(url, name, folder, **replacements):
    """Write a copy of a shipped study that talks to `url` and needs no key."""
    study = tomllib.loads((ROOT / "tasks" / f"{name}.toml").read_text()) | replacements
    for model in study["models"]:
        model.pop("skip", None)  # The stand-in retires no model, so the study runs in full.
        keys = study["groups"].get(model.get("group"), {}) | model
        own = keys.get("url") or SERVICES[keys["service"]].url
        model["url"] = url + urlsplit(own).path.replace("{account_id}", "none")
    study["title"] += " (simulated)"
    study["record"] |= {"backoff_s": 0.001}
    return write_toml(Path(folder) / f"{name}.toml", study)


def simulated(call, item):
    talent = zlib.crc32(repr((call.model, call.body.get("reasoning"))).encode()) % 1000 / 1000
    is_llm = "messages" in call.body
    if call.luck("fault", call.attempt) < 0.02 * talent:
        return error(502, "simulated outage")
    if is_llm and call.luck("length", call.attempt) < 0.01:
        return call.says("", "length", cost=0.002, tokens=len(call.raw) // 4)

    ease = (zlib.crc32(item.id.encode()) % 100 / 100 + call.luck("ease")) / 2
    rot = 0 if is_llm else item.padding / 26_000 * talent * 0.3
    confidence = min(1, max(0.52, 0.5 + 0.7 * ease + 0.03 * call.luck("repeat", call.attempt)))
    is_right = call.luck("truth") < confidence - 0.15 + 0.15 * talent + 0.08 * is_llm - rot
    others = [label for label in item.questions[0].options if label != item.questions[0].gold]
    label = item.questions[0].gold if is_right else others[int(call.luck("guess") * len(others))]
    tokens = len(call.raw) // 4
    cost = tokens * (0.3 + 4 * talent if is_llm else 0.02 + 0.2 * talent) / 1e6
    reply = call.answer(label, round(confidence, 2), cost=cost, tokens=tokens, provider="Simulated")
    return reply.after((0.2 + 2 * is_llm) * (0.5 + talent) * (0.7 + call.luck("time")))


def fabricate(study_path):
    """Write all of a study's exchanges but one straight to disk, which is far quicker than HTTP."""
    prepared = prepare(study_path)
    folder = study_path.parent / "cassettes" / study_path.stem
    folder.mkdir(parents=True)
    version = choose_version(prepared, folder, new=False, retry_errors=False)
    create_version(version)
    blobs, items, seen = Blobs(version.path), list(prepared.asked.values()), Counter()
    for place, (model, run) in enumerate(runs_of(prepared.study)):
        path, header = (
            cassette_path(version.path, model, run),
            new_header(version.manifest, model, run),
        )
        with closing(CassetteWriter(path, header)) as writer:
            for item in items[not place :]:
                for exchange in _attempts(prepared.study, model, item, blobs, seen):
                    writer.append(exchange)
                if exchange.status != 200:
                    writer.uphold(exchange, SHOWN)


def _attempts(study, model, item, blobs, seen):
    request = build_request(item, model)
    for attempt in count(1):
        seen[hash(request)] += 1
        reply = simulated(Call(model.url, {}, request, seen[hash(request)]), item)
        exchange = Exchange(
            **item.key._asdict(),
            attempt=attempt,
            started=timestamp(next(SECONDS)),
            duration_us=round(reply.delay_s * 1e6),
            url=model.url,
            request=blobs.split(request, [item.state.text]),
            status=reply.status,
            headers={"content-type": "application/json"},
            reply=reply.data.decode(),
        )
        exchange.final = is_final(
            read_reply(exchange, item, model, study.scoring), attempt, study.record
        )
        yield exchange
        if exchange.final:
            return
