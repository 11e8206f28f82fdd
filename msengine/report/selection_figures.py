"""The figures of the select and compare reports."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .figures import BLUE, COLOURS, GREY, RED


def draw_frequencies(figure: Figure, table: pd.DataFrame, cutoff: float) -> None:
    axes, rows = figure.subplots(), np.arange(len(table))
    axes.hlines(rows, 0, table["frequency"], color=GREY)
    axes.scatter(table["frequency"], rows, 22, np.where(table["selected"], RED, BLUE), zorder=3)
    if "frequency_spline" in table:
        axes.scatter(table["frequency_spline"], rows, 40, "black", marker="|", zorder=4, label="its spline alone")
        axes.legend(loc="lower right")
    axes.axvline(cutoff, color=RED, linestyle="--")
    axes.set(yticks=rows, yticklabels=table["feature"].str[:30], ylim=(len(table) - 0.5, -0.5), xlim=(0, 1.02))
    axes.set_xlabel("share of the fits that chose it")


def draw_partial_effects(
    figure: Figure, table: pd.DataFrame, markers: pd.DataFrame, event: pd.Series, name: str
) -> None:
    curves = table.groupby("feature", sort=False)
    columns = min(len(curves), 4)
    for number, (feature, curve) in enumerate(curves):
        axes = figure.add_subplot(-(-len(curves) // columns), columns, number + 1)
        axes.fill_between(curve["value"], curve["low"], curve["high"], color=BLUE, alpha=0.15, linewidth=0)
        axes.plot(curve["value"], curve["effect"], color=BLUE, linewidth=1.4)
        for who, height, colour in ((~event, 0.02, BLUE), (event, 0.98, RED)):
            marks = markers[feature][who].head(300)
            axes.plot(marks, [height] * len(marks), "|", color=colour, alpha=0.6, transform=axes.get_xaxis_transform())
        axes.set(xlabel=feature[:30], ylabel="" if number % columns else name)
        if name != "probability":
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("")


def draw_surfaces(figure: Figure, table: pd.DataFrame, markers: pd.DataFrame, case: pd.Series) -> None:
    pairs = table.groupby(["x_feature", "y_feature"], sort=False)
    grid = figure.subplots(len(pairs), 2, squeeze=False)
    for row, ((first, second), surface) in zip(grid, pairs, strict=True):
        for axes, column, colours in zip(row, ("probability", "se"), ("Purples", "Oranges"), strict=True):
            heights = surface.pivot(index="y", columns="x", values=column)
            filled = axes.contourf(heights.columns, heights.index, heights, 10, cmap=colours, alpha=0.7)
            figure.colorbar(filled, ax=axes, label=column.replace("se", "standard error"))
            for who, style, label in ((~case, "o", "control"), (case, "^", "case")):
                people = markers[who].head(200)
                colour = RED if label == "case" else BLUE
                axes.plot(
                    people[first],
                    people[second],
                    style,
                    color=colour,
                    markersize=3.5,
                    mec="white",
                    mew=0.3,
                    label=label,
                )
            axes.set(xlabel=first[:30], ylabel=second[:30])
    figure.legend(handles=grid[0, 0].lines, ncols=2, loc="outside upper left")


def draw_compared(figure: Figure, roc: pd.DataFrame, folds: pd.DataFrame) -> None:
    """The averaged ROC curves, or for survival each split's C; and the variables that each split kept."""
    left, right = figure.subplots(1, 2, width_ratios=(5, 4))
    models = folds.groupby("model", sort=False)
    for axes, column in [(right, "variables"), *([] if len(roc) else [(left, "c_index")])]:
        axes.boxplot([splits[column] for _, splits in models], tick_labels=list(folds["model"].unique()))
        axes.set_ylabel("variables kept" if column == "variables" else "C-index")
        axes.tick_params(axis="x", rotation=25)
    if folds["variables"].max() > 50:
        right.set_yscale("symlog", linthresh=1)
        right.yaxis.set_major_formatter("{x:g}")
    right.set_ylim(bottom=0)
    if not len(roc):
        return
    left.plot([0, 1], [0, 1], color=GREY, linestyle="--")
    for number, (name, curve) in enumerate(roc.groupby("model", sort=False)):
        x, y, colour, aucs = (
            1 - curve["specificity"],
            curve["sensitivity"],
            COLOURS[number % 8],
            models.get_group(name)["auc"],
        )
        left.fill_between(
            x, (y - curve["sd"]).clip(0), (y + curve["sd"]).clip(upper=1), color=colour, alpha=0.1, linewidth=0
        )
        left.plot(
            np.r_[0, x], np.r_[0, y], color=colour, linewidth=1.4, label=f"{name} {aucs.mean():.2f} ± {aucs.std():.2f}"
        )
    left.set(xlabel="1 - specificity", ylabel="sensitivity", xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), aspect="equal")
    left.legend(loc="lower right")
