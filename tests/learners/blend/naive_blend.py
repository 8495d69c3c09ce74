"""An oracle for Blend, assembled from the textbook form of each method.

It takes standardized data with at most 1,024 rows and 23 columns, so that every row is stored and
every covariance matrix is dense. It is written for clarity: it keeps the whole history.
"""

import numpy as np

from tests.learners.blend.naive_boosting import NaiveBoosting


class KalmanRegression:
    """The model y = z·w + noise, where w is a random walk with a N(0, prior·I) start."""

    def __init__(self, size, prior, process_noise):
        self.w, self.P = np.zeros(size), prior * np.eye(size)
        self.prior, self.process_noise = prior, process_noise

    def update(self, z, y, observation_noise=1.0):
        # Measurement update, with the covariance in Joseph form.
        K = self.P @ z / (z @ self.P @ z + observation_noise)
        A = np.eye(len(z)) - np.outer(K, z)
        self.w = self.w + K * (y - z @ self.w)
        self.P = A @ self.P @ A.T + observation_noise * np.outer(K, K)
        # Time update. A variance that has reached its prior gets no process noise.
        self.P += np.diag(np.where(np.diag(self.P) < self.prior, self.process_noise, 0))


class ReluNetwork:
    """f(x) = c + v·relu(Wᵀx + b), with 32 hidden units."""

    def __init__(self, column_count):
        normal = np.random.RandomState(0).normal(size=(3 + column_count, 32))
        self.parameters = {
            "c": 0.0,
            "v": 0.05 * normal[1],
            "b": 0.5 * normal[2],
            "W": 0.7 / np.sqrt(column_count) * normal[3:],
        }

    def predict(self, x):
        c, v, b, W = self.parameters.values()
        return c + v @ np.maximum(x @ W + b, 0)

    def compute_gradients(self, x):
        """Return the gradient of f with respect to each parameter and to x, by backpropagation."""
        _, v, b, W = self.parameters.values()
        hidden = np.maximum(x @ W + b, 0)
        delta = v * (hidden > 0)
        return {"c": 1.0, "v": hidden, "b": delta, "W": np.outer(x, delta), "x": W @ delta}

    def update(self, x, y, learning_rate):
        """Take the normalized step e·Dg / (1/learning_rate + gᵀDg) for a diagonal matrix D."""
        D, g = {"c": 0.25, "v": 0.25, "b": 1, "W": 1}, self.compute_gradients(x)
        norm = sum(D[name] * np.sum(g[name] ** 2) for name in D)
        step = (y - self.predict(x)) / (1 / learning_rate + norm)
        self.parameters = {name: self.parameters[name] + step * D[name] * g[name] for name in D}


def predict_knn(X, values, x, feature_weights):
    """Average ``values`` over the 8 rows of ``X`` nearest to ``x``, by inverse squared distance."""
    if not len(X):
        return 0.0
    distances = (X - x) ** 2 @ feature_weights
    nearest = np.argsort(distances)[:8]
    weights = 1 / (distances[nearest] + 0.02 * distances[nearest].max())
    return np.average(values[nearest], weights=weights)


def expand_linear(x):
    return np.r_[1, x]


