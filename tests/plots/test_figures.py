import io

import numpy as np
import pandas as pd
import pytest
import synthetic

import keras_costsens as kc


def test_the_synthetic_example_of_the_paper():
    cross_entropy, panels = synthetic.experiment(ns=(4,))
    cost = {name: synthetic.expected_cost(model) for name, model in panels["n = 4"].items()}
    assert synthetic.expected_cost(synthetic.truth) == pytest.approx(0.848, abs=0.002)
    assert cost["EDBD"] <= 0.875
    assert cost["average costs"] == pytest.approx(synthetic.expected_cost(cross_entropy), abs=0.015)
    kc.plots.decision_boundaries(synthetic.truth, synthetic.costs, panels).savefig(io.BytesIO())


def test_the_generator_bends_most_at_the_threshold():
    p, generator = kc.plots.loss_curves([[0, 3], [1, 0]], [30]).axes[0].lines[0].get_data()
    assert p[np.diff(generator, 2).argmax() + 1] == pytest.approx(0.25, abs=0.01)


def test_the_histogram_counts_every_song():
    axes = kc.plots.listens_histogram([0, 0, 1, 5, 5, 90_000]).axes[0]
    assert sum(bar.get_height() for bar in axes.patches) == 4 and "2 never" in axes.get_title()


def test_error_curves_have_a_panel_per_truth_and_rarity():
    index = pd.MultiIndex.from_product([["a", "b"], [0.01, 0.1], [100, 1000]])
    figure = kc.plots.error_curves(pd.DataFrame({"method": np.arange(1, 9)}, index))
    assert [axes.lines[0].get_ydata()[0] for axes in figure.axes] == [1, 3, 5, 7]
