"""Runs inside MindSpore Lite's own Python 3.7: `python lite_driver.py JOBS.json`, or `--convert KIND SOURCE OUTPUT`.

A job is {"model": a .ms, "inputs": an .npz, "outputs": the .npz to write, "repeats": timed runs}. Each runs in a child
with a time limit, since the runtime can crash or hang; one that fails leaves no outputs, and its log beside them.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

import mindspore_lite as lite
import numpy as np

SECONDS_FOR_A_JOB = int(os.environ.get("GROUPINFO_LITE_SECONDS", "60"))


def run(job):
    context = lite.Context()
    context.target = ["cpu"]
    context.cpu.thread_num = 1
    model = lite.Model()
    model.build_from_file(job["model"], lite.ModelType.MINDIR_LITE, context)
    arrays = list(np.load(job["inputs"]).values())
    if any(-1 in tensor.shape for tensor in model.get_inputs()):
        model.resize(model.get_inputs(), [list(array.shape) for array in arrays])
    inputs = model.get_inputs()
    for tensor, array in zip(inputs, arrays):
        tensor.set_data_from_numpy(np.ascontiguousarray(array))
    seconds = []
    for _ in range(job.get("repeats", 1)):
        start = time.perf_counter()
        outputs = model.predict(inputs)
        seconds.append(time.perf_counter() - start)
    results = [tensor.get_data_to_numpy().reshape(tensor.shape) for tensor in outputs]
    np.savez(job["outputs"], *results, names=[tensor.name for tensor in inputs + outputs], seconds=seconds)


def run_apart(job):
    if os.fork():
        os.wait()
        return
    with Path(job["outputs"]).with_suffix(".log").open("w") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
    signal.alarm(SECONDS_FOR_A_JOB)
    try:
        run(job)
    except Exception as error:
        print("[ERROR]", error, file=sys.stderr, flush=True)
    finally:
        os._exit(0)


def convert(kind, source, output):
    converter = lite.Converter()
    converter.save_type = lite.ModelType.MINDIR_LITE
    converter.convert(getattr(lite.FmkType, kind), source, str(Path(output).with_suffix("")))


if __name__ == "__main__":
    if sys.argv[1] == "--convert":
        convert(*sys.argv[2:])
    else:
        for listed in json.loads(Path(sys.argv[1]).read_text()):
            run_apart(listed)
