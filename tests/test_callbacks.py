import keras
import pytest

import keras_costsens as kc
from tests.helpers import XLA, loans

pytestmark = pytest.mark.any_backend


@pytest.mark.parametrize("xla", [False, True])
def test_the_compiled_step_uses_each_epochs_n(xla):
    x, labels, costs = loans(50)
    targets, model = kc.pack(labels, costs), kc.models.mlp(4, 2, hidden=[], seed=0)
    model.compile(keras.optimizers.SGD(0.0), kc.EDBD(2), jit_compile=xla and XLA)
    model.fit(x, targets, 50, verbose=0)  # traced before Sharpen comes along
    sharpen = kc.callbacks.Sharpen(end=8, epochs=3)
    history = model.fit(x, targets, 50, 4, verbose=0, callbacks=[sharpen]).history
    assert history["n"] == pytest.approx([2, 4, 8, 8])
    expected = [float(kc.EDBD(n)(targets, model(x))) for n in history["n"]]
    assert history["loss"] == pytest.approx(expected, rel=1e-4)
    assert model.loss.get_config()["n"] == 8


@pytest.mark.tensorflow
def test_more_epochs_need_no_more_traces():
    traces = []

    class Counting(kc.EDBD):
        def call(self, y_true, y_pred):
            traces[-1] += 1
            return super().call(y_true, y_pred)

    x, labels, costs = loans(50)
    for epochs in (1, 4):
        traces.append(0)
        model = kc.models.mlp(4, 2, hidden=[])
        model.compile("sgd", Counting())
        model.fit(x, kc.pack(labels, costs), 50, epochs, 0, [kc.callbacks.Sharpen(2, 8)])
    assert traces[0] == traces[1]


def test_another_loss_is_refused():
    x, labels, _ = loans(10)
    model = kc.models.mlp(4, 2, hidden=[])
    model.compile("sgd", kc.CE())
    with pytest.raises(ValueError, match="EDBD or BD"):
        model.fit(x, labels, verbose=0, callbacks=[kc.callbacks.Sharpen()])
