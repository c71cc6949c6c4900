"""Tiled models in the real TFLite Micro and LiteRT: the same bits, in the arena that was promised."""

import gzip
import math
from functools import cache
from statistics import fmean, geometric_mean

import flatbuffers
import pytest
from ai_edge_litert.interpreter import Interpreter
from tflite_micro.python.tflite_micro.runtime import convert_bytearray_to_object

from benchmarks.tiling import IMAGE_MODELS
from groupinfo.planning import PlanOptions
from groupinfo.schemas.tflite import BUILTIN_CODES
from groupinfo.tiling import tile
from sample_graphs.recipes.tflite import detector
from tests.runtimes import corpus, litert, tflm
from tests.support import tflite_graphs
from tests.support.tflite_files import exported, sized, written
from tests.tiling.random_models import random_model, randomly_tiled, swap_padding

TYPES = ("int8", "int16", "float32")
NEEDS_MISSING_KERNELS = "tflite/blazeface_fp16.tflite"
MODELS = [name for name in corpus.names("tflite/*.tflite") if name != NEEDS_MISSING_KERNELS]


def contents(name):
    return gzip.decompress((corpus.CORPUS / f"{name}.gz").read_bytes())


@cache
def tiled(name):
    tiling = tile(sized(contents(name)))
    return tiling, written(tiling.model, tiling.plan)


@cache
def runs(name):
    tiling, data = tiled(name)
    return tflm.run(contents(name)), tflm.run(data, arena=tiling.plan.total_bytes)


def in_litert(data):
    """The outputs of LiteRT's own kernels, and of its default delegate, XNNPACK."""
    return [output.tobytes() for output in (*litert.run(data), *litert.invoke(Interpreter(model_content=data)))]


def up_to(data, name):
    """A model that ends with this tensor, its plan untouched. The runtime's own schema classes cut it."""
    model = convert_bytearray_to_object(data)
    main = model.subgraphs[0]
    index = next(index for index, tensor in enumerate(main.tensors) if tensor.name.decode() == name)
    last = next(step for step, op in enumerate(main.operators) if index in op.outputs)
    main.operators, main.outputs, model.signatureDefs = main.operators[: last + 1], [index], None
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def macs(data):
    """Each weight is used once for every pixel of the result, or in a transposed convolution of the operand."""
    model, total = convert_bytearray_to_object(data), 0
    main = model.subgraphs[0]
    weighted = {BUILTIN_CODES[name] for name in ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV")}
    for op in main.operators:
        entry = model.operatorCodes[op.opcodeIndex]
        if (code := max(entry.builtinCode, entry.deprecatedBuiltinCode)) in weighted:
            image = op.inputs[2] if code == BUILTIN_CODES["TRANSPOSE_CONV"] else op.outputs[0]
            pixels, weights = main.tensors[image].shape[:-1], main.tensors[op.inputs[1]].shape
            total += math.prod(map(int, (*pixels, *weights)))
    return total


@pytest.mark.parametrize("name", MODELS)
def test_corpus_model(name):
    (tiling, data), (before, after) = tiled(name), runs(name)
    assert after.outputs == before.outputs
    assert after.head == tiling.plan.arena_bytes
    assert after.head + after.tail <= before.head + before.tail
    assert macs(data) - macs(contents(name)) == tiling.extra_macs


@pytest.mark.parametrize("name", IMAGE_MODELS)
def test_whole_feature_maps(name):
    """A classifier's few outputs would hide a wrong row, so the result of each stretch is compared too."""
    original, (tiling, data) = contents(name), tiled(name)
    assert in_litert(data) == in_litert(original)
    results = {op.name: op.outputs[0] for op in sized(original).main.ops}
    for stretch in tiling.stretches:
        before, after = (up_to(file, results[stretch.ops[-1]]) for file in (original, data))
        (expected,) = tflm.run(before, 1).outputs
        assert len(set(expected[0])) > 1
        assert tflm.run(after, 1).outputs == [expected]
        assert in_litert(after) == in_litert(before)


def test_gains_on_the_image_models():
    pairs = [runs(name) for name in IMAGE_MODELS]
    assert geometric_mean(before.head / after.head for before, after in pairs) >= 2.5
    assert geometric_mean((old.head + old.tail) / (new.head + new.tail) for old, new in pairs) >= 2
    assert fmean(macs(tiled(name)[1]) / macs(contents(name)) for name in IMAGE_MODELS) <= 1.05


def test_a_model_that_tflite_micro_cannot_load_does_not_grow_either():
    tiling, data = tiled(NEEDS_MISSING_KERNELS)
    assert tiling.plan.total_bytes <= tiling.before.total_bytes
    for after, before in zip(litert.run(data), litert.run(contents(NEEDS_MISSING_KERNELS)), strict=True):
        assert after == pytest.approx(before, rel=1e-3, abs=1e-3)


def test_a_budget_is_met_in_the_runtime():
    name = "tflite/unet_int8.tflite"
    tiling = tile(sized(contents(name)), budget=191 * 1024)
    assert tflm.run(written(tiling.model, tiling.plan), arena=191 * 1024).outputs == runs(name)[0].outputs
    assert tiling.extra_macs == 0


def test_signatures_and_metadata_survive():
    tiling = tile(sized(data := detector()))
    after = written(tiling.model, tiling.plan)
    assert litert.load(after).get_signature_list() == litert.load(data).get_signature_list()
    name = IMAGE_MODELS[0]
    old, new = map(convert_bytearray_to_object, (contents(name), tiled(name)[1]))
    assert old.metadata
    for was, now in zip(old.metadata, new.metadata):
        assert (now.name, bytes(new.buffers[now.buffer].data)) == (was.name, bytes(old.buffers[was.buffer].data))


def same_in_tflite_micro(original, data):
    return tflm.run(data, 1).outputs == tflm.run(original, 1).outputs


def cut_at_random(data, seed):
    return written(*randomly_tiled(sized(data), seed, overlap=seed % 5 == 0))


@pytest.mark.parametrize("dtype", TYPES)
def test_random_stretches(dtype):
    for seed in range(150):
        original = random_model(seed, dtype)
        data = cut_at_random(original, seed)
        assert same_in_tflite_micro(original, data), seed
        assert dtype == "float32" or in_litert(data) == in_litert(original), seed


@pytest.mark.parametrize("dtype", TYPES)
def test_random_stretches_notice_swapped_padding(dtype, monkeypatch):
    swap_padding(monkeypatch)
    originals = ((seed, random_model(seed, dtype)) for seed in range(150))
    assert not all(same_in_tflite_micro(original, cut_at_random(original, seed)) for seed, original in originals)


@pytest.mark.parametrize("dtype", TYPES)
def test_random_stretches_among_branches_loops_and_state(dtype):
    for seed in range(60):
        original = tflite_graphs.random_model(seed, dtype).build()
        assert same_in_tflite_micro(original, cut_at_random(original, seed)), seed


@pytest.mark.parametrize("seed", range(30))
def test_the_search_on_random_models(seed):
    original = random_model(seed, TYPES[seed % 3], scale=3)
    options = {"overlap": seed % 5 == 0, "keep_inputs": seed % 7 == 0, "align": 64 if seed % 4 == 0 else 16}
    tiling = tile(model := sized(original), PlanOptions(**options))
    before = tflm.run(exported(model, **options)[0], 1)
    after = tflm.run(written(tiling.model, tiling.plan), 1, arena=tiling.plan.total_bytes)
    assert after.outputs == tflm.run(original, 1).outputs
    assert after.head + after.tail <= before.head + before.tail
