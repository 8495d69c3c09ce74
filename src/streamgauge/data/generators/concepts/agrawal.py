"""The ten loan-application concepts of Agrawal, Imielinski and Swami (1993)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from streamgauge.array_types import BoolArray, FloatArray, IntArray
from streamgauge.data.generators.concepts.base import Columns, Concept, Sample, check_integer
from streamgauge.errors import check_number

# The range of each numeric feature except hvalue, whose range depends on zipcode.
_RANGES = {
    "salary": (20_000, 150_000),
    "commission": (10_000, 75_000),
    "age": (20, 80),
    "hyears": (1, 30),
    "loan": (0, 500_000),
}


@dataclass(frozen=True)
class Agrawal(Concept):
    """Nine attributes of a loan applicant. The class is 1 for the paper's group A.

    ``elevel``, ``car`` and ``zipcode`` are categorical.

    Parameters
    ----------
    function : int, default=1
        The classification function, from 1 to 10.
    perturbation : float, default=0.0
        After labeling, each numeric feature is shifted by a uniform amount of up to this fraction
        of its range in either direction, and clipped to the range. A zero commission stays zero.

    References
    ----------
    Agrawal, Imielinski and Swami (1993), Database mining: a performance perspective.
    """

    function: int = 1
    perturbation: float = 0.0

    def __post_init__(self) -> None:
        check_integer("function", self.function, 1, 10)
        check_number("perturbation", self.perturbation, minimum=0, maximum=1)

    def get_columns(self) -> Columns:
        return {
            "salary": None,
            "commission": None,
            "age": None,
            "elevel": tuple(f"level {k}" for k in range(5)),
            "car": tuple(f"make {k + 1}" for k in range(20)),
            "zipcode": tuple(f"zipcode {k}" for k in range(9)),
            "hvalue": None,
            "hyears": None,
            "loan": None,
        }

    def draw_sample(self, rng: Generator, row_indices: IntArray) -> Sample:
        count = len(row_indices)
        x = {name: rng.uniform(*_RANGES[name], count) for name in ("salary", "commission", "loan")}
        for name in ("age", "hyears"):
            x[name] = rng.integers(*_RANGES[name], count, endpoint=True).astype(np.float64)
        for name, categories in self.get_columns().items():
            if categories:
                x[name] = rng.integers(len(categories), size=count).astype(np.float64)
        has_commission = x["salary"] < 75_000
        x["commission"] *= has_commission
        mean_hvalue = (9 - x["zipcode"]) * 100_000
        x["hvalue"] = mean_hvalue * rng.uniform(0.5, 1.5, count)
        labels = _is_group_a(self.function, x)

        if self.perturbation:
            ranges: dict[str, Any] = {**_RANGES, "hvalue": (0.5 * mean_hvalue, 1.5 * mean_hvalue)}
            for name, (low, high) in ranges.items():
                shifts = (high - low) * rng.uniform(-self.perturbation, self.perturbation, count)
                x[name] = np.clip(x[name] + shifts, low, high)
            x["commission"] *= has_commission
            x["age"], x["hyears"] = x["age"].round(), x["hyears"].round()
        return np.column_stack([x[name] for name in self.get_columns()]), labels


def _is_group_a(function: int, x: dict[str, FloatArray]) -> BoolArray:
    """Apply a classification function. Each list holds one value per age group."""
    salary, elevel, loan = x["salary"], x["elevel"], x["loan"]
    income = salary + x["commission"]
    age_group = (x["age"] >= 40).astype(np.intp) + (x["age"] >= 60)

    def is_in_band(values: FloatArray, lower_bounds: list[int], width: int) -> BoolArray:
        lower: IntArray = np.take(lower_bounds, age_group)
        return (lower <= values) & (values <= lower + width)

    def is_in_income_band(values: FloatArray) -> BoolArray:
        return is_in_band(values, [50_000, 75_000, 25_000], 50_000)

    def is_in_elevel_band() -> BoolArray:
        return is_in_band(elevel, [-1, 1, 2], 2)  # 0-1, 1-3 and 2-4

    match function:
        case 1:
            return (x["age"] < 40) | (x["age"] >= 60)
        case 2:
            return is_in_income_band(salary)
        case 3:
            return is_in_elevel_band()
        case 4:
            return np.where(
                is_in_elevel_band(),
                is_in_band(salary, [25_000, 50_000, 50_000], 50_000),
                is_in_band(salary, [50_000, 75_000, 25_000], 50_000),
            )
        case 5:
            return np.where(
                is_in_income_band(salary),
                is_in_band(loan, [100_000, 200_000, 300_000], 200_000),
                is_in_band(loan, [200_000, 300_000, 100_000], 200_000),
            )
        case 6:
            return is_in_income_band(income)
        case 7:
            expenses = loan / 5 + 20_000
        case 8:
            expenses = 5_000 * elevel + 20_000
        case 9:
            expenses = 5_000 * elevel + loan / 5 + 10_000
        case _:
            equity = x["hvalue"] * np.maximum(x["hyears"] - 20, 0) / 10
            expenses = 5_000 * elevel - equity / 5 + 10_000
    return 2 * income / 3 > expenses
