"""The demo's trained model: naive Bayes on the words of 150 tickets."""

import csv
import math
import re
from collections import Counter, defaultdict
from pathlib import Path


def words_of(text):
    return re.findall(r"[a-z]+|!", text.lower())


counts = defaultdict(Counter)
with Path(__file__).with_suffix(".train.csv").open(encoding="utf-8") as file:
    for ticket in csv.DictReader(file):
        for label in (ticket["team"], ticket["mood"]):
            counts[label].update(words_of(ticket["text"]))
vocabulary = set().union(*counts.values())


def classify(state, question):
    words = [word for word in words_of(state) if word in vocabulary]
    scores = {}
    for label in question["criteria"]:
        total = counts[label].total() + len(vocabulary)
        scores[label] = sum(math.log((counts[label][word] + 1) / total) for word in words)
    odds = {label: math.exp(score - max(scores.values())) for label, score in scores.items()}
    return {label: value / sum(odds.values()) for label, value in odds.items()}
