"""Every public name says what it takes and gives, and shows an example that runs."""

import doctest
import importlib
import inspect
import pkgutil
import re

import pytest

import keras_costsens as kc
from keras_costsens.tabular.model import Model
from tests.helpers import ROOT

MODULES = [m.name for m in pkgutil.walk_packages(kc.__path__, "keras_costsens.")]
METHODS = ("fit", "predict", "predict_proba", "score", "save", "load", "to_keras", "inverse")


def public_names():
    for name in [*kc.__all__, "plots", "spark"]:
        value = getattr(kc, name)
        if inspect.ismodule(value):
            yield from ((f"{name}.{inner}", getattr(value, inner)) for inner in value.__all__)
        else:
            yield name, value


PUBLIC = dict(public_names())
API_PAGES = "".join(page.read_text() for page in (ROOT / "docs/api").glob("*.md"))
# Names, and modules with all their members. The losses at the top stand under their module.
IN_THE_REFERENCE = {*re.findall(r":: keras_costsens\.(\w+)$", API_PAGES, re.MULTILINE)}


def check_arguments_and_result(function, text):
    signature = inspect.signature(function)
    for name, parameter in signature.parameters.items():
        assert name == "self" or name.startswith("_") or f"{name}:" in text
        passes_on = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        assert not passes_on or "any Keras layer" in text or "`kc.Problem`" in text
    if not inspect.isclass(function) and signature.return_annotation is not None:
        assert "Returns:" in text


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_documented(name):
    value = PUBLIC[name]
    assert "Example:" in value.__doc__
    assert ("losses" if name in kc.losses.__all__ else name.partition(".")[0]) in IN_THE_REFERENCE
    check_arguments_and_result(value, value.__doc__)
    for method in filter(None, (getattr(value, method, None) for method in METHODS)):
        if method.__module__.startswith("keras_costsens"):
            check_arguments_and_result(method, method.__doc__)


@pytest.mark.parametrize("name", ["decide", "decide_file", "evaluate", "save", "to_keras"])
def test_a_method_of_the_table_model_is_documented(name):
    method = getattr(Model, name)
    check_arguments_and_result(method, method.__doc__)


@pytest.mark.parametrize("name", [name for name in MODULES if "__main__" not in name])
def test_the_examples_run(name):
    assert doctest.testmod(importlib.import_module(name)).failed == 0
