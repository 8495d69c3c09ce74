"""Exceptions for invalid input, and functions that check parameters and format messages."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral, Real
lazy from importlib.util import find_spec

_MAX_LISTED_NAMES = 12


class InputError(ValueError):
    """The caller's data or parameters are invalid. The message names the cause."""


class InputTypeError(InputError, TypeError):
    """A value or container has an unsupported type."""


class NoColumnsError(InputError):
    """Every column of a file is excluded."""


class NoRowsError(InputError):
    """A file has no data rows."""


@contextmanager
def prefix_errors(context: str) -> Iterator[None]:
    """Prefix the message of any `InputError` in the block with ``context``."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{context}: {error}") from None


def format_names(names: Iterable[object]) -> str:
    """Quote and join ``names`` for a message, truncating a long list."""
    quoted = [repr(name) for name in names]
    omitted_count = len(quoted) - _MAX_LISTED_NAMES
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(quoted[:_MAX_LISTED_NAMES]) + suffix


def create_unknown_name_error(kind: str, name: object, valid_names: Iterable[object]) -> InputError:
    """Return the error for a ``name`` that is not in ``valid_names``, with the closest matches.

    >>> str(create_unknown_name_error("learner", "rsl", ["rls", "sgd"]))
    "There is no learner 'rsl'. Did you mean 'rls'?"
    """
    names_by_key = {str(option).casefold(): option for option in valid_names}
    matches = [names_by_key[key] for key in get_close_matches(str(name).casefold(), names_by_key)]
    hint = (
        f"Did you mean {' or '.join(map(repr, matches))}?"
        if matches
        else f"Choose from {format_names(names_by_key.values())}."
    )
    return InputError(f"There is no {kind} {name!r}. {hint}")


def check_count(name: str, value: object, minimum: int = 1) -> int:
    """Return the parameter ``value``, which must be a whole number of at least ``minimum``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def check_number(
    name: str,
    value: object,
    *,
    above: float | None = None,
    minimum: float | None = None,
    below: float | None = None,
    maximum: float | None = None,
) -> float:
    """Return the parameter ``value``, which must be a finite number within the bounds.

    ``above`` and ``below`` are exclusive bounds; ``minimum`` and ``maximum`` are inclusive.
    """
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if (
        math.isfinite(number)
        and (above is None or number > above)
        and (minimum is None or number >= minimum)
        and (below is None or number < below)
        and (maximum is None or number <= maximum)
    ):
        return number
    bounds = {"above": above, "of at least": minimum, "below": below, "at most": maximum}
    expected = " and".join(
        f" {relation} {bound:g}" for relation, bound in bounds.items() if bound is not None
    )
    raise InputError(f"{name} must be a number{expected}, not {value!r}.")


def require_extra(extra: str, feature: str, *module_names: str) -> None:
    """Raise `InputError` unless the modules of the optional dependency group ``extra`` exist."""
    if not all(map(find_spec, module_names)):
        raise InputError(
            f"{feature} requires the extra {extra!r}. From a checkout of streamgauge, install it "
            f"with: pip install '.[{extra}]'"
        )
