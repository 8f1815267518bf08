"""Taking tensors where arrays are expected, without loading Keras for those who have none."""

import sys
from collections.abc import Sequence
from typing import Any

_FRAMEWORKS = {"tensorflow", "jax", "jaxlib", "torch", "keras"}


def keras_ops(value: Any) -> Any:
    """`keras.ops` if `value` is a tensor of its back end, and otherwise None."""
    packages = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    if packages.isdisjoint(_FRAMEWORKS):
        return None
    from keras import ops

    return ops if ops.is_tensor(value) else None


def dtype_name(array: Any) -> str:
    """Such as "float32", for an array or for a tensor of any back end."""
    return getattr(array.dtype, "name", None) or str(array.dtype).removeprefix("torch.")


def tracing_framework(value: Any) -> str | None:
    """Which of TensorFlow and JAX is tracing `value`, so that it has no numbers yet; or None."""
    tensorflow, jax = sys.modules.get("tensorflow"), sys.modules.get("jax")
    if tensorflow is not None and tensorflow.is_symbolic_tensor(value):
        return "tensorflow"
    return "jax" if jax is not None and isinstance(value, jax.core.Tracer) else None


def shapes_agree(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Whether they can be the same. A graph leaves some lengths open."""
    if len(first) != len(second):
        return False
    pairs = zip(first, second, strict=True)
    return all(a == b for a, b in pairs if isinstance(a, int) and isinstance(b, int))
