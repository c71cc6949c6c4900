"""The corpus of real models, which lives beside the repository or at $GROUPINFO_SHARED."""

import gzip
import json
import os
import tarfile
from pathlib import Path

SHARED = Path(os.environ.get("GROUPINFO_SHARED", Path(__file__).resolve().parents[3] / "shared"))
CORPUS = SHARED / "corpus"


def names(pattern):
    """The models that match a pattern such as `tflite/*.tflite`. A missing corpus is an error, not an empty list."""
    found = sorted(str(path.relative_to(CORPUS)).removesuffix(".gz") for path in CORPUS.glob(f"{pattern}.gz"))
    assert found, f"no {pattern} under {CORPUS}"
    return found


def contents(name):
    return gzip.decompress((CORPUS / f"{name}.gz").read_bytes())


def unpack(name, folder):
    """Write one model into a folder, and return its path."""
    packed = CORPUS / f"{name}.gz"
    if name.endswith(".tar"):
        with tarfile.open(packed) as archive:
            archive.extractall(folder, filter="data")
        return next(Path(folder).rglob("saved_model.pb")).parent
    path = Path(folder) / Path(name).name
    path.write_bytes(contents(name))
    return path


def truth(name):
    return json.loads(gzip.decompress((CORPUS / f"{name}.truth.json.gz").read_bytes()))
