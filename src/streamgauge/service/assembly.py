"""Construction of a command's source, sinks and observers from its `RuntimeOptions`."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from streamgauge.errors import InputError, require_extra
from streamgauge.report.render.output_directory import OutputDirectory
from streamgauge.service.checkpoint import Checkpoint
from streamgauge.service.console import print_note
from streamgauge.service.feed import Feed
from streamgauge.service.kafka.address import is_kafka_url, parse_address
from streamgauge.service.kafka.settings import ClientSettings
from streamgauge.service.options import RuntimeOptions
from streamgauge.service.protocol import Observer, Processor, ResultFormat, Sink, Source
from streamgauge.service.runner import Pipeline, run_pipeline
from streamgauge.service.sinks.file import FileSink
from streamgauge.service.sinks.stdout import create_stdout_sink
from streamgauge.service.sources.file import FileSource
lazy from streamgauge.service.kafka.sink import KafkaSink
lazy from streamgauge.service.kafka.source import KafkaSource
lazy from streamgauge.service.metrics.instruments import Metrics
lazy from streamgauge.service.metrics.observer import MetricsObserver
lazy from streamgauge.service.metrics.server import serve_metrics
lazy from streamgauge.service.sinks.webhook import WebhookSink


def run_feed[Result](
    feed: Feed,
    processor: Processor[Result],
    result_format: ResultFormat[Result],
    options: RuntimeOptions,
    checkpoint: Checkpoint | None,
    other_files: Mapping[str, tuple[Path, ResultFormat[Result]]] = frozendict(),
) -> None:
    """Run ``processor`` over ``feed``, with the sinks and observers that ``options`` select.

    ``checkpoint`` is the result of `open_checkpoint` for ``options.checkpoint``. ``other_files``
    has the path and the format of each further output file, by the name of its option.
    """
    paths = {"FEED": Path(feed.location), "--checkpoint": options.checkpoint}
    paths |= {"--output-file": options.output_file}
    _check_distinct_paths(paths | {name: path for name, (path, _) in other_files.items()})
    with ExitStack() as stack:
        output_directory = None if options.out is None else OutputDirectory(options.out)
        observers = _create_observers(options, stack)
        source = stack.enter_context(closing(_create_source(feed, options)))
        sinks = _create_sinks(result_format, options, stack)
        for name, (path, file_format) in other_files.items():
            sinks[name] = stack.enter_context(closing(FileSink(path, file_format)))
        to_alerts = result_format.to_alerts
        run_pipeline(
            Pipeline(
                source,
                processor,
                sinks,
                observers,
                to_alerts,
                checkpoint,
                output_directory,
                result_format.needs_save,
            )
        )


def _check_distinct_paths(paths: Mapping[str, Path | None]) -> None:
    names_by_path: dict[Path, str] = {}
    for name, path in paths.items():
        if path is not None and (other := names_by_path.setdefault(path.resolve(), name)) != name:
            raise InputError(f"{other} and {name} must be different files, but both are {path}.")


def _create_source(feed: Feed, options: RuntimeOptions) -> Source:
    if is_kafka_url(feed.location):
        require_extra("kafka", "A Kafka feed", "confluent_kafka")
        address = parse_address(feed.location, "FEED")
        if options.output_topic and address == parse_address(
            options.output_topic, "--output-topic"
        ):
            raise InputError("--output-topic must differ from FEED, or results would become rows.")
        return KafkaSource(address, feed, options)
    if options.partitions is not None:
        raise InputError("--partitions requires a FEED of the form kafka://HOST:PORT/TOPIC.")
    return FileSource(feed, is_complete=options.finish)


def _create_sinks[Result](
    result_format: ResultFormat[Result], options: RuntimeOptions, stack: ExitStack
) -> dict[str, Sink[Result]]:
    sinks: dict[str, Sink[Result]] = {}

    def add_sink(name: str, sink: Sink[Result]) -> None:
        sinks[name] = stack.enter_context(closing(sink))

    if options.output_file is None:
        add_sink(
            "stdout", create_stdout_sink(result_format, has_checkpoint=bool(options.checkpoint))
        )
    else:
        add_sink("file", FileSink(options.output_file, result_format))
    has_checkpoint = options.checkpoint is not None
    if options.webhook is not None:
        to_alerts = result_format.to_alerts
        add_sink("webhook", WebhookSink(options.webhook, to_alerts, has_checkpoint=has_checkpoint))
    if options.output_topic is not None:
        require_extra("kafka", "--output-topic", "confluent_kafka")
        address = parse_address(options.output_topic, "--output-topic")
        settings, to_records = ClientSettings(options.kafka_config), result_format.to_records
        add_sink("topic", KafkaSink(address, settings, to_records, has_checkpoint=has_checkpoint))
    return sinks


def _create_observers(options: RuntimeOptions, stack: ExitStack) -> list[Observer]:
    observers: list[Observer] = []
    if options.metrics_port is not None:
        observers.append(MetricsObserver(metrics := Metrics()))
        server = serve_metrics(metrics, options.metrics_host, options.metrics_port)
        print_note(f"Serving metrics at {stack.enter_context(server)}")
    return observers
