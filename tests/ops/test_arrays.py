"""The operators that move or reduce elements, against numpy on seeded random operands."""

import numpy as np
import pytest

from groupinfo.errors import ModelError
from groupinfo.graph.dims import format_shape
from groupinfo.ops import OPERATORS, Node
from tests.support.networks import Net


def applied(kind, *arrays, count=None, **attrs):
    net = Net()
    names = net.op(kind, *map(net.constant, arrays), results=count or 1, **attrs)
    tensors = net.sized(*names).main.tensors
    return [tensors[name] for name in names]


def check(results, *expected):
    assert [tensor.shape for tensor in results] == [np.shape(array) for array in expected]
    for tensor, array in zip(results, expected):
        np.testing.assert_array_equal(tensor.data.array(), array)


@pytest.fixture(params=range(25))
def random(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def x(random):
    return random.integers(-9, 9, random.integers(1, 5, 3))


def test_slices(random, x):
    begin, end = random.integers(-6, 6, (2, 3)).tolist()
    strides, (open_begin, open_end) = random.choice([-2, -1, 1, 3], 3).tolist(), random.integers(0, 8, 2).tolist()
    index = tuple(
        slice(None if open_begin >> at & 1 else begin[at], None if open_end >> at & 1 else end[at], strides[at])
        for at in range(3)
    )
    masks = {"begin_mask": open_begin, "end_mask": open_end}
    check(applied("strided_slice", x, begin=begin, end=end, strides=strides, **masks), x[index])
    masks = {"new_axis_mask": 1, "ellipsis_mask": 2, "shrink_axis_mask": 4}
    check(applied("strided_slice", x, begin=[0, 0, -1], end=[0, 0, 0], **masks), x[None, ..., -1])
    check(applied("slice", x, begin=[0, 1, 0], size=[1, -1, -1]), x[:1, 1:])
    check(applied("slice_axes", x, starts=[-1], ends=[2**63 - 1], axes=[-2], steps=[-1]), x[:, ::-1])


def test_joins_and_splits(random, x):
    axis = int(random.integers(-3, 3))
    check(applied("concat", x, x + 1, axis=axis), np.concatenate([x, x + 1], axis))
    check(applied("stack", x, x + 1, axis=axis), np.stack([x, x + 1], axis))
    check(applied("split", x, count=2, axis=axis, sizes=[1, -1]), *np.split(x, [1], axis))
    check(applied("unstack", x, count=x.shape[axis], axis=axis), *np.moveaxis(x, axis, 0))


def test_rearrangements(random, x):
    order, pads = random.permutation(3).tolist(), random.integers(0, 3, (3, 2))
    check(applied("transpose", x, perm=order), x.transpose(order))
    check(applied("tile", x, multiples=order), np.tile(x, order))
    check(applied("pad", x, pads=pads.tolist(), value=4), np.pad(x, pads, constant_values=4))
    check(applied("broadcast_to", x, shape=(2, *x.shape)), np.stack([x, x]))


def test_reductions_and_selections(random, x):
    axis, keep = int(random.integers(-3, 3)), bool(random.integers(2))
    check(applied("reduce_sum", x, axes=[axis], keep_dims=keep), x.sum(axis, keepdims=keep))
    check(applied("cumsum", x, axis=axis, exclusive=True), x.cumsum(axis) - x)
    check(applied("top_k", x, count=2, k=1), x.max(-1, keepdims=True), x.argmax(-1)[..., None])
    check(applied("nonzero", x), np.argwhere(x))


def test_a_slice_of_a_bounded_axis_covers_every_length(random):
    for _ in range(10):
        (begin, end), stride = random.integers(-8, 8, 2).tolist(), int(random.choice([-2, -1, 1, 2]))
        net = Net()
        rows = net.op("nonzero", net.input("x", (6,)))
        y = net.op("strided_slice", rows, begin=[begin], end=[end], strides=[stride])
        bound = net.sized(y).main.tensors[y].shape[0]
        assert bound >= max(len(range(length)[begin:end:stride]) for length in range(7))


def test_a_slice_between_run_time_positions_covers_every_one(random):
    for _ in range(10):
        shifts, stride = random.integers(-5, 3, 2).tolist(), int(random.choice([-1, 1, 1, 2]))
        net, positions, values = Net(), [], []
        for at, shift in enumerate(shifts):
            varies = random.integers(3)
            count = net.op("size", net.op("nonzero", net.input(f"mask{at}", (4,)))) if varies else net.constant(0)
            positions.append(net.op("add", count, net.constant([shift])))
            values.append(range(shift, shift + (5 if varies else 1)))
        y = net.op(
            "strided_slice", net.input("x", (9,)), params=dict(zip(("begin", "end"), positions)), strides=[stride]
        )
        sliced = net.sized(y).main.tensors[y]
        lengths = {len(range(9)[begin:end:stride]) for begin in values[0] for end in values[1]}
        assert lengths == set(sliced.shape) if sliced.exact else max(lengths) <= sliced.shape[0]


@pytest.mark.parametrize(
    "kind, shapes, attrs, expected",
    [
        ("depth_to_space", [(1, 8, 2, 3)], {"block": 2, "channels_last": False}, ["[1,2,4,6]"]),
        ("space_to_batch", [(1, 5, 4, 3)], {"block": (3, 2), "pads": (1, 0, 0, 2)}, ["[6,2,3,3]"]),
        ("nms", [(9, 4), (9,)], {"limit": 5}, ["[<=5]"]),
        ("nms", [(3, 4), (3,)], {"limit": 5, "padded": True}, ["[5]", "[]"]),
        ("spectrogram", [(16000, 1)], {"window": 480, "stride": 160}, ["[1,98,257]"]),
        ("patches", [(1, 7, 7, 2)], {"kernel": (3, 2), "strides": (2, 2), "channels_last": True}, ["[1,3,3,12]"]),
        ("matrix_diagonals", [(2, 3, 5)], {"band": (-1, 1)}, ["[2,3,3]"]),
        ("svd", [(5, 3)], {"full": False, "vectors": True}, ["[3]", "[5,3]", "[3,3]"]),
        ("sparse_fill_rows", [(2, 2), (2,), ()], {"shape": (4, 9)}, ["[<=6,2]", "[<=6]", "[4]", "[2]"]),
        ("quantize_range", [(2, 3)], {"axis": -1}, ["[2,3]", "[3]", "[3]"]),
        ("range", [], {"start": 10, "limit": 0, "delta": -3}, ["[4]"]),
    ],
)
def test_sizes(kind, shapes, attrs, expected):
    net = Net()
    names = net.op(
        kind, *(net.input(f"x{at}", shape) for at, shape in enumerate(shapes)), results=len(expected), **attrs
    )
    tensors = net.sized(*names).main.tensors
    assert [format_shape(tensors[name].shape) for name in names] == expected


@pytest.mark.parametrize(
    "kind, attrs, is_view",
    [
        ("transpose", {"perm": (1, 0, 2)}, True),
        ("transpose", {"perm": (2, 1, 0)}, False),
        ("tile", {"multiples": (1, 1, 1)}, True),
        ("tile", {"multiples": (1, 2, 1)}, False),
        ("pad", {"pads": (0,) * 6}, True),
        ("pad", {"pads": (1, -1, 0, 0, 0, 0)}, False),
    ],
)
def test_only_a_rearrangement_that_moves_nothing_is_a_view(kind, attrs, is_view):
    net = Net()
    main = net.sized(net.op(kind, net.input("x", (2, 1, 3)), **attrs)).main
    assert bool(OPERATORS[kind].views(Node(main.ops[0], main.tensors))) == is_view


@pytest.mark.parametrize(
    "kind, attrs, problem",
    [
        ("transpose", {"perm": (0, 0)}, "no permutation"),
        ("split", {"axis": 1, "count": 2}, "does not split"),
        ("slice", {"begin": (0, 2), "size": (1, 2)}, "outside a dimension of 3"),
        ("reduce_sum", {"axes": (2,)}, "outside rank 2"),
        ("top_k", {"k": 4}, "k is 4"),
    ],
)
def test_a_contradiction_is_refused(kind, attrs, problem):
    with pytest.raises(ModelError, match=problem):
        applied(kind, np.ones((2, 3)), **attrs)
