"""Taking the bytes of a .tflite through groupinfo, and feeding it."""

import io

import numpy as np

from groupinfo.exporters.tflite import write_tflite
from groupinfo.inference import Bindings, infer
from groupinfo.planning import PlanOptions, plan_memory
from groupinfo.readers import tflite
from groupinfo.readers.source import Source


def sized(data, signature=None, **bindings):
    return infer(tflite.read(Source(data, None, signature)), Bindings(**bindings))


def written(model, plan):
    stream = io.BytesIO()
    write_tflite(model, plan, stream)
    return stream.getvalue()


def exported(model, **options):
    """The planned file, and its plan."""
    plan = plan_memory(model, PlanOptions(**options))
    return written(model, plan), plan


def random_input(rng, shape, dtype):
    if np.issubdtype(dtype, np.inexact):
        return rng.standard_normal(shape).astype(dtype)
    wide = np.dtype(dtype).itemsize > 2 or dtype is np.bool_
    low, high = (0, 1) if wide else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.asarray(rng.integers(low, high, shape, endpoint=True)).astype(dtype)
