"""Which bytes are shared, and what the user is told. Every figure is worked out in the test."""

import pytest
from msgspec.structs import replace

from groupinfo.errors import UnsafePlanError, UsageError
from groupinfo.graph import Quantization
from groupinfo.planning import PlanOptions, plan_memory
from groupinfo.planning.verifier import verify
from tests.support.networks import Net

IMAGE = (1, 8, 8, 4)
SIZE = 8 * 8 * 4 * 4


def planned(net, *outputs, **options):
    return plan_memory(net.sized(*outputs), PlanOptions(**options))


def reasons(plan, group):
    return [verdict.reason for verdict in plan.verdicts[group].values()]


def mixed(net, x, name=None):
    """A result of x's size that needs bytes of its own."""
    return net.op("reverse", x, axes=(1,), name=name)


def two_members(axis, **attrs):
    net = Net()
    x = net.input("x", IMAGE)
    return net, net.op("concat", mixed(net, x, "a"), mixed(net, x, "b"), axis=axis, name="y", **attrs)


def test_a_chain_of_elementwise_operators_and_views_needs_one_buffer():
    net = Net()
    y = net.op("neg", net.op("reshape", net.op("relu", net.input("x", IMAGE)), shape=(-1,)))
    plan = planned(net, y)
    assert (plan.arena_bytes, plan.greedy_bytes, plan.no_reuse_bytes) == (SIZE, 2 * SIZE, 4 * SIZE)


def test_kept_inputs_are_not_overwritten():
    net = Net()
    y = net.op("neg", net.op("relu", net.input("x", IMAGE)))
    assert planned(net, y, keep_inputs=True).arena_bytes == 2 * SIZE


def test_an_operand_that_a_view_keeps_alive_is_not_overwritten():
    net = Net()
    x = net.input("x", IMAGE)
    view = net.op("reshape", x, shape=(-1,))
    assert planned(net, net.op("relu", x), view).arena_bytes == 2 * SIZE


def test_the_operand_that_broadcasts_is_not_overwritten():
    net = Net()
    x = net.input("x", IMAGE)
    y = net.op("add", net.input("bias", (4,)), x)
    assert planned(net, y, x).arena_bytes == 2 * SIZE + 16


@pytest.mark.parametrize(("perm", "buffers"), [((1, 2, 0, 3), 1), ((0, 2, 1, 3), 2)])
def test_a_transpose_that_moves_only_unit_axes_is_a_view(perm, buffers):
    net = Net()
    assert planned(net, net.op("transpose", net.input("x", IMAGE), perm=perm)).arena_bytes == buffers * SIZE


def test_each_result_of_an_identity_n_is_a_view_of_its_own_operand():
    net = Net()
    a, b = net.op("identity_n", net.input("x", IMAGE), net.input("z", IMAGE), results=2)
    places = planned(net, a, b).places
    assert (places[a].offset, places[b].offset) == (places["x"].offset, places["z"].offset)


def test_an_outermost_concat_is_zero_copy():
    plan = planned(*two_members(axis=1))
    start = plan.places["y"].offset
    assert [plan.places[name].offset - start for name in "ab"] == [0, SIZE]
    assert (plan.arena_bytes, plan.copied_bytes["y"], reasons(plan, "y")) == (3 * SIZE, 0, [None, None])


def test_a_channel_concat_is_copied_but_on_an_npu():
    generic, npu = (planned(*two_members(axis=3), target=target) for target in ("generic", "npu"))
    assert reasons(generic, "y") == ["copied: axis 3 is not outermost; zero-copy with --target npu"] * 2
    assert (generic.arena_bytes, generic.copied_bytes["y"]) == (4 * SIZE, 2 * SIZE)
    assert (npu.arena_bytes, npu.copied_bytes["y"]) == (3 * SIZE, 0)
    assert npu.places["b"].offset - npu.places["a"].offset == 16
    assert npu.places["a"].stride == (16, 32)


def test_a_fused_activation_makes_a_concat_copy():
    assert all("fused activation" in reason for reason in reasons(planned(*two_members(1, activation="relu")), "y"))


