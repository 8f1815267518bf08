"""The figures of the two papers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from keras_costsens.core import checks
from keras_costsens.core.packed_targets import pack
from keras_costsens.costs import threshold as threshold_of
from keras_costsens.losses import EDBD

ProbabilityMap = Callable[[np.ndarray], np.ndarray]


def loss_curves(costs: Any = ((0, 3), (1, 0)), ns: Sequence[float] = (2, 10)) -> Figure:
    """The Bregman generator and, for each n, the two partial losses of EDBD.

    Args:
        costs: One `(2, 2)` matrix.
        ns: The sharpness of each panel.

    Returns:
        A matplotlib figure.

    Example:
        >>> import keras_costsens as kc
        >>> len(kc.plots.loss_curves().axes)
        3
    """
    threshold, p = threshold_of(costs), np.linspace(0, 1, 401)
    figure = Figure((3.6 * (1 + len(ns)), 3.2), layout="constrained")
    first, *others = figure.subplots(1, 1 + len(ns))
    for n, axes in zip(ns, others, strict=True):
        loss = EDBD(n, reduction=None)
        partial = [np.asarray(loss(pack(np.full(len(p), y), costs), p)) for y in (0, 1)]
        # The generator is minus the expected loss of a truthful forecast.
        first.plot(p, -((1 - p) * partial[0] + p * partial[1]), label=f"n = {n:g}")
        axes.plot(p, partial[0], "k--", label="true class 0")
        axes.plot(p, partial[1], "k", label="true class 1")
        axes.set_title(f"Loss, n = {n:g}")
    first.set_title("Generator")
    for axes in figure.axes:
        axes.axvline(float(threshold), color="grey", linestyle=":", label="threshold")
        axes.set_xlabel("Probability of class 1")
        axes.legend(frameon=False)
    return figure


def decision_boundaries(
    truth: ProbabilityMap,
    costs: Callable[[np.ndarray], np.ndarray],
    panels: Mapping[str, Mapping[str, ProbabilityMap]],
    extent: float = 4,
) -> Figure:
    """Where the Bayes decisions of several models change, drawn over the true probabilities.

    Args:
        truth: From points `(N, 2)` to their probabilities of class 1.
        costs: From points to their 2 x 2 matrices.
        panels: For each panel's title, the models to draw in it, by name.
        extent: Half the side of the square.

    Returns:
        A matplotlib figure.

    Example:
        >>> import numpy as np
        >>> import keras_costsens as kc
        >>> truth = lambda points: 1 / (1 + np.exp(-points[:, 0]))
        >>> costs = lambda points: kc.costs.binary(fp=1, fn=np.exp(points[:, 1]))
        >>> panels = {"Too timid": {"model": lambda points: truth(points / 2)}}
        >>> kc.plots.decision_boundaries(truth, costs, panels).axes[0].get_title()
        'Too timid'
    """
    axis = np.linspace(-extent, extent, 301)
    points = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    thresholds = threshold_of(costs(points)).reshape(len(axis), -1)
    # A jump in the costs is a change of decision too, but the same one for every model.
    jumps = np.hypot(*np.gradient(thresholds)) > 0.05
    figure = Figure((3.5 * len(panels) + 0.8, 4), layout="constrained")
    styles: list[Any] = [("white", "-", 3), *(("black", line, 1.6) for line in ("-", "--", ":"))]
    legend = {}
    for index, (title, models) in enumerate(panels.items()):
        axes = figure.add_subplot(1, len(panels), index + 1, title=title, aspect="equal")
        heights = truth(points).reshape(thresholds.shape)
        image = axes.contourf(axis, axis, heights, np.linspace(0, 1, 11), cmap="coolwarm")
        for position, (name, model) in enumerate({"Bayes": truth, **models}.items()):
            color, style, width = styles[position % len(styles)]
            margin = np.ma.array(model(points).reshape(thresholds.shape) - thresholds, mask=jumps)
            axes.contour(axis, axis, margin, [0], colors=color, linestyles=style, linewidths=width)
            legend[name] = Line2D([], [], color=color, linestyle=style, linewidth=width)
    figure.colorbar(image, ax=figure.axes, label="True probability of class 1", shrink=0.8)
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=4, facecolor="silver")
    return figure


def listens_histogram(listens: Any) -> Figure:
    """How often songs were played, on logarithmic axes.

    Args:
        listens: A count for each song, `(N,)`. Unplayed songs are counted in the title.

    Returns:
        A matplotlib figure.

    Example:
        >>> import keras_costsens as kc
        >>> kc.plots.listens_histogram([0, 1, 5, 900]).axes[0].get_title()
        '3 songs, and 1 never played'
    """
    listens = checks.check_finite(listens, "listens")
    played = listens[listens > 0]
    figure = Figure((5.5, 3.5), layout="constrained")
    axes = figure.add_subplot(xlabel="Listens", ylabel="Songs", xscale="log")
    edges = np.unique(np.geomspace(1, played.max(initial=1) + 1, 40).round())
    axes.hist(played, edges.tolist(), log=bool(len(played)))
    axes.set_title(f"{len(played):,} songs, and {len(listens) - len(played):,} never played")
    return figure


def error_curves(errors: pd.DataFrame) -> Figure:
    """RMSE against sample size, with a panel for each truth and rarity.

    Args:
        errors: A column for each method, and an index of (truth, rarity, size).

    Returns:
        A matplotlib figure.

    Example:
        >>> import pandas as pd
        >>> import keras_costsens as kc
        >>> index = pd.MultiIndex.from_product([["logistic"], [0.05], [100, 1000]])
        >>> len(kc.plots.error_curves(pd.DataFrame({"GEV": [0.1, 0.03]}, index)).axes)
        1
    """
    truths, rarities = (errors.index.unique(level) for level in (0, 1))
    figure = Figure((3.4 * len(rarities), 2.8 * len(truths) + 0.6), layout="constrained")
    grid = figure.subplots(len(truths), len(rarities), squeeze=False, sharex=True)
    for axes, ((truth, rarity), table) in zip(
        grid.flat, errors.groupby(level=[0, 1], sort=False), strict=True
    ):
        sizes = table.index.get_level_values(2)
        for method in table:
            last = {"color": "black", "linewidth": 2.2} if method == table.columns[-1] else {}
            axes.loglog(sizes, table[method], marker=".", label=method, **last)
        axes.set_title(f"{truth}, {rarity:.0%} positive", fontsize=10)
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.set_xticks([], minor=True)
    for axes in grid[-1]:
        axes.set_xlabel("Training rows")
    figure.supylabel("RMSE against the true probability", fontsize=10)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=7)
    return figure
