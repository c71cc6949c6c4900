import random

import pytest

from groupinfo.errors import ModelError
from groupinfo.graph import Network, Op
from groupinfo.graph.order import cut_to, runnable_order


def _op(name, *inputs, after=()):
    return Op(name, "custom", "Any", inputs, (name,), after=after)


def _names(ops):
    return "".join(op.name for op in ops)


@pytest.mark.parametrize("seed", range(20))
def test_a_shuffled_graph_gets_a_runnable_order(seed):
    rng, ops = random.Random(seed), []
    for index in range(30):
        earlier = [op.name for op in rng.sample(ops, min(index, 3))]
        ops.append(_op(f"op{index}", *earlier[:2], after=tuple(earlier[2:])))
    rng.shuffle(ops)
    done = set()
    for op in runnable_order(ops):
        assert done.issuperset(op.inputs + op.after)
        done.add(op.name)
    assert len(done) == 30


def test_the_order_stays_as_close_as_it_can_to_the_files():
    assert _names(runnable_order([_op("a"), _op("b", "d"), _op("c"), _op("d"), _op("e")])) == "acdbe"


@pytest.mark.parametrize(
    ("ops", "cycle"),
    [
        ([_op("a", "a")], "a -> a"),
        ([_op("a", after=("a",))], "a -> a"),
        ([_op("x"), _op("a", "x", "b"), _op("b", after=("a",))], "a -> b -> a"),
        (
            [_op(f"n{index}", f"n{(index - 1) % 5000}") for index in range(5000)],
            r"n0 -> n1 -> n2 -> n3 -> \.\.\. -> n0",
        ),
    ],
)
def test_a_cycle_is_named(ops, cycle):
    with pytest.raises(ModelError, match=f"cycle: {cycle}$"):
        runnable_order(ops)


def test_a_cut_keeps_what_the_outputs_read_or_wait_for():
    ops = (_op("a"), _op("b"), _op("c"), _op("d", "a", after=("b",)), _op("e", "d", "c"))
    network = Network("main", ops, {}, (), ("e",))
    assert _names(cut_to(network, ["d"]).ops) == "abd"
    assert _names(cut_to(network, ["a"], keep=["c"]).ops) == "ac"
