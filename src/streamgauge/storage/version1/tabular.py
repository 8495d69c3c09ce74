"""Version 1 classes of the schema and the label encoder."""

from streamgauge.storage.stored_type import State
from streamgauge.storage.version1.migration import Migration
from streamgauge.tabular.column_set import ESTABLISHED_ROWS


def _add_open_schema_fields(state: State) -> State:
    return state | {
        "units": {},
        "new_columns": {},
        "row_count": ESTABLISHED_ROWS,
        "accepts_any_keys": False,
        "is_sparse": False,
    }


MIGRATIONS = {
    "core.schema:Schema": Migration(
        "schema",
        {
            "codes": "category_codes",
            "names": "names",
            "undecided": "untyped_columns",
            "width": "column_count",
        },
        convert=_add_open_schema_fields,
    ),
    "core.targets:Classes": Migration("label_encoder", {"codes": "codes"}),
}
