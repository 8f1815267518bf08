import keras
import numpy as np
import pytest
from scipy import stats

import keras_costsens as kc
from keras_costsens.links import GEV, CLogLog, Logit, Probit
from tests.helpers import compiled, gradient, numpy

pytestmark = pytest.mark.any_backend

every_link = pytest.mark.parametrize(
    "link, truth",
    [
        (Logit(), stats.logistic),
        (Probit(), stats.norm),
        (CLogLog(), stats.gumbel_l),
        *((GEV(xi), stats.genextreme(-xi)) for xi in (-1, -0.3, 0, 1e-12, 0.5, 1.5)),
    ],
)
SCORES = np.array([-1e4, -30, -2.5, -0.4, 0, 0.7, 3, 30, 1e4])
SHARES = np.array([1e-3, 0.1, 0.5, 0.9])


@every_link
@np.errstate(over="ignore")
def test_against_scipy(link, truth):
    np.testing.assert_allclose(link.inverse(SCORES), truth.cdf(SCORES), rtol=1e-9)
    np.testing.assert_allclose(link.derivative(SCORES), truth.pdf(SCORES), rtol=1e-9)
    np.testing.assert_allclose(link.link(SHARES), truth.ppf(SHARES), rtol=1e-9, atol=1e-15)
    shares = keras.ops.convert_to_tensor(SHARES, "float32")
    np.testing.assert_allclose(numpy(link.link(shares)), truth.ppf(SHARES), atol=1e-4)


@every_link
def test_the_layer_and_its_gradient(link, truth):
    layer, scores = kc.layers.InverseLink(link), SCORES.astype("float32")
    layer = kc.layers.InverseLink.from_config(layer.get_config())
    values = numpy(compiled(lambda v: layer(v))(scores))
    np.testing.assert_allclose(values, link.inverse(SCORES), atol=1e-6)
    np.testing.assert_allclose(gradient(layer, scores), link.derivative(SCORES), atol=1e-5)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="`xi`"):
        GEV(np.nan)
    with pytest.raises(ValueError, match="`link`"):
        kc.layers.InverseLink("cauchit")
    with pytest.raises(ValueError, match="`probabilities`"):
        Logit().link([1.5])
