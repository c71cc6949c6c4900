"""Models that ask for endless work get a quick answer. Each case runs in a process with little time and memory."""

import io
import sys

import pytest

from groupinfo import limits
from groupinfo.errors import GroupInfoError
from groupinfo.exporters.ms import write_ms
from groupinfo.graph import Model, Network, Op
from groupinfo.inference import infer
from groupinfo.planning import PlanOptions
from groupinfo.readers import read
from groupinfo.schemas.tensorflow import messages
from groupinfo.study import Study
from tests.support.capped import run_capped
from tests.support.networks import Net


def _nested(depth, use):
    """A model of so many functions. The main graph, and each but the last, has `use(net, next function, x)`."""
    inner = Net("f0")
    result = inner.op("relu", inner.input("x"))
    for level in range(1, depth + 1):
        outer = Net(f"f{level}")
        result = use(outer, outer.define(inner, result), outer.input("x", (4,)))
        inner = outer
    return inner.model(result)


def _branch(net, function, x):
    flag = net.op("reduce_any", x)
    return net.branch(flag, [function], x)


def _counted_loop(net, function, x):
    """A loop that takes two passes to size, because its counter is a constant only at first."""
    condition, body = Net(f"{net.name}_condition"), Net(f"{net.name}_body")
    for part in (condition, body):
        part.input("i"), part.input("x")
    net.define(condition, condition.op("reduce_any", "x"))
    net.define(body, body.op("add", "i", body.constant(1)), body.call(function, "x"))
    return net.loop(condition.name, body.name, net.constant(0), x)[1]


def _applied(kind, shape=(4,), **attributes):
    net = Net()
    return net.model(net.op(kind, net.input("x", shape), name="y", **attributes))


def too_many_operators():
    ops = (Op("y", "relu", "Relu", ("x",), ("y",)),) * (limits.OPERATORS + 1)
    return Model("test", Network("main", ops, {}, ("x",), ("y",)))


def calls_that_double():
    return _nested(60, lambda net, function, x: net.call(function, net.call(function, x)))


def nested_too_deep():
    return _nested(1500, _branch)


def nested_to_the_limit():
    return _nested(limits.NESTING, _branch)


def loops_in_loops():
    return _nested(30, _counted_loop)


def loops_in_loops_over_a_bound():
    model, net = loops_in_loops(), Net()
    net.functions = {**model.functions, "loops": model.main}
    return net.model(net.call("loops", net.op("unique", net.input("x", (4,)))))


def endless_recursion():
    net, function = Net(), Net("f")
    net.define(function, function.call("f", function.op("tile", function.input("x"), multiples=(2,))))
    return net.model(net.call("f", net.input("x", (1,)), name="y"))


def too_many_dimensions():
    return _applied("unsqueeze", axes=tuple(range(limits.RANK)))


def size_that_wraps_to_zero():
    return _applied("tile", (2**16, 2**16), multiples=(2**16, 2**16))


def sizes_that_add_up_past_64_bits():
    net = Net()
    x = net.input("x", (limits.TENSOR_BYTES,), "int8")
    return net.model(*(net.op("transform", x) for _ in range(2047)))


def shape_from_a_huge_constant():
    net = Net()
    total = net.op("reduce_sum", net.declare(net.op("fill", shape=(2**40,), value=1), dtype="int64"))
    return net.model(net.op("tile", net.input("x", (4,)), params={"multiples": total}, name="y"))


def huge_constant_to_export():
    net = Net()
    ones = net.declare(net.op("fill", shape=(2**40,), value=1))
    write_ms(net.sized(net.op("add", net.input("x", (1,)), ones)), PlanOptions(), io.BytesIO())


def _unpacking(results, times):
    unpack = {"op": "Unpack", "input": ["x"], "attr": {"num": messages.AttrValue(i=results)}}
    nodes = [{"name": "x", "op": "Placeholder"}, *({"name": f"y{index}", **unpack} for index in range(times))]
    return read(messages.GraphDef(node=nodes))


def too_many_results():
    return _unpacking(2**40, 1)


def too_many_results_in_all():
    return _unpacking(limits.RESULTS, 100)


def long_chain_of_values():
    net = Net()
    dims, one = net.op("shape", net.input("x", (4,))), net.constant(1, dtype="int32")
    for _ in range(5000):
        dims = net.op("add", dims, one)
    return net.model(net.op("fill_like", net.op("broadcast_to", one, params={"shape": dims})))


OUTCOMES = {
    too_many_operators: "2,000,001 is past the limit of 2,000,000",
    calls_that_double: "LimitError: operators, with every function call expanded",
    nested_too_deep: "LimitError: functions nested in one another: 65 is past the limit of 64",
    nested_to_the_limit: "results of [16] bytes",
    loops_in_loops: "results of [16] bytes",
    loops_in_loops_over_a_bound: "results of [16] bytes",
    endless_recursion: "ModelError: y is never computed",
    too_many_dimensions: "LimitError: the dimensions of y: 65 is past the limit of 64",
    size_that_wraps_to_zero: f"LimitError: the bytes of y: {2**66:,} is past",
    sizes_that_add_up_past_64_bits: f"arena of {2**64} bytes",
    shape_from_a_huge_constant: "results of [None] bytes",
    huge_constant_to_export: "LimitError: the bytes of the constants to compute",
    too_many_results: "LimitError: the results of",
    too_many_results_in_all: "LimitError",
    long_chain_of_values: f"results of [{4 * 5004}] bytes",
}


@pytest.mark.parametrize("case", OUTCOMES, ids=lambda case: case.__name__)
def test_the_answer_is_quick(case):
    assert OUTCOMES[case] in run_capped("-m", "tests.test_limits", case.__name__, seconds=15, memory=2**30)


if __name__ == "__main__":
    try:
        study = Study.of(infer(globals()[sys.argv[1]]()), PlanOptions())
    except GroupInfoError as error:
        print(f"{type(error).__name__}: {error}")
    else:
        main = study.model.main
        print(f"results of {[main.tensors[name].nbytes for name in main.outputs[:1]]} bytes")
        print(f"arena of {study.plan.arena_bytes} bytes")