def test_members_are_judged_one_by_one():
    net = Net()
    x = net.input("x", IMAGE)
    a, odd = mixed(net, x), net.op("neg", net.input("z", IMAGE), name="odd")
    net.declare(odd, IMAGE, quantization=Quantization((0.5,), (0,)))
    plan = planned(net, net.op("concat", a, a, odd, net.weight(IMAGE), axis=0, name="y"))
    first, repeated, quantised = reasons(plan, "y")
    assert first is None
    assert "twice" in repeated
    assert "quantised differently" in quantised
    assert plan.copied_bytes["y"] == 3 * SIZE


@pytest.mark.parametrize(("align", "zero_copy"), [(16, False), (4, True)])
def test_a_member_has_to_be_aligned(align, zero_copy):
    net = Net()
    a, b = (net.op("neg", net.input(name, (1, 3))) for name in "xz")
    plan = planned(net, net.op("concat", a, b, axis=1, name="y"), align=align)
    assert plan.verdicts["y"][1].zero_copy == zero_copy


def test_concats_nest():
    net, inner = two_members(axis=1)
    plan = planned(net, net.op("concat", mixed(net, "x", "c"), inner, axis=1, name="outer"))
    assert [plan.places[name].offset - plan.places["outer"].offset for name in "cab"] == [0, SIZE, 2 * SIZE]


def test_concats_in_opposite_orders_share_one_member_and_copy_the_other():
    net, first = two_members(axis=1)
    plan = planned(net, first, net.op("concat", "b", "a", axis=1, name="other"))
    assert plan.copied_bytes["y"] + plan.copied_bytes["other"] == SIZE
    assert plan.arena_bytes == 3 * SIZE  # a, b, a


def test_a_concat_whose_axis_comes_at_run_time_is_copied():
    net = Net()
    a, b = (net.op("neg", net.input(name, (4, 4))) for name in "xz")
    y = net.op("concat", a, b, params={"axis": net.input("axis", (), "int32")}, name="y")
    plan = plan_memory(net.sized(y, shapes={"y": (8, 4)}), PlanOptions(overlap=True))
    assert reasons(plan, "y") == ["copied: the axis is only known at run time"] * 2


def test_on_an_npu_inputs_and_vendor_members_lie_side_by_side():
    net = Net()
    x, z = net.input("x", IMAGE), net.input("z", IMAGE)
    members = [mixed(net, z, "a"), mixed(net, x, "b"), mixed(net, x, "c")]
    y = net.declare(net.op("trans_layout_after_slice", *members, vendor={}), (3, *IMAGE[1:]))
    places = planned(net, y, target="npu").places
    assert places["z"].offset - places["x"].offset == SIZE
    assert [places[name].offset - places["a"].offset for name in members] == [0, SIZE, 2 * SIZE]


def test_overlap_starts_a_result_two_rows_below_its_input():
    net = Net()
    attrs = {"filter_layout": "SIO", "channels_last": True, "padding": "same"}
    y = net.op("conv", net.input("x", IMAGE), net.weight((3, 3, 4, 4)), **attrs)
    assert planned(net, y).arena_bytes == 2 * SIZE
    assert planned(net, y, overlap=True).arena_bytes == SIZE + 2 * SIZE // 8


@pytest.mark.parametrize("options", [{"align": 24}, {"align": 0}, {"target": "gpu"}])
def test_bad_options_are_refused(options):
    with pytest.raises(UsageError):
        planned(*two_members(axis=1), **options)


def test_on_an_npu_a_member_gets_its_activation_in_place():
    net = Net()
    x = net.input("x", IMAGE)
    members = [net.op("relu", mixed(net, x)) for _ in range(2)]
    plan = planned(net, net.op("concat", *members, axis=3, name="y"), x, target="npu")
    assert (plan.arena_bytes, plan.copied_bytes["y"]) == (3 * SIZE, 0)


