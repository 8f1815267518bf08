"""Which members are trained, and the blend that they make."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_costsens._utils import checks
from keras_costsens._utils.choices import TABLE_LOSSES, TABLE_MEMBERS
from keras_costsens.tabular.encoding.folds import Candidate, Folds
from keras_costsens.tabular.model.fitted import MemberSpec
from keras_costsens.tabular.model.members.blend import Blend
from keras_costsens.tabular.model.training import networks
from keras_costsens.tabular.model.training.blending import choose_shares
from keras_costsens.tabular.model.training.early_stopping import EarlyStopping
from keras_costsens.tabular.model.training.trees import train_trees


def check_members(members: str, loss: str) -> str:
    """The kind of members to train: a named loss means networks."""
    checks.check_choice(members, "members", TABLE_MEMBERS)
    if checks.check_choice(loss, "loss", TABLE_LOSSES) == "auto":
        return members
    if members == "trees":
        raise ValueError(
            f"`loss={loss!r}` chooses the loss of networks, so it cannot go with `members='trees'`."
        )
    return "networks"


def train_members(
    task: Folds, members: str, loss: str, epochs: int, progress: bool
) -> Sequence[Candidate]:
    stopping = EarlyStopping(task)
    if members == "networks":
        networks.train_networks(task, networks.BY_LOSS[loss], stopping, epochs, progress)
        return stopping.finished
    train_trees(
        task, stopping, progress
    )  # first: they are quick, and set the pace for the networks
    if members == "auto":
        networks.train_networks(task, networks.BESIDE_TREES, stopping, epochs, progress)
    return stopping.finished


class Blended(NamedTuple):
    """A blend, what is in it, and its out-of-fold probabilities for the training rows."""

    blend: Blend
    groups: list[MemberSpec]
    probabilities: np.ndarray


def blend_of(task: Folds, candidates: Sequence[Candidate]) -> Blended:
    """The best blend of the candidates."""
    forecasts = [candidate.probabilities for candidate in candidates]
    likelihoods = np.column_stack([task.likelihoods(forecast) for forecast in forecasts])
    judged = task.judging > 0
    shares = choose_shares(likelihoods[judged], (task.judging * task.stakes)[judged]).tolist()
    members, groups = [], []
    for candidate, share in zip(candidates, shares, strict=True):
        if share:
            members.append(candidate.member)
            groups.append(dataclasses.replace(candidate.group, share=share))
    blend = Blend(task.encoding, members, [group.share for group in groups])
    return Blended(blend, groups, np.average(forecasts, axis=0, weights=shares))
