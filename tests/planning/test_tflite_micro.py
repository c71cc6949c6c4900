"""The expected figures are what the real runtime asked for, or the smallest arena in which it loaded the model."""

import pytest

from groupinfo.graph import Open
from groupinfo.ops import OPERATORS, Node
from groupinfo.planning import PlanOptions, plan_memory, tflite_micro
from groupinfo.planning.tflite_kernels import KERNELS
from sample_graphs.builders.tflite import ModelBuilder
from sample_graphs.recipes.tflite import detector
from tests.support import tflite_operators
from tests.support.networks import Net
from tests.support.tflite_files import sized


def only_node(case, dtype="int8"):
    main = sized(tflite_operators.build(case, dtype).build()).main
    return Node(main.ops[0], main.tensors)


def test_every_kernel_is_for_a_kind():
    assert KERNELS.keys() <= OPERATORS.keys()


@pytest.mark.parametrize(
    ("case", "dtype", "requests"),
    [
        ("CONV_2D", "int8", ()),
        ("CONV_2D int4", "int8", (180,)),
        ("TRANSPOSE_CONV", "float32", ()),
        ("TRANSPOSE_CONV", "int8", (7680,)),
        ("TRANSPOSE_CONV", "int16", (15360,)),
        ("MEAN", "float32", (16, 8)),
        ("SUM kept", "int16", (384, 16, 4)),
        ("REDUCE_MAX", "int8", (16, 8)),
        ("PAD", "int8", ()),
        ("MIRROR_PAD", "int8", (16, 16)),
        ("ADD_N", "float32", (40,)),
        ("SVDF", "int8", (288, 144)),
        ("UNIDIRECTIONAL_SEQUENCE_LSTM time_major", "int8", (200,) * 4),
        ("TFLite_Detection_PostProcess", "float32", (50, 800, 800, 200, 200, 1400, 1400, 200, 1400, 1400, 1400)),
    ],
)
def test_scratch(case, dtype, requests):
    assert tflite_micro.scratch(only_node(case, dtype)) == requests


@pytest.mark.parametrize(
    ("case", "in_place", "front_to_back"),
    [
        ("ADD", True, True),
        ("SOFTMAX", True, False),
        ("CONV_2D", False, True),
        ("PAD", False, True),
        ("MIRROR_PAD", False, False),
        ("TRANSPOSE_CONV", False, False),
        ("GELU", False, False),
    ],
)
def test_what_a_kernel_tolerates(case, in_place, front_to_back):
    node = only_node(case)
    assert (tflite_micro.in_place(node), tflite_micro.front_to_back(node)) == (in_place, front_to_back)


def test_an_operator_is_its_node_its_options_and_its_aligned_buffers():
    assert tflite_micro.operator_bytes(only_node("SLICE")) == 64
    assert tflite_micro.operator_bytes(only_node("CONCATENATION")) == 64 + 8 + 80
    assert tflite_micro.operator_bytes(only_node("CONV_2D pointwise")) == 64 + 28 + 80 + 2 * 144


@pytest.mark.parametrize(
    ("case", "dtype", "head", "needed"),
    [
        ("CONV_2D", "int8", 1344, 2432),
        ("SOFTMAX", "int16", 768, 3760),
        ("BATCH_MATMUL adjoint_a", "float32", 2688, 5840),
        ("TRANSPOSE_CONV", "int8", 9984, 11056),
        ("SVDF", "int8", 496, 2368),
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", "int8", 560, 3904),
    ],
)
def test_head_and_tail_are_just_enough(case, dtype, head, needed):
    model = sized(tflite_operators.build(case, dtype).build())
    assert needed <= head + tflite_micro.persistent_bytes(model, head) <= needed + 32


def test_the_tail_of_a_whole_model():
    assert tflite_micro.persistent_bytes(sized(detector()), 92160) == 11488


def test_operators_without_a_kernel_are_named():
    model = ModelBuilder()
    g = model.main
    y = g.elementwise("GELU", g.elementwise("RELU", g.input((8,))))
    g.outputs += [g.op(name, [y], g.like(y), custom=b"") for name in ("Mine", "SignalWindow")]
    assert tflite_micro.unmeasured(sized(model.build())) == ["GELU", "Mine"]


def test_an_unknown_size_adds_nothing_and_leaves_the_plan_incomplete():
    net = Net()
    net.declare("y", (Open(), 4), "int8")
    y = net.op("custom", net.input("x", (4, 4), "int8"), name="y")
    plan = plan_memory(net.sized(net.op("reduce_mean", y, axes=(1,))), PlanOptions(target="tflm"))
    assert not plan.complete
    assert plan.total_bytes < 2000
