"""The showcase's trained model: a scikit-learn pipeline for each question."""

import csv
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

with Path(__file__).with_suffix(".train.csv").open(encoding="utf-8") as file:
    tickets = list(csv.DictReader(file))


def trained_on(column):
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10))
    return pipeline.fit([one["text"] for one in tickets], [one[column] for one in tickets])


BY_TYPE = {"choice": trained_on("team"), "noul": trained_on("threat"), "score": trained_on("mood")}


def classify(state, question):
    pipeline = BY_TYPE[question["type"]]
    return dict(zip(pipeline.classes_, pipeline.predict_proba([state])[0]))
