"""The parameters of each stream in the regression suite."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from streamgauge.array_types import FloatArray
from streamgauge.data.generators import components


@dataclass(frozen=True)
class StreamSpec:
    """Parameters of a stream whose target is a weighted sum of transformed features, plus noise.

    Attributes
    ----------
    description
        A summary for the dataset's notes.
    feature_count
        Number of numeric features.
    noise_scale
        Multiplier of the noise from ``draw_noise``.
    order
        The concept of each segment, as a letter.
    transition_fraction
        Fraction of a segment over which the previous concept is replaced.
    is_mixture
        Whether a transition samples each row from one of the two concepts, instead of
        interpolating between them.
    drifting
        The components that differ between concepts: "weights", "inputs" or "intercept".
    draw_features, transform, draw_noise
        The feature distribution, the function applied to the features, and the noise distribution.
    informative_count
        Number of features with a nonzero weight. By default, all.
    log_scale_range
        The feature scales range from ``10**-log_scale_range`` to ``10**log_scale_range``.
    category_count
        If positive, the number of categories in an additional categorical feature.
    missing_rate, outlier_rate
        Probabilities that a feature value is missing, and that it is multiplied by 100.
    """

    description: str
    feature_count: int
    noise_scale: float
    order: str = "A"
    transition_fraction: float = 0
    is_mixture: bool = False
    drifting: tuple[str, ...] = ("weights",)
    draw_features: Callable[[Generator, int, int], FloatArray] = components.draw_normal
    transform: Callable[[FloatArray], FloatArray] = components.apply_identity
    draw_noise: Callable[[Generator, FloatArray], FloatArray] = components.draw_gaussian_noise
    informative_count: int | None = None
    log_scale_range: float = 0
    category_count: int = 0
    missing_rate: float = 0
    outlier_rate: float = 0


STREAM_SPECS = {
    "stationary-clean": StreamSpec("a linear function with low noise", 3, 0.1),
    "stationary-sparse": StreamSpec(
        "5 of 80 features are informative", 80, 0.7, informative_count=5
    ),
    "stationary-collinear": StreamSpec(
        "three latent factors, features on different scales",
        20,
        0.3,
        draw_features=components.draw_collinear,
        log_scale_range=3,
    ),
    "stationary-outliers": StreamSpec(
        "skewed features and target outliers",
        8,
        0.3,
        draw_features=components.draw_lognormal,
        draw_noise=components.draw_contaminated_noise,
    ),
    "stationary-messy": StreamSpec(
        "a categorical feature, missing values and feature outliers",
        6,
        0.5,
        category_count=12,
        missing_rate=0.1,
        outlier_rate=0.001,
    ),
    "abrupt-weights": StreamSpec("the weights change once", 10, 0.2, "AB"),
    "abrupt-level": StreamSpec(
        "the intercept shifts, with heavy-tailed noise",
        4,
        0.6,
        "ABCD",
        drifting=("intercept",),
        draw_noise=components.draw_student_noise,
        log_scale_range=2,
    ),
    "abrupt-inputs": StreamSpec(
        "covariate shift under a fixed nonlinear function",
        5,
        0.2,
        "ABC",
        drifting=("inputs",),
        draw_features=components.draw_uniform,
        transform=components.apply_sine,
    ),
    "abrupt-flags": StreamSpec(
        "sparse binary features", 40, 0.4, "ABC", draw_features=components.draw_binary
    ),
    "abrupt-frequent": StreamSpec(
        "nine weight changes, with autocorrelated features",
        2,
        0.3,
        "ABCDEFGHIJ",
        draw_features=components.draw_autoregressive,
    ),
    "gradual-rotation": StreamSpec(
        "the weights rotate continuously after a stationary start",
        12,
        0.1,
        "ABCDE",
        transition_fraction=1,
    ),
    "gradual-mixture": StreamSpec(
        "a mixture of two concepts shifts to the new one",
        7,
        0.4,
        "AB",
        transition_fraction=0.6,
        is_mixture=True,
        draw_features=components.draw_uniform,
        log_scale_range=4,
    ),
    "gradual-level": StreamSpec(
        "a weak signal with a drifting intercept",
        15,
        1.5,
        "ABC",
        transition_fraction=0.8,
        drifting=("intercept",),
        missing_rate=0.03,
    ),
    "gradual-interactions": StreamSpec(
        "pairwise interactions and heteroscedastic noise",
        6,
        0.4,
        "ABC",
        transition_fraction=0.5,
        transform=components.apply_interactions,
        draw_noise=components.draw_heteroscedastic_noise,
    ),
    "recurring-two": StreamSpec(
        "two concepts alternate", 5, 0.15, "ABABAB", draw_features=components.draw_lognormal
    ),
    "recurring-regimes": StreamSpec(
        "three regimes with different feature means and weights",
        9,
        0.5,
        "ABCABC",
        drifting=("inputs", "weights"),
    ),
    "recurring-seasons": StreamSpec(
        "periodic features and a categorical feature",
        4,
        0.3,
        "ABCABC",
        transition_fraction=0.3,
        drifting=("weights", "intercept"),
        draw_features=components.draw_periodic,
        category_count=5,
    ),
    "recurring-steps": StreamSpec(
        "step functions of correlated features",
        30,
        0.35,
        "ABAB",
        draw_features=components.draw_collinear,
        transform=components.apply_step,
        informative_count=10,
        draw_noise=components.draw_student_noise,
    ),
}
