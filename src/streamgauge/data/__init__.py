"""File reading, datasets and synthetic streams."""

lazy from streamgauge.data.dataset import Dataset
lazy from streamgauge.data.generators.composer import generate_stream
lazy from streamgauge.data.generators.concepts.agrawal import Agrawal
lazy from streamgauge.data.generators.concepts.friedman import Friedman
lazy from streamgauge.data.generators.concepts.hyperplane import Hyperplane
lazy from streamgauge.data.generators.concepts.led import LED
lazy from streamgauge.data.generators.concepts.random_rbf import RandomRBF
lazy from streamgauge.data.generators.concepts.random_tree import RandomTree
lazy from streamgauge.data.generators.concepts.sea import SEA
lazy from streamgauge.data.generators.concepts.sine import Sine
lazy from streamgauge.data.generators.concepts.stagger import STAGGER
lazy from streamgauge.data.generators.poker import poker_hands
lazy from streamgauge.data.generators.regimes import recurring_regimes
lazy from streamgauge.data.generators.standard_streams import classification_suite, friedman_drift
lazy from streamgauge.data.generators.suite import suite
lazy from streamgauge.data.loading import read_dataset, read_datasets
lazy from streamgauge.data.parsing.options import ReadOptions
lazy from streamgauge.data.reader.reader import Reader
lazy from streamgauge.data.reader.whole_file import read_table
lazy from streamgauge.tabular.column_names import find_column
lazy from streamgauge.tabular.targets import Task

__all__ = [
    "LED",
    "SEA",
    "STAGGER",
    "Agrawal",
    "Dataset",
    "Friedman",
    "Hyperplane",
    "RandomRBF",
    "RandomTree",
    "ReadOptions",
    "Reader",
    "Sine",
    "Task",
    "classification_suite",
    "find_column",
    "friedman_drift",
    "generate_stream",
    "poker_hands",
    "read_dataset",
    "read_datasets",
    "read_table",
    "recurring_regimes",
    "suite",
]
