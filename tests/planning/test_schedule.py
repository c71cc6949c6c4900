"""The order of the steps, branches and loops, and sizes that are not known."""

import itertools

import pytest
from msgspec.structs import replace

from groupinfo.errors import UnsafePlanError
from groupinfo.planning import PlanOptions, plan_memory
from groupinfo.planning.verifier import verify
from tests.support.capped import run_capped
from tests.support.networks import Net

ROW = 64 * 4


def widened(net, x, times=8, **options):
    return net.op("tile", x, multiples=(times, 1), **options)


def narrowed(net, x, **options):
    return net.op("reduce_max", x, axes=(0,), keep_dims=True, **options)


def two_branches(**second):
    """In the file, both wide tensors are made before either is reduced."""
    net = Net()
    x = net.input("x", (1, 64))
    a, b = widened(net, x, name="a"), widened(net, x, name="b")
    return net.sized(net.op("add", narrowed(net, a, **second), narrowed(net, b, after=["a"])))


def test_one_branch_is_finished_before_the_next_starts():
    assert plan_memory(two_branches()).arena_bytes == (1 + 8 + 1) * ROW


def test_the_order_can_be_kept():
    model = two_branches()
    plan = plan_memory(model, PlanOptions(keep_order=True))
    assert [step.op for step in plan.steps] == list(model.main.ops)
    assert plan.arena_bytes == (1 + 8 + 8) * ROW


def test_control_edges_are_obeyed():
    assert plan_memory(two_branches(after=["b"])).arena_bytes == (1 + 8 + 8) * ROW


def test_the_order_is_the_best_of_all():
    net, widths = Net(), [(9, 2), (5, 4), (7, 1), (3, 2)]
    x = net.input("x", (1, 64))
    wide = [widened(net, x, first) for first, _ in widths]
    ends = [net.op("gather", name, net.constant([0] * rows), axis=0) for name, (_, rows) in zip(wide, widths)]

    def peak(order):
        done = list(itertools.accumulate((rows for _, rows in order), initial=0))
        return max(held + sum(branch) + (branch is not order[-1]) for held, branch in zip(done, order))

    assert plan_memory(net.sized(*ends)).lower_bound_bytes <= min(map(peak, itertools.permutations(widths))) * ROW


def test_the_verifier_refuses_a_step_that_runs_too_early():
    model = two_branches()
    plan = plan_memory(model)
    with pytest.raises(UnsafePlanError, match="too early"):
        verify(model.main, replace(plan, steps=plan.steps[::-1]))


def function(name, times):
    body = Net(name)
    return body, narrowed(body, widened(body, body.input("v"), times, name="wide"))


def test_the_larger_branch_counts_toward_the_peak():
    net = Net()
    branches = [net.define(*function("small", 4)), net.define(*function("large", 32))]
    y = net.branch(net.input("which", (), "bool"), branches, net.input("x", (1, 64)))
    plan = plan_memory(net.sized(y))
    # The selector, x and y, then the larger body's wide tensor and its result.
    assert plan.arena_bytes == 16 + (1 + 1 + 32 + 1) * ROW
    assert [buffer.size for buffer in plan.buffers if buffer.kind == "body"] == [33 * ROW]


def test_a_loop_body_stays_clear_of_what_waits_for_the_loop():
    net, condition = Net(), Net("condition")
    largest = condition.op("reduce_max", condition.input("v"), axes=(0, 1))
    test = net.define(condition, condition.op("less", largest, condition.constant(9.0, dtype="float32")))
    waiting = net.input("waiting", (4, 64))
    (y,) = net.loop(test, net.define(*function("body", 16)), net.input("x", (1, 64)))
    plan = plan_memory(net.sized(net.op("add", waiting, y)))
    (wide,) = (place.offset for name, place in plan.places.items() if name.endswith("wide"))
    start = plan.places[waiting].offset
    assert wide >= start + 4 * ROW or wide + 16 * ROW <= start
    assert plan.arena_bytes >= (4 + 1 + 16 + 1) * ROW


def test_an_unknown_size_makes_the_plan_incomplete():
    net = Net()
    plan = plan_memory(net.sized(net.op("neg", net.op("custom", net.input("x", (1, 64)), type="Mystery"))))
    assert not plan.complete
    assert "Mystery" in plan.unknown
    assert plan.arena_bytes == ROW


def test_shape_arithmetic_and_weights_take_no_room():
    net = Net()
    x = net.input("x", (1, 64))
    y = net.op("reshape", net.op("add", x, net.op("neg", net.weight((64,)))), params={"shape": net.op("shape", x)})
    assert plan_memory(net.sized(y)).arena_bytes == ROW


def test_a_graph_with_no_steps_holds_its_input():
    net = Net()
    assert plan_memory(net.sized(net.input("x", (1, 64)))).arena_bytes == ROW


def test_many_interleaved_members_are_checked_in_time():
    script = """
from groupinfo.planning import PlanOptions, plan_memory
from tests.support.networks import Net
net = Net()
x = net.input("x", (1, 2, 4))
pairs = [[net.op("reverse", x, axes=(1,)) for _ in "ab"] for _ in range(8000)]
model = net.sized(*(net.op("concat", *pair, axis=2) for pair in pairs))
print(sum(plan_memory(model, PlanOptions("npu", keep_order=True)).copied_bytes.values()))
"""
    assert run_capped("-c", script, seconds=20) == "0\n"
