"""Where the body of a branch or a loop finds its inputs."""

import pytest
from msgspec.structs import replace

from groupinfo.errors import UnsafePlanError
from groupinfo.graph import Call
from groupinfo.planning import PlanOptions, plan_memory
from groupinfo.planning.verifier import verify
from tests.support.networks import Net

SHAPE = (64, 64)


def flipping(net, name="body"):
    body = Net(name)
    return net.define(body, body.op("reverse", body.input("v"), axes=(0,)))


def looped(net, first):
    condition = Net("condition")
    largest = condition.op("reduce_max", condition.input("v"), axes=(0, 1))
    test = net.define(condition, condition.op("less", largest, condition.input("limit")))
    body = Net("body")
    step = net.define(body, body.op("add", body.input("v"), body.input("limit")))
    arguments = (first, net.input("limit", ()))
    return net.op("while", calls=[Call(test, arguments), Call(step, arguments)], name="loop")


@pytest.mark.parametrize("constant", [False, True])
def test_a_loop_carries_values_in_its_results_and_leaves_the_first_ones_alone(constant):
    net = Net()
    first = net.weight(SHAPE) if constant else net.input("x", SHAPE)
    places = plan_memory(net.sized(looped(net, first), first)).places
    assert places["loop/body/v"].offset == places["loop/condition/v"].offset == places["loop"].offset
    assert places["loop/body/limit"].offset == places["limit"].offset


def nested_branches():
    net, outer = Net(), Net("outer")
    inner = outer.branch(
        outer.input("which"), [flipping(outer, "a"), flipping(outer, "b")], outer.input("v"), name="in"
    )
    which, function = net.input("which", (), "bool"), net.define(outer, inner)
    return net.sized(net.branch(which, [function, function], which, net.input("x", SHAPE), name="out"))


def test_what_a_body_borrows_it_can_lend_on():
    places = plan_memory(nested_branches()).places
    assert places["out/outer_0/in/a/v"].offset == places["x"].offset


def test_the_verifier_misses_no_borrowed_tensor():
    plan = plan_memory(model := nested_branches())
    places = {name: place for name, place in plan.places.items() if name != "out/outer_0/in/a/v"}
    with pytest.raises(UnsafePlanError, match="has no place"):
        verify(model.main, replace(plan, places=places))


@pytest.mark.parametrize("target", ["generic", "tflm"])
def test_a_tensor_that_is_captured_by_name_has_one_place(target):
    net, body = Net(), Net("body")
    net.functions["body"] = replace(body.network(body.op("neg", body.input("x"), name="y")), scoped=False)
    result = net.op("branch", net.input("which", (), "bool"), calls=[Call("body", (net.input("x", SHAPE),))])
    plan = plan_memory(net.sized(result, "x"), PlanOptions(target))
    assert plan.places["x"].shares is None
    assert plan.arena_bytes == 16 + 3 * 64 * 64 * 4


def test_a_growing_value_has_a_place_even_if_its_end_is_known():
    net, body = Net(), Net("body")
    _, condition, grown, x = (body.input(name) for name in ("pass", "condition", "grown", "x"))
    total = body.op("add", x, body.op("reduce_sum", grown, axes=(0,)))
    step = net.define(body, condition, body.op("concat", grown, grown, axis=0), total)
    call = Call(step, ("", "", net.weight((4,)), net.input("x", (4,))))
    _, y = net.op("loop", calls=[call], results=2, carried=2, trips=3, name="loop")
    plan = plan_memory(net.sized(y))
    assert plan.places["loop/grown"].offset == plan.places["loop:0"].offset


def test_the_only_row_of_a_scanned_weight_has_a_place_of_its_own():
    net, body = Net(), Net("body")
    function = net.define(body, body.op("add", body.input("total"), body.input("row")))
    call = Call(function, (net.input("x", (4,)), net.weight((1, 4))))
    plan = plan_memory(net.sized(net.op("scan", calls=[call], name="scan", carried=1, input_axes=(0,))))
    assert plan.places["scan/row"].shares is None
