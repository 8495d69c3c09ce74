"""Saved models: a ZIP archive of NumPy arrays and one JSON document. See docs/formats.md."""

import io
import json
import zipfile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from streamgauge.errors import InputError
from streamgauge.storage.atomic import write_atomically
from streamgauge.storage.codec import Decoder, Encoder
from streamgauge.version import __version__
lazy from streamgauge.storage.version1.decoder import Version1Decoder

FORMAT_VERSION = 2
_DOCUMENT_NAME = "streamgauge.json"


def save(model: Any, path: str | PathLike[str], *, allow_pickle: bool = False) -> None:
    """Write a model and its learned state to a file.

    The file is replaced atomically, so a crash leaves the previous file intact.

    Parameters
    ----------
    model
        A learner, monitor, detector, race or pool, or a list or dictionary of them.
    path
        The file to write, conventionally with the suffix ``.sg``.
    allow_pickle
        Whether to pickle objects of unregistered types, such as a pool's River members. Loading
        them runs code, so `load` then requires ``allow_pickle`` too.

    Examples
    --------
    >>> from streamgauge.learners import RunningMean
    >>> path = getfixture("tmp_path") / "model.sg"
    >>> save(RunningMean().fit([[0], [0]], [1, 2]), path)
    >>> load(path).predict_one([0])
    1.5
    """
    if isinstance(model, str | PathLike):
        raise InputError("save takes the model first, then the path.")
    write_archive(model, Path(path), allow_pickle=allow_pickle)


def write_archive(
    model: Any, path: Path, *, allow_pickle: bool, metadata: Any = None, compress: bool = True
) -> None:
    """As `save`. ``metadata`` is a JSON value that `read_metadata` returns and `load` ignores."""
    encoder = Encoder(allow_pickle)
    document = {"version": FORMAT_VERSION, "by": __version__, "model": encoder.encode(model)}
    if metadata is not None:
        document["metadata"] = metadata
    content, method = io.BytesIO(), zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(content, "w", method, compresslevel=1) as archive:
        archive.writestr(_DOCUMENT_NAME, json.dumps(document))
        for index, array in enumerate(encoder.arrays):
            with archive.open(f"{index}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)
    write_atomically(path, content.getvalue())


def read_metadata(path: Path) -> Any:
    """Return the metadata of a file that `load` accepts, or an empty dictionary."""
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read(_DOCUMENT_NAME)).get("metadata", {})


def load(path: str | PathLike[str], *, allow_pickle: bool = False) -> Any:
    """Read a file that `save` wrote, in this or an earlier release.

    Parameters
    ----------
    path
        The file to read.
    allow_pickle
        Whether to unpickle objects of unregistered types, which runs code from the file.
        Otherwise a file that contains a pickle is rejected, and no code from any file runs.

    Returns
    -------
    object
        The saved model, which continues with the same results as the original.

    Raises
    ------
    InputError
        If the file is corrupt, fails validation or has a newer format version.
    """
    content = io.BytesIO(Path(path).read_bytes())
    try:
        with zipfile.ZipFile(content) as archive:
            document = json.loads(archive.read(_DOCUMENT_NAME))
            if document["version"] > FORMAT_VERSION:
                raise InputError(
                    f"it has format version {document['version']}, but this release supports "
                    f"versions up to {FORMAT_VERSION}. Upgrade streamgauge."
                )

            def read_array(index: int) -> Any:
                return np.lib.format.read_array(io.BytesIO(archive.read(f"{index}.npy")))

            decoder_class = Version1Decoder if document["version"] == 1 else Decoder
            return decoder_class(read_array, allow_pickle).decode(document["model"])
    except InputError as error:
        raise InputError(f"Cannot load {path}: {error}") from None
    except Exception as error:  # corruption can raise nearly any exception type
        raise InputError(
            f"Cannot load {path}: it is damaged, or was not written by streamgauge.save ({error})."
        ) from error
