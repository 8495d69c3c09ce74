"""The limits on requests and on the server's memory. The command line imports this eagerly."""

from dataclasses import dataclass

from streamgauge.errors import InputError, check_count

MAX_BODY_BYTES = 8 << 20
MAX_BATCH_ITEMS = 10_000
MAX_NAME_LENGTH = 256
"""The maximum length of a key, a feature name or a class label."""
MAX_TEXT_LENGTH = 10_000
MAX_NUMBER = 1e20
MAX_LABEL_RATIO, MIN_LABEL_RATIO = 1e6, 100
"""Without a label range, the first and the final limit on a label relative to earlier ones."""
MAX_TABLE_BYTES = 256 << 20
"""The maximum size of the features and responses of the pending keys, and of the labeled keys."""


@dataclass(frozen=True)
class Limits:
    """What requests may add to the server's state.

    Parameters
    ----------
    max_pending
        A key without a label expires after this many later predictions. As many labeled keys are
        remembered for retries.
    max_classes
        Reject a label of a new class once the model has this many classes.
    allow_new_features
        Pass features that the model does not know to it, instead of rejecting them.
    drop
        A feature to remove from each request. Can be repeated. The target and the columns that
        streamgauge train excluded are always removed.
    min_label
        Reject a smaller label for regression.
    max_label
        Reject a larger label for regression. Without either option, a model that does not clip
        outliers rejects a label that is orders of magnitude beyond all earlier ones.
    """

    max_pending: int = 100_000
    max_classes: int = 100
    allow_new_features: bool = False
    drop: tuple[str, ...] = ()
    min_label: float = -MAX_NUMBER
    max_label: float = MAX_NUMBER

    def __post_init__(self) -> None:
        check_count("--max-pending", self.max_pending)
        check_count("--max-classes", self.max_classes)
        if not self.min_label < self.max_label:
            raise InputError(
                f"--min-label {self.min_label:g} must be less than --max-label {self.max_label:g}."
            )

    @property
    def has_label_range(self) -> bool:
        """Whether ``min_label`` or ``max_label`` is set."""
        return (self.min_label, self.max_label) != (-MAX_NUMBER, MAX_NUMBER)


DEFAULT_LIMITS = Limits()
