"""Taking tensors where arrays are expected, without loading Keras for those who have none."""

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
