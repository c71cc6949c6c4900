"""Whole models of kinds that the corpus lacks. Each gives a function and the shapes and types of its inputs."""

import keras
import tensorflow as tf
from keras import layers

MODELS, VARYING = {}, set()


def model(function):
    MODELS[function.__name__] = function
    return function


def varying(function):
    """The data decides some of its sizes, which must all have a bound."""
    VARYING.add(function.__name__)
    return model(function)


def _stack(shape, *parts, dtype="float32"):
    network = keras.Sequential([keras.Input(shape, dtype=dtype), *parts])
    return network, [((2, *shape), dtype)]


@model
def bidirectional_rnns():
    return _stack(
        (7,),
        layers.Embedding(20, 6, mask_zero=True),
        layers.Bidirectional(layers.LSTM(5, return_sequences=True)),
        layers.GRU(4, return_sequences=True, go_backwards=True),
        layers.TimeDistributed(layers.Dense(3)),
        layers.SimpleRNN(3),
        dtype="int32",
    )


@model
def convolutional_rnn():
    return _stack(
        (3, 9, 8, 2),
        layers.ConvLSTM2D(3, 3, padding="same", return_sequences=True),
        layers.Conv3DTranspose(2, 2, strides=(1, 2, 2)),
        layers.UpSampling3D((2, 1, 1)),
        layers.Cropping3D(1),
        layers.AveragePooling3D(2, padding="same"),
        layers.GlobalMaxPooling3D(keepdims=True),
    )


@model
def temporal_convolutions():
    return _stack(
        (33, 4),
        layers.Conv1D(6, 3, padding="causal", dilation_rate=4, activation="gelu"),
        layers.SeparableConv1D(8, 3, dilation_rate=2, activation="silu"),
        layers.GroupNormalization(2),
        layers.Conv1DTranspose(4, 4, strides=3, activation="mish"),
        layers.UpSampling1D(2),
        layers.MaxPooling1D(3),
        layers.UnitNormalization(),
        layers.RNN(layers.LSTMCell(2), unroll=True),
        layers.RepeatVector(3),
        layers.Permute((2, 1)),
        layers.Flatten(),
    )


@model
def segmentation():
    return _stack(
        (21, 26, 3),
        layers.Resizing(20, 24, crop_to_aspect_ratio=True),
        layers.CenterCrop(18, 22),
        layers.Rescaling(0.5),
        layers.Conv2D(8, 3, strides=2, padding="same"),
        layers.BatchNormalization(),
        layers.PReLU(),
        layers.DepthwiseConv2D(3, dilation_rate=2, depth_multiplier=2, padding="same", activation="hard_silu"),
        layers.LayerNormalization(),
        layers.Conv2DTranspose(4, 3, strides=2, output_padding=1),
        layers.UpSampling2D(2, interpolation="bilinear"),
        layers.UpSampling2D((1, 3)),
        layers.ZeroPadding2D(((1, 0), (2, 3))),
        layers.Softmax(axis=(1, 2)),
    )


@model
def attention():
    x, memory = keras.Input((6, 8)), keras.Input((9, 8))
    y = layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True)
    y = layers.GroupQueryAttention(4, 4, 2)(layers.RMSNormalization()(x + y), memory)
    y = layers.Concatenate()([layers.AdditiveAttention()([y, memory]), layers.Attention()([y, memory]), y])
    network = keras.Model([x, memory], layers.Dot(axes=2, normalize=True)([y, y]))
    return (lambda x, memory: network([x, memory])), [((2, 6, 8), "float32"), ((2, 9, 8), "float32")]


@model
def quantization_aware():
    kernel, low, high = tf.Variable(tf.ones((3, 3, 2, 4))), tf.Variable(-tf.ones(4)), tf.Variable(tf.ones(4))

    @tf.custom_gradient
    def rounded(x):
        return tf.round(x), lambda gradient: gradient

    def run(x):
        weights = tf.quantization.fake_quant_with_min_max_vars_per_channel(kernel, low, high)
        y = tf.nn.conv2d(tf.quantization.fake_quant_with_min_max_args(x), weights, 2, "SAME")
        return rounded(tf.quantization.quantize_and_dequantize_v2(tf.nn.relu6(y), 0.0, 6.0))

    return run, [((2, 9, 9, 2), "float32")]


@model
def audio_front_end():
    def run(x):
        spectra = tf.signal.stft(x, 64, 24, pad_end=True)
        mel = tf.tensordot(tf.abs(spectra), tf.signal.linear_to_mel_weight_matrix(10, 33), 1)
        return tf.signal.mfccs_from_log_mel_spectrograms(mel)[..., :5], tf.signal.inverse_stft(spectra, 64, 24)

    return run, [((2, 300), "float32")]


