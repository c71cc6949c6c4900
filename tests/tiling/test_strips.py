"""Any way of cutting any stretch leaves the results as they were."""

import numpy as np
import pytest

from groupinfo.tiling.rows import NO_ROWS, Rows
from tests.support.tflite_files import sized, written
from tests.tiling.evaluation import evaluate
from tests.tiling.random_models import PLAIN, random_model, randomly_tiled, swap_padding

SEEDS = range(60)


def agrees(seed):
    model = sized(random_model(seed, "float32", PLAIN))
    tiled, _ = randomly_tiled(model, seed)
    return all(map(np.allclose, evaluate(tiled.main), evaluate(model.main), strict=True))


@pytest.mark.parametrize("seed", SEEDS)
def test_results_are_the_same(seed):
    assert agrees(seed)


def test_swapped_padding_is_noticed(monkeypatch):
    swap_padding(monkeypatch)
    assert not all(map(agrees, SEEDS))


@pytest.mark.parametrize("seed", range(30))
def test_the_file_read_afresh_has_the_same_shapes_and_copies(seed):
    tiled, plan = randomly_tiled(sized(random_model(seed)), seed)
    again = sized(written(tiled, plan)).main
    assert {name: x.shape for name, x in again.tensors.items()} == {
        name: x.shape for name, x in tiled.main.tensors.items()
    }
    copies = [[op.attrs.get("copies") or None for op in network.ops] for network in (again, tiled.main)]
    assert copies[0] == copies[1]
    assert all(len(op.inputs) <= 10 for op in again.ops)


@pytest.mark.parametrize(
    ("other", "left"),
    [
        (Rows(0, 6), Rows(6, 9)),
        (Rows(7, 12), Rows(4, 7)),
        (Rows(4, 9), NO_ROWS),
        (Rows(5, 7), Rows(4, 9)),
        (Rows(9, 12), Rows(4, 9)),
        (NO_ROWS, Rows(4, 9)),
    ],
)
def test_rows_are_taken_from_either_end_but_not_from_the_middle(other, left):
    assert Rows(4, 9).without(other) == left
