"""The head that the real TFLite Micro allocates, before and after a plan is exported."""

from pathlib import Path
from statistics import geometric_mean

from benchmarks.measure import print_table
from tests.runtimes import corpus, tflm
from tests.support.tflite_files import exported, sized


def _heads(data):
    planned = [exported(sized(data), overlap=overlap)[0] for overlap in (False, True)]
    return [tflm.run(file, invocations=1).head for file in (data, *planned)]


def run() -> None:
    files = {Path(name).stem.removesuffix("_int8"): corpus.contents(name) for name in corpus.names("tflite/*.tflite")}
    heads = {name: _heads(data) for name, data in files.items() if tflm.loads(data)}
    gains = [f"{geometric_mean(row[0] / row[column] for row in heads.values()):.3f}x" for column in (1, 2)]
    rows = [(name, *(f"{head:,}" for head in row)) for name, row in heads.items()]
    print_table(["model", "no plan", "default", "`--overlap`"], [*rows, ("smaller, geometric mean", "", *gains)])
