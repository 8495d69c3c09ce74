"""An output file has each line once, wherever the previous run stopped."""

import errno
from contextlib import closing

import pytest

import streamgauge as sg
from streamgauge.service.protocol import ResultFormat
from streamgauge.service.sinks import file
from streamgauge.service.sinks.file import FileSink

FORMAT = ResultFormat(lambda n: b"line %d\n" % n, list, list, b"header\n")


def write_lines(path, numbers, state=None):
    with closing(FileSink(path, FORMAT)) as sink:
        if state is not None:
            sink.restore_state(state)
        for number in numbers:
            sink.write(number)
        sink.flush()
        return sink.get_state()


@pytest.mark.parametrize("saved_count", [0, 2])
def test_a_crash_at_any_byte_gives_the_same_file(tmp_path, saved_count):
    path = tmp_path / "output"
    state = write_lines(path, range(saved_count))
    write_lines(path, range(saved_count, 6), state)
    expected = path.read_bytes()
    assert expected == b"header\n" + b"".join(b"line %d\n" % n for n in range(6))
    for length in range(state["length"], len(expected) + 1):
        path.write_bytes(expected[:length])
        # The second run saves again before it has repeated all lines of the first.
        write_lines(path, range(3, 6), write_lines(path, range(saved_count, 3), state))
        assert path.read_bytes() == expected


def test_other_lines_are_kept(tmp_path):
    path = tmp_path / "output"
    state = write_lines(path, [0])
    with path.open("ab") as output:
        output.write(b"a note\nline 1\npartial no")
    write_lines(path, [1, 2], state)
    assert path.read_bytes() == b"header\nline 0\na note\nline 1\npartial no\nline 2\n"


def test_a_rotated_file_gets_a_header(tmp_path):
    state = write_lines(tmp_path / "output", [0])
    (tmp_path / "output").unlink()
    write_lines(tmp_path / "output", [1], state)
    assert (tmp_path / "output").read_bytes() == b"header\nline 1\n"


def test_lines_wait_in_a_bounded_buffer_while_the_disk_is_full(tmp_path, monkeypatch):
    def fail_to_write(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with closing(FileSink(tmp_path / "output", FORMAT)) as sink:
        with monkeypatch.context() as patch:
            patch.setattr(sink._file, "write", fail_to_write)
            patch.setattr(file, "MAX_BUFFER_BYTES", 20)
            sink.write(0)
            with pytest.raises(OSError, match=r"No space left.*output"):
                sink.flush()
            with pytest.raises(OSError, match="No space left"):
                sink.write(1)
        sink.flush()
    assert (tmp_path / "output").read_bytes() == b"header\nline 0\nline 1\n"


def test_a_directory_is_refused(tmp_path):
    with pytest.raises(sg.InputError, match="not a regular file"):
        FileSink(tmp_path, FORMAT)
