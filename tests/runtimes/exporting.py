"""Exporting a model to a .ms, and holding what the real runtime makes of it against the expected outputs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from groupinfo.exporters.ms import write_ms
from groupinfo.inference import Bindings, infer
from groupinfo.planning import PlanOptions
from groupinfo.readers import read
from tests.runtimes.lite import run_all


def export(source, target, **bindings):
    """`source` is a path or a message. Returns its inferred model."""
    model = infer(read(source), Bindings(**bindings))
    with Path(target).open("wb") as stream:
        write_ms(model, PlanOptions(), stream)
    return model


@dataclass(frozen=True)
class Trial:
    label: str
    path: Path
    inputs: list
    expected: list
    tolerance: float = 1e-3
    """Absolute, and for floats relative too."""


def failures(trials):
    """What is wrong with each trial that fails, by label. Each file runs twice, since a kernel may spoil a constant."""
    runs = run_all([(trial.path, trial.inputs) for trial in trials], repeats=2)
    return {trial.label: fault for trial, run in zip(trials, runs) if (fault := _fault(trial, run))}


def _fault(trial, run):
    if run.outputs is None:
        return run.errors
    if len(run.outputs) != len(trial.expected):
        return f"{len(run.outputs)} outputs instead of {len(trial.expected)}"
    for index, (actual, expected) in enumerate(zip(run.outputs, map(np.asarray, trial.expected))):
        if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
            return f"output {index} is {actual.dtype}{actual.shape} instead of {expected.dtype}{expected.shape}"
        relative = trial.tolerance if expected.dtype.kind == "f" else 0
        actual, expected = actual.astype(float), expected.astype(float)
        if not np.allclose(actual, expected, relative, trial.tolerance, equal_nan=True):
            return f"output {index} is off by up to {abs(actual - expected).max():.3g}"
    return None
