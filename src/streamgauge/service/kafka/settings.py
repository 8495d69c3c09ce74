"""Client settings from a properties file. Their values appear in no message."""

import re
from pathlib import Path

from streamgauge.errors import InputError

_MAX_FILE_BYTES = 1 << 20
_PROPERTY = re.compile(r"([a-z][a-z\d._-]*)\s*=\s*(.*)")
_NESTED_PAIR = re.compile(r"\S+=\S")
_SECRET_NAME = re.compile(r"password|passphrase|secret|username|key|token|pem|config")


class ClientSettings:
    """The librdkafka properties in ``path``, one ``name=value`` a line, or none if it is None."""

    def __init__(self, path: Path | None) -> None:
        self.values: dict[str, str] = {}
        self._path, self._line_numbers = path, dict[str, int]()
        for line_number, line in enumerate(_read_lines(path) if path else (), 1):
            if not (line := line.strip()) or line.startswith("#"):
                continue
            if not (match := _PROPERTY.fullmatch(line)):
                raise InputError(
                    f"Line {line_number} of {path} must have the form name=value, with a "
                    "librdkafka property such as security.protocol."
                )
            self.values[match[1]], self._line_numbers[match[1]] = match[2], line_number

    def redact(self, text: str) -> str:
        """Remove the values of credentials from a message of the client or the broker.

        A value may itself consist of ``name=value`` pairs, of which a message quotes only some:
        that of ``sasl.oauthbearer.config``, or several properties written on one line.
        """
        secrets: set[str] = set()
        for name, value in self.values.items():
            if _SECRET_NAME.search(name):
                secrets.add(value)
            if pair := _NESTED_PAIR.search(value):
                secrets.update(value[pair.start() :].split())
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            text = text.replace(secret, "[redacted]")
        return text

    def create_error(self, cause: str) -> InputError:
        """Return the error for settings that the client rejected with the message ``cause``."""
        for name, line_number in self._line_numbers.items():
            # librdkafka quotes the name and the value. A malformed line may have a secret in both.
            if f'"{name}"' in cause:
                is_unknown = cause.startswith("No such")
                problem = "an unknown property" if is_unknown else f"an invalid value for {name}"
                return InputError(
                    f"Line {line_number} of {self._path} has {problem}. The file takes the "
                    "properties of librdkafka, not those of the Java client."
                )
        cause = re.sub(r'".*"', "[redacted]", self.redact(cause))
        return InputError(f"The Kafka client rejects the settings in {self._path}: {cause}")


def _read_lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_FILE_BYTES + 1)
        if len(content) <= _MAX_FILE_BYTES:
            return content.decode("utf-8-sig").split("\n")
        cause = f"it exceeds {_MAX_FILE_BYTES:,} bytes"
    except OSError as error:
        cause = str(error.strerror)
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text"
    raise InputError(f"Cannot read --kafka-config {path}: {cause}.")
