"""Public data sets. An item's id is its row number in the pinned file, from 1."""

import csv
import io
import json
from collections.abc import Callable

from toolkit.study.item import NO, YES, YES_NO, Options, Question
from toolkit.tasks.downloads import Download, fetch
from toolkit.tasks.source import Draft, Source

_GITHUB = "https://raw.githubusercontent.com"

MEDQA = Download(
    "medqa/phrases_no_exclude_test.jsonl",
    "c3b905ccfa66152dc25afbcb2c10e86c0bdb208824f0658fcdb2c040f60a2beb",
    (
        "https://huggingface.co/datasets/GBaker/MedQA-USMLE-4-options/resolve/"
        "0fb93dd23a7339b6dcd27e241cb9b5eca62d4d18/phrases_no_exclude_test.jsonl",
    ),
)
BANKING77 = Download(
    "banking77/test.csv",
    "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d",
    (
        f"{_GITHUB}/PolyAI-LDN/task-specific-datasets/"
        "57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data/test.csv",
    ),
)
BOOLQ = Download(
    "boolq/dev.jsonl",
    "ebc29ea3808c5c611672384b3de56e83349fe38fc1fe876fd29b674d81d0a80a",
    (
        "https://storage.googleapis.com/boolq/dev.jsonl",
        f"{_GITHUB}/d-eremeev/BoolQ-Question-Answering/"
        "72c347852e309ad087cf9f57517b769712a7a2a4/data/dev.jsonl",
    ),
)


def medqa() -> Source:
    """Return the 1,273 four-option questions of MedQA's US test split."""
    drafts = [
        Draft(
            id=str(number),
            parts=[row["question"]],
            questions=(
                Question(
                    text="Which option best answers the question?",
                    options=row["options"],
                    gold=row["answer_idx"],
                ),
            ),
            extra={"exam": row["meta_info"]},
        )
        for number, row in enumerate(map(json.loads, fetch(MEDQA).splitlines()), 1)
    ]
    credit = (
        "MedQA: Jin, Pan, Oufattole, Weng, Fang and Szolovits (2020), arXiv:2009.13081. "
        "MIT licence; the GBaker mirror on Hugging Face is reported as CC BY 4.0."
    )
    return Source(drafts, "choice", credit=credit)


def banking77() -> Source:
    """Return Banking77's 3,080 test messages, each with one of 77 intents."""
    rows = list(csv.DictReader(io.StringIO(fetch(BANKING77).decode(), newline="")))
    intents = sorted({row["category"] for row in rows})
    options: Options = {name: name.replace("_", " ").replace("?", "") for name in intents}
    drafts = [
        Draft(
            id=str(number),
            parts=[" ".join(row["text"].split())],
            questions=(
                Question(
                    text="Which intent does the customer's message express?",
                    options=options,
                    gold=row["category"],
                ),
            ),
        )
        for number, row in enumerate(rows, 1)
    ]
    credit = (
        "Banking77: Casanueva, Temcinas, Gerz, Henderson and Vulic, PolyAI (2020), "
        "arXiv:2003.04807. CC BY 4.0."
    )
    return Source(drafts, "choice", credit=credit)


def boolq() -> Source:
    """Return BoolQ's 3,270 validation questions, each about a passage."""
    drafts = [
        Draft(
            id=str(number),
            parts=[row["passage"]],
            questions=(
                Question(
                    type="yes-no",
                    text=f"Going by the passage, {row['question']}?",
                    options=YES_NO,
                    gold=YES if row["answer"] else NO,
                ),
            ),
        )
        for number, row in enumerate(map(json.loads, fetch(BOOLQ).splitlines()), 1)
    ]
    credit = (
        "BoolQ: Clark, Lee, Chang, Kwiatkowski, Collins and Toutanova (2019), arXiv:1905.10044. "
        "CC BY-SA 3.0, so share recordings of it under the same licence."
    )
    return Source(drafts, "yes-no", credit=credit)


DATASETS: dict[str, Callable[[], Source]] = {"medqa": medqa, "banking77": banking77, "boolq": boolq}
