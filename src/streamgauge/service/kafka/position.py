"""The position in a topic, as a checkpoint stores it."""

import zlib
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from streamgauge.errors import InputError
from streamgauge.service.checkpoint import check_state
from streamgauge.service.kafka.messages import PARTITION, Messages
from streamgauge.storage.field_types import collection_of, dict_of, optional, require
from streamgauge.storage.stored_type import State

_MAX_FIELD = 2**63 - 1


class PartitionPosition(NamedTuple):
    """The next offset of a partition, and the last message that was a row.

    ``timestamp`` continues the merge order. ``checksum`` is the CRC-32 of the value at
    ``last_offset``, which detects a topic that was recreated.
    """

    offset: int
    last_offset: int = -1
    timestamp: int = -1
    checksum: int = 0


type Positions = dict[int, PartitionPosition]


def find_last_positions(messages: Messages) -> Positions:
    """Return the position after ``messages`` of each partition that has one of them."""
    partitions = messages.fields[:, PARTITION]
    last_indices = np.full(partitions.max(initial=0) + 1, -1)
    np.maximum.at(last_indices, partitions, np.arange(len(partitions)))
    indices, positions = last_indices[last_indices >= 0], {}
    for fields, value in zip(
        messages.fields[indices].tolist(), messages.get_values(indices), strict=True
    ):
        partition, offset, timestamp, _ = fields
        checksum = zlib.crc32(value)
        positions[partition] = PartitionPosition(offset + 1, offset, timestamp, checksum)
    return positions


def encode_position(
    topic: str, selection: tuple[int, ...] | None, positions: Mapping[int, PartitionPosition]
) -> State:
    """Return the stored position. ``selection`` is the value of ``--partitions``."""
    partitions = {partition: tuple(fields) for partition, fields in positions.items()}
    return {"topic": topic, "selection": selection, "partitions": partitions}


def parse_position(state: State, topic: str, selection: tuple[int, ...] | None) -> Positions:
    """Validate a stored position, which must be of the same ``topic`` and ``selection``."""
    if "topic" not in state:  # the previous run read a file, so the whole topic is new
        if state.get("partial_line"):
            raise InputError(
                "The checkpoint holds the last line of a file, which had no line break. Repeat "
                "that run with --finish before you change to a topic."
            )
        return {}
    field_types = {
        "topic": str,
        "selection": optional(collection_of(int)),
        "partitions": dict_of(int, collection_of(int, len(PartitionPosition._fields))),
    }
    check_state(state, field_types)
    saved_selection = state["selection"] and tuple(state["selection"])
    if (state["topic"], saved_selection) != (topic, selection):
        raise InputError(
            f"The checkpoint has the offsets of {_describe(state['topic'], saved_selection)}, but "
            f"this run reads {_describe(topic, selection)}. Give each topic and each set of "
            "--partitions its own --checkpoint."
        )
    positions = {key: PartitionPosition(*fields) for key, fields in state["partitions"].items()}
    for partition, position in positions.items():
        require(
            min(partition, position.last_offset + 1) >= 0
            and position.offset > position.last_offset
            and max(map(abs, position)) <= _MAX_FIELD,
            f"invalid position {tuple(position)} of partition {partition}",
        )
    return positions


def _describe(topic: str, selection: tuple[int, ...] | None) -> str:
    partitions = "partitions " + ",".join(map(str, selection)) if selection else "all partitions"
    return f"{partitions} of {topic!r}"
