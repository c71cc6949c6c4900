"""Parsing a message while its long fields stay in the file."""

import pytest
from google.protobuf.message import DecodeError

from groupinfo.schemas.hollow import LEFT_IN_FILE, parse_hollow
from groupinfo.schemas.protobuf import message_classes

Box = message_classes(
    "tests.hollow", {"Box": f"1:label:string 2:load:bytes 3:boxes:Box* 4:weight:double 5:count:int64 {LEFT_IN_FILE}"}
).Box

LONG = bytes(range(256)) * 40
FILE = Box(
    label="x" * 9000, weight=0.5, count=-1, boxes=[{"load": b"short"}, {"load": LONG, "count": 7}]
).SerializeToString()


def test_only_long_bulky_fields_stay_behind():
    box = parse_hollow(Box, FILE, ["load"])
    start, end = box.boxes[1].left_in_file
    assert FILE[start:end] == LONG
    boxes = [{"load": b"short"}, {"left_in_file": (start, end), "count": 7}]
    assert box == Box(label="x" * 9000, weight=0.5, count=-1, boxes=boxes)


@pytest.mark.parametrize("length", [1, 2, 5000, 9010, 15000, len(FILE) - 1])
def test_a_message_that_is_cut_off(length):
    with pytest.raises(DecodeError):
        parse_hollow(Box, FILE[:length], ["load"])