def test_npu_is_only_promised_to_members_that_it_would_not_copy():
    net = Net()
    x = net.input("x", IMAGE)
    narrow = net.op("reduce_max", x, axes=(3,), keep_dims=True)
    y = net.op("concat", mixed(net, x, "returned"), narrow, mixed(net, x), axis=3, name="y")
    returned, free, misaligned = reasons(planned(net, y, "returned"), "y")
    assert returned.startswith("copied: axis 3 is not outermost, and the caller")
    assert free == "copied: axis 3 is not outermost; zero-copy with --target npu"
    assert misaligned.startswith("copied: axis 3 is not outermost, and its offset of 20 bytes")


def test_an_interleaved_member_may_be_the_only_one_of_another_concat():
    net = Net()
    x = net.input("x", IMAGE)
    alone = net.op("concat", a := mixed(net, x), axis=0)
    y = net.op("concat", a, mixed(net, x), axis=3, name="y")
    plan = planned(net, net.op("neg", alone), y, target="npu", keep_order=True, keep_inputs=True)
    assert plan.places[alone].stride == plan.places[a].stride == (16, 32)


def test_a_repeated_member_of_a_vendor_group_is_copied_and_counted():
    net = Net()
    x = net.input("x", IMAGE)
    net.declare(y := net.op("trans_layout_after_slice", x, x, vendor={}, name="y"), IMAGE)
    plan = planned(net, y, target="npu")
    assert reasons(plan, y) == [None, "copied: it is in this group twice, and can lie in only one place"]
    assert plan.arena_bytes == plan.no_reuse_bytes == 3 * SIZE


def test_two_codes_in_a_byte_are_no_view_of_one():
    net = Net()
    y = net.op("broadcast_to", net.input("x", (1,), "int4"), shape=(2,))
    assert planned(net, y).places[y].shares is None


def test_no_step_needs_more_than_the_arena_where_the_runtime_rounds_less():
    net = Net()
    plan = planned(net, mixed(net, net.input("x", (1, 4))), target="tflm", align=64)
    assert plan.steps[0].live_bytes == plan.arena_bytes == 64 + 16


def test_an_operator_of_tensorflow_does_not_pass_for_the_built_in_one():
    net = Net()
    plan = planned(net, net.op("relu", net.input("x", IMAGE), type="FlexRelu"), target="tflm")
    assert plan.arena_bytes == 2 * SIZE
    assert "no kernel for FlexRelu" in plan.leaves_out


def test_the_verifier_guards_the_room_into_which_members_are_copied():
    net = Net()
    x = net.input("x", IMAGE)
    net.declare(y := net.op("trans_layout_after_slice", x, x, vendor={}), IMAGE)
    plan = plan_memory(model := net.sized(y), PlanOptions("npu"))
    moved = [replace(b, offset=plan.places[y].offset) if b.kind == "scratch" else b for b in plan.buffers]
    with pytest.raises(UnsafePlanError, match="working room"):
        verify(model.main, replace(plan, buffers=tuple(moved)))


def test_a_member_of_two_concats_goes_to_the_larger():
    net = Net()
    x = net.input("x", IMAGE)
    a, b, c, d = (mixed(net, x, name) for name in "abcd")
    small = net.op("concat", a, b, axis=0, name="small")
    plan = planned(net, mixed(net, small), net.op("concat", c, a, d, axis=0, name="large"))
    assert (plan.copied_bytes["small"], plan.copied_bytes["large"]) == (SIZE, 0)


@pytest.mark.parametrize("times", [40, 900])
def test_an_unrolled_recurrence_writes_its_states_over_the_rows_that_it_has_read(times):
    net, row_bytes = Net(), 128
    state, kernel, states = net.input("state", (1, 32)), net.weight((64, 32)), []
    for row in net.op("unstack", net.input("x", (times, 1, 32)), axis=0, results=times):
        states.append(state := net.op("matmul", net.op("concat", row, state, axis=1), kernel))
    # One sequence, and the few rows that a cell works on.
    assert planned(net, net.op("stack", *states, axis=0)).arena_bytes <= (times + 4) * row_bytes
