"""The embedded models, for real. Each skips where its extra or its weights are absent."""

import sys
from pathlib import Path

import pytest

from tests.support import load_or_skip
from tests.writing import ROOT
from toolkit import replay
from toolkit.cassette.folder import Folder
from toolkit.local.builds import has_outdated_answers

ITEMS = [
    {"text": "The cat sat by the door.\nI was charged twice on my invoice.", "label": "billing"},
    {"text": "The cat sat by the door.\nMy parcel never arrived.", "label": "delivery"},
]
TASK = {
    "question": "What does the customer's complaint concern?",
    "options": ["billing", "delivery"],
}


def test_minilm_is_known_by_its_settings_and_not_its_port(lab):
    load_or_skip("minilm")
    model = {"name": "m", "service": "local"}
    lab.write(ITEMS, [model], TASK).record("--limit", 1)
    assert "Already recorded: 1" in lab.record().stderr
    assert lab.result()["accuracy"] == 1
    assert lab.table("served")[0]["served_model"].startswith("Xenova/all-MiniLM-L6-v2@751bff3")

    assert "To ask: 2" in lab.write(ITEMS, [model | {"reads": "best-line"}], TASK).record().stderr
    whole, best_line = (replay(f"s/{version}").outcomes for version in ("v1", "v2"))
    assert [row["confidence"] for row in whole] != [row["confidence"] for row in best_line]


def test_minilm_reads_to_the_end_of_a_long_text():
    decider, opening = load_or_skip("minilm"), "The cat sat by the door. " * 60
    invoice, parcel = (
        decider.decide(opening + complaint * 30, "", TASK["options"])
        for complaint in ("I was charged twice on my invoice. ", "My parcel never arrived. ")
    )
    assert invoice.logits[0] > invoice.logits[1]
    assert parcel.logits[0] < parcel.logits[1]
    assert parcel.input_tokens == 60 * 7 + 30 * 5 + 2


@pytest.mark.parametrize(
    ("study", "model", "was_cut"),
    [
        ("example", "minilm-whole", True),
        ("example", "flan-t5-base", False),
        ("demo", "minilm", False),
    ],
)
def test_answers_to_texts_that_an_earlier_release_cut_are_not_reused(study, model, was_cut):
    recording = Folder(ROOT / "tests/recordings/format-1" / study / "v1")
    assert has_outdated_answers(recording, recording.model(model), Path()) == was_cut


@pytest.mark.parametrize("name", ["google/flan-t5-small", "distilbert/distilgpt2"])
def test_option_likelihood_follows_the_text(name):
    decider = load_or_skip(name)
    logits = [
        decider.decide(f"Mia lives in {city}.", "Where does Mia live?", ["Paris", "Tokyo"]).logits
        for city in ("Paris", "Tokyo")
    ]
    assert logits[0][0] - logits[0][1] > logits[1][0] - logits[1][1]


@pytest.mark.filterwarnings("ignore")
def test_nli_gives_the_probabilities_of_transformers_own_pipeline(lab):
    name = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
    load_or_skip(name)
    classify = pytest.importorskip("transformers").pipeline(model=name, dtype="float32")
    model, text = {"name": "m", "service": "local", "model": name}, ITEMS[0]["text"]

    def confidence(label, task):
        items = [{"text": text, "label": label}, {"text": "word " * 600, "label": label}]
        lab.write(items, [model], task).record()
        answered, too_long = replay("s").outcomes
        assert (answered["choice"], too_long["status"]) == (label, "too_long")
        return pytest.approx(answered["confidence"], abs=1e-5)

    assert classify(text, TASK["options"], hypothesis_template="This example is {}.")["scores"][
        0
    ] == confidence("billing", TASK)
    own = "The complaint is about {}."
    theirs = classify(text, TASK["options"], hypothesis_template=own)["scores"][0]
    assert theirs == confidence("billing", TASK | {"question": own})
    claim = "The writer was overcharged."
    theirs = classify(text, [claim], hypothesis_template="{}")["scores"][0]
    assert theirs == confidence("yes", {"question": claim, "type": "yes-no", "options": None})


def test_a_missing_extra_is_named(lab, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "toolkit.local.entailment", raising=False)
    lab.write(models=[{"name": "m", "service": "local", "model": "flan-t5-base"}])
    assert "the extra 'torch'" in lab.record(code=3).stderr
