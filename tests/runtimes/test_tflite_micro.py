"""Exported plans in the real TFLite Micro: the same outputs, the predicted head, and an arena that is just enough."""

import csv
import re
from functools import cache
from statistics import geometric_mean

import flatbuffers
import pytest
from msgspec.structs import replace
from tflite_micro.python.tflite_micro.runtime import convert_bytearray_to_object
from tflite_micro.tensorflow.lite.micro.compression import compress, spec, spec_builder

from groupinfo.planning.tflite_kernels import CUSTOM_KERNELS, KERNELS
from groupinfo.schemas.tflite import DECODE
from sample_graphs.builders.tflite import ModelBuilder
from sample_graphs.recipes.tflite import detector
from tests.runtimes import corpus, tflm
from tests.support import tflite_operators, tflite_signals
from tests.support.tflite_files import exported, sized, written
from tests.support.tflite_graphs import random_model

NEEDS_MISSING_KERNELS = "tflite/blazeface_fp16.tflite"
MODELS = [name for name in corpus.names("tflite/*.tflite") if name != NEEDS_MISSING_KERNELS]
SMALL = 1 << 20
TYPES = ("float32", "int8", "int16")
UNREPEATABLE = re.compile(r"GREATER( [a-z]+)? int16|SPACE_TO_BATCH_ND padded .*")
"""These kernels read parameters that they never set, so their results vary even without a plan."""


def prove(data, invocations=2, arena=SMALL):
    """Hold both kinds of plan to the runtime. Returns the head without a plan, and the plans."""
    model, before, plans = sized(data), tflm.run(data, invocations, arena=arena), []
    for overlap in (False, True):
        planned, plan = exported(model, overlap=overlap)
        after = tflm.run(planned, invocations, arena=plan.total_bytes)
        assert after.outputs == before.outputs
        assert after.head == plan.arena_bytes <= before.head
        if not plans or plans[0].total_bytes != plan.total_bytes:
            assert not tflm.loads(planned, int(plan.total_bytes / 1.05))
        plans.append(plan)
    return before.head, *plans


@cache
def proven(name):
    return prove(corpus.contents(name), arena=tflm.AMPLE)


def cut(data, fraction):
    """A model up to one of its operators, whose result is the output. The runtime's own schema classes cut it."""
    model = convert_bytearray_to_object(data)
    main = model.subgraphs[0]
    last = next(op for op in main.operators[int(len(main.operators) * fraction) :] if len(op.inputs) > 2)
    main.operators, main.outputs = main.operators[: main.operators.index(last) + 1], last.outputs
    model.signatureDefs = None
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


@pytest.mark.parametrize("name", MODELS)
def test_corpus_model(name):
    _, plan, _ = proven(name)
    with (corpus.CORPUS / "peers.csv").open() as peers:
        rows = [row for row in csv.DictReader(peers) if (row["model"], row["peer"]) == (name, "vela-cpu")]
    assert all(plan.arena_bytes <= int(row["arena_bytes"]) for row in rows if row["arena_bytes"])


def test_the_model_that_is_left_out_does_not_load_as_it_is():
    assert not tflm.loads(corpus.contents(NEEDS_MISSING_KERNELS))


@pytest.mark.parametrize(("overlap", "gain"), [(False, 1.14), (True, 1.4)])
def test_the_head_shrinks(overlap, gain):
    assert geometric_mean(head / plans[overlap].arena_bytes for head, *plans in map(proven, MODELS)) >= gain


@pytest.mark.parametrize("fraction", [0.15, 0.5])
@pytest.mark.parametrize("name", MODELS)
def test_whole_feature_maps(name, fraction):
    prove(cut(corpus.contents(name), fraction), invocations=1, arena=tflm.AMPLE)


def test_a_plan_with_everything_at_one_offset_is_caught():
    model = sized(detector())
    _, plan = exported(model)
    bad = replace(plan, places={name: replace(place, offset=0) for name, place in plan.places.items()})
    assert tflm.run(written(model, bad)).outputs != tflm.run(detector()).outputs


