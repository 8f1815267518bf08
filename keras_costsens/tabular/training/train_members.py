"""Which members are trained, and the blend that they make."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_costsens.tabular.encoding.folds import Folds
from keras_costsens.tabular.runtime.fitted_model import Settings
from keras_costsens.tabular.runtime.members.blend import Blend, MemberSpec
from keras_costsens.tabular.training.blend_shares import choose_shares
from keras_costsens.tabular.training.early_stopping import Candidate, EarlyStopping
from keras_costsens.tabular.training.train_trees import train_trees


def train_members(folds: Folds, settings: Settings, progress: bool) -> Sequence[Candidate]:
    """A named loss means networks alone. Beside trees, one could not keep to a direction."""
    stopping = EarlyStopping(folds)
    has_trees = settings.members != "networks" and settings.loss == "auto"
    if has_trees:  # first: they are quick, and set the pace for the networks
        train_trees(folds, stopping, progress)
    if settings.members != "trees" and not (has_trees and folds.directions):
        from keras_costsens.tabular.training import train_networks  # which loads Keras

        ensemble = (
            train_networks.BESIDE_TREES if has_trees else train_networks.BY_LOSS[settings.loss]
        )
        train_networks.train_networks(folds, ensemble, stopping, settings.epochs, progress)
    return stopping.finished


class Blended(NamedTuple):
    """A blend, what is in it, and its out-of-fold probabilities for the training rows."""

    blend: Blend
    members: list[MemberSpec]
    probabilities: np.ndarray


def blend_of(folds: Folds, candidates: Sequence[Candidate]) -> Blended:
    """The best blend of the candidates."""
    forecasts = [candidate.probabilities for candidate in candidates]
    likelihoods = np.column_stack([folds.likelihoods(forecast) for forecast in forecasts])
    judged = folds.judging > 0
    shares = choose_shares(likelihoods[judged], (folds.judging * folds.stakes)[judged]).tolist()
    kept = [(each, share) for each, share in zip(candidates, shares, strict=True) if share]
    specs = [dataclasses.replace(each.spec, share=share) for each, share in kept]
    blend = Blend(folds.encoding, [each.member for each, _ in kept], [each.share for each in specs])
    return Blended(blend, specs, np.average(forecasts, axis=0, weights=shares))
