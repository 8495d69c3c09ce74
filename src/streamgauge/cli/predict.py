"""``streamgauge predict``."""

from pathlib import Path

from streamgauge.cli.options import FeedArgument, ModelOptionsGroup, ReadOptionsGroup
from streamgauge.core.deferred_import import import_sklearn_base
from streamgauge.data.parsing.options import DEFAULT_READ_OPTIONS
from streamgauge.service.model_options import DEFAULT_MODEL_OPTIONS
lazy from streamgauge.service.predict import predict_file


def predict(
    model: Path,
    file: FeedArgument,
    /,
    *,
    key: str | None = None,
    json: bool = False,
    model_options: ModelOptionsGroup = DEFAULT_MODEL_OPTIONS,
    read_options: ReadOptionsGroup = DEFAULT_READ_OPTIONS,
) -> None:
    """Predict each row of a file with a saved model.

    Prints CSV with the key or row, the prediction, and any class probabilities or interval.

    Parameters
    ----------
    model
        A learner or pool that streamgauge train or streamgauge.save wrote. It is not changed.
    file
        A file with the model's columns, or - for standard input. Other columns are ignored.
    key
        A column to copy to the output as it is written. The default is the row index.
    json
        Print each row as a line of JSON.
    """
    import_sklearn_base()
    predict_file(model, file, key, model_options, read_options, as_json=json)
