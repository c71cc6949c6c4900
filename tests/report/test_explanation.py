import re

import pytest

import groupinfo
from groupinfo.errors import UsageError
from tests.support import SAMPLES
from tests.support.small_models import branching, fork, joining, mystery


def explained(source, name, **options):
    return " ".join(str(groupinfo.analyze(source, **options).explain(name)).split())


def test_a_member_has_its_size_lifetime_place_verdict_and_readers():
    analysis = groupinfo.analyze(fork(), keep_order=True)
    offset = analysis.tensors.set_index("name").offset["joined"] + 128
    text = " ".join(str(analysis.explain("b")).split())
    for words in ("float32 [1,16]", "Size 64 bytes", "steps 1 to", f"offset {offset}, up to {offset + 64}"):
        assert words in text
    assert "of joined, at position 1 zero-copy" in text and "Readers 1 step 2 joined Concat" in text


def test_a_copied_member_has_the_reason_and_a_strided_one_its_rows():
    assert "copied: axis 1 is not outermost" in explained(fork(), "a", dims={"batch": 2})
    assert "rows of 128 bytes that start 192 apart" in explained(fork(), "a", dims={"batch": 2}, target="npu")


def test_groups():
    assert "concat, 2 members; nothing is copied" in explained(fork(), "joined")
    assert "graph inputs, 1 member" in explained(fork(), "group_input")


def test_what_has_no_place_says_why():
    assert "not in the arena: it is a constant" in explained(fork(), "main/constant0")
    text = explained(mystery(), "odd")
    assert "not in the arena: its size is unknown" in text and "--shape odd=DIMS" in text


def test_an_operator_inside_a_branch():
    assert "inside step 0" in explained(branching(), "...yes/relu")


def test_a_name_may_lack_its_port_or_be_shortened():
    analysis = groupinfo.analyze(SAMPLES / "npu_sliced.pb")
    texts = {str(analysis.explain(name)) for name in ("fusion/concat", "fusion/concat:0", "fus...cat:0")}
    assert len(texts) == 1
    with pytest.raises(UsageError, match="could be any of 4 names"):
        analysis.explain("strip...Relu:0")


def test_a_wide_group_is_cut_short():
    analysis = groupinfo.analyze(joining([f"m{index}" for index in range(200)]))
    assert "177 more members" in str(analysis.explain("joined"))
    assert "176 more" in str(analysis.explain("x"))


def test_a_branch_tells_what_each_body_needs():
    text = str(groupinfo.analyze(branching()).explain("choice"))
    assert len(re.findall(r"runs \S+: 1 step in ", text)) == 2
