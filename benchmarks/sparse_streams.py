"""Streams with many categories or words, and Vowpal Wabbit's predictions for them."""

import numpy as np
import pandas as pd
import vowpalwabbit


def generate_ids(row_count=100_000, id_count=2000, seed=0):
    """Return a frame of identifiers, each with an effect of sd 1, and targets with noise sd 0.3."""
    rng = np.random.default_rng(seed)
    ids = rng.integers(id_count, size=row_count)
    y = rng.normal(size=id_count)[ids] + rng.normal(0, 0.3, row_count)
    return pd.DataFrame({"id": [f"id{i}" for i in ids]}), y


def generate_texts(row_count=100_000, word_count=2000, length=8, exponent=1.0, seed=0):
    """Return a frame of texts with Zipf-distributed words, and the noisy sum of word effects."""
    rng = np.random.default_rng(seed)
    frequencies = np.arange(1.0, word_count + 1) ** -exponent
    words = rng.choice(word_count, (row_count, length), p=frequencies / frequencies.sum())
    y = rng.normal(size=word_count)[words].sum(axis=1) + rng.normal(0, 0.3, row_count)
    return pd.DataFrame({"text": [" ".join(f"w{i}" for i in row) for row in words.tolist()]}), y


def predict_with_vowpal_wabbit(frame, y):
    """Return the prequential predictions of its default learner, on the frame's only column."""
    model, predictions = vowpalwabbit.Workspace(quiet=True), []
    for text, target in zip(frame.iloc[:, 0].tolist(), y.tolist(), strict=True):
        example = model.parse(f"{target} | {text}")
        model.learn(example)
        predictions.append(example.get_simplelabel_prediction())
        model.finish_example(example)
    model.finish()
    return np.array(predictions)
