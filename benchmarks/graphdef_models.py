"""`analyze`, with its plan, beside importing the graph into TensorFlow and reading its shapes."""

import sys
import tempfile

from benchmarks.measure import GROUPINFO, print_table, side_by_side
from tests.runtimes import corpus

TENSORFLOW = """
import sys, tensorflow as tf
with tf.Graph().as_default() as graph:
    tf.import_graph_def(tf.compat.v1.GraphDef.FromString(open(sys.argv[1], "rb").read()), name="")
shapes = {tensor.name: tensor.shape for op in graph.get_operations() for tensor in op.outputs}
"""


def _rows(folder):
    for name in ("inception_v3", "densenet121", "nasnet_mobile"):
        path = corpus.unpack(f"graphdef/{name}.pb", folder)
        ours, theirs = side_by_side([GROUPINFO, "analyze", path], [sys.executable, "-c", TENSORFLOW, path])
        ratios = f"{theirs.seconds / ours.seconds:.1f}x", f"{ours.mebibytes / theirs.mebibytes:.0%}"
        yield name, *ours.cells(), *theirs.cells(), *ratios


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table(["model", "groupinfo", "memory", "TensorFlow", "memory", "faster", "of its memory"], _rows(folder))
