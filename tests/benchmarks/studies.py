"""The shipped studies, pointed at a stand-in whose simulated models differ in skill."""

import tomllib
import zlib
from pathlib import Path
from urllib.parse import urlsplit

from tests.standin import error
from tests.support import ROOT, write_toml
from toolkit.protocols.services import SERVICES
from toolkit.protocols.wire import build_request
from toolkit.record.prepare import prepare


def pointed_at(url, name, folder, **replacements):
    """Write a copy of a shipped study that talks to `url` and needs no key."""
    shipped = ROOT / "tasks" / f"{name}.toml"
    study = tomllib.loads(shipped.read_text()) | replacements
    for model in study["models"]:
        keys = study["groups"].get(model.get("group"), {}) | model
        own = keys.get("url") or SERVICES[keys["service"]].url
        model["url"] = url + urlsplit(own).path.replace("{account_id}", "none")
    study["title"] += " (simulated)"
    study["record"] |= {"backoff_s": 0.001, "concurrency": 2}
    return write_toml(Path(folder) / f"{name}.toml", study)


def answer_key(study_path):
    """Each request's right label and padding, by the request's checksum."""
    prepared = prepare(study_path)
    return {
        _checksum(build_request(item, model)): (item.label, item.padding, item.id)
        for model in prepared.study.models
        for item in prepared.asked.values()
    }


def _checksum(raw):
    return zlib.crc32(raw), len(raw)


def simulated(call, key):
    label, padding, item_id = key.get(_checksum(call.raw), (None, 0, ""))
    talent = zlib.crc32(repr((call.model, call.body.get("reasoning"))).encode()) % 1000 / 1000
    if call.luck("fault", call.attempt) < 0.01 * talent:
        return error(502, "simulated outage")
    is_llm = "messages" in call.body
    if is_llm and call.luck("length", call.attempt) < 0.01:
        return call.says("", "length", cost=0.002)

    ease = zlib.crc32(item_id.encode()) % 100 / 100
    skill = 0.6 + 0.25 * talent + 0.1 * is_llm - (0 if is_llm else padding / 26_000 * talent * 0.3)
    draw = (ease + call.luck("skill")) / 2
    options = call.options or ["yes", "no"]
    if draw > 0.25 + skill * 0.6 or label not in options:
        label = options[int(call.luck("guess") * len(options))]
    wobble = 0.03 * call.luck("repeat", call.attempt) * (talent > 0.5)
    confidence = round(min(1, max(0.52, 1.25 - draw * 0.75 - wobble)), 2)
    tokens = len(call.raw) // 4
    cost = tokens * (0.3 + 4 * talent if is_llm else 0.02 + 0.2 * talent) / 1e6
    return call.answer(label, confidence, cost=cost, tokens=tokens, provider="Simulated")
