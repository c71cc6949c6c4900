"""The results of ONNX's own operator test cases, by how we size them."""

import sys
from unittest import mock

from benchmarks.measure import print_table
from tests.runtimes.onnx_standard import cases, shape_like, verdicts


def _row(label, is_constant):
    found = [verdict for _, verdict in verdicts(is_constant)]
    shares = (f"{found.count(verdict) / len(found):.1%}" for verdict in ("exact", "bound", "unknown"))
    return label, f"{len(found):,}", *shares, found.count("wrong")


def run() -> None:
    cases()
    rows = [_row("are constants", shape_like)]
    with mock.patch.dict(sys.modules, onnx=None):
        rows.append(_row("are constants, and `onnx` is not installed", shape_like))
    rows.append(_row("arrive at run time", lambda _: False))
    print_table(["small inputs, such as axes", "results", "exact", "upper bound", "unknown", "wrong"], rows)
