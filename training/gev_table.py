"""Test Brier scores of 7 methods on 12 UCI problems, beside those of Agarwal et al. (2014).

Reads NAME.csv.gz, with a 0/1 column `label`, from rare_class under KERAS_COSTSENS_DATA.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from gev_methods import methods
from reporting import data_folder, print_markdown
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import StratifiedShuffleSplit

# In units of 0.0001. Two of the logistic figures are illegible in our copy of the slides.
SLIDES = {
    "nursery": (None, 84, 88, 124, 90, 172, 84),
    "letter_a": (79, 84, 74, 111, 112, 313, 80),
    "car": (266, 262, 267, 320, 271, 296, 259),
    "glass": (670, 671, 744, 623, 637, 614, 649),
    "ecoli": (646, 644, 689, 756, 635, 641, 641),
    "letter_vowel": (1392, 1392, 1400, 1416, 1414, 1405, 1367),
    "cmc": (1617, 1617, 1621, 1642, 1615, 1626, 1622),
    "vehicle": (1399, 1395, 1422, 1501, 1408, 1497, 1394),
    "haberman": (1828, 1812, 1907, 1823, 1814, 1761, 1769),
    "yeast": (1634, 1635, 1666, 1646, 1635, 1621, 1616),
    "german": (None, 1731, 1737, 1754, 1714, 1787, 1727),
    "pima": (1617, 1623, 1652, 1662, 1626, 1616, 1603),
}


def brier_scores(table: pd.DataFrame, splits: int, folds: int | None) -> pd.DataFrame:
    y = table.pop("label").to_numpy()
    X = pd.get_dummies(table).to_numpy(float)
    rows = []
    outer = StratifiedShuffleSplit(splits, test_size=0.3, random_state=0)
    for seed, (train, test) in enumerate(outer.split(X, y)):
        cv = folds or StratifiedShuffleSplit(1, test_size=0.3, random_state=seed)
        models = methods(cv=cv, random_state=seed)
        fitted = {name: model.fit(X[train], y[train]) for name, model in models.items()}
        rows.append(
            {
                name: brier_score_loss(y[test], m.predict_proba(X[test]))
                for name, m in fitted.items()
            }
        )
    return pd.DataFrame(rows)


def mark(scores: pd.Series, best: pd.Series) -> str:
    """Stars where a paired t-test finds the method worse than the row's best, at 10% and 5%."""
    if len(scores) < 2 or scores.equals(best):
        return ""
    p = stats.ttest_rel(scores, best).pvalue
    return r"\*\*" if p < 0.05 else r"\*" if p < 0.1 else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SLIDES))
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--folds", type=int, help="choose on folds, not on one 30%% hold-out")
    args = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)  # GEV-log, which has kinks, may give them
    lines, near, ahead = [], 0, 0
    for name in args.names:
        table = pd.read_csv(data_folder("rare_class") / f"{name}.csv.gz")
        scores = brier_scores(table, args.splits, args.folds)
        means, best = scores.mean(), scores[scores.mean().idxmin()]
        cells = [
            f"{means[method] * 1e4:.0f}{mark(scores[method], best)} ({published or '?'})"
            for method, published in zip(scores, SLIDES[name], strict=True)
        ]
        ours, published = scores["GEV-canonical"], SLIDES[name][-1] / 1e4
        lines.append([name, *cells, f"{ours.std() * 1e4:.0f}"])
        near += ours.mean() <= published + np.fmax(0.03 * published, ours.std())
        ahead += ours.mean() <= means["logistic"]
    print_markdown(["Brier × 10⁴ (slides)", *methods(), "its sd"], lines)  # noqa: RUF001
    print(f"GEV-canonical is within 3% or one sd of the slides, or better, on {near};")
    print(f"it is no worse than logistic regression on {ahead}.")


if __name__ == "__main__":
    main()