@model
def array_idioms():
    def run(x):
        batch, height, width, _ = tf.unstack(tf.shape(x))
        grid = tf.stack(tf.meshgrid(tf.range(width), tf.range(height)), -1)
        order = tf.argsort(tf.reshape(x, [batch, -1]))[:, : width // 2]
        return (
            grid,
            tf.gather(tf.reshape(x, [batch, -1]), order, batch_dims=1),
            tf.repeat(x, 2, axis=1),
            tf.repeat(x, tf.range(width), axis=2),
            tf.linspace(0.0, 1.0, height),
            tf.eye(width, batch_shape=[batch]),
            tf.sequence_mask(order[:, 0], width),
            tf.image.resize_with_pad(x, 12, 12),
            tf.image.resize_with_crop_or_pad(x, 4, 12),
            tf.image.central_crop(x, 0.6),
            tf.image.per_image_standardization(tf.image.rgb_to_grayscale(x)),
            tf.image.rot90(x),
            tf.image.sobel_edges(x),
            tf.nn.atrous_conv2d(x, tf.ones((3, 3, 3, 2)), 2, "SAME"),
            tf.norm(x, axis=[1, 2], ord=1),
            tf.linalg.trace(x),
            tf.experimental.numpy.moveaxis(x, 1, -1),
            tf.vectorized_map(lambda image: tf.reduce_sum(image * image, 0), x),
        )

    return run, [((2, 7, 9, 3), "float32")]


@model
def mapped_and_scanned():
    def run(x):
        def row(values):
            return tf.scan(lambda total, value: total + value, tf.concat([values, values], 0))

        chosen = tf.switch_case(tf.cast(x[0, 0, 0] > 0, tf.int32), [lambda: x * 2, lambda: x + 1, lambda: -x])
        return tf.map_fn(row, chosen), tf.foldl(tf.maximum, x)

    return run, [((2, 4, 3), "float32")]


@model
def growing_for_a_counted_time():
    def run(x):
        steps, cache = tf.TensorArray(tf.float32, 0, dynamic_size=True), x[:, :1]
        for step in tf.range(tf.shape(x)[1]):
            tf.autograph.experimental.set_loop_options(shape_invariants=[(cache, tf.TensorShape([None, None, 3]))])
            cache = tf.concat([cache, x[:, step][:, None]], 1)
            steps = steps.write(step, tf.reduce_sum(cache, 1))
        return steps.stack() + 1, cache * 2

    return run, [((2, 5, 3), "float32")]


@varying
def greedy_decoder():
    table = tf.random.stateless_normal((9, 9), [1, 2])

    def run(tokens):
        def step(index, tokens):
            scores = tf.reduce_mean(tf.gather(table, tokens), 1)
            return index + 1, tf.concat([tokens, tf.argmax(scores, -1, tf.int32)[:, None]], 1)

        def unfinished(index, tokens):
            return tf.logical_and(index < 12, tf.reduce_any(tokens[:, -1] != 8))

        shapes = [tf.TensorShape([]), tf.TensorShape([None, None])]
        return tf.one_hot(tf.while_loop(unfinished, step, [0, tokens], shapes)[1], 9)

    return run, [((2, 3), "int32")]


@varying
def detection():
    def run(boxes, scores):
        def one_image(image):
            confident = tf.reduce_max(image[1], -1) > 0.2
            corners, best = (
                tf.boolean_mask(image[0], confident),
                tf.boolean_mask(tf.reduce_max(image[1], -1), confident),
            )
            kept = tf.gather(corners, tf.image.non_max_suppression(corners, best, 6))
            return tf.ensure_shape(tf.pad(kept, [[0, 6 - tf.shape(kept)[0]], [0, 0]]), [6, 4])

        best, places = tf.math.top_k(scores[0, :, 0], tf.minimum(10, tf.shape(scores)[1]))
        kept = tf.image.non_max_suppression(tf.gather(boxes[0], places), best, 5)
        crops = tf.image.crop_and_resize(scores[..., None], tf.gather(boxes[0], kept), tf.zeros_like(kept), (4, 4))
        return (
            tf.concat([tf.reshape(crops, [tf.shape(crops)[0], -1]), tf.gather(boxes[0], kept)], 1),
            tf.map_fn(one_image, (boxes, scores), fn_output_signature=tf.float32),
            tf.image.combined_non_max_suppression(boxes[:, :, None], scores, 3, 7)[0],
        )

    return run, [((2, 30, 4), "float32"), ((2, 30, 3), "float32")]


@varying
def object_detection_api():
    """Its post-processing pads each class's survivors back to a fixed count, ranks them all, and clips or pads."""

    def clipped_or_padded(x, count):
        x = tf.slice(x, [0, 0], [tf.compat.v1.where(tf.shape(x)[0] - count > 0, count, -1), -1])
        return tf.pad(x, tf.stack([[0, 0], [count - tf.shape(x)[0], 0]], 1))

    def one_image(image):
        rows = []
        for scores in tf.unstack(image[1], axis=1):
            limit = tf.minimum(8, tf.shape(image[0])[0])
            kept = tf.image.non_max_suppression(image[0], scores, limit)
            kept = tf.concat([kept, tf.zeros(limit - tf.shape(kept)[0], tf.int32)], 0)
            rows.append(tf.gather(tf.concat([image[0], scores[:, None]], 1), kept))
        rows = tf.concat(rows, 0)
        rows = tf.gather(rows, tf.reshape(tf.where(rows[:, 2] > rows[:, 0]), [-1]))
        rows = tf.gather(rows, tf.math.top_k(rows[:, 4], tf.shape(rows)[0]).indices)
        return clipped_or_padded(tf.gather(rows, tf.range(tf.minimum(10, tf.shape(rows)[0]))), 10)

    def run(boxes, scores):
        return tf.map_fn(one_image, (boxes, scores), fn_output_signature=tf.float32)

    return run, [((2, 30, 4), "float32"), ((2, 30, 3), "float32")]


@varying
def loops_and_branches_inside_each_other():
    def run(x):
        def row(values):
            return tf.cond(values[0, 0] > 1, lambda: tf.tile(values, [1, 2]), lambda: tf.pad(values, [[0, 0], [1, 2]]))

        return tf.cond(tf.reduce_sum(x) > 0, lambda: tf.map_fn(row, x), lambda: x[:, :2]) + 1

    return run, [((2, 4, 3), "float32")]