def test_an_overlap_that_is_too_close_is_caught():
    builder = ModelBuilder()
    builder.main.outputs.append(builder.main.conv(builder.main.input((1, 8, 8, 16), name="x"), 16, 3, name="y"))
    data = builder.build()
    model = sized(data)
    _, plan = exported(model, overlap=True)
    assert plan.places["x"].offset < plan.places["y"].offset + 8 * 8 * 16
    places = {"y": replace(plan.places["y"], offset=0), "x": replace(plan.places["x"], offset=8 * 16 - 16)}
    assert tflm.run(written(model, replace(plan, places=places))).outputs != tflm.run(data).outputs


@cache
def runnable(case):
    """An operator's models, in each type that the runtime has a kernel for."""
    types = ("bool",) if tflite_operators.usual_type(case) == "bool" else (*TYPES, "int32")
    types = [dtype for dtype in types if not UNREPEATABLE.fullmatch(f"{case} {dtype}")]
    files = (tflite_operators.build(case, dtype).build() for dtype in types)
    return [data for data in files if tflm.loads(data, SMALL)]


def kinds(data):
    return {op.kind for network in sized(data).main.walk() for op in network.ops}


KIND_OF = {case: min(kinds(tflite_operators.build(case).build())) for case in tflite_operators.CASES}


@pytest.mark.parametrize("kind", sorted(KERNELS.keys() & KIND_OF.values()))
def test_kernel(kind):
    files = [data for case in KIND_OF if KIND_OF[case] == kind for data in runnable(case)]
    shared = set()
    for data in files:
        _, *plans = prove(data)
        shared |= {plan.options.overlap for plan in plans for place in plan.places.values() if place.shares}
    assert files
    assert False in shared or not KERNELS[kind].in_place
    assert True in shared or not KERNELS[kind].front_to_back


@pytest.mark.parametrize("name", sorted(CUSTOM_KERNELS.keys() - {DECODE}))
def test_custom_kernel(name):
    files = [data for samples in (16, 512) for other, data in tflite_signals.models(samples) if other == name]
    assert files
    for data in files:
        prove(data)


def test_weights_that_the_runtimes_own_tool_compressed():
    model, wanted = ModelBuilder(), spec_builder.SpecBuilder()
    g = model.main
    x = g.input((1, 6, 6, 8))
    for _ in range(3):
        weights = g.constant(model.rng.integers(-2, 2, (8, 3, 3, 8)), "int8", scale=0.1)
        wanted.add_tensor(0, weights.index).with_lut(2, spec.PerTensor())
        x = g.op("CONV_2D", [x, weights, None], g.like(x), stride_h=1, stride_w=1)
    g.outputs.append(x)
    _, plan, _ = prove(bytes(compress(model.build(), wanted.build())))
    assert [step.op.type for step in plan.steps] == [DECODE, "CONV_2D"] * 3


def test_every_kernel_is_listed_and_tried():
    alone = {kind for case, kind in KIND_OF.items() if runnable(case)}
    in_graphs = {kind for seed in range(12) for kind in kinds(random_model(seed, "int8").build())}
    assert alone | in_graphs == KERNELS.keys()


@pytest.mark.parametrize("seed", range(120))
def test_random_graph(seed):
    prove(random_model(seed, TYPES[seed % 3], control_flow=seed % 2).build(), invocations=3, arena=tflm.AMPLE)


@pytest.mark.parametrize("options", [{"keep_order": True}, {"keep_inputs": True}, {"align": 64}], ids=str)
@pytest.mark.parametrize("seed", range(10))
def test_constrained_plan(seed, options):
    data = random_model(seed, "int8").build()
    planned, plan = exported(sized(data), **options)
    after = tflm.run(planned, arena=plan.total_bytes)
    assert (after.outputs, after.head) == (tflm.run(data).outputs, plan.arena_bytes)


@pytest.mark.parametrize("seed", range(40))
def test_kept_inputs_serve_a_second_run(seed):
    """The runtime takes an input's bytes for free once they are read, and may put a kernel's scratch there."""
    planned, _ = exported(sized(random_model(seed, "int8", control_flow=False).build()), keep_inputs=True)
    first, second = tflm.run(planned, refill=False).outputs
    assert first == second


