"""Parsing of ``kafka://HOST:PORT/TOPIC`` and of partition lists."""

import re
from typing import NamedTuple

from streamgauge.errors import InputError

MAX_PARTITIONS = 10_000

_SCHEME = "kafka://"
_BROKER = r"(?:[\w.-]+|\[[\da-f:.]+\])(?::\d{1,5})?"
_URL = re.compile(rf"{_SCHEME}({_BROKER}(?:,{_BROKER})*)/([\w.-]{{1,249}})", re.A | re.I)
_PARTITION_RANGE = re.compile(r"\s*(\d{1,9})(?:-(\d{1,9}))?\s*", re.A)


class TopicAddress(NamedTuple):
    """A topic, and the comma-separated bootstrap brokers of its cluster."""

    brokers: str
    topic: str

    def __str__(self) -> str:
        return f"{_SCHEME}{self.brokers}/{self.topic}"


def is_kafka_url(text: str) -> bool:
    """Return whether ``text`` has the scheme of a topic's URL."""
    return text.lower().startswith(_SCHEME)


def parse_address(url: str, parameter: str) -> TopicAddress:
    """Parse the value of ``parameter``. An error omits it, as it may contain a password.

    >>> parse_address("kafka://a:9092,b:9092/readings", "FEED")
    TopicAddress(brokers='a:9092,b:9092', topic='readings')
    """
    if not (match := _URL.fullmatch(url)):
        raise InputError(
            f"{parameter} must have the form kafka://HOST:PORT/TOPIC, where TOPIC consists of "
            "letters, digits, '.', '_' and '-'. Credentials and other client settings belong in "
            "the file of --kafka-config."
        )
    return TopicAddress(*match.groups())


def parse_partitions(text: str) -> tuple[int, ...]:
    """Parse the value of ``--partitions``.

    >>> parse_partitions("4,0-2")
    (0, 1, 2, 4)
    """
    partitions: set[int] = set()
    for item in text.split(","):
        match = _PARTITION_RANGE.fullmatch(item)
        indices = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not indices or indices[-1] >= MAX_PARTITIONS:
            raise InputError(
                f"--partitions must list indices or ranges below {MAX_PARTITIONS:,}, such as 0,1 "
                f"or 0-3, not {text!r}."
            )
        partitions.update(indices)
    return tuple(sorted(partitions))
