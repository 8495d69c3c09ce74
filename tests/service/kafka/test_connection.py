import socket
import zipfile

import pytest

from streamgauge import errors
from streamgauge.service.kafka import connection
from streamgauge.service.kafka.settings import ClientSettings
from tests.service.feeds import create_rows

SECRET = "s3cret-value"


@pytest.fixture
def closed_url(monkeypatch):
    """The URL of a topic on a port that is bound, but refuses connections."""
    monkeypatch.setattr(connection, "REFUSED_TIMEOUT_SECONDS", 0)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"kafka://127.0.0.1:{unused.getsockname()[1]}/feed"


def test_an_unreachable_broker_is_reported_without_credentials(run_drift, closed_url, tmp_path):
    settings, checkpoint = tmp_path / "client.properties", tmp_path / "state.sg"
    settings.write_text(
        "# comment\nsecurity.protocol = sasl_ssl\nsasl.mechanism=PLAIN\nsasl.username=monitor\n"
        f"sasl.password={SECRET}\ndebug=all\n"
    )
    result = run_drift(closed_url, "--kafka-config", settings, "--checkpoint", checkpoint)
    assert result.status == 2
    assert "Cannot reach the Kafka broker 127.0.0.1:" in result.err
    assert "Connection refused" in result.err
    assert SECRET not in result.err
    assert not checkpoint.exists()


def test_an_unreachable_output_topic_is_reported(run_drift, closed_url, reference):
    result = run_drift(reference, "--output-topic", closed_url)
    assert result.status == 2
    assert "Cannot reach the Kafka broker" in result.err


def test_an_absent_topic_is_reported(run_drift, cluster):
    result = run_drift(f"kafka://{cluster.address}/absent")
    assert result.status == 2
    assert "The topic 'absent' does not exist" in result.err


def test_settings_apply_but_cannot_enable_automatic_offsets(run_drift, cluster, tmp_path):
    url, settings = cluster.create_topic("feed"), tmp_path / "client.properties"
    settings.write_text("group.id=mine\nauto.offset.reset=latest\nenable.partition.eof=false\n")
    cluster.produce("feed", create_rows(10))
    for _ in range(2):  # committed offsets do not move the start
        assert "10 rows" in run_drift(url, "--kafka-config", settings).err
    assert cluster.fetch_committed_offsets("feed", group="mine") == [10]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"\n{SECRET}", "Line 2 of .* must have the form name=value"),
        (f"{SECRET}=", "Line 1 of .* has an unknown property"),
        (f"sasl.jaas.config=module password={SECRET};", "JAAS configuration is not supported"),
        (f"security.protocol={SECRET}", "an invalid value for security.protocol"),
        (f"stats_cb={SECRET}", "rejects the settings"),
        (f"security.protocol=ssl\nssl.key.pem={SECRET}", "ssl.key.pem failed"),
        (
            f"security.protocol=sasl_ssl\nsasl.mechanism=PLAIN sasl.password={SECRET}",
            "Invalid value .* PLAIN",
        ),
        (None, "Cannot read --kafka-config"),
    ],
)
def test_invalid_settings_are_named_but_not_shown(closed_url, tmp_path, capfd, content, expected):
    path = tmp_path / "client.properties"
    if content is not None:
        path.write_text(content)
    address = connection.TopicAddress(*closed_url.removeprefix("kafka://").split("/"))
    with pytest.raises(errors.InputError, match=expected) as caught:
        connection.Connection(
            connection.Consumer, address, ClientSettings(path), {"group.id": "g"}, {}
        )
    assert SECRET not in str(caught.value) + capfd.readouterr().err


@pytest.mark.parametrize(
    ("content", "quoted"),
    [
        (f"sasl.password={SECRET}", SECRET),
        (f"sasl.oauthbearer.config=principal=me secret={SECRET}", f"secret={SECRET}"),
    ],
)
def test_credentials_are_redacted_from_client_messages(tmp_path, content, quoted):
    (path := tmp_path / "client.properties").write_text(content)
    assert ClientSettings(path).redact(f"rejected {quoted}.") == "rejected [redacted]."


def test_no_output_of_a_run_has_the_password(run_drift, cluster, tmp_path):
    (path := tmp_path / "client.properties").write_text(f"debug=all\nsasl.password={SECRET}\n")
    url, checkpoint = cluster.create_topic("feed"), tmp_path / "state.sg"
    cluster.produce("feed", create_rows(100))
    result = run_drift(url, "--kafka-config", path, "--checkpoint", checkpoint)
    assert result.status == 0
    with zipfile.ZipFile(checkpoint) as archive:
        assert not any(SECRET.encode() in archive.read(name) for name in archive.namelist())
    assert SECRET not in result.out + result.err


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("kafka://{broker}", "FEED must have the form kafka://HOST:PORT/TOPIC"),
        ("kafka://user:{secret}@{broker}/feed", "belong in the file of --kafka-config"),
        ("{url} --partitions 1-0", "--partitions must list"),
        ("{url} --partitions 0-999999999", "--partitions must list"),
        ("{url} --output-topic {url}", "must differ from FEED"),
        ("{url} --output-topic events", "--output-topic must have the form"),
        ("- --partitions 0", "--partitions requires"),
    ],
)
def test_invalid_options_are_rejected(run_drift, closed_url, template, expected):
    broker = closed_url.split("/")[2]
    result = run_drift(*template.format(url=closed_url, broker=broker, secret=SECRET).split())
    assert result.status == 2
    assert expected in result.err
    assert SECRET not in result.err


def test_the_missing_extra_is_named(run_drift, closed_url, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda _: None)
    assert "requires the extra 'kafka'" in run_drift(closed_url).err
