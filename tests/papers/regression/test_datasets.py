import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import streamgauge as sg
from streamgauge.papers.regression import datasets


@pytest.fixture
def served_path(tmp_path, monkeypatch):
    """Redirect downloads to a loopback server, and return the path that it serves as CCPP."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(datasets, "BASE_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        path = tmp_path / "site" / datasets.REAL_DATASETS["CCPP"].remote_path
        path.parent.mkdir(parents=True)
        yield path
        server.shutdown()


def test_download_is_cached(shared, served_path):
    served_path.write_bytes((shared / "paper" / "Folds5x2_pp.csv").read_bytes())
    X, _, notes = datasets.load_real_dataset("CCPP", None)
    assert (X.shape, notes) == ((9568, 4), [])
    served_path.unlink()
    np.testing.assert_array_equal(datasets.load_real_dataset("CCPP", None)[0], X)


@pytest.mark.parametrize(("content", "cause"), [("AT,V\n1,2\n", "SHA256"), (None, "404")])
def test_modified_or_missing_download_is_rejected(served_path, content, cause):
    if content:
        served_path.write_text(content)
    with pytest.raises(sg.InputError, match=f"(?s){cause}.*--data"):
        datasets.load_real_dataset("CCPP", None)
