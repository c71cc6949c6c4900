"""Damaged copies of a model's file, and what groupinfo makes of them.

`python -m tests.support.mutations COUNT FILE...` prints the tally and each kind of fault, with a seed that shows it.
"""

import json
import random
import re
import signal
import struct
import sys
import tempfile
import traceback
from collections import Counter
from importlib import import_module
from pathlib import Path

from groupinfo.errors import GroupInfoError, UnsafePlanError
from groupinfo.inference import infer
from groupinfo.planning import TARGETS, PlanOptions
from groupinfo.readers import read
from groupinfo.report.document import document, to_json
from groupinfo.study import Study

_SECONDS = 10
"""Of CPU time, after which one file counts as a hang."""

_NUMBERS = (0, 1, 2, 3, 4, 7, -1, -2, 64, 255, 2**16, 2**31 - 1, -(2**31), 2**32, 2**62, 2**63 - 1, -(2**63))
_MESSAGES = {"graphdef": ("tensorflow", "GraphDef"), "onnx": ("onnx", "Model"), "mindir": ("mindir", "Model")}
_WORD = re.compile(rb'"[^"\n]*"|-?\w+|[{}]')


class Mutator:
    """Nearly all of a file is weights, and a changed byte in a protobuf seldom parses. So it aims at the graph."""

    def __init__(self, path):
        self._original, self._message = path.read_bytes(), None
        model = read(path)
        self._spots = self._outside_weights(model)
        self._edits = [self._edit_bytes]
        if path.suffix == ".pbtxt":
            self._edits += [self._edit_words] * 2
        elif model.format in _MESSAGES:
            schema, name = _MESSAGES[model.format]
            self._message = getattr(import_module(f"groupinfo.schemas.{schema}").messages, name)
            self._edits += [self._edit_fields] * 2

    def mutant(self, seed):
        rng = random.Random(seed)
        return rng.choice(self._edits)(rng, rng.choice((1, 1, 2, 4)))

    def _outside_weights(self, model):
        is_graph = bytearray(b"\1") * len(self._original)
        for tensor in model.main.tensors.values():
            raw = tensor.data.array().tobytes() if tensor.data and 32 < tensor.data.cost < 2**24 else b""
            if (start := self._original.find(raw)) >= 0:
                is_graph[start : start + len(raw)] = bytes(len(raw))
        return [position for position, flag in enumerate(is_graph) if flag]

    def _edit_bytes(self, rng, times):
        data = bytearray(self._original)
        for position in sorted(rng.choices(self._spots, k=times), reverse=True):
            word, other = position & ~3, rng.choice(self._spots) & ~3
            match rng.randrange(10):
                case 0 | 1:
                    data[position] ^= 1 << rng.randrange(8)
                case 2 | 3:
                    data[position] = rng.randrange(256)
                case 4 | 5 | 6:
                    data[word : word + 4] = struct.pack("<I", rng.choice(_NUMBERS) % 2**32)
                case 7 | 8:
                    data[word : word + 4] = self._original[other : other + 4]
                case _:
                    data[position + 1 : position + rng.choice((1, 9, len(data)))] = rng.randbytes(rng.randrange(3))
        return bytes(data)

    def _edit_words(self, rng, times):
        text = self._original
        for _ in range(times):
            words = list(_WORD.finditer(text))
            old = rng.choice(words)
            alike = [word[0] for word in words if word[0][:1] == old[0][:1]]
            new = b"%d" % rng.choice(_NUMBERS) if old[0][-1:].isdigit() else rng.choice([*alike, b""])
            text = text[: old.start()] + new + text[old.end() :]
        return text

    def _edit_fields(self, rng, times):
        root = self._message.FromString(self._original)
        for _ in range(times):
            fields = list(_fields(root))
            message, field = rng.choice(fields)
            peers = [getattr(other, field.name) for other, same in fields if same is field]
            _edit_field(rng, message, field, rng.choice(peers))
        return root.SerializeToString()


def _fields(message):
    """Every field that is set, at any depth, with the message that it is in."""
    for field, value in message.ListFields():
        yield message, field
        if field.message_type:
            for child in value.values() if hasattr(value, "values") and not _is_message(value) else _listed(value):
                yield from _fields(child) if _is_message(child) else ()


def _is_message(value):
    return hasattr(value, "ListFields")


def _listed(value):
    return value if hasattr(value, "extend") else [value]


def _edit_field(rng, message, field, peer):
    """Drop a field or an item of it, or give it an extreme number or what the same field holds elsewhere."""
    value = getattr(message, field.name)
    new = rng.choice(_listed(peer))
    if type(new) is int and rng.random() < 0.6:
        bits = 64 if field.cpp_type == field.CPPTYPE_INT64 else 32
        new = rng.choice([number for number in _NUMBERS if -(2 ** (bits - 1)) <= number < 2 ** (bits - 1)])
    if hasattr(value, "extend"):
        index, action = rng.randrange(len(value)), rng.choice(("add", "drop", "replace", "replace"))
        if action != "drop":
            value.insert(index + 1, new)
        if action != "add":
            del value[index]
    elif field.message_type and not _is_message(value):
        del value[rng.choice(sorted(value))]
    elif field.message_type or rng.random() < 0.2:
        message.ClearField(field.name)
    else:
        setattr(message, field.name, new)


def _outcome(path, seed):
    signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS)
    try:
        options = PlanOptions([None, *TARGETS][seed % (len(TARGETS) + 1)], overlap=seed % 3 == 0)
        json.loads(to_json(document(Study.of(infer(read(path)), options))))
    except Exception as error:
        if isinstance(error, GroupInfoError) and not isinstance(error, UnsafePlanError):
            return "refusals", None
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "groupinfo" in frame.filename]
        return f"{type(error).__name__} at {frames[-1].filename}:{frames[-1].lineno}", str(error)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return "results", None


def _hang(*_):
    raise RuntimeError("it hangs")


def main(count, paths):
    signal.signal(signal.SIGVTALRM, _hang)
    tally, faults = Counter(results=0, refusals=0), {}
    with tempfile.TemporaryDirectory() as folder:
        for path in paths:
            mutator, copy = Mutator(path), Path(folder, path.name)
            for seed in range(count):
                copy.write_bytes(mutator.mutant(seed))
                outcome, message = _outcome(copy, seed)
                tally[outcome] += 1
                if message is not None:
                    faults.setdefault(outcome, f"{path.name}, seed {seed}: {message:.200}")
    print(json.dumps({"tally": tally, "faults": faults}, indent=1))


if __name__ == "__main__":
    main(int(sys.argv[1]), map(Path, sys.argv[2:]))
