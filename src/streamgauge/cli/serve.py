"""``streamgauge serve``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from streamgauge.cli.options import ModelOptionsGroup
from streamgauge.core.deferred_import import import_sklearn_base
from streamgauge.errors import require_extra
from streamgauge.service.http.limits import DEFAULT_LIMITS, Limits
from streamgauge.service.model_options import DEFAULT_MODEL_OPTIONS
lazy from streamgauge.service.http.server import serve_model


def serve(
    model: Path,
    /,
    *,
    state: Path,
    host: str = "127.0.0.1",
    port: int = 8000,
    limits: Annotated[Limits, Parameter(name="*", group="Limits")] = DEFAULT_LIMITS,
    model_options: ModelOptionsGroup = DEFAULT_MODEL_OPTIONS,
) -> None:
    """Serve a saved model over HTTP: predict by key, and learn from labels that arrive later.

    The routes are POST /predict, /label and /snapshot, and GET /status, /healthz and /metrics.

    Parameters
    ----------
    model
        A learner or pool that streamgauge train or streamgauge.save wrote. It is not changed.
    state
        The directory for the updated model and the pending keys. A restart resumes from it.
    host
        The address to bind to. Any but a loopback address requires a bearer token in the
        environment variable STREAMGAUGE_TOKEN.
    port
        The port, or 0 for any free port.
    """
    require_extra("serve", "streamgauge serve", "starlette", "uvicorn")
    import_sklearn_base()
    serve_model(model, state, host, port, limits, model_options)
