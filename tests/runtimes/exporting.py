"""Exporting a model to a .ms, and holding what the real runtime makes of it against the expected outputs."""

from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from msgspec import Struct

from groupinfo.errors import ExportError
from groupinfo.exporters.ms import write_ms
from groupinfo.inference import Bindings, infer
from groupinfo.planning import PlanOptions
from groupinfo.readers import read
from tests.runtimes import litert
from tests.runtimes.lite import run_all
from tests.support.tflite_files import random_input


def export(source, target, **bindings):
    """`source` is a path or a message. Returns its inferred model, and the report."""
    model = infer(read(source), Bindings(**bindings))
    with Path(target).open("wb") as stream:
        return model, write_ms(model, PlanOptions(), stream)


def litert_run(data, inputs=None):
    """Inputs, random unless given, and LiteRT's outputs. Its integer kernels disagree, so the reference ones count."""
    is_integer = any(x["dtype"] is np.int8 for x in litert.load(data).get_tensor_details())
    kernels = OpResolverType.BUILTIN_REF if is_integer else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=bytes(data), experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    rng, details = np.random.default_rng(0), interpreter.get_input_details()
    inputs = inputs or [random_input(rng, tuple(x["shape"]), x["dtype"]) for x in details]
    for x, array in zip(details, inputs):
        interpreter.set_tensor(x["index"], array)
    interpreter.invoke()
    return inputs, [interpreter.get_tensor(y["index"]) for y in interpreter.get_output_details()]


class Trial(Struct, frozen=True):
    label: str
    path: Path
    inputs: list
    expected: list
    tolerance: float = 1e-3
    """Absolute, and for floats relative too."""


class Trials(list):
    """Exports to be run. Those that were refused are kept apart, with the reason."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.refused = Path(folder), {}

    def add(self, label, source, feeds, expected, tolerance=1e-3, **bindings):
        """`feeds` are the inputs, by name or in order."""
        path = self.folder / f"{len(self)}.ms"
        try:
            _, report = export(source, path, **bindings)
        except ExportError as refusal:
            self.refused[label] = str(refusal)
            return
        if report.custom:
            self.refused[label] = f"{report.custom[0].type} needs a vendor's kernel"
            return
        if any("is fixed at 1" in note for note in report.notes):
            self.refused[label] = "the batch does not stay open"
            return
        inputs = [feeds[name] for name in read(path).main.inputs] if isinstance(feeds, dict) else feeds
        self.append(Trial(label, path, inputs, expected, tolerance))


def failures(trials):
    """What is wrong with each trial that fails, by label. Each file runs twice, since a kernel may spoil a constant."""
    runs = run_all([(trial.path, trial.inputs) for trial in trials], repeats=2)
    return {trial.label: fault for trial, run in zip(trials, runs) if (fault := _fault(trial, run))}


def _fault(trial, run):
    if run.outputs is None:
        return run.errors or "the runtime crashed or hung"
    if len(run.outputs) != len(trial.expected):
        return f"{len(run.outputs)} outputs instead of {len(trial.expected)}"
    for index, (actual, expected) in enumerate(zip(run.outputs, map(np.asarray, trial.expected))):
        if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
            return f"output {index} is {actual.dtype}{actual.shape} instead of {expected.dtype}{expected.shape}"
        relative = trial.tolerance if expected.dtype.kind == "f" else 0
        actual, expected = actual.astype(float), expected.astype(float)
        if not np.allclose(actual, expected, relative, trial.tolerance, equal_nan=True):
            worst = np.argmin(np.isclose(actual, expected, relative, trial.tolerance, equal_nan=True))
            return f"output {index} has {actual.flat[worst]:.6g} instead of {expected.flat[worst]:.6g}"
    return None
