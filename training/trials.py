"""Policies from randomised trials: simulated ones, whose truth is known, and a real mailing.

The mailing is read from choices under KERAS_COSTSENS_DATA.
"""

import argparse
from collections.abc import Callable, Iterator

import keras
import numpy as np
import pandas as pd
from reporting import data_folder, paired_interval, print_markdown
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

import keras_costsens as kc

ROWS, NEW_ROWS, FEATURES = 20_000, 200_000, 8
OURS = "`PolicyEDBD`"
WORLDS = "smooth", "steps", "rare purchases"
Policy = Callable[[np.ndarray], np.ndarray]


def mean_costs(world: str, x: np.ndarray) -> np.ndarray:
    """Of three arms. Most of the cost does not depend on the arm."""
    a, b, c, d = x.T[:4]
    common = 5 + 2 * a + np.sin(2 * b) + c * d
    if world == "steps":
        effects = [0 * a, np.where(b > 0.5, -1, 0.4), np.where((c > 0) & (d < 0.5), -0.8, 0.5)]
    else:
        effects = [0 * a, 0.2 - 0.7 * b + 0.3 * a * c, 0.1 + np.tanh(c - d) - 0.2 * a]
    if world == "rare purchases":
        return -100 / (1 + np.exp(2.5 + common[:, None] / 5 + np.column_stack(effects)))
    return common[:, None] + np.column_stack(effects)


def trial(world: str, rows: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features, arms and costs."""
    random = np.random.default_rng([seed, rows])
    x, arms = random.normal(size=(rows, FEATURES)), random.integers(3, size=rows)
    means = mean_costs(world, x)[np.arange(rows), arms]
    if world != "rare purchases":
        return x, arms, means + random.normal(0, 2, rows)
    amounts = 100 * random.lognormal(-0.32, 0.8, rows)  # 100 on average
    return x, arms, -amounts * (random.random(rows) < -means / 100)


def network(x: np.ndarray, costs: np.ndarray) -> Policy:
    keras.utils.set_random_seed(0)
    hidden = [keras.layers.Dense(64, "relu"), keras.layers.Dense(64, "relu")]
    model = keras.Sequential([keras.Input(x.shape[1:]), *hidden, keras.layers.Dense(3)])
    kc.fitting.train(model, (x, costs), "PolicyEDBD", progress=False)
    return lambda new: np.argmax(model(new), axis=1)


def forest(x: np.ndarray, costs: np.ndarray) -> Policy:
    model = RandomForestRegressor(100, min_samples_leaf=100, max_features=0.5, random_state=0)
    model.fit(x, costs - costs.mean(axis=1, keepdims=True))
    return lambda new: model.predict(new).argmin(axis=1)


def one_model_for_each_arm(x: np.ndarray, arms: np.ndarray, paid: np.ndarray) -> Policy:
    models = [
        HistGradientBoostingRegressor(max_iter=500, early_stopping=True, random_state=0).fit(
            x[arms == arm], paid[arms == arm]
        )
        for arm in range(3)
    ]
    return lambda new: np.argmin([model.predict(new) for model in models], axis=0)


def policies(x: np.ndarray, arms: np.ndarray, paid: np.ndarray) -> dict[str, Policy]:
    costs = kc.costs.from_trial(arms, paid, features=x)
    return {
        OURS: network(x, costs),
        "Random forest": forest(x, costs),
        "One boosted model for each arm": one_model_for_each_arm(x, arms, paid),
    }


def true_saving(world: str, policy: Policy) -> tuple[float, float]:
    """For each row, over the best single arm; and the most that any policy could save."""
    x = np.random.default_rng(0).normal(size=(NEW_ROWS, FEATURES))
    means = mean_costs(world, x)
    single = means.mean(axis=0).min()
    return single - means[np.arange(NEW_ROWS), policy(x)].mean(), single - means.min(axis=1).mean()


def gaps_left(world: str, seeds: int) -> list[str]:
    gaps = []
    for seed in range(seeds):
        found = policies(*trial(world, ROWS, seed)).values()
        gaps.append([1 - np.divide(*true_saving(world, policy)) for policy in found])
    ours, *others = np.transpose(gaps)
    cells = [
        "{:.2f} ({:+.2f} ± {:.2f})".format(each.mean(), *paired_interval(each - ours))
        for each in others
    ]
    return [world, f"{ours.mean():.2f}", *cells]


def coverage(world: str, samples: int) -> Iterator[str]:
    """One policy is judged on many new trials. A stop on any of them would end the script."""
    x, arms, paid = trial(world, ROWS, 0)
    policy = forest(x, kc.costs.from_trial(arms, paid, features=x))
    saving = true_saving(world, policy)[0]
    for rows, has_features in ((500, False), (5000, False), (2000, True)):
        covered = []
        for seed in range(samples):
            x, arms, paid = trial(world, rows, seed)
            costs = kc.costs.from_trial(arms, paid, features=x if has_features else None)
            low, high = kc.policy.report(policy(x), costs).saved_interval
            covered.append(low <= rows * saving <= high)
        yield f"{np.mean(covered):.1%}"


def coverage_under_ties(arms: int, samples: int) -> str:
    """No arm has any effect, so the cheapest one on the rows judged is merely the luckiest."""
    random, covered = np.random.default_rng(arms), []
    for _ in range(samples):
        given, decisions = random.integers(arms, size=(2, 2000))
        costs = kc.costs.from_trial(given, random.lognormal(size=2000))
        low, high = kc.policy.report(decisions, costs).saved_interval
        covered.append(low <= 0 <= high)
    return f"{np.mean(covered):.1%}"


def mailing() -> Iterator[list[str]]:
    """Each customer is decided by a policy from the other folds. An e-mail is taken to be free."""
    table = pd.read_csv(data_folder("choices") / "mailing_three_arms.csv.gz")
    known = table.drop(columns=["segment", "visit", "conversion", "spend"])
    x = StandardScaler().fit_transform(pd.get_dummies(known))
    arms, paid = pd.factorize(table["segment"], sort=True)[0], -table["spend"].to_numpy()
    decisions: dict[str, np.ndarray] = {}
    for training, held in KFold(5, shuffle=True, random_state=0).split(x):
        for name, policy in policies(x[training], arms[training], paid[training]).items():
            decisions.setdefault(name, np.zeros(len(x), int))[held] = policy(x[held])
    costs = kc.costs.from_trial(table["segment"], paid, features=known)
    for name, chosen in decisions.items():
        report = kc.policy.report(chosen, costs)
        saved, low, high = np.array([report.saved, *report.saved_interval]) / len(x)
        beside = f"{saved:+.2f} ({low:+.2f} to {high:+.2f}) beside {report.constant_decision}"
        yield [name, f"{-report.total_cost / len(x):.2f}", beside]
    yield from ([f"Always {arm}", f"{-cost:.2f}", ""] for arm, cost in costs.mean().items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--samples", type=int, default=300)
    args = parser.parse_args()
    header = ["Gap left", OURS, "Random forest", "One boosted model for each arm"]
    print_markdown(header, (gaps_left(world, args.seeds) for world in WORLDS))
    print_markdown(["Mailing", "Spend for each customer", "Gain"], mailing())
    header = ["Covered", "500 rows", "5,000 rows", "2,000 rows, with features"]
    print_markdown(header, ([world, *coverage(world, args.samples)] for world in WORLDS))
    ties = ([f"{arms} arms", coverage_under_ties(arms, args.samples)] for arms in (2, 3, 8))
    print_markdown(["No effect", "Covered"], ties)


if __name__ == "__main__":
    main()
