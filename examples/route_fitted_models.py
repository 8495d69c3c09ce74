"""Route a feed between two scikit-learn pipelines that were fitted elsewhere."""

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import streamgauge as sg

rng = np.random.default_rng(0)
concepts = {"winter": rng.normal(0, 1, (1000, 2)), "summer": rng.normal(4, 1, (1000, 2))}
slopes = {"winter": -2, "summer": 3}
models = {
    name: make_pipeline(StandardScaler(), Ridge()).fit(X, slopes[name] * X[:, 0])
    for name, X in concepts.items()
}

pool = sg.pool.FixedPool(models).fit(concepts)  # learns only the inputs of each concept
feed = np.vstack([rng.normal(mean, 1, (250, 2)) for mean in (0, 4)])
routed = pool.route(feed)
for row in (249, 250):
    print(f"Row {row}: {routed.members[row]} predicts {routed.predictions[row]:.2f}.")
