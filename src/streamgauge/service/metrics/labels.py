"""Label values from users' data, with bounded cardinality."""

from streamgauge.escaping import escape_single_line

MAX_LABEL_VALUES = 100
MAX_LABEL_LENGTH = 100
OVERFLOW_LABEL = "__other__"


class LabelLimiter:
    """Maps the first `MAX_LABEL_VALUES` names to label values, and all others to one value."""

    def __init__(self) -> None:
        self._labels: set[str] = set()

    def get_label(self, name: object) -> str:
        """Return ``name`` as one line of valid UTF-8 text, or `OVERFLOW_LABEL`."""
        text = escape_single_line(str(name)[:MAX_LABEL_LENGTH])
        label = text.encode(errors="backslashreplace").decode()
        if len(self._labels) < MAX_LABEL_VALUES:
            self._labels.add(label)
        return label if label in self._labels else OVERFLOW_LABEL
