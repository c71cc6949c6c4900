import pytest

from groupinfo.errors import UsageError
from groupinfo.groups import find_groups
from tests.support.networks import Net


@pytest.fixture
def net():
    """An input x of 16 bytes, a of 16 and b of 32, both made from it, and a weight w of 16."""
    net = Net()
    net.op("relu", net.input("x", (1, 4)), name="a")
    net.op("tile", "x", multiples=(1, 2), name="b", type="Tile")
    net.weight((1, 4), "w")
    return net


def _groups(net, *group_ops, **given):
    return {group.name: group for group in find_groups(net.sized(net.ops[-1].outputs[0], **given), group_ops)}


def _members(group):
    return [(member.tensor.name, member.tensor.nbytes, member.input and member.input.name) for member in group.members]


def _gather(net, *slices):
    return net.op("trans_layout_after_slice", *slices, name="gathered")


def test_a_concat_keeps_order_and_repeats_and_leaves_out_constants_and_graph_inputs(net):
    turned = net.op("neg", "w")
    net.op("concat", "b", "x", "a", "w", turned, "a", params={"axis": net.constant(1)}, name="joined")
    group = _groups(net)["joined"]
    assert (group.kind, group.nbytes) == ("concat", 112)
    assert _members(group) == [("b", 32, "x"), ("a", 16, "x"), ("a", 16, "x")]
    assert [member.position for member in group.members] == [0, 2, 5]


def test_a_concat_of_constants_is_no_group_and_one_of_graph_inputs_is_an_empty_one(net):
    net.op("concat", "w", "w", axis=0, name="weights")
    net.op("concat", "x", "x", axis=0, name="inputs")
    groups = _groups(net)
    assert list(groups) == ["inputs", "group_input"]
    assert (groups["inputs"].nbytes, groups["inputs"].members) == (32, ())


def test_a_member_input_is_the_first_data_operand_that_is_not_constant(net):
    scaled = net.op("mul", "w", "a", name="scaled")
    filled = net.op("fill", params={"shape": net.op("shape", "a")}, name="filled")
    net.op("concat", scaled, filled, axis=0, name="joined")
    assert _members(_groups(net)["joined"]) == [("scaled", 16, "a"), ("filled", 16, None)]


def test_a_producer_without_inputs_does_no_harm(net):
    net.declare(net.op("random", shape=(1, 4), name="noise"))
    net.op("concat", "noise", "a", axis=0, name="joined")
    assert _members(_groups(net)["joined"])[0] == ("noise", 16, None)


def test_a_vendor_group_has_its_results_size_and_keeps_a_graph_input(net):
    net.declare(_gather(net, "x", "w", "b"), (1, 16))
    group = _groups(net)["gathered"]
    assert (group.kind, group.nbytes) == ("trans_layout_after_slice", 64)
    assert _members(group) == [("x", 16, None), ("b", 32, "x")]


def test_a_vendor_group_is_never_sized_from_its_members(net):
    _gather(net, "a", "b")
    assert _groups(net)["gathered"].nbytes is None
    assert _groups(net, shapes={"gathered": (2, 8)})["gathered"].nbytes == 64


def test_the_input_group_has_each_input_that_is_read_once(net):
    net.input("unread", (100,))
    net.op("add", "a", net.input("second", (3, 4)))
    net.op("reshape", "x", params={"shape": net.input("dims", (2,), "int32")})
    group = _groups(net)["group_input"]
    assert (group.kind, group.nbytes) == ("input", 72)
    assert _members(group) == [("x", 16, None), ("second", 48, None), ("dims", 8, None)]


def test_an_unknown_member_leaves_the_input_group_unknown(net):
    net.op("identity", net.input("text", (1,), "string"))
    group = _groups(net)["group_input"]
    assert (group.nbytes, group.exact) == (None, False)


def test_a_group_of_bounds_is_a_bound(net):
    found = net.op("nonzero", "x")
    net.op("concat", found, found, axis=0, name="joined")
    group = _groups(net)["joined"]
    assert (group.nbytes, group.exact) == (128, False)


def test_any_operator_type_can_form_groups(net):
    group = _groups(net, "Tile")["b"]
    assert (group.kind, group.nbytes, _members(group)) == ("custom", 32, [("x", 16, None)])
    with pytest.raises(UsageError, match="named Tiel; did you mean Tile"):
        _groups(net, "Tiel")


def test_a_concat_of_shapes_is_told_apart(net):
    net.op("concat", net.op("shape", "a"), net.op("shape", "b"), axis=0, name="dims")
    net.op("concat", "a", "b", axis=1, name="data")
    assert [name for name, group in _groups(net).items() if group.shape_arithmetic] == ["dims"]


def test_groups_are_found_inside_calls_and_branches(net):
    function = Net("f")
    inner = function.op("relu", function.input("p"), name="inner")
    net.define(function, function.op("concat", inner, "p", axis=0, name="joined"))
    net.call("f", "x", name="call")
    net.branch(net.input("flag", (), "bool"), ["f", "f"], "a", name="if")
    groups = _groups(net)
    assert list(groups) == ["call", "if/f_0/joined", "if/f_1/joined", "group_input"]
    assert _members(groups["call"]) == [("call/inner", 16, "x")]
