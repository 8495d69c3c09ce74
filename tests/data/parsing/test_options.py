"""Read options."""

import msgspec

from streamgauge.data import ReadOptions


def test_options_are_decoded_from_toml():
    options = msgspec.toml.decode('missing = [-200, "void"]\nseparator = "tab"', type=ReadOptions)
    assert options == ReadOptions(missing=(-200, "void"), separator="\t")
