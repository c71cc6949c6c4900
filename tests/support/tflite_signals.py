"""One-operator models of the custom operators that come with TFLite Micro, most of them for audio."""

import numpy as np
from flatbuffers import flexbuffers

from groupinfo.schemas.tflite import DTYPE_CODES
from sample_graphs.builders.tflite import ModelBuilder


def custom(name, operands, results, **options):
    """An operand is an array, which is a constant, or a shape and a type. So is a result, perhaps with more fields."""
    model = ModelBuilder()
    g = model.main
    inputs = [g.constant(x, x.dtype.name) if isinstance(x, np.ndarray) else g.input(*x) for x in operands]
    g.outputs += [g.tensor(shape, dtype, **dict(*fields)) for shape, dtype, *fields in results]
    g.op(name, inputs, *g.outputs, custom=bytes(flexbuffers.Dumps(options)))
    return model.build()


def models(n):
    """Pairs of an operator's name and a file, for frames of `n` samples."""
    frames, levels, valid = ((3, n), "int16"), ((n,), "uint32"), ((), "bool")
    ones, counting = np.ones(n + 1, "int16"), np.arange(n + 1, dtype="int16")
    smoothing = ("alternate_one_minus_smoothing", "alternate_smoothing", "one_minus_smoothing", "smoothing")
    subtraction = dict.fromkeys((*smoothing, "min_signal_remaining", "smoothing_bits", "spectral_subtraction_bits"), 2)
    stacking = {"num_channels": n, "stacker_left_context": 2, "stacker_right_context": 0, "stacker_step": 1}
    subtraction |= {"clamping": False, "num_channels": n}
    framing = {"frame_size": n + 1, "frame_step": n // 2, "prefill": True}
    bank = [ones, ones, counting // 2, counting, ones]
    scaling = {"input_correction_bits": 3, "output_scale": 64}
    cases = [
        ("CIRCULAR_BUFFER", [((1, 1, 1, n), "int8")], [((1, 3, 1, n), "int8", {"is_variable": True})], {"cycles": 1}),
        ("SignalDelay", [frames], [frames], {"delay_length": 5}),
        ("SignalEnergy", [((2 * n,), "int16")], [levels], {"end_index": n, "start_index": 0}),
        ("SignalFftAutoScale", [((n,), "int16")], [((n,), "int16"), ((), "int32")], {}),
        ("SignalFilterBank", [levels, *bank], [((n,), "uint64")], {"num_channels": n}),
        ("SignalFilterBankLog", [levels], [((n,), "int16")], scaling),
        ("SignalFilterBankSpectralSubtraction", [levels], [levels] * 2, subtraction),
        ("SignalFilterBankSquareRoot", [((n,), "uint64"), ((), "int32")], [levels], {}),
        ("SignalFramer", [frames], [((3, 2, n + 1), "int16"), valid], framing),
        ("SignalPCAN", [levels, levels, np.ones(125, "int16")], [levels], {"snr_shift": 6}),
        ("SignalStacker", [((n,), "int16")], [((3 * n,), "int16"), valid], stacking),
        ("SignalWindow", [frames, counting[:n]], [frames], {"shift": 4}),
    ]
    for dtype in ("int16", "int32", "float32"):
        samples, spectrum, typed = ((3, n), dtype), ((3, n + 2), dtype), {"T": DTYPE_CODES[dtype]}
        cases.append(("SignalRfft", [samples], [spectrum], {**typed, "fft_length": n}))
        cases.append(("SignalIrfft", [spectrum], [samples], {**typed, "fft_length": n}))
        if dtype != "int32":
            cases.append(("SignalOverlapAdd", [((3, 2, n), dtype)], [samples], {**typed, "frame_step": n // 2}))
    return [(name, custom(name, operands, results, **options)) for name, operands, results, options in cases]
