"""The bodies of requests, and the error that rejects one."""

from http import HTTPStatus
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from streamgauge.service.http.limits import (
    MAX_BATCH_ITEMS,
    MAX_NAME_LENGTH,
    MAX_NUMBER,
    MAX_TEXT_LENGTH,
)

_Integer = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
_Number = Annotated[float, Meta(ge=-MAX_NUMBER, le=MAX_NUMBER)]
_Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
_Value = _Number | _Integer | bool | Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)] | None

Features = dict[Annotated[str, Meta(max_length=MAX_NAME_LENGTH)], _Value] | list[_Value]
Label = _Number | _Integer | bool | _Name


class RequestError(Exception):
    """A request is rejected, and has changed nothing.

    Attributes
    ----------
    status
        The HTTP status.
    index
        The index of the invalid item in the request, if one item is the cause.
    """

    def __init__(self, status: HTTPStatus, message: str, index: int | None = None) -> None:
        super().__init__(message)
        self.status, self.index = status, index


class PredictItem(Struct, forbid_unknown_fields=True, gc=False):
    """A row to predict. The keys ``7`` and ``"7"`` are the same."""

    key: _Name | int
    features: Features


class LabelItem(Struct, forbid_unknown_fields=True, gc=False):
    """The label of a predicted row."""

    key: _Name | int
    label: Label


class BodyFormat(NamedTuple):
    """The decoder of a route's body, and an example of one item."""

    decoder: msgspec.json.Decoder[Any]
    example: str


PREDICT_FORMAT = BodyFormat(
    msgspec.json.Decoder(PredictItem | list[PredictItem]), '{"key": "k1", "features": {"a": 1.5}}'
)
LABEL_FORMAT = BodyFormat(
    msgspec.json.Decoder(LabelItem | list[LabelItem]), '{"key": "k1", "label": 2.9}'
)


def decode_body(body: bytes, body_format: BodyFormat) -> tuple[list[Any], bool]:
    """Return the items of ``body``, and whether it is a list."""
    try:
        decoded = body_format.decoder.decode(body)
    except msgspec.ValidationError as error:
        message = f"{str(error)[:500]}. An item has the form {body_format.example}."
        raise RequestError(HTTPStatus.UNPROCESSABLE_CONTENT, message) from None
    except (ValueError, RecursionError) as error:
        message = f"The body must be UTF-8 JSON, with null instead of NaN ({error})."
        raise RequestError(HTTPStatus.BAD_REQUEST, message) from None
    if type(decoded) is not list:
        return [decoded], False
    if len(decoded) > MAX_BATCH_ITEMS:
        raise RequestError(
            HTTPStatus.CONTENT_TOO_LARGE,
            f"The batch has {len(decoded):,} items, but the limit is {MAX_BATCH_ITEMS:,}.",
        )
    return decoded, True
