"""Small studies for the tests of pictures and of the HTML report. Every tensor in them is float32."""

from functools import cache
from pathlib import Path

from msgspec.structs import replace

from groupinfo.planning import PlanOptions
from groupinfo.study import Study
from tests.support.networks import Net

AWKWARD_NAMES = (
    "</script><script>document.title='run'</script>",
    "<!--<script>",
    "<img src=x onerror=alert(1)>",
    "=1+1",
    "$x^$",
    "[red]",
    "*/",
    "${name} {0} %s",
    "__proto__",
    "卷积层",
    "\x1b[31mescape\x07",
    "back\u202ewards",
)
SPELLED_OUT = {"\x1b[31mescape\x07": r"\x1b[31mescape\x07", "back\u202ewards": r"back\u202ewards"}


def studied(net, *outputs, budget=None, **options):
    return Study.of(net.sized(*outputs), PlanOptions(**options), budget=budget)


def two_branches(axis=1, **options):
    """x (1 KiB) feeds left (2 KiB) and right (4 KiB), which make joined (6 KiB), which makes y (512 B).

    The concat is contiguous for axis 1 and has two rows for axis 2.
    """
    net = Net()
    shape = (1, 2, 128) if axis == 2 else (1, 256)
    x, width = net.input("x", shape), shape[-1]
    left = net.op("matmul", x, net.weight((width, 2 * width)), name="left", type="MatMul")
    right = net.op("matmul", x, net.weight((width, 4 * width)), name="right", type="MatMul")
    joined = net.op("concat", left, right, axis=axis, name="joined", type="Concat")
    y = net.op("matmul", joined, net.weight((6 * width, width // 2)), name="y", type="MatMul")
    return studied(net, y, keep_order=True, **options)


def chain(layers, **options):
    """Layers with results of 64 to 448 bytes, and no group."""
    net, width = Net(), 16
    x = net.input("x", (1, width))
    weight = cache(net.weight)
    for index in range(layers):
        before, width = width, 16 * (1 + index % 7)
        x = net.op("matmul", x, weight((before, width)), name=f"network/block{index}/dense/MatMul")
    return studied(net, x, **options)


def with_unknown_sizes(**options):
    net = Net()
    known = net.op("relu", net.input("x", (1, 256)), name="known")
    mystery = net.op("custom", known, name="mystery", type="Vendor")
    return studied(net, net.op("concat", known, mystery, axis=1, name="joined"), **options)


def without_steps():
    net = Net()
    return studied(net, net.input("x", (1, 4)))


def without_sizes():
    net = Net()
    return studied(net, net.op("custom", name="mystery", type="Vendor"))


def named(name):
    """The file, a tensor, its operator, an operator's type and a group all have this name."""
    net = Net()
    x = net.input("x", (1, 256))
    members = [net.op("matmul", x, net.weight((256, 256)), type=name) for _ in range(2)]
    joined = net.op("concat", *members, axis=1, name=name, type=name)
    study = studied(net, net.op("matmul", joined, net.weight((512, 16)), name="y"))
    return replace(study, model=replace(study.model, path=Path(name.replace("/", "|"))))
