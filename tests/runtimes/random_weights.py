"""The corpus's large models, whose weights are zeros, with random ones instead."""

import math

import numpy as np
import onnx
import tensorflow as tf

from sample_graphs.builders import onnx as builder


def _drawn(rng, shape, fan_in, is_bias):
    """Any other vector than a bias may be a variance, so it is positive. A matrix's spread keeps the signal alive."""
    if is_bias:
        return rng.uniform(-0.1, 0.1, shape).astype("float32")
    if math.prod(shape) == max(shape):
        return rng.uniform(0.9, 1.1, shape).astype("float32")
    return rng.standard_normal(shape, "float32") * np.float32(math.sqrt(1.6 / fan_in))


def graph_def(path):
    """What goes into a last softmax becomes an output too, since a thousand probabilities are all near 0."""
    graph, rng = tf.compat.v1.GraphDef.FromString(path.read_bytes()), np.random.default_rng(0)
    sources = {node.name: node.input[0] for node in graph.node if node.op == "Identity"}
    biases = {sources.get(node.input[1]) for node in graph.node if node.op in ("BiasAdd", "AddV2")}
    for node in graph.node:
        if node.op == "Const" and node.attr["dtype"].type == tf.float32:
            stored = node.attr["value"].tensor
            shape = [dim.size for dim in stored.tensor_shape.dim]
            if math.prod(shape) > 1:
                fan_in = math.prod(shape[:2] if shape[-1] == 1 else shape[:-1])
                stored.CopyFrom(tf.make_tensor_proto(_drawn(rng, shape, fan_in, node.name in biases)))
    for last in [node for node in graph.node if node.op == "Softmax"][-1:]:
        graph.node.add(name="logits", op="Identity", input=last.input[:1], attr={"T": last.attr["T"]})
    return graph


def onnx_model(path):
    model, rng = onnx.load(path), np.random.default_rng(0)
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    shapes = {name: tuple(tensor.dims) for name, tensor in stored.items() if tensor.data_type == onnx.TensorProto.FLOAT}
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape" and node.input[0] in stored]:
        shapes[node.output[0]] = tuple(onnx.numpy_helper.to_array(stored[node.input[0]]).tolist())
        stored[node.output[0]] = graph.initializer.add()
        graph.node.remove(node)
    biases = {name for node in graph.node if node.op_type == "Add" for name in node.input}
    for name, shape in shapes.items():
        if math.prod(shape) > 1:
            fan_in = math.prod(shape[1:]) if len(shape) > 2 else shape[-1]
            stored[name].CopyFrom(onnx.numpy_helper.from_array(_drawn(rng, shape, fan_in, name in biases), name))
    model.ir_version = max(model.ir_version, 4)
    return model


class _Transcript:
    """A Keras image classifier's GraphDef as ONNX, with its channels first."""

    def __init__(self, graph_def):
        self.graph, self.values = builder.Graph(), {}
        for node in graph_def.node:
            if node.op != "NoOp":
                inputs = [self.values[name.partition(":")[0]] for name in node.input if not name.startswith("^")]
                self.values[node.name] = self._translated(node, *inputs)

    def _translated(self, node, x=None, *others):
        add, attrs = self.graph.node, node.attr
        window = {
            "strides": attrs["strides"].list.i[1:3],
            "auto_pad": attrs["padding"].s.decode().replace("SAME", "SAME_UPPER"),
        }
        match node.op:
            case "Placeholder":
                return self.graph.input(node.name, ["batch", 3, *(dim.size for dim in attrs["shape"].shape.dim[1:3])])
            case "Const":
                return tf.make_ndarray(attrs["value"].tensor)
            case "Identity":
                return x
            case "Conv2D":
                return add("Conv", x, others[0].transpose(3, 2, 0, 1), **window)
            case "DepthwiseConv2dNative":
                return add("Conv", x, others[0].transpose(2, 3, 0, 1), group=others[0].shape[2], **window)
            case "MaxPool" | "AvgPool":
                return add(node.op.replace("Avg", "Average"), x, kernel_shape=attrs["ksize"].list.i[1:3], **window)
            case "FusedBatchNormV3":
                return add("BatchNormalization", x, *others, epsilon=attrs["epsilon"].f)
            case "Add" | "AddV2" | "Sub" | "Mul":
                by_channel = (y.reshape(-1, 1, 1) if isinstance(y, np.ndarray) else y for y in (x, *others))
                return add(node.op.removesuffix("V2"), *by_channel)
            case "Rsqrt":
                return add("Reciprocal", add("Sqrt", x))
            case "Relu6":
                return add("Clip", x, np.float32(0), np.float32(6))
            case "Pad":
                return add("Pad", x, others[0][[0, 3, 1, 2]].T.ravel().astype("int64"))
            case "ConcatV2":
                return add("Concat", x, *others[:-1], axis=1)
            case "Mean":
                return add("Flatten", add("GlobalAveragePool", x))
        return add(node.op.removeprefix("Bias"), x, *others)


def as_onnx(graph_def):
    transcript = _Transcript(tf.compat.v1.GraphDef(node=graph_def.node))
    return builder.model(transcript.graph.returning(transcript.values["logits"]))
