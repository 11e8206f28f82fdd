"""The whole `msengine process` against a pyOpenMS script, on the same files, turn by turn.

    python bench/throughput.py [NUMBER_OF_FILES]

The files are copies of ../shared/data/pancreas-serum, each perturbed in mass, gain and noise.
The peer is installed into bench/work on the first run. Needs Linux, for the memory figure.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from locations import DATA, WORK

ROUNDS = 5


def make_files(folder: Path, count: int) -> None:
    originals = [np.loadtxt(path).T for path in sorted((DATA / "pancreas-serum/spectra").iterdir())]
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        mz, counts = originals[number % len(originals)]
        pairs = np.column_stack([mz * (1 + rng.normal(0, 3e-4)), rng.poisson(counts * rng.lognormal(0, 0.15))])
        (folder / f"{number:05d}.txt").write_text("%.4f\t%d\n" * len(mz) % tuple(pairs.ravel().tolist()))


def peer_python() -> Path:
    python = WORK / "peers/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", WORK / "peers"], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "pyopenms", "pandas"], check=True)
    return python


def timed(command: list) -> tuple[float, float, str]:
    """Seconds, the peak megabytes of its largest process, and its first line of output."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024, output.splitlines()[0]


def main(count: int) -> None:
    folder = WORK / f"throughput-{count}"
    if len(list(folder.glob("*.txt"))) != count:
        make_files(folder, count)
    commands = {
        "msengine": [sys.executable, "-m", "msengine_cli", "process", folder, "-o", f"{folder}.h5", "--force"],
        "pyOpenMS": [peer_python(), Path(__file__).with_name("pyopenms_script.py"), folder],
    }
    # The first round compiles the kernels and fills the file cache, and is not counted.
    rounds = [{name: timed(command) for name, command in commands.items()} for _ in range(ROUNDS + 1)][1:]
    medians = {}
    for name in commands:
        seconds, megabytes, lines = zip(*(results[name] for results in rounds), strict=True)
        medians[name] = statistics.median(seconds)
        spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
        print(f"{name}: {medians[name]:.2f} s ({spread}), {max(megabytes):.0f} MB; {lines[0]}")
    print(f"msengine is {medians['pyOpenMS'] / medians['msengine']:.2f} times as fast on {os.cpu_count()} cores")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3200)
