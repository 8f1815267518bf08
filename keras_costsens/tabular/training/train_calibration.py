"""Learning only a calibration of someone else's scores."""

import dataclasses

import numpy as np

from keras_costsens.calibration.calibrator import Calibrator
from keras_costsens.tabular.encoding.features import Encoding, Feature
from keras_costsens.tabular.io.cells.names import listing
from keras_costsens.tabular.problem.labelled_rows import LabelledRows
from keras_costsens.tabular.problem.score_columns import by_class, checked_scores, score_columns
from keras_costsens.tabular.runtime.members.blend import Blend, MemberSpec
from keras_costsens.tabular.runtime.members.score_calibration import ScoreCalibration, ScoreLayout
from keras_costsens.tabular.training.train_members import Blended


def calibrated_scores(rows: LabelledRows) -> Blended:
    """A map has so few weights that its own rows' probabilities serve as out-of-fold ones."""
    columns = score_columns(rows.problem, rows.costs.classes)
    names = list(columns.values())
    scores = checked_scores(rows.cells, names)
    calibrator = Calibrator(trust_costs=True)  # the table's own checks have looked at them
    calibrator.fit(
        by_class(scores, min(columns)), rows.labels, rows.typical_costs, rows.sample_weight
    )
    if calibrator.map_.units is not None:  # probabilities get some only to be turned round
        raise ValueError(
            f"The scores in {listing(names)} fall as their class gets likelier, so they seem to be "
            "another class's. Call each column after its class, as in "
            f"'probability_{rows.costs.classes[0]}'."
        )
    count = len(rows.classes)
    scaling = calibrator.map_.scaling
    mixing = np.zeros((count, count)) if scaling.mixing is None else scaling.mixing
    weights = [calibrator.map_.floors, scaling.slopes, scaling.offsets, mixing]
    plan = ScoreLayout(count, min(columns), calibrator.method_)
    member = ScoreCalibration(plan, [np.asarray(each, "float32") for each in weights])
    read = {column.name: column for column in rows.cells.columns}
    # A score may move far without having changed its unit, so no usual range is kept.
    encoding = Encoding(
        [dataclasses.replace(read[name], span=None, median=None) for name in names],
        [Feature(name, [0.0, 1.0], means=[float(np.mean(rows.cells[name]))]) for name in names],
    )
    blend = Blend(encoding, [member], [1.0])
    spec = MemberSpec("EDBD" if "EDBD" in plan.method else "CE", None, plan.method, "calibration")
    return Blended(blend, [spec], blend.probabilities(encoding.positions(rows.cells)))
