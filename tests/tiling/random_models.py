"""Seeded random models of the operators that run in strips, and random ways to cut them."""

import math
import random

from msgspec.structs import replace

from groupinfo.planning import PlanOptions, plan_memory
from groupinfo.schemas import tflite as schema
from groupinfo.tiling import locality
from groupinfo.tiling.cuts import Cut, Task
from groupinfo.tiling.rewriting import rewrite
from groupinfo.tiling.strips import Method, Strips
from groupinfo.tiling.survey import Survey
from sample_graphs.builders.tflite import ModelBuilder


def _window(rng, x, dilates=True):
    kernel, stride = rng.choice((1, 2, 3, 3, 4, 5)), rng.choice((1, 1, 1, 2, 2, 3)) if max(x.shape[1:3]) > 9 else 1
    dilation = rng.choice((1, 1, 2, 3)) if dilates else 1
    fits = (kernel - 1) * dilation < min(x.shape[1:3]) - 1
    return {
        "kernel": kernel,
        "stride": stride,
        "dilation": dilation,
        "padding": rng.choice(("same", "valid")[: 1 + fits]),
    }


def conv(g, rng, x):
    return g.conv(x, rng.choice((1, 3, 4, 8)), **_window(rng, x))


def oblong(g, rng, x):
    """Kernel and stride differ by axis, and the result has a zero point of its own."""
    kernel, strides = [rng.choice((1, 2, 3, 5)) for _ in "hw"], [rng.choice((1, 2)) for _ in "hw"]
    shape = (x.shape[0], *(math.ceil(dim / stride) for dim, stride in zip(x.shape[1:3], strides)), 4)
    result = g.tensor(shape, x.dtype, x.scale, rng.randrange(-60, 60) if x.dtype == "int8" else 0)
    operands = [x, *g.weights(x, (4, *kernel, x.shape[3]))]
    return g.op("CONV_2D", operands, result, stride_h=strides[0], stride_w=strides[1])


def depthwise(g, rng, x):
    return g.depthwise(x, multiplier=rng.choice((1, 1, 2)), **_window(rng, x))


def pool(g, rng, x):
    return g.pool(x, rng.choice(("MAX_POOL_2D", "AVERAGE_POOL_2D")), **_window(rng, x, dilates=False))


def pad(g, rng, x):
    return g.pad(x, [(0, 0), *((rng.randrange(4), rng.randrange(4)) for _ in "hw"), (0, rng.randrange(2))])


