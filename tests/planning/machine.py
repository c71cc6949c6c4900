"""Running a graph inside one real byte buffer, with kernels that take every liberty that the plan's target allows.

Only the kinds that `random_graphs` makes are known, and the arithmetic is arbitrary but sensitive to every element.
"""

import numpy as np

POISON = -559038737


def compute(op, operands, shapes):
    """An operator's results, from whole operands."""
    x, attrs = operands[0], op.attrs
    match op.kind:
        case "neg":
            return [1 - x]
        case "square":
            return [x * x + x]
        case "softmax":
            return [x - x.sum(-1, keepdims=True, dtype=np.int32) * 3]
        case "add" | "sub":
            return [x * 3 + operands[1]]
        case "identity" | "reshape":
            return [x.reshape(shapes[0])]
        case "transpose":
            return [x.transpose(attrs["perm"])]
        case "concat":
            return [np.concatenate(operands, attrs["axis"])]
        case "split":
            return np.split(x, attrs["sizes"][:1], attrs["axis"])
        case "slice":
            return [x[:, attrs["begin"][1] :][:, : attrs["size"][1]]]
        case "pad":
            return [np.pad(x, np.reshape(attrs["pads"], (4, 2)))]
        case "trans_layout_after_slice":
            return [x + sum(operand.sum(dtype=np.int32, keepdims=True) for operand in operands)]
        case "conv":
            kernel, stride, rows = len(operands[1]), attrs["strides"][0], shapes[0][1]
            padding = max(0, (rows - 1) * stride + kernel - x.shape[1])
            padded = np.pad(x, ((0, 0), (padding // 2, padding - padding // 2), (0, 0), (0, 0)))
            return [sum((tap + 1) * padded[:, tap::stride][:, :rows] @ operands[1][tap, 0] for tap in range(kernel))]
    raise AssertionError(op.kind)


def _shapes(op, network):
    return [network.tensors[name].shape for name in op.outputs]


def _constants(network):
    return {name: tensor.data.array() for name, tensor in network.tensors.items() if tensor.constant}


def run_unplanned(network, inputs):
    values = _constants(network) | inputs
    for op in network.ops:
        values |= zip(op.outputs, compute(op, [values[name] for name in op.inputs], _shapes(op, network)))
    return values


def run_planned(network, plan, inputs):
    """The arrays at the planned places, as they are after the last step."""
    arena = np.full(plan.arena_bytes // 4 + 1, POISON, np.int32)[: plan.arena_bytes // 4]
    values = _constants(network)
    for name, place in plan.places.items():
        if not network.tensors[name].constant:
            values[name] = _array_at(arena, place, network.tensors[name].shape)
    for name in inputs.keys() & plan.places.keys():
        values[name][...] = inputs[name]
    for index, step in enumerate(plan.steps):
        for room in plan.buffers:
            if room.kind == "scratch" and room.first == index and plan.target == "tflm":
                arena[room.offset // 4 : (room.offset + room.size) // 4] = POISON
        _run_step(step.op, [values[name] for name in step.op.inputs], [values[name] for name in step.op.outputs], plan)
    return values


def _array_at(arena, place, shape):
    strides = [4 * int(np.prod(shape[axis + 1 :])) for axis in range(len(shape))]
    if place.stride:
        row, pitch = place.stride
        strides = [stride // row * pitch if stride >= row else stride for stride in strides]
    return np.ndarray(shape, np.int32, arena, place.offset, strides)


def _same_place(a, b):
    return a.ctypes.data == b.ctypes.data and a.size == b.size


def _run_step(op, operands, results, plan):
    def fresh():
        return compute(op, operands, [result.shape for result in results])

    moves = op.kind in ("identity", "reshape", "concat", "split", "slice")
    pointwise = op.kind in ("neg", "square", "softmax", "add", "sub", "transpose", "pad")  # These two, if idle.
    in_order = (plan.options.overlap and op.kind != "transpose") or (plan.target == "tflm" and op.kind == "concat")
    if in_order and len(results) == 1 and op.kind != "trans_layout_after_slice":
        rows = results[0].shape[: op.attrs["axis"] if op.kind == "concat" else 2 if op.kind in ("conv", "pad") else 3]
    elif moves or (pointwise and any(_same_place(results[0], operand) for operand in operands)):
        # No order is promised, so take the one that a wrong plan is least likely to survive.
        rows = None
    else:
        for result in results:
            result[...] = POISON
        rows = ()
    for position, result in enumerate(results):
        for row in np.ndindex(rows) if rows is not None else reversed(list(np.ndindex(result.shape[:2]))):
            result[row] = fresh()[position][row]
