"""Files as TensorFlow's own converter writes them, in the forms that the corpus lacks."""

import numpy as np
import pytest
import tensorflow as tf

from groupinfo.errors import OpenInputsError
from tests.runtimes import litert, tflm
from tests.support.tflite_files import exported, sized

WEIGHTS = np.random.default_rng(0).standard_normal((3, 3, 4, 4)).astype("float32") / 6


def convolve(x):
    return tf.nn.conv2d(x, WEIGHTS, 1, "SAME")


def convert(function, shape=(1, 6, 6, 4), owner=None, **settings):
    concrete = tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec(shape, name="x"))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete], owner or tf.Module())
    vars(converter).update(settings)
    return converter.convert()


def branch():
    return convert(lambda x: x + tf.cond(tf.reduce_sum(x) > 0, lambda: convolve(convolve(x)), lambda: tf.abs(x)))


def loop():
    return convert(lambda x: tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, convolve(y) + x), (0, x))[1])


def variable_in_loop():
    owner = tf.Module()
    owner.total = tf.Variable(tf.ones((1, 6, 6, 4)))

    def step(i, y):
        owner.total.assign(owner.total * 0.5 + y)
        return i + 1, convolve(owner.total)

    return convert(lambda x: tf.while_loop(lambda i, _: i < 2, step, (0, x))[1] + owner.total, owner=owner)


@pytest.mark.parametrize("make", [branch, loop, variable_in_loop])
def test_control_flow(make):
    data = make()
    planned, plan = exported(sized(data), overlap=True)
    before, after = tflm.run(data, 4), tflm.run(planned, 4, arena=plan.total_bytes)
    assert after.outputs == before.outputs
    assert after.head == plan.arena_bytes <= before.head
    assert not tflm.loads(planned, int(plan.total_bytes / 1.05))
    np.testing.assert_array_equal(litert.run(planned), litert.run(data))


def test_shape_arithmetic_follows_the_given_shape():
    def flatten_rows(x):
        y = tf.image.resize(convolve(x), tf.shape(x)[1:3] * 2)
        return tf.concat([tf.reshape(y, (tf.shape(y)[0], -1, 4)), tf.zeros((tf.shape(x)[0], tf.shape(x)[2], 4))], 1)

    data = convert(flatten_rows, (None, None, None, 4))
    with pytest.raises(OpenInputsError):
        sized(data)
    model = sized(data, shapes={"x": (2, 5, 7, 4)})
    (real,) = litert.run(data, {model.main.inputs[0]: (2, 5, 7, 4)})
    assert model.main.tensors[model.main.outputs[0]].shape == real.shape == (2, 147, 4)
    np.testing.assert_array_equal(litert.run(exported(model)[0]), [real])


def test_weights_outside_the_flatbuffer():
    data = convert(lambda x: convolve(tf.nn.relu(convolve(x))) + x, _experimental_use_buffer_offset=True)
    once, _ = exported(sized(data))
    twice, _ = exported(sized(once), keep_inputs=True)
    for file in (data, once, twice):
        weights = next(t for t in sized(file).main.tensors.values() if t.constant and len(t.shape) == 4)
        np.testing.assert_array_equal(weights.data.array(), WEIGHTS.transpose(3, 0, 1, 2))
        np.testing.assert_array_equal(litert.run(file), litert.run(data))


def test_sparse_weights():
    weights = np.where(np.arange(64 * 32).reshape(64, 32) % 32 < 4, 0.5, 0).astype("float32")
    data = convert(lambda x: tf.nn.relu(x @ weights), (2, 64), optimizations=[tf.lite.Optimize.EXPERIMENTAL_SPARSITY])
    model = sized(data)
    assert model.main.tensors[model.main.outputs[0]].shape == litert.run(data)[0].shape
    np.testing.assert_array_equal(litert.run(exported(model)[0]), litert.run(data))


def test_every_signature_survives(tmp_path):
    owner = tf.Module()
    owner.first = tf.function(lambda x: {"y": convolve(x) * x}, [tf.TensorSpec((1, 6, 6, 4))], autograph=False)
    owner.second = tf.function(lambda x: {"y": tf.tile(x, [3])}, [tf.TensorSpec((5,))], autograph=False)
    tf.saved_model.save(owner, tmp_path, {"first": owner.first, "second": owner.second})
    data = tf.lite.TFLiteConverter.from_saved_model(str(tmp_path), ["first", "second"]).convert()
    planned, _ = exported(sized(data))
    for key, shape in (("first", (1, 6, 6, 4)), ("second", (5,))):
        x = np.random.default_rng(0).standard_normal(shape).astype("float32")
        before, after = (litert.load(file).get_signature_runner(key)(x=x)["y"] for file in (data, planned))
        np.testing.assert_array_equal(after, before)
        model = sized(data, signature=key)
        assert model.main.tensors[model.aliases["y"]].shape == before.shape


def scanned(x):
    return tf.scan(lambda total, row: tf.tanh(total + row), x[0])


def warped(x):
    patches = tf.image.extract_patches(x, [1, 3, 3, 1], [1, 2, 2, 1], [1, 1, 1, 1], "VALID")
    return tf.math.erf(tf.roll(patches, 1, 1)), tf.linalg.band_part(x, 1, 0), tf.linalg.qr(x)[1]


@pytest.mark.parametrize("function", [scanned, warped])
def test_select_tf_operators_are_sized_by_their_rules(function):
    supported = tf.lite.TargetSpec([tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS])
    data = convert(function, (1, None, 7, 4), target_spec=supported, _experimental_lower_tensor_list_ops=False)
    main = sized(data, shapes={"x": (1, 9, 7, 4)}).main
    assert any(op.type.startswith("Flex") for op in main.ops)
    real = [tuple(result.shape) for result in tf.nest.flatten(function(tf.zeros((1, 9, 7, 4))))]
    assert sorted(main.tensors[name].shape for name in main.outputs) == sorted(real)
