"""The figures of Hepburn et al., PMLR 94 (2018), and a table that sets ours beside them."""

from typing import Any

import pandas as pd
from reporting import print_markdown

# Accuracy %, accuracy % on the top tenth, total cost; each as mean and standard deviation.
CREDIT = {
    "CE": (71.46, 4.53, 61.99, 15.84, 6.85, 2.25),
    "CDCE": (72.40, 1.65, 57.15, 10.99, 3.41, 1.13),
    "EDCE": (72.26, 1.73, 64.64, 7.12, 3.95, 0.69),
    "BD": (70.68, 2.88, 49.74, 10.99, 4.19, 0.73),
    "EDBD": (74.82, 4.69, 80.51, 11.26, 2.06, 0.35),
    "EDDT": (47.42, 5.80, 66.14, 9.58, 3.89, 0.89),
}
GENRES = {
    "CE": (38.23, 0.11, 38.4, 1.87, 586.14, 8.53),
    "CDCE": (40.32, 1.16, 39.25, 1.13, 572.29, 5.28),
    "EDCE": (35.81, 0.86, 42.11, 2.51, 575.74, 13.08),
    "BD": (36.75, 3.51, 37.56, 2.56, 581.46, 17.03),
    "EDBD": (37.23, 0.70, 43.03, 1.56, 556.19, 3.02),
}
GENRES_BY_N = {
    2: (33.74, 1.78, 39.78, 2.86, 581.19, 18.80),
    2.15: GENRES["EDBD"],
    3: (35.32, 1.28, 41.85, 1.09, 570.20, 6.911),
    4: (34.64, 0.84, 39.89, 0.99, 592.85, 8.61),
}


def print_beside(title: str, rows: pd.DataFrame, published: dict[str, Any]) -> None:
    """The paper does not say which rule it used; its figures go in the argmax rows."""
    lines = []
    for row in rows.itertuples():
        paper = published.get(row.method) if row.rule != "bayes" else None
        line = [row.method, row.rule or ""]
        for index, measure in enumerate(("accuracy", "top_accuracy", "total_cost")):
            factor, digits = (1, 2) if measure == "total_cost" else (100, 1)
            ours = getattr(row, measure) * factor, getattr(row, f"{measure}_sd") * factor
            for pair in (ours, paper and paper[2 * index : 2 * index + 2]):
                line.append(f"{pair[0]:.{digits}f} ± {pair[1]:.{digits}f}" if pair else "")
        lines.append(line)
    print(f"### {title}\n")
    header = ["Accuracy %", "paper", "Top-10% accuracy", "paper", "Total cost", "paper"]
    print_markdown(["Method", "Rule", *header], lines)
