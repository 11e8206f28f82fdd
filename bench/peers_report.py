"""Prints the results of peers.py as Markdown, and draws them in docs/throughput.svg.

    python bench/peers_report.py [--quick]

With --quick, the toy results are drawn in bench/work instead.
"""

import argparse
import json
from pathlib import Path

from peer_jobs.harness import Row, results_file

MET, MISSED, NO_TARGET = "#0072b2", "#d55e00", "#999999"


def rows_of(results: dict) -> list[Row]:
    return [Row(**row) for job in results.values() for row in job["rows"]]


def figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def table(results: dict) -> str:
    lines = ["| Job | msengine | Against | Its time | Ratio | Target | Comparable work |", "|---" * 7 + "|"]
    for row in rows_of(results):
        ours = f"{figure(row.seconds)} s" + (f", {row.megabytes:,.0f} MB" if row.megabytes else "")
        ratio = f"{figure(row.ratio)}x" + " the time" * row.at_most
        target = f"{'at most ' * row.at_most}{row.target:g}x" if row.target else ""
        target += f", under {row.most_megabytes:,} MB" if row.most_megabytes else ""
        target += {True: ": met", False: ": **missed**", None: ""}[row.met]
        cells = [row.job, ours, row.peer, f"{figure(row.peer_seconds)} s", ratio, target, row.check]
        lines.append(f"| {' | '.join(cells)} |")
    versions = {f"{name} {version}" for job in results.values() for name, version in job["versions"]}
    machines = {job["machine"] for job in results.values()}
    lines += [
        "",
        f"Hardware: {'; '.join(sorted(machines))}.",
        f"Versions: {', '.join(sorted(versions, key=str.lower))}.",
    ]
    return "\n".join(lines)


def chart(results: dict, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    # Only speed-ups over other tools: a bar for a ceiling on time would read the wrong way round.
    rows = [row for row in rows_of(results) if not row.at_most and row.peer != "one thread"]
    drawing = Figure(figsize=(10, 1.0 + 0.36 * len(rows)), layout="constrained")
    axes = drawing.subplots()
    for place, row in enumerate(rows):
        colour = {True: MET, False: MISSED, None: NO_TARGET}[row.met]
        axes.barh(place, row.ratio - 1, 0.6, left=1, color=colour)
        label = f"{figure(row.ratio)}x"
        end = max(row.ratio, row.target or 1, 1)
        axes.annotate(label, (end, place), (6, 0), textcoords="offset points", va="center", fontsize=9)
        if row.target:
            axes.vlines(row.target, place - 0.42, place + 0.42, "black", linewidth=2)
    axes.axvline(1, color="black", linewidth=0.6)
    axes.set_xscale("log")
    axes.set_xlim(min(1, *(row.ratio for row in rows)) / 1.2, 3 * max(max(r.ratio, r.target or 1) for r in rows))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(rows)), [f"{row.job}\nagainst {row.peer}" for row in rows], fontsize=8)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_xlabel("Times as fast as the peer, on two cores")
    axes.spines[["top", "right"]].set_visible(False)
    keys = {"target met": MET, "target missed": MISSED, "no target": NO_TARGET}
    handles = [Line2D([], [], color=colour, linewidth=8, label=name) for name, colour in keys.items()]
    handles.append(Line2D([], [], color="black", marker="|", markersize=12, mew=2, linestyle="", label="target"))
    drawing.legend(handles=handles, loc="outside upper right", ncols=4, frameon=False)
    with matplotlib.rc_context({"svg.hashsalt": "throughput"}):  # the same results give the same file
        drawing.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    source = results_file(quick := parser.parse_args().quick)
    if not (found := source.exists() and json.loads(source.read_text())):
        raise SystemExit("there are no results yet: run bench/peers.py")
    print(table(found))
    chart(found, source.with_suffix(".svg") if quick else Path(__file__).parents[1] / "docs/throughput.svg")
