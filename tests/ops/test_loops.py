"""Loops in which a size changes, and the lists that they fill."""

import pytest

from groupinfo.graph import Call
from groupinfo.graph.dims import format_shape
from groupinfo.planning import PlanOptions
from groupinfo.study import Study
from tests.support.networks import Net


def counting(net, step, first, limit=5, may_stop=False):
    """`for i in range(limit): x = step(body, x, i)`. Gives the last x."""
    condition, body = Net("condition"), Net("body")
    going_on = condition.op("less", condition.input("i"), condition.constant(limit))
    condition.input("x")
    if may_stop:
        going_on = condition.op("logical_and", going_on, condition.op("reduce_any", condition.op("is_nan", "x")))
    following = body.op("add", body.input("i"), body.constant(1)), step(body, body.input("x"), "i")
    return net.loop(net.define(condition, going_on), net.define(body, *following), net.constant(0), first)[1]


def doubled(body, x, _):
    return body.op("concat", x, x, axis=0, name="step")


def shortened(body, x, _):
    return body.op("slice", x, begin=[1], size=[-1], name="step")


def summed_range(body, x, index):
    return body.op("add", x, body.op("reduce_sum", body.op("range", start=0, params={"limit": index}, name="step")))


@pytest.mark.parametrize(
    "step, options, last, inside",
    [
        (doubled, {}, "[256]", "[<=256]"),
        (doubled, {"may_stop": True}, "[<=256]", "[<=256]"),
        (doubled, {"limit": 0}, "[8]", "[16]"),
        (summed_range, {}, "[8]", "[<=4]"),
        (shortened, {}, "[<=8]", "[<=7]"),
    ],
)
def test_a_counter_bounds_what_changes(step, options, last, inside):
    net = Net()
    y = counting(net, step, net.input("x", (8,)), **options)
    model = net.sized(y)
    shapes = {name.rpartition("/")[2]: format_shape(tensor.shape) for name, tensor in model.all_tensors().items()}
    assert (shapes[y], shapes["step"]) == (last, inside)
    assert Study.of(model, PlanOptions()).plan.complete


def test_a_loop_too_long_to_follow_is_unknown_inside_and_out():
    net = Net()
    y = counting(net, lambda body, x, _: body.op("pad", x, pads=(0, 1), name="step"), net.input("x", (8,)), 10**9)
    tensors = [tensor for name, tensor in net.sized(y).all_tensors().items() if name == y or name.endswith("/step")]
    assert [tensor.nbytes for tensor in tensors] == [None, None]
    assert "changes from one pass" in tensors[0].note


@pytest.mark.parametrize("count, grows, rows", [(7, False, 7), (0, True, 5)])
def test_a_list_that_a_loop_fills(count, grows, rows):
    def written(body, held, index):
        return body.op("list_set", held, body.weight((2, 3)), params={"index": index}, grows=grows)

    net = Net()
    full = counting(net, written, net.op("new_list", count=count))
    y = net.declare(net.op("list_stack", full))
    model = net.sized(y)
    assert (model.main.tensors[y].shape, model.main.tensors[full].nbytes) == ((rows, 2, 3), rows * 24)
    assert Study.of(model, PlanOptions()).plan.complete


def test_a_bound_that_a_pass_replaces_is_another_run_time_value():
    net = Net()
    rows = net.op("nonzero", net.input("x", (6,)))
    last = counting(net, lambda body, x, _: body.op("nonzero", body.op("reshape", x, shape=[-1])), rows)
    tensors = net.sized(last).main.tensors
    assert tensors[last].shape == tensors[rows].shape
    assert tensors[last].shape[0] is not tensors[rows].shape[0]


def test_a_loop_with_a_trip_count():
    net, body = Net(), Net("body")
    for name in ("pass", "condition", "x"):
        body.input(name)
    call = Call(net.define(body, "condition", doubled(body, "x", None)), ("", "", net.input("x", (3,))))
    y = net.op("loop", calls=[call], trips=4, carried=1)
    assert format_shape(net.sized(y).main.tensors[y].shape) == "[48]"
