"""Stored types of the online pool and the fixed pool."""

from streamgauge.storage.types.pool import fixed, online, online_arrays, shared

TYPES = (*shared.TYPES, *online.TYPES, *online_arrays.TYPES, *fixed.TYPES)
