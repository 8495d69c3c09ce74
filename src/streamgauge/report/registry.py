"""The report page of each result class."""

from collections.abc import Callable, Iterator
from typing import Any

from streamgauge.report.render.page import Page
lazy from streamgauge.evaluate.detection.judgement import Judgement
lazy from streamgauge.evaluate.race.race import Race
lazy from streamgauge.evaluate.race.results import Standing
lazy from streamgauge.experiment.comparison import Comparison
lazy from streamgauge.papers.pcdd import study as pcdd_study
lazy from streamgauge.papers.regression import study as regression_study
lazy from streamgauge.performance.results import PerformanceSummary
lazy from streamgauge.pool.fixed.pool import FixedPool
lazy from streamgauge.pool.online.pool import Pool
lazy from streamgauge.report.pages import (
    comparison,
    detection,
    online_regression,
    pcdd,
    performance,
    pool,
    race,
    ranking,
    route,
)
lazy from streamgauge.stats.verdict import Verdict


def build_page(result: object) -> Page:
    """Return the report page of a `Reportable` result."""
    return next(build for cls, build in _iterate_builders() if isinstance(result, cls))(result)


def _iterate_builders() -> Iterator[tuple[type, Callable[[Any], Page]]]:
    """Yield classes and their page builders. Imports are lazy, so the cheapest come first."""
    yield Verdict, ranking.build_ranking_page
    yield Race, race.build_race_page
    yield Standing, race.build_race_page
    yield PerformanceSummary, performance.build_performance_page
    yield Judgement, detection.build_detection_page
    yield Pool, pool.build_pool_page
    yield FixedPool, route.build_route_page
    yield Comparison, comparison.build_comparison_page
    yield regression_study.RegressionStudy, online_regression.build_study_page
    yield pcdd_study.PCDDStudy, pcdd.build_study_page
