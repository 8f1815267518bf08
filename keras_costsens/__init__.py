"""Train, decide and export with example-dependent costs in Keras.

Each name is loaded when it is first used, so that deciding never waits for Keras. They are listed
in __init__.pyi. Once Keras is loaded, so are the losses, metrics and layers, and all that they use.
"""

import importlib
from typing import Any

import lazy_loader
import wrapt

from keras_costsens._utils.version import VERSION

__version__ = VERSION
__getattr__, _, _public = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _public if name not in ("plots", "spark")]  # those two need extras

# The modules whose classes a .keras file can name.
_REGISTERING = (
    "losses.bregman",
    "losses.comparisons",
    "losses.gev",
    "losses.policy",
    "metrics.cost_metrics",
    "metrics.on_labels",
    "layers",
    "models.calibration_layer",
    "models.pricing_layer",
    "inference.predict_parts",
    "models.table_network",
)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def _register_classes(keras: Any) -> None:
    """Runs as soon as Keras is loaded, by anyone, so that `load_model` finds the classes.

    It may run inside one of these very modules. So each of them, and each package above them,
    imports Keras before anything of ours, and none takes a name from another's `__init__`.
    """
    for module in _REGISTERING:
        importlib.import_module(f"{__name__}.{module}")


wrapt.register_post_import_hook(_register_classes, "keras")