def crop(g, rng, x):
    begin = [rng.randrange(1 + dim // 4) * rng.randrange(2) for dim in x.shape]
    return g.slice(
        x, begin, [dim - first - rng.randrange(1 + dim // 4) * rng.randrange(2) for dim, first in zip(x.shape, begin)]
    )


def residual(g, rng, x):
    inner = g.conv(g.depthwise(x, rng.choice((2, 3, 5))), x.shape[3], rng.choice((1, 3)))
    return g.elementwise("ADD", x, inner)


def branches(g, rng, x):
    sides = [x, g.conv(x, 3, 3, dilation=rng.choice((1, 2))), g.pool(x, kernel=3), x]
    return g.concat(rng.sample(sides, rng.choice((2, 3))))


def stacked(g, rng, x):
    return g.concat(rng.sample([x, g.depthwise(x), x], 2), axis=1)


def halves(g, rng, x):
    left, right = g.split(g.conv(x, 4), 2, axis=3)
    return rng.choice((lambda: g.concat([g.conv(right, 2, 3), left]), lambda: right))()


def shifted(g, rng, x):
    shape = rng.choice((x.shape[3:], (1, 1, *x.shape[2:]), (1,)))
    values = g.model.rng.integers(-2, 3, shape)
    return g.elementwise("ADD", *rng.sample([x, g.constant(values, x.dtype, scale=x.scale)], 2))


def excited(g, rng, x):
    """Scaled by its own average, which every strip needs whole."""
    _, height, width, channels = x.shape
    window = {
        "kernel_h": height,
        "kernel_w": width,
        "stride_h": 1,
        "stride_w": 1,
        "padding": schema.PADDINGS.index("valid"),
    }
    average = g.op("AVERAGE_POOL_2D", [x], g.like(x, (x.shape[0], 1, 1, channels)), **window)
    return g.elementwise("ADD", g.elementwise("MUL", x, average), x)


def squeezed(g, rng, x):
    if x.shape[0] > 1:
        return x
    image = g.op("SQUEEZE", [x], g.like(x, x.shape[1:]), axes=[0])
    return g.op("EXPAND_DIMS", [activation(g, rng, image), g.constant(0)], g.like(x))


def activation(g, rng, x):
    return g.elementwise("LEAKY_RELU", x, alpha=0.3)


def softmax(g, rng, x):
    quantization = {"int8": (1 / 256, -128), "int16": (2**-15, 0)}.get(x.dtype, ())
    g.outputs.append(g.op("SOFTMAX", [x], g.tensor(x.shape, x.dtype, *quantization), beta=1.0))
    return x


def transposed(g, rng, x):
    stride, padding = rng.choice((1, 2, 2, 3)), rng.choice(("same", "valid"))
    kernel = stride + rng.randrange(3)
    shape = (x.shape[0], *(dim * stride + (kernel - stride) * (padding == "valid") for dim in x.shape[1:3]), 4)
    weights, bias = g.weights(x, (4, kernel, kernel, x.shape[3]))
    options = {"stride_h": stride, "stride_w": stride, "padding": schema.PADDINGS.index(padding)}
    return g.op("TRANSPOSE_CONV", [g.constant(shape), weights, x, bias], g.like(x, shape), **options)


def resized(g, rng, x):
    kinds = ("RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR")[: 1 + (x.dtype != "int16")]
    sizes = x.shape[1] * rng.choice((1, 2, 2, 3, 4)), x.shape[2] + rng.randrange(4)
    mode = rng.choice(({}, {"half_pixel": True}, {"half_pixel": True}, {"align_corners": True}))
    return g.op(rng.choice(kinds), [x, g.constant(sizes)], g.like(x, (x.shape[0], *sizes, x.shape[3])), **mode)


def shuffled(g, rng, x):
    if x.dtype == "int16":
        return x
    batch, height, width, _ = x.shape
    return g.op("DEPTH_TO_SPACE", [g.conv(x, 8)], g.like(x, (batch, 2 * height, 2 * width, 2)), block=2)


def mixed(g, rng, x):
    """A dense layer on each row, between two reshapes."""
    batch, height, width, channels = x.shape
    rows = g.dense(g.reshape(x, (batch * height, width * channels)), width * 2)
    return g.reshape(rows, (batch, height, width, 2))


PLAIN = (conv, oblong, depthwise, pool, pad, crop, residual, branches, stacked, halves, shifted, excited, activation)
GROWING = (stacked, transposed, resized, shuffled)
ALL = (*PLAIN, squeezed, softmax, transposed, resized, shuffled, mixed)


def random_model(seed, dtype="int8", layers=ALL, scale=1):
    """The bytes of a .tflite whose outputs are whole feature maps. Some are a line, or a batch of images."""
    rng, model = random.Random(seed), ModelBuilder(seed)
    g = model.main
    height, width = rng.randrange(7 * scale, 34 * scale), rng.randrange(4 * scale, 13 * scale)
    shape = rng.choice([*[(1, height, width)] * 8, (1, 1, height), (3, width, width)])
    # LiteRT aborts on an int16 ADD that broadcasts, if all its scales are powers of two.
    x = g.input((*shape, rng.choice((1, 3, 4, 16))), dtype, scale=3e-4 if dtype == "int16" else None)
    for _ in range(rng.randrange(2, 7)):
        large = math.prod(x.shape[:3]) > 500 * scale**2
        x = rng.choice([layer for layer in layers if not (large and layer in GROWING)])(g, rng, x)
        if rng.random() < 0.15 and x not in (*g.outputs, *g.inputs):
            g.outputs.append(x)
    g.outputs.append(g.conv(x, 4))
    return model.build()


def randomly_tiled(model, seed, **options):
    """A model cut into stretches and strips with no regard to cost, and its plan."""
    rng = random.Random(seed)
    survey = Survey(model, plan_memory(model, PlanOptions(effort=0, **options)))
    cuts, end = [], len(survey.ops)
    while end:
        start = survey.earliest_start(end, rng.choice((1, 2, 4, 8, 30, 30)))
        if start < end:
            kept, cropped = (_some(rng, range(start, end), rng.choice((0, 0.5, 1))) for _ in range(2))
            method = Method(frozenset(kept), frozenset(cropped), upwards=rng.random() < 0.5, aligned=rng.random() < 0.5)
            first, *inner, last = Strips(survey, end, method).edges(rng.choice((3, 7, 14)))
            cuts.insert(0, Cut(Task(start, end, method, 0, 0), (first, *_some(rng, inner, 0.8), last), 0, 0, 0))
        end = min(start, end - 1)
    tiled = replace(model, main=rewrite(survey, cuts))
    return tiled, plan_memory(tiled, PlanOptions(effort=0, keep_order=True, **options))


def _some(rng, among, share):
    return [one for one in among if rng.random() < share]


def swap_padding(monkeypatch):
    """A deliberate fault: the odd row of SAME padding goes on top."""

    def swapped(node, axis):
        *ways, last = locality._window(node, axis)
        for pad, window in ways:
            pads = (pad.pads[0], pad.pads[1][::-1], *pad.pads[2:])
            return [(replace(pad, pads=pads), window), last]
        return [last]

    monkeypatch.setitem(locality._BY_KIND, "conv", swapped)
