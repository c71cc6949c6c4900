"""A damaged file gives a result or a clean refusal. $GROUPINFO_MUTATIONS sets the number of copies of each sample."""

import json
import os

import pytest
from google.protobuf import text_format

from groupinfo.schemas.tensorflow import messages
from tests.support import SAMPLES
from tests.support.capped import run_capped

COUNT = int(os.environ.get("GROUPINFO_MUTATIONS", 60))


def _check(*paths):
    assert paths
    report = json.loads(run_capped("-m", "tests.support.mutations", COUNT, *paths, seconds=30 + COUNT // 2))
    print(report["tally"])
    assert report["faults"] == {}
    assert min(report["tally"].values()) > 0, "the damage is too light or too heavy to show anything"


@pytest.mark.parametrize("suffix", ["pb", "onnx", "tflite", "mindir", "ms"])
def test_damaged_samples(suffix):
    _check(*sorted(SAMPLES.glob(f"*.{suffix}")))


def test_damaged_text(tmp_path):
    graph = messages.GraphDef.FromString((SAMPLES / "npu_sliced.pb").read_bytes())
    for node in graph.node:
        if node.op == "Const" and len(node.attr["value"].tensor.tensor_content) > 64:
            node.attr["value"].tensor.ClearField("tensor_content")  # The weights are then zeros, and the text short.
    (tmp_path / "sample.pbtxt").write_text(text_format.MessageToString(graph))
    _check(tmp_path / "sample.pbtxt")
