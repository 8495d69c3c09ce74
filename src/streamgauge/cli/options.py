"""Parameter annotations shared by the commands: repeatable options and option groups."""

from typing import Annotated

from cyclopts import Parameter

from streamgauge.data.parsing.options import ReadOptions
from streamgauge.service.model_options import ModelOptions
from streamgauge.service.options import RuntimeOptions

RepeatedOption = Annotated[tuple[str, ...], Parameter(show_default=False)]

FeedArgument = Annotated[str, Parameter(allow_leading_hyphen=True)]

ModelOptionsGroup = Annotated[
    ModelOptions, Parameter(name="*", group="Loading models", show_default=False)
]

RuntimeOptionsGroup = Annotated[
    RuntimeOptions, Parameter(name="*", group="Running on a live feed", show_default=False)
]

ReadOptionsGroup = Annotated[
    ReadOptions,
    Parameter(
        name="*", group="Reading files", negative=None, negative_iterable=(), show_default=False
    ),
]
