"""Recognising a format by content."""

from pathlib import Path


def detect(data: bytes, path: Path | None) -> str:
    if data[4:8] == b"TFL3":
        return "tflite"
    if data[4:8] == b"MSL2":
        return "ms"
    if data[:1] == b"\x0a" and b"\x12\x09MindSpore" in data[:64]:
        return "mindir"
    if data[:1] == b"\x08" and data[1:2] != b"\x01":
        return "onnx"
    return "graphdef"
