"""A plain numpy run of a float model, written apart from the operator rules so that it can check the strips."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def evaluate(network):
    """The outputs for seeded random inputs."""
    rng = np.random.default_rng(0)
    values = {name: tensor.data.array() for name, tensor in network.tensors.items() if tensor.constant}
    values |= {name: rng.standard_normal(network.tensors[name].shape) for name in network.inputs}
    for op in network.ops:
        settings = {**op.attrs, **{role: values[name] for role, name in op.params.items()}}
        results = _KERNELS[op.kind](settings, *(values[name] for name in op.inputs))
        for name, result in zip(op.outputs, results if isinstance(results, list) else [results], strict=True):
            assert result.shape == network.tensors[name].shape, op.name
            values[name] = result
    return [values[name] for name in network.outputs]


def _windows(settings, x, kernel, filler):
    """[batch, row, column, channel, kernel row, kernel column]"""
    strides, dilations = settings["strides"], settings["dilations"]
    spans = [(extent - 1) * dilation + 1 for extent, dilation in zip(kernel, dilations)]
    if settings["padding"] == "same":
        totals = [max(0, (math.ceil(n / s) - 1) * s + span - n) for n, s, span in zip(x.shape[1:3], strides, spans)]
        x = np.pad(x, [(0, 0), *((total // 2, total - total // 2) for total in totals), (0, 0)], constant_values=filler)
    windows = sliding_window_view(x, spans, axis=(1, 2))
    return windows[:, :: strides[0], :: strides[1], :, :: dilations[0], :: dilations[1]]


def _conv(settings, x, weights, bias):
    windows = _windows(settings, x, weights.shape[1:3], 0)
    if settings["filter_layout"] == "OSI":
        return np.einsum("nhwcij,oijc->nhwo", windows, weights) + bias
    return np.einsum("nhwcij,ijc->nhwc", windows.repeat(len(bias) // x.shape[3], axis=3), weights[0]) + bias


def _slice(settings, x):
    return x[
        tuple(slice(at, None if size == -1 else at + size) for at, size in zip(settings["begin"], settings["size"]))
    ]


_KERNELS = {
    "conv": _conv,
    "max_pool": lambda settings, x: np.nanmax(_windows(settings, x, settings["kernel"], np.nan), axis=(4, 5)),
    "avg_pool": lambda settings, x: np.nanmean(_windows(settings, x, settings["kernel"], np.nan), axis=(4, 5)),
    "pad": lambda settings, x: np.pad(x, settings["pads"]),
    "slice": _slice,
    "concat": lambda settings, *members: np.concatenate(members, settings["axis"]),
    "split": lambda settings, x: np.split(x, settings["count"], int(settings["axis"])),
    "add": lambda _, a, b: a + b,
    "mul": lambda _, a, b: a * b,
    "leaky_relu": lambda settings, x: np.where(x > 0, x, settings["alpha"] * x),
}
