"""Whatever is computed from a bound must hold for every value that the bound allows."""

import copy
import operator
import pickle
import random

import numpy as np
import pytest

from groupinfo.graph import AtMost, Open
from groupinfo.graph.dims import (
    ceil_div,
    either,
    format_shape,
    is_bounded,
    is_exact,
    is_exactly,
    is_natural,
    larger,
    smaller,
    stored_shape,
)

# What a rule applies to dimensions, and the same on the numbers of a real run.
OPERATIONS = [
    *((function, function) for function in (operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod)),
    (smaller, min),
    (larger, max),
    (ceil_div, lambda a, b: -(-a // b)),
    (either, lambda a, b: a),
    (either, lambda a, b: b),
]
SIGNED = (operator.add, operator.sub, smaller, larger, either)


def _operand(rng, depth):
    """A dimension, and a value that it has in one run."""
    if depth == 0:
        limit = rng.randrange(12)
        return rng.choice([(limit, limit), (AtMost(limit), rng.randint(0, limit)), (Open(), rng.randrange(1000))])
    while True:
        (a, real_a), (b, real_b) = _operand(rng, depth - 1), _operand(rng, rng.randrange(depth))
        ours, real = rng.choice(OPERATIONS)
        # A product or a quotient is only ever taken of sizes.
        if ours in SIGNED or min(real_a, real_b - 1) >= 0:
            return ours(a, b), real(real_a, real_b)


def test_an_expression_is_exact_or_bounds_every_run():
    rng = random.Random(0)
    kinds = set()
    for _ in range(5000):
        dim, real = _operand(rng, rng.randint(1, 3))
        kinds.add(type(dim))
        if type(dim) is int and dim != real:
            pytest.fail(f"{dim} is claimed to be exact, and is {real}")
        assert real <= dim
        assert real >= 0 or not is_natural(dim)
    assert kinds == {int, AtMost, Open}


@pytest.mark.parametrize(
    ("dim", "shown"),
    [
        (AtMost(10) + 2, "<=12"),
        (2 * AtMost(10), "<=20"),
        (np.int64(2) * AtMost(10), "<=20"),
        (AtMost(10) * np.int32(2**30), f"<={10 * 2**30}"),
        (AtMost(10) * AtMost(3), "<=30"),
        (AtMost(10) - 3, "<=7"),
        (AtMost(10) // 4, "<=2"),
        (ceil_div(AtMost(10), 4), "<=3"),
        (smaller(Open(), 5), "<=5"),
        (either(3, 5), "<=5"),
        (either(5, 5), "5"),
        (Open() * 0, "0"),
        (20 - AtMost(10), "<=20"),
        (AtMost(20) - AtMost(10), "<=20"),
        (20 - (AtMost(10) - 5), "?"),
        (20 - Open(), "?"),
        (20 // AtMost(10), "?"),
        (AtMost(10) * -1, "?"),
        (AtMost(10) + Open(), "?"),
        (Open() // 2**99, "?"),
    ],
)
def test_bounds_are_as_tight_as_their_operands_allow(dim, shown):
    assert repr(dim) == shown


def test_a_dimension_that_is_only_passed_on_stays_the_same_value():
    dim = AtMost(7)
    assert all(same is dim for same in (dim + 0, 1 * dim, dim // 1, dim - 0, either(dim, dim), smaller(dim, dim)))
    assert either(dim, AtMost(7)) is not dim


def test_padding_a_bound_up_to_a_total_gives_that_total():
    kept = AtMost(100)
    missing = 100 - smaller(larger(kept, 0), 100)
    assert format_shape((kept + missing, missing + kept, kept - kept, AtMost(100) + missing)) == "[100,100,0,<=200]"


def test_a_bound_is_not_taken_for_its_number():
    assert not is_exactly(AtMost(1), 1)
    assert not is_exact((2, AtMost(1)))
    assert is_bounded((2, AtMost(1)))
    assert not is_bounded((2, Open()))


def test_a_negative_stored_dimension_is_open():
    assert format_shape(stored_shape([-1, 0, 3])) == "[?,0,3]"


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda shape: pickle.loads(pickle.dumps(shape))])
def test_a_copy_keeps_each_kind_and_name(duplicate):
    assert format_shape(duplicate((Open("batch"), AtMost(4), 3))) == "[batch,<=4,3]"
