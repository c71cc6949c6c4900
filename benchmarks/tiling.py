"""What `--tile` gains on the corpus's image models, as the real TFLite Micro measures it."""

import tempfile
from pathlib import Path
from statistics import fmean, geometric_mean

from benchmarks.measure import GROUPINFO, measure, print_table
from groupinfo.tiling.survey import count_macs
from tests.runtimes import corpus, tflm
from tests.support.tflite_files import sized

_NAMES = (
    "yolo_tiny_192 mobilenet_v2_035_224 ssd_slim densenet unet squeezenet patch_cnn mlperf_vww mlperf_resnet8 yolo_csp"
)
IMAGE_MODELS = [f"tflite/{name}_int8.tflite" for name in _NAMES.split()]


def run() -> None:
    rows, heads, totals, extras = [], [], [], []
    with tempfile.TemporaryDirectory() as folder:
        for name in IMAGE_MODELS:
            source, target = corpus.unpack(name, folder), Path(folder) / "tiled.tflite"
            cost = measure([GROUPINFO, "export", source, "--tile", "-o", target])
            files = source.read_bytes(), target.read_bytes()
            before, after = map(tflm.run, files)
            if after.outputs != before.outputs:
                raise RuntimeError(f"{name} gives other outputs once it is tiled")
            old, new = (sized(data).main for data in files)
            heads.append(before.head / after.head)
            totals.append((before.head + before.tail) / (after.head + after.tail))
            extras.append(count_macs(new) / count_macs(old) - 1)
            arenas = (f"{arena.head:,} + {arena.tail:,}" for arena in (before, after))
            growth = f"{len(old.ops)} to {len(new.ops)}", f"+{(len(files[1]) - len(files[0])) / 1000:.0f}"
            rows.append(
                [
                    source.stem.removesuffix("_int8"),
                    *arenas,
                    *_gains(heads[-1], totals[-1], extras[-1]),
                    *growth,
                    f"{cost.seconds:.1f}",
                ]
            )
    rows.append(["mean", "", "", *_gains(geometric_mean(heads), geometric_mean(totals), fmean(extras)), "", "", ""])
    gains = "head gain", "total gain", "extra MACs"
    print_table(["model", "head + tail", "tiled", *gains, "operators", "file, KB", "export, s"], rows)


def _gains(head: float, total: float, extra: float) -> tuple[str, ...]:
    return f"{head:.2f}x", f"{total:.2f}x", f"{extra:.1%}"