def expand_piecewise_linear(x):
    """Add a hinge function for each column and knot, which slopes away from zero."""
    knots = [0.0, -0.8, 0.8, -0.4, 0.4, 1.4, -1.3, 2.0][: 40 // len(x)]
    clipped = np.clip(x, -4, 4)
    hinges = [np.maximum(clipped - knot if knot >= 0 else knot - clipped, 0) for knot in knots]
    return np.concatenate([[1], x, *hinges])


# The basis, prior variance and total process noise of each Kalman regression.
FILTERS = {
    "stationary": (expand_linear, 10.0, 1e-7),
    "slow": (expand_linear, 0.1, 1e-3),
    "fast": (expand_linear, 1.0, 1e-1),
    "local level": (expand_linear, 1.0, 1e-3),
    "piecewise linear": (expand_piecewise_linear, 0.5, 3e-3),
}


class Experts:
    """The ten base regressors after learning the first ``row_count`` rows of ``X`` and ``y``."""

    def __init__(self, X, y):
        self.X, self.y, self.row_count = X, y, 0
        column_count = X.shape[1]
        self.filters = {}
        for name, (expand, prior, process_noise) in FILTERS.items():
            size = len(expand(X[0]))
            self.filters[name] = KalmanRegression(size, prior, process_noise / size)
        self.network, self.network_mse = ReluNetwork(column_count), 1.0
        self.trees = NaiveBoosting(column_count)
        self.residuals = np.empty(0)  # the network's prequential errors
        self.relevance = np.full(column_count, 1 / column_count)

    def predict(self, x):
        n = self.row_count
        linear = [self.filters[name].w @ expand(x) for name, (expand, *_) in FILTERS.items()]
        network = self.network.predict(x)
        neighbors = predict_knn(self.X[:n], self.y, x, self.relevance)
        residual = predict_knn(self.X[:n], self.residuals, x, self.relevance)
        return np.array(
            [*linear, network, neighbors, network + residual, 0.0, self.trees.predict(x)]
        )

    def learn_next_row(self):
        t = self.row_count
        x, y = self.X[t], self.y[t]
        for name, (expand, *_) in FILTERS.items():
            self.filters[name].update(expand(x), y)
        self.filters["local level"].P[0, 0] += 0.3
        self.trees.learn(x, y)

        self.residuals = np.append(self.residuals, y - self.network.predict(x))
        self.network_mse = 0.99 * self.network_mse + 0.01 * self.residuals[t] ** 2
        alpha, saliency = max(1 / (t + 5), 0.005), self.network.compute_gradients(x)["x"] ** 2
        self.relevance = (1 - alpha) * self.relevance + alpha * saliency

        # Experience replay: three rows from the golden-ratio low-discrepancy sequence.
        fractions = np.arange(3 * t, 3 * t + 3) * (np.sqrt(5) - 1) / 2 % 1
        learning_rate = 0.05 / np.sqrt((1 + t / 1000) * self.network_mse)
        for i in [t, *np.floor(fractions * (t + 1)).astype(int)]:
            self.network.update(self.X[i], self.y[i], learning_rate)
        self.row_count += 1


class Stacking:
    """A loss-weighted mean, plus a Kalman regression of its error on the experts' deviations."""

    def __init__(self):
        self.delay, self.time_scale = 0, 1
        self.correction = KalmanRegression(10, 0.02, 1e-5)
        self.losses, self.stale_losses, self.mse = [], [], 1.0

    def start_delay(self, delay):
        """Slow the adaptation, and move the correction most of the way back to its prior."""
        self.delay, self.time_scale = delay, 1 + delay / 5
        self.stale_losses.append(np.full(10, 100 * self.mse))
        kept, correction = 1 / self.time_scale, self.correction
        correction.w, correction.process_noise = kept * correction.w, 1e-5 / (1 + delay / 20)
        correction.P = kept * correction.P + (1 - kept) * 0.02 * np.eye(10)

    def compute_mean(self, predictions):
        if not self.losses:
            return predictions.mean()
        ages = np.arange(len(self.losses))[::-1]
        weights = ((1 - 1 / 30) ** ages @ np.array(self.losses)) ** -5
        if self.stale_losses:
            discount = 1 - 1 / (30 * self.time_scale)
            ages = ages[-len(self.stale_losses) :]
            weights *= (discount**ages @ np.array(self.stale_losses)) ** -16
        return np.average(predictions, weights=weights)

    def predict(self, predictions):
        mean = self.compute_mean(predictions)
        return mean + self.correction.w @ (predictions - mean)

    def update(self, predictions, stale_predictions, y):
        alpha = max(1 / (len(self.losses) + 2), 0.02)
        self.mse = (1 - alpha) * self.mse + alpha * (y - self.predict(stale_predictions)) ** 2
        mean = self.compute_mean(stale_predictions)
        self.correction.update(stale_predictions - mean, y - mean, self.mse * (1 + self.delay / 20))
        self.losses.append((y - predictions) ** 2)
        if self.delay:
            self.stale_losses.append((y - stale_predictions) ** 2)


def predict_naive_blend(X, y, delay):
    """Return the prediction for each row, when each label arrives ``delay`` rows later."""
    experts, stacking, served, output = Experts(X, y), Stacking(), [], []
    for t, x in enumerate(X):
        served.append(experts.predict(x))
        output.append(stacking.predict(served[t]))
        if (i := t - delay) >= 0:
            current = experts.predict(X[i])
            if delay and i == delay + 1:
                stacking.start_delay(delay)
            # Rows up to index `delay` were served before the experts had learned anything.
            stacking.update(current, served[i] if i > delay else current, y[i])
            experts.learn_next_row()
    return np.array(output)