def test_an_unread_input_gives_way():
    model = ModelBuilder()
    x, _ = model.main.input((1, 4, 4, 8)), model.main.input((4096,))
    model.main.outputs.append(model.main.conv(x, 64))
    prove(model.build())


def test_a_wide_layer_needs_more_to_load_than_to_run():
    model = ModelBuilder()
    model.main.outputs.append(model.main.conv(model.main.input((1, 1, 1, 8)), 1000))
    _, plan, _ = prove(model.build())
    assert plan.persistent_bytes > 2 * 8 * 1000


@pytest.mark.parametrize("read_afterwards", [False, True])
def test_a_handle_that_a_loop_carries(read_afterwards):
    model = ModelBuilder()
    main, condition, body = model.main, model.graph("condition"), model.graph("body")
    for graph in (condition, body):
        count, handle, x = graph.input((1,), "int32"), graph.input((), "resource"), graph.input((1, 4, 4, 8))
    condition.outputs.append(condition.op("LESS", [count, condition.constant([3])], condition.tensor((1,), "bool")))
    before = body.op("READ_VARIABLE", [handle], body.like(x))
    body.op("ASSIGN_VARIABLE", [handle, body.conv(x, 8)])
    body.outputs += body.elementwise("ADD", count, body.constant([1])), handle, body.elementwise("SUB", x, before)

    x, handle = main.input(x.shape), main.op("VAR_HANDLE", [], main.tensor((), "resource"), shared_name="v")
    main.op("ASSIGN_VARIABLE", [handle, x])
    results = [main.like(value) for value in body.outputs]
    main.op("WHILE", [main.constant([0]), handle, x], *results, condition_subgraph=1, body_subgraph=2)
    y = main.conv(results[2], 8)
    main.outputs += y, main.op("READ_VARIABLE", [results[1] if read_afterwards else handle], main.like(x))
    prove(model.build())


def test_a_subgraph_that_two_branches_share():
    model = ModelBuilder()
    main, shared = model.main, model.graph("shared")
    shared.outputs.append(shared.conv(shared.input((1, 6, 6, 8)), 8, 3))
    x, condition = main.input((1, 6, 6, 8)), main.input((1,), "bool")
    branches = {"then_subgraph": shared.index, "else_subgraph": shared.index}
    y = main.op("IF", [condition, x], main.like(x), **branches)
    main.outputs.append(main.elementwise("ADD", x, main.op("IF", [condition, y], main.like(x), **branches)))
    planned, plan = exported(sized(model.build()))
    after = tflm.run(planned, arena=plan.total_bytes)
    assert (after.outputs, after.head) == (tflm.run(model.build()).outputs, plan.arena_bytes)


@pytest.mark.parametrize("width", [4, 64])
def test_the_graph_of_another_signature_takes_no_more_than_its_largest_tensor(width):
    model = ModelBuilder()
    for graph, size in ((model.main, 8), (model.graph("other"), width)):
        graph.outputs.append(graph.conv(graph.conv(graph.input((1, size, size, 8)), 8), 8))
        model.signatures[graph.name] = graph
    planned, plan = exported(sized(model.build()))
    after = tflm.run(planned, arena=plan.total_bytes)
    assert (after.outputs, after.head) == (tflm.run(model.build()).outputs, max(plan.arena_bytes, width * width * 8))
    assert not tflm.loads(planned, int(plan.total_bytes / 1.05))


def test_a_rebound_model_runs_like_one_built_at_that_size():
    def build(size):
        model = ModelBuilder()
        x = model.main.input((1, size, size, 3), name="x", shape_signature=(1, -1, -1, 3))
        model.main.outputs.append(model.main.pool(model.main.conv(x, 8, 3), stride=2))
        return model.build()

    planned, plan = exported(sized(build(1), shapes={"x": (1, 20, 20, 3)}))
    after = tflm.run(planned, arena=plan.total_bytes)
    assert (after.outputs, after.head) == (tflm.run(build(20)).outputs, plan.arena_bytes)


def test_an_exported_file_exports_again():
    once, _ = exported(sized(detector()), overlap=True)
    twice, plan = exported(sized(once))
    after = tflm.run(twice, arena=plan.total_bytes)
    assert (after.outputs, after.head) == (tflm.run(detector()).outputs, plan.arena_bytes)
