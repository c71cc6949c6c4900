"""Running a .tflite in the real TFLite Micro."""

import faulthandler
import os
import re
import tempfile
from contextlib import contextmanager

import numpy as np
from msgspec import Struct
from tflite_micro import runtime

from groupinfo.schemas import tflite as schema
from groupinfo.schemas.flatbuffer import Buffer
from tests.support.tflite_files import random_input

AMPLE = 32 << 20


class Run(Struct, frozen=True):
    outputs: list[list[bytes]]
    """The bytes of each output, for each invocation."""
    head: int
    tail: int


@contextmanager
def runtime_log():
    """What the runtime prints, which it does on file descriptor 2. The list is filled when the block ends."""
    text, saved = [], os.dup(2)
    with tempfile.TemporaryFile() as capture:
        os.dup2(capture.fileno(), 2)
        try:
            yield text
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            capture.seek(0)
            text.append(capture.read().decode(errors="replace"))


def run(data, invocations=2, seed=0, arena=AMPLE, refill=True):
    """Invoke a model on seeded random inputs, set only once unless `refill`. RuntimeError if the runtime refuses."""
    main = Buffer(data).root().read(schema.MODEL)["subgraphs"][0].read(schema.SUBGRAPH)
    interpreter = runtime.Interpreter.from_bytes(bytes(data), arena_size=arena)
    rng, outputs = np.random.default_rng(seed), []
    for invocation in range(invocations):
        for index in range(len(main["inputs"] or ()) if refill or not invocation else 0):
            details = interpreter.get_input_details(index)
            interpreter.set_input(random_input(rng, tuple(details["shape"]), details["dtype"]), index)
        interpreter.invoke()
        outputs.append([interpreter.get_output(index).tobytes() for index in range(len(main["outputs"]))])
    with runtime_log() as log:
        interpreter.print_allocations()
    head, tail = (int(re.search(rf"Arena allocation {part} (\d+)", log[0])[1]) for part in ("head", "tail"))
    return Run(outputs, head, tail)


def loads(data, arena=AMPLE):
    """Whether the model runs in an arena of this size. A child tries, as a full arena can crash the runtime."""
    child = os.fork()
    if child == 0:
        try:
            faulthandler.disable()
            with runtime_log():
                run(data, invocations=1, arena=arena)
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0
