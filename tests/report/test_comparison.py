import pandas as pd
import pytest

import groupinfo
from tests.support.small_models import fork, mystery, skip


def compared(old, new):
    return groupinfo.analyze(old).diff(groupinfo.analyze(new))


def test_totals_and_groups_with_the_largest_change_first():
    comparison = compared(fork(width=64), fork())
    assert comparison.totals.loc["arena_bytes"].tolist() == [384, 256, -128]
    assert comparison.groups[["new_name", "change"]].to_numpy().tolist() == [["joined", -128], ["group_input", 0]]
    text = " ".join(str(comparison).split())
    assert "arena 384 B 256 B -128 B 33.3%" in text and "1 changed, 1 the same" in text


@pytest.mark.parametrize(
    ("new", "way"),
    [
        (fork(width=64), "name"),
        (fork(width=64, names=("a", "b", "/Joined_output_0")), "similar name"),
        (fork(names=("p", "q", "r")), "sizes"),
        (fork(width=64, names=("p", "q", "r")), "position"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_groups_are_matched_when_names_differ(new, way):
    groups = compared(fork(), new).groups.set_index("old_name")
    assert len(groups) == 2 and groups.matched_by["joined"] == way


def test_a_group_on_one_side_only():
    removed, added = (compared(*pair).to_dict()["groups"] for pair in ((fork(), skip()), (skip(), fork())))
    assert [(g["old_name"], g["change"]) for g in removed if not g["new_name"]] == [("joined", -192)]
    assert [(g["new_name"], g["change"]) for g in added if not g["old_name"]] == [("joined", 192)]


def test_no_change_is_claimed_between_unknown_sizes():
    comparison = compared(fork(), mystery())
    assert comparison.totals.change["arena_bytes"] is pd.NA
    assert comparison.groups.set_index("new_name").change["joined"] is pd.NA
    assert comparison.totals.change["weight_bytes"] == -3840
    assert "Mystery" in str(comparison)
