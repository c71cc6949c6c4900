import numpy as np
import pytest
from msgspec.structs import replace

from groupinfo.graph import ABSENT, AtMost, Call, Data, Items, Op, Open, Tensor, Unknown


@pytest.mark.parametrize(
    ("dtype", "shape", "nbytes", "exact"),
    [
        ("float32", (2, 3), 24, True),
        ("bool", (), 1, True),
        ("int4", (5,), 3, True),
        ("complex128", (0, 9), 0, True),
        ("int8", (2**40, 2**40), 2**80, True),
        ("float16", (AtMost(10), 4), 80, False),
        ("float32", (Open(), 4), None, False),
        ("float32", None, None, False),
        ("string", (2,), None, False),
        (None, (2,), None, False),
    ],
)
def test_bytes(dtype, shape, nbytes, exact):
    tensor = Tensor("t", dtype, shape)
    assert (tensor.nbytes, tensor.exact) == (nbytes, exact)
    assert nbytes is None or type(tensor.nbytes) is int


def test_a_list_is_as_large_as_its_items():
    items = Items(5, (2, 3), "float32")
    assert Tensor("list", "variant", (), items=items).nbytes == 120
    token = Tensor("token", "float32", (), items=items)
    assert (token.nbytes, token.footprint) == (4, 120)
    assert not Tensor("list", "variant", (), items=replace(items, count=AtMost(5))).exact


def test_an_operator_reads_its_operands_then_its_parameters_then_its_arguments():
    calls = (Call("f", ("a", "c", ABSENT)), Call("g", ("c", "d")))
    op = Op("op", "branch", "If", ("a", ABSENT, "a"), (ABSENT, "y"), params={"axis": "b"}, calls=calls)
    assert (op.reads, op.writes) == (("a", "a", "b", "c", "d"), ("y",))
    assert replace(op, calls=()).reads == ("a", "a", "b")


def test_a_long_chain_of_recipes_needs_no_recursion():
    data = Data.of(0)
    for _ in range(5000):
        data = Data(lambda x: x + 1, 1, [data])
    assert data.array() == 5000


def test_a_shared_source_is_computed_once():
    runs = []
    data = Data(lambda: runs.append(1) or np.ones(10_000), 10_000)
    for _ in range(40):
        data = Data(np.add, 10_000, [data, data])
    assert (data.array()[0], runs) == (2.0**40, [1])


def test_a_recipe_costs_as_much_as_its_largest_source():
    assert Data(np.sum, 1, [Data.of(np.ones(500))]).cost == 500


def test_absent_data_gives_its_cause_each_time():
    data = Data(np.negative, 1, [Data.absent("v is a variable")])
    for _ in range(2):
        with pytest.raises(Unknown, match="v is a variable"):
            data.array()
