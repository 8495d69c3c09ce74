"""Accuracy on many categories and on free text, beside Vowpal Wabbit's default learner."""

from collections import Counter

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

import streamgauge as sg
from benchmarks.sparse_streams import generate_ids, generate_texts, predict_with_vowpal_wabbit


def compute_second_half_mse(predictions, y):
    return np.mean((predictions - y)[len(y) // 2 :] ** 2)


def main():
    streams = {
        "2,000 ids": generate_ids(),
        "8 of 2,000 words, Zipf": generate_texts(),
        "5 of 500 words, uniform, 20,000 rows": generate_texts(20_000, 500, 5, exponent=0),
    }
    print("| Stream | Input | Blend | SGD | Vowpal Wabbit |\n|---|---|--:|--:|--:|")
    for name, (frame, y) in streams.items():
        peer_mse = compute_second_half_mse(predict_with_vowpal_wabbit(frame, y), y)
        inputs = {"Frame": frame}
        if "text" in frame:
            inputs["Dicts of counts"] = [dict(Counter(text.split())) for text in frame["text"]]
            inputs["Sparse matrix"] = CountVectorizer().fit_transform(frame["text"])
        for input_name, X in inputs.items():
            blend_mse, sgd_mse = (
                compute_second_half_mse(sg.prequential(cls(), X, y).predictions, y)
                for cls in (sg.learners.Blend, sg.learners.SGD)
            )
            print(f"| {name} | {input_name} | {blend_mse:.3f} | {sgd_mse:.3f} | {peer_mse:.3f} |")


if __name__ == "__main__":
    main()
