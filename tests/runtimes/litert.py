"""Running a .tflite in LiteRT."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tests.support.tflite_files import random_input


def load(data, **options):
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    return Interpreter(model_content=bytes(data), experimental_op_resolver_type=resolver, **options)


def invoke(interpreter, shapes=None):
    """The outputs for seeded random inputs, after resizing those that `shapes` names."""
    for details in interpreter.get_input_details():
        if details["name"] in (shapes or {}):
            interpreter.resize_tensor_input(details["index"], shapes[details["name"]])
    interpreter.allocate_tensors()
    rng = np.random.default_rng(0)
    for details in interpreter.get_input_details():
        interpreter.set_tensor(details["index"], random_input(rng, tuple(details["shape"]), details["dtype"]))
    interpreter.invoke()
    return [interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()]


def run(data, shapes=None):
    return invoke(load(data), shapes)
