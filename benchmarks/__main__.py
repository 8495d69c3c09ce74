"""Time every feature and its peer, and print Markdown tables."""

import argparse
import compileall
import pkgutil
from importlib import import_module
from pathlib import Path

import streamgauge
from benchmarks import speed


def format_duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def main():
    groups = [module.name for module in pkgutil.iter_modules(speed.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(groups)}; default: all")
    # An installed package, like each peer, has bytecode. A checkout may not.
    compileall.compile_dir(Path(streamgauge.__file__).parent, quiet=1)
    for group in parser.parse_args().groups or groups:
        module = import_module(f"benchmarks.speed.{group}")
        print(f"\n### {module.__doc__.splitlines()[0].rstrip('.')} (`{group}`)\n")
        print("| Workload | Peer | streamgauge time | Peer time | Per | Ratio | Target |")
        print("|---|---|--:|--:|---|--:|--:|")
        for row in module.run():
            missed = row.target is not None and row.ratio < row.target
            target = "" if row.target is None else f"{row.target:g}x" + " **missed**" * missed
            ratio = f"{row.ratio:,.0f}x" if row.ratio >= 100 else f"{row.ratio:.3g}x"
            cells = (
                row.work,
                row.peer,
                format_duration(row.ours),
                format_duration(row.theirs),
                row.unit,
            )
            print("|", " | ".join((*cells, ratio, target)), "|", flush=True)


if __name__ == "__main__":
    main()
