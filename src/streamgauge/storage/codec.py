"""Conversion of objects to JSON nodes and arrays, and back.

JSON scalars represent themselves. Any other value is a node ``[kind, *parts]``. Nodes are numbered
in order of completion, and ``["same", number]`` refers to an earlier node, which preserves shared
references.
"""

import io
import operator
import pickle
from collections import Counter, OrderedDict, deque
from collections.abc import Callable
from contextlib import nullcontext
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from streamgauge.core.locking import Synchronized
from streamgauge.errors import InputError
from streamgauge.storage.field_types import InvalidStateError
from streamgauge.storage.registry import find_type, get_type
from streamgauge.storage.stored_type import State, StoredType

PICKLE_OPTION = "allow_pickle=True (in train, predict, route and serve: --allow-pickle)"

_COLLECTIONS: dict[str, Any] = {cls.__name__: cls for cls in (list, tuple, set, frozenset)}
_MAPPINGS: dict[str, Any] = {cls.__name__: cls for cls in (dict, Counter, OrderedDict)}
_DATES: dict[str, Any] = {cls.__name__: cls for cls in (date, datetime)}
_STRING_TYPES: dict[str, Any] = {cls.__name__: cls for cls in (Decimal, UUID)}


class Encoder:
    """Converts an object to a JSON node, and collects its arrays in ``arrays``."""

    def __init__(self, allow_pickle: bool) -> None:
        self.allow_pickle = allow_pickle
        self.arrays: list[NDArray[Any]] = []
        self._values: list[Any] = []  # keeps each value alive, so that no id is reused
        self._node_numbers: dict[int, int] = {}
        self._find_type: Callable[[type], StoredType | None] = cache(find_type)

    def encode(self, value: Any) -> Any:
        """Return the JSON scalar or node for ``value``."""
        if value is None or type(value) in (bool, int, float, str):
            return value
        if id(value) in self._node_numbers:
            return ["same", self._node_numbers[id(value)]]
        node = self._encode_node(value)
        self._node_numbers[id(value)] = len(self._values)
        self._values.append(value)
        return node

    def _encode_node(self, value: Any) -> list[Any]:
        cls, encode = type(value), self.encode
        if cls in _COLLECTIONS.values():
            return [cls.__name__, *map(encode, value)]
        if cls in _MAPPINGS.values():
            return [cls.__name__, *(encode(part) for item in value.items() for part in item)]
        if cls in _DATES.values():
            return [cls.__name__, value.isoformat()]
        if isinstance(value, datetime) and datetime.fromisoformat(value.isoformat()) == value:
            return ["datetime", value.isoformat()]  # a pandas Timestamp is an equal key
        if cls in _STRING_TYPES.values():
            return [cls.__name__, str(value)]
        if cls is deque:
            return ["deque", value.maxlen, *map(encode, value)]
        if cls is bytes:
            return ["bytes", self._add_array(np.frombuffer(value, np.uint8))]
        if isinstance(value, np.ndarray) and value.dtype == object:
            return ["objects", value.shape, *map(encode, value.flat)]
        if isinstance(value, np.ndarray | np.generic):
            return ["array" if isinstance(value, np.ndarray) else "scalar", self._add_array(value)]
        if cls is np.random.Generator and type(value.bit_generator) is np.random.PCG64:
            return ["generator", value.bit_generator.state]
        if stored_type := self._find_type(cls):
            with value._lock if isinstance(value, Synchronized) else nullcontext():
                state = encode(stored_type.get_state(value))
            return ["object", stored_type.identifier, stored_type.version, state]
        if not self.allow_pickle:
            raise InputError(
                f"{cls.__module__}.{cls.__qualname__} is not a registered type, so saving it "
                f"requires pickle, and loading a pickle runs code. Pass {PICKLE_OPTION} to accept "
                "that, or register a learner of your own with streamgauge.register_learner."
            )
        return self._encode_pickle(value)

    def _encode_pickle(self, value: Any) -> list[Any]:
        """Pickle ``value``. Registered objects in it become nodes, so no pickle names them."""
        nested_nodes: list[Any] = []

        def extract_object(part: Any) -> int | None:
            if self._find_type(type(part)) is None:
                return None
            nested_nodes.append(self.encode(part))
            return len(nested_nodes) - 1

        buffer = io.BytesIO()
        pickler: Any = pickle.Pickler(buffer)
        pickler.persistent_id = extract_object
        pickler.dump(value)
        array_index = self._add_array(np.frombuffer(buffer.getvalue(), np.uint8))
        return ["pickle", array_index, *nested_nodes]

    def _add_array(self, array: Any) -> int:
        self.arrays.append(np.array(array))  # a copy: it is written after the lock is released
        return len(self.arrays) - 1


class Decoder:
    """Converts the nodes of an `Encoder` back to objects, and validates them."""

    def __init__(self, read_array: Callable[[int], Any], allow_pickle: bool) -> None:
        self.read_array, self.allow_pickle = read_array, allow_pickle
        self._values: list[Any] = []

    def decode(self, node: Any) -> Any:
        """Return the value that a JSON scalar or node represents."""
        if not isinstance(node, list):
            return node
        if node[0] == "same":
            return self._values[node[1]]
        value = self._decode_node(*node)
        self._values.append(value)
        return value

    def _decode_node(self, kind: Any, *parts: Any) -> Any:
        decode = self.decode
        if kind in _COLLECTIONS:
            return _COLLECTIONS[kind](map(decode, parts))
        if kind in _MAPPINGS:
            items = list(map(decode, parts))
            return _MAPPINGS[kind](dict(zip(items[::2], items[1::2], strict=True)))
        if kind in _DATES:
            return _DATES[kind].fromisoformat(*parts)
        if kind in _STRING_TYPES:
            return _STRING_TYPES[kind](*parts)
        match kind, *parts:
            case "deque", max_length, *items:
                return deque(map(decode, items), max_length)
            case "bytes", array_index:
                return self.read_array(array_index).tobytes()
            case "objects", shape, *items:
                return np.fromiter(map(decode, items), dtype=object).reshape(shape)
            case "array", array_index:
                return self.read_array(array_index)
            case "scalar", array_index:
                return self.read_array(array_index)[()]
            case "generator", state:
                generator = np.random.default_rng()
                generator.bit_generator.state = state
                return generator
            case "object", identifier, version, state:
                return get_type(identifier).create_instance(version, copy_arrays(decode(state)))
            case "pickle", array_index, *nested_nodes:
                if not self.allow_pickle:
                    raise InputError(
                        "it contains a pickled model, and loading a pickle runs code. If you trust "
                        f"the file, pass {PICKLE_OPTION}."
                    )
                nested_objects = list(map(decode, nested_nodes))
                unpickler = self._create_unpickler(self.read_array(array_index).tobytes())
                unpickler.persistent_load = nested_objects.__getitem__
                return unpickler.load()
        raise InvalidStateError(f"invalid node of kind {kind!r}")

    def _create_unpickler(self, content: bytes) -> Any:
        return pickle.Unpickler(io.BytesIO(content))


def copy_arrays(state: State) -> State:
    """Give each field its own C-ordered arrays, including those in plain lists and tuples.

    Kernels assume C order, and a write through a shared array could invalidate checked indices.
    """

    def copy_value(value: Any) -> Any:
        if type(value) in (list, tuple):
            items = list(map(copy_value, value))
            is_unchanged = all(map(operator.is_, items, value, strict=True))
            return value if is_unchanged else type(value)(items)
        return value.copy(order="C") if isinstance(value, np.ndarray) else value

    return {key: copy_value(value) for key, value in state.items()}
