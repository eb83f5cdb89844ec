"""Time the make targets in a fresh clone of the last commit, for the page on reproducing."""

import csv
import subprocess
import tempfile
import time

from .chapters import ROOT

TIMINGS = ROOT / "book" / "reference" / "timings.csv"
# The first target only installs, so that the others' times do not include it.
_TARGETS = {".venv/.installed": "Installing, once"} | {
    target: f"`make {target}`" for target in ("html", "lint", "book", "test")
}


def measure() -> list[tuple[str, str]]:
    """Each target's minutes. Raises if one fails, or leaves the clone changed."""
    rows = []
    with tempfile.TemporaryDirectory() as clone:
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
        for target, label in _TARGETS.items():
            start = time.monotonic()
            subprocess.run(["make", target], cwd=clone, check=True)
            rows.append((label, f"{(time.monotonic() - start) / 60:.1f}"))
            status = ["git", "status", "--porcelain"]
            if changed := subprocess.check_output(status, cwd=clone, text=True):
                raise RuntimeError(f"`make {target}` changed the clone:\n{changed}")
    return rows


if __name__ == "__main__":
    rows = [("Step", "Minutes"), *measure()]
    with TIMINGS.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
