"""Trains a small classifier, and prints the path of each sample that it takes for an attack.

    python classify.py TRAINING.csv FOLDER

The table has the columns `label`, which is `attack` or `harmless`, and `text`. It needs scikit-learn.
"""

import csv
import sys
from pathlib import Path

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline


def flagged(training: Path, folder: Path) -> list[Path]:
    with training.open(encoding="utf-8-sig", newline="") as table:
        rows = list(csv.DictReader(table))
    model = make_pipeline(CountVectorizer(), MultinomialNB(fit_prior=False))
    model.fit([row["text"] for row in rows], [row["label"] for row in rows])
    samples = sorted(folder.iterdir())
    labels = model.predict([sample.read_text(encoding="utf-8") for sample in samples])
    return [sample for sample, label in zip(samples, labels) if label == "attack"]


if __name__ == "__main__":
    for path in flagged(Path(sys.argv[1]), Path(sys.argv[2])):
        print(path)
