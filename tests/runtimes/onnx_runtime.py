"""Comparing our sizes with those of a real run in ONNX Runtime."""

from collections import defaultdict

import numpy as np
import onnx
import onnxruntime

from groupinfo.graph import AtMost
from groupinfo.inference import Bindings, infer
from groupinfo.readers import read

onnxruntime.set_default_logger_severity(4)


def session(model, level="ORT_DISABLE_ALL", save_as=""):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.optimized_model_filepath = str(save_as)
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def without_answers(model):
    """A copy that stores the shape and type of no result, so that only rules can size them."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.ClearField("type")
    return model


def every_result(model, feeds):
    """The value of each result of the main graph's nodes."""
    model = without_answers(model)
    names = [name for node in model.graph.node for name in node.output if name]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return dict(zip(names, session(model).run(names, feeds)))


def verdict(tensor, expected):
    """How a tensor as we infer it compares with its real value."""
    if isinstance(expected, list):
        size = sum(item.nbytes for item in expected)
        fits = tensor.nbytes is None or (tensor.nbytes == size if tensor.exact else tensor.nbytes >= size)
    elif expected is None or expected.dtype.kind in "OU":
        return "no fixed size"
    else:
        fits = tensor.dtype in (None, expected.dtype.name) and _shape_fits(tensor.shape, expected.shape)
    return "wrong" if not fits else "exact" if tensor.exact else "unknown" if tensor.nbytes is None else "bound"


def _shape_fits(shape, expected):
    fitting = (dim >= size if isinstance(dim, AtMost) else dim == size for dim, size in zip(shape or (), expected))
    return shape is None or (len(shape) == len(expected) and all(fitting))


def compared(model, feeds, real):
    """For each verdict, the results that earn it: what we infer, beside the `real` shape."""
    shapes = {name: value.shape for name, value in feeds.items()}
    tensors = infer(read(without_answers(model)), Bindings(shapes)).main.tensors
    found = defaultdict(list)
    for name, value in real.items():
        if name in tensors:  # A Constant that nothing reads is dropped.
            found[verdict(tensors[name], value)].append((tensors[name], getattr(value, "shape", None)))
    return dict(found)


def random_feeds(model, seed=0, shapes=None):
    """Inputs of the given or declared shapes: reals around 0, and integers that are small enough to be indices."""
    rng, weights = np.random.default_rng(seed), {weight.name for weight in model.graph.initializer}
    feeds = {}
    for value in model.graph.input:
        if value.name not in weights:
            declared = value.type.tensor_type
            shape = (shapes or {}).get(value.name, [dim.dim_value for dim in declared.shape.dim])
            dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
            feeds[value.name] = np.asarray(
                rng.normal(size=shape) if dtype.kind == "f" else rng.integers(0, 2, shape), dtype
            )
    return feeds
