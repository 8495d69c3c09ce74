"""The multivariate drift monitor, with one false-alarm budget for all columns.

In the order of the data flow:

- `encoding` converts the input to numbers.
- `reference` fits the signals, scores and thresholds on a reference dataset.
- `window_sums` tests every score in sliding windows, and raises alarms.
- `roughness` studentizes the level scores in those windows.
- `checks` finds stuck, out-of-range, spiking and missing values.
- `attribution`, `onset` and `measurement` find an alarm's columns, start row and size.
- `diagnosis` merges those with the checks' faults.
- `active_change` suspends the changed columns, and `repeated_change` tests them meanwhile.
- `state` combines these for one reference, and creates the events.
- `new_columns` reports keys that the reference does not have.
- `incidents` gives events an identifier and a severity, and logs their resolutions.
- `row_input` writes a dict or an array of numbers to the buffer.
- `engine` buffers one feed of encoded rows, and runs the periodic tasks in `schedule`.
- `keyed_feed` adds times, with `clock`, and routes the rows of `groups`.
- `fitting` creates the engine and the feed from a reference and the `settings`.
- `detector` has the public class, which validates and encodes the input.
"""
