"""Where the benchmarks find public data, and keep what they make."""

from pathlib import Path

WORK = Path(__file__).resolve().parent / "work"
DATA = Path(__file__).resolve().parents[2] / "shared/data"
