"""The options of every command that processes a feed. The command line imports this eagerly."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class RuntimeOptions:
    """Where a command reads its feed from, delivers its results to and saves its state.

    Parameters
    ----------
    checkpoint
        Save the state to this file, and resume from it if it exists. A file or a pipe then has
        either only new rows, or the previous run's rows followed by new ones.
    finish
        With --checkpoint, keep nothing for the next run: read a last line that has no line break
        and, for route, print the rows of an incomplete window.
    out
        The output directory for report.html, which is refreshed while the command runs.
    output_file
        Append the results to this file instead of printing them. With --checkpoint, it has each
        line once, even after a crash.
    output_topic
        Also send each result as JSON to this Kafka topic: kafka://HOST:PORT/TOPIC.
    webhook
        POST each event as JSON to this URL, with retries. env:NAME reads the URL from an
        environment variable.
    metrics_port
        Serve Prometheus metrics at http://127.0.0.1:PORT/metrics.
    metrics_host
        The address on which --metrics-port listens, instead of 127.0.0.1.
    stop_at_end
        Exit at the present end of a Kafka topic, instead of waiting for new messages.
    kafka_config
        A file of Kafka client settings, such as those for TLS and SASL.
    partitions
        The partitions of the Kafka topic to read, such as 0,1 or 0-3. The default is all.
    skip_deleted_offsets
        Continue if Kafka's retention has deleted unread messages, instead of stopping.
    """

    checkpoint: Path | None = None
    finish: bool = False
    out: Path | None = None
    output_file: Path | None = None
    output_topic: str | None = None
    webhook: str | None = field(default=None, repr=False)  # the URL may contain a token
    metrics_port: int | None = None
    metrics_host: str = "127.0.0.1"
    stop_at_end: bool = False
    kafka_config: Path | None = None
    partitions: str | None = None
    skip_deleted_offsets: bool = False


DEFAULT_RUNTIME_OPTIONS = RuntimeOptions()
