"""The real MindSpore Lite runtime, in the Python that $GROUPINFO_LITE_PYTHON names."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from msgspec import Struct

DRIVER = Path(__file__).with_name("lite_driver.py")
HARMLESS = ("numa", "IsConvNode", "has been infer shape")


class Run(Struct, frozen=True):
    outputs: list | None
    """None if the runtime refused the file, crashed or hung."""
    names: list
    """Of the inputs, then the outputs."""
    seconds: list
    errors: str


def driver_command(*arguments):
    return [os.environ["GROUPINFO_LITE_PYTHON"], str(DRIVER), *map(str, arguments)]


def run_all(jobs, repeats=1):
    """Run each (path of a .ms, input arrays), all from one start of the runtime."""
    with tempfile.TemporaryDirectory() as name:
        folder, listed = Path(name), []
        for index, (model, arrays) in enumerate(jobs):
            inputs, outputs = folder / f"in{index}.npz", folder / f"out{index}.npz"
            np.savez(inputs, *arrays)
            listed.append({"model": str(model), "inputs": str(inputs), "outputs": str(outputs), "repeats": repeats})
        (folder / "jobs.json").write_text(json.dumps(listed))
        subprocess.run(driver_command(folder / "jobs.json"), check=True, capture_output=True, timeout=600)
        return [_collected(Path(job["outputs"])) for job in listed]


def _collected(path):
    log = path.with_suffix(".log").read_text(errors="replace")
    errors = "\n".join(
        line.partition("] ")[2].rpartition(".cc:")[2]
        for line in log.splitlines()
        if "[ERROR]" in line and not any(words in line for words in HARMLESS)
    )
    if not path.exists():
        return Run(None, [], [], errors)
    with np.load(path) as saved:
        outputs = [saved[key] for key in saved if key.startswith("arr_")]
        return Run(outputs, saved["names"].tolist(), saved["seconds"].tolist(), errors)
