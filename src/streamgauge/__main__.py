"""Run the command line as ``python -m streamgauge``."""

from streamgauge.cli import run

if __name__ == "__main__":
    raise SystemExit(run())
