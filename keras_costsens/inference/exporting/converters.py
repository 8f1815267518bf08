"""From a TensorFlow function to an ONNX or a LiteRT file."""

import contextlib
import io
import json
import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_costsens.inference.exporting.name_files import Names, with_names_appended
from keras_costsens.inference.exporting.signatures import Endpoint, write_saved_model

_ONNX_OPSET = 17


def to_onnx(model: keras.Model, endpoint: Endpoint, names: Names) -> bytes:
    try:
        import onnx
        import onnxruntime
        import tf2onnx
    except ImportError as error:
        raise ImportError(
            'ONNX export needs the `onnx` extra, as in pip install ".[onnx]".'
        ) from error

    function = tf.function(endpoint.function, input_signature=endpoint.inputs, autograph=False)
    try:
        converted, _ = tf2onnx.convert.from_function(
            function,
            endpoint.inputs,
            opset=_ONNX_OPSET,
            custom_op_handlers={"Erfc": (_erfc_by_erf, [])},
        )
        # A constant that a layer holds, as an adapted Normalization does, comes out as an input.
        captures = function.get_concrete_function().graph.captures
        constants = {placeholder.name: value for value, placeholder in captures}
        for entry in list(converted.graph.input):
            if entry.name in constants:
                converted.graph.input.remove(entry)
                values = constants[entry.name].numpy()
                converted.graph.initializer.append(onnx.numpy_helper.from_array(values, entry.name))
        onnx.helper.set_model_props(converted, {key: json.dumps(names[key]) for key in names})
        content = converted.SerializeToString()
        # tf2onnx passes on what it cannot convert, and the file would fail only when it is opened.
        onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    except Exception as error:  # the two libraries have many classes of their own
        raise ValueError(
            "ONNX cannot run `model`. Lookup tables and bfloat16 are the usual causes, or an "
            f"operation that it lacks: {str(error)[:400]}"
        ) from error
    return content


def _erfc_by_erf(graph: Any, node: Any, name: str, arguments: Any) -> None:
    """For GELU, which needs no small tail."""
    one = graph.make_const(f"{name}/one", np.ones((), "float32"))
    erf = graph.make_node("Erf", [node.input[0]])
    node.type = "Sub"
    graph.replace_inputs(node, [one.output[0], erf.output[0]])


def to_litert(model: keras.Model, endpoint: Endpoint, names: Names) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        write_saved_model(Path(folder), model, [endpoint])
        converter = tf.lite.TFLiteConverter.from_saved_model(folder, signature_keys=[endpoint.name])
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                return with_names_appended(converter.convert(), names)
        except Exception as error:  # its class is private, and its text runs over pages
            lines = str(error).splitlines()
            causes = [line for line in lines if line.startswith(("TF Select ops", "Custom ops"))]
            cause = (causes or [line for line in lines if "error:" in line] or lines)[0][-300:]
            raise ValueError(
                "LiteRT's built-in operations cannot run `model`. They need float32 throughout, "
                f"and `unroll=True` on a recurrent layer. The converter says: {cause}"
            ) from error
