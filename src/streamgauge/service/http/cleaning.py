"""The preprocessing that `streamgauge train` applied to its file, for the features of requests."""

from typing import Any

from streamgauge.data.parsing.values import clean_cell
from streamgauge.errors import InputError, format_names
from streamgauge.service.http.messages import PredictItem
from streamgauge.service.saved_model import get_columns, get_schema
from streamgauge.service.training_columns import TrainingColumns


class FeatureCleaner:
    """Removes the excluded columns, and matches a category such as ``"Oslo "`` to ``"Oslo"``.

    The result depends only on the arguments, so a retry has the features of its first attempt.

    Parameters
    ----------
    model, columns
        The model as it was saved, and the columns of its training file that are not features.
    drop
        Other names to remove.
    """

    def __init__(self, model: Any, columns: TrainingColumns, drop: tuple[str, ...]) -> None:
        features = set(map(str, get_columns(model) or ()))
        if used := [name for name in drop if name in features]:
            raise InputError(f"--drop names {format_names(used)}, which the model uses.")
        names = {*drop, *columns.excluded, columns.target} - features
        self.dropped_names = frozenset(name for name in names if name is not None)
        self._categories: dict[str, frozenset[str]] = {}
        if (schema := get_schema(model)) is not None:
            for j, codes in schema.category_codes.items():
                self._categories[str(schema.columns[j])] = frozenset(codes)

    def clean_items(self, items: list[PredictItem]) -> None:
        """Modify the named features of ``items`` in place."""
        for item in items:
            if type(features := item.features) is not dict:
                continue
            for name in self.dropped_names:
                features.pop(name, None)
            for name, categories in self._categories.items():
                is_unknown = type(value := features.get(name)) is str and value not in categories
                if is_unknown and (category := clean_cell(str(value))) in categories:
                    features[name] = category
