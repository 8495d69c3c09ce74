"""Arbitrary ARFF and JSON Lines content is read or raises `InputError`."""

import json
import pickle
import random
from contextlib import suppress

import pytest

from streamgauge import InputError
from streamgauge.data import ReadOptions, read_dataset

ARFF_DECLARATIONS = ["a real", "b integer", "c {x,y}", "d string", "e date", "f {}", "g", "' h"]
ARFF_TOKENS = [*"{}{},,, \n\n\n?012xy%'", "1.5", "{2}", "'x'", "1,1,x\n", "{0 1}\n"]
JSON_VALUES = [1, 2.5, True, None, "x", "", "1", "2 ms", "NA", "2024-01-01", [1], {"b": 1}, 10**400]


def generate_arff(rng):
    declarations = rng.sample(ARFF_DECLARATIONS[: rng.choice([3, 8])], rng.choice([0, 2, 3, 3]))
    header = "@relation r\n" + "".join(f"@attribute {line}\n" for line in declarations)
    return header + "@data\n" + "".join(rng.choices(ARFF_TOKENS, k=rng.randrange(12)))


def generate_json_lines(rng):
    values = rng.sample(JSON_VALUES, rng.randint(1, 4))
    records = (
        {
            key: rng.choice(values)
            for key in rng.sample(["a", "b", "a.b", "", "id"], rng.randrange(5))
        }
        for _ in range(rng.randint(1, 6))
    )
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("generate", [generate_arff, generate_json_lines])
@pytest.mark.parametrize("skip_bad_rows", [False, True])
def test_arbitrary_content_is_read_or_raises_input_error(write_file, generate, skip_bad_rows):
    rng, read_count = random.Random(0), 0
    for _ in range(400):
        with suppress(InputError):
            options = ReadOptions(skip_bad_rows=skip_bad_rows)
            dataset = read_dataset(write_file(generate(rng)), options=options)
            X, y = pickle.loads(pickle.dumps(dataset)).load()
            assert len(list(X.iterate_original_rows())) == len(y) == dataset.rows
            read_count += 1
    assert read_count
