"""Print every table of docs/benchmarks.md, or only those named: python -m benchmarks [NAME ...]"""

import compileall
import sys
import sysconfig
from importlib import import_module
from pathlib import Path

import groupinfo

BENCHMARKS = (
    "arenas", "onnx_standard", "placer", "tflite_micro", "tiling", "graphdef_models", "onnx_models",
    "ms_export", "plotting", "interfaces", "scaling",
)  # fmt: skip

# Without bytecode, a process spends longer compiling its imports than running them.
for folder in (Path(groupinfo.__file__).parent, sysconfig.get_path("purelib")):
    compileall.compile_dir(folder, quiet=2)

for name in sys.argv[1:] or BENCHMARKS:
    benchmark = import_module(f"benchmarks.{name}")
    print(f"{name}: {benchmark.__doc__}\n")
    benchmark.run()
