"""Test whether a deployed classifier is worse, from labels that are late and out of order."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import streamgauge as sg

# Generate a log of predictions, and a table of labels. Use pd.read_csv for your own.
rng, features = np.random.default_rng(0), ["income", "debt", "age"]
log = pd.DataFrame(rng.normal(size=(16_000, 3)), columns=features)
y = np.where(log.income - log.debt + rng.normal(0, 0.7, len(log)) > 0, "repaid", "default")
log.loc[8_000:, "age"] += 2  # drift that does no harm
log.loc[11_000:, "debt"] += 1.5  # an upstream fault: the labels do not follow it
model = LogisticRegression().fit(log[:2_000], y[:2_000])
log = log.assign(predicted=model.predict(log), score=model.predict_proba(log)[:, 1], id=log.index)
labels = pd.Series(y, log.id)[5_000:14_000].sample(frac=0.9, random_state=0)

# The reference is labelled rows on which the model was not trained.
reference, feed = log[2_000:5_000], log[5_000:]
estimator = sg.PerformanceEstimator("accuracy")
estimator.fit(reference[features], y[2_000:5_000], reference.predicted, reference.score)
estimator.update_many(
    feed[features], feed.predicted, feed.score, keys=feed.id, y=feed.id.map(labels)
)
estimator.label_many([14_700, 14_020], ["repaid", "default"])  # later, in any order

summary = estimator.summarize()
print(summary)
for effect in summary.effects:
    print(f"{effect.column}: {effect.effect:+.2f} error rate")
print("Wrote", summary.write("performance-report"))
