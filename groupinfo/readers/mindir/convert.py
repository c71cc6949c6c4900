"""Converters from a primitive's settings to our attributes, for those that are not simply passed on.

A converter gives None if our kind cannot hold this use of the primitive. The result then keeps the shape in the file.
"""

from collections.abc import Callable, Mapping
from typing import Any

from groupinfo.readers.tables import Attrs, resize_attrs, sized_as

type Settings = Mapping[str, Any]
type Converter = Callable[[Settings], Attrs | None]

RANK = "rank of the first operand"
"""A setting of every primitive. None if the file does not say."""
RESULTS = "number of results"
"""A setting of every primitive."""

_INDEX_TYPES = ("int32", "int64", 3, 4)
"""By name and by number. With any other `argmax_type`, a pool's second result is a mask in one device's layout."""


def _channels_last(settings: Settings) -> bool:
    return settings.get("format", settings.get("data_format")) in (1, "NHWC", "NDHWC")


def _spatial(values: int | tuple[int, ...], rank: int = 2) -> tuple[int, ...]:
    """One number for each spatial axis. Even for NHWC data, a full list has those last."""
    listed = values if isinstance(values, tuple) else (values,)
    return listed * rank if len(listed) == 1 else listed[-rank:]


def _padding(settings: Settings) -> str | tuple[tuple[int, int], ...]:
    mode = settings["pad_mode"]
    mode = mode.lower() if isinstance(mode, str) else ("pad", "same", "valid")[mode]
    if mode in ("same", "valid"):
        return str(mode)
    pads = settings.get("pad_list") or settings["pad"]
    return tuple(zip(pads[::2], pads[1::2]))


def convolution(layout: str, rank: int = 2) -> Converter:
    return lambda settings: {
        "channels_last": _channels_last(settings),
        "filter_layout": f"{layout[0]}S{layout[1]}" if _channels_last(settings) else f"{layout}S",
        "strides": _spatial(settings.get("stride") or settings["strides"], rank),
        "dilations": _spatial(settings.get("dilation") or settings.get("dilations", 1), rank),
        "padding": _padding(settings),
        "groups": settings.get("group", 1),
    }


def pool(settings: Settings) -> Attrs | None:
    if _channels_last(settings):  # Releases disagree on where the window's axes then are.
        return None
    return {
        "channels_last": False,
        "kernel": _spatial(settings["kernel_size"]),
        "strides": _spatial(settings["strides"]),
        "padding": _padding(settings),
        "counts_padding": False,
    }


def _pairs(pads: int | tuple[int, ...], rank: int) -> tuple[tuple[int, int], ...]:
    return tuple((pad, pad) for pad in _spatial(pads, rank))


def padded_pool(rank: int) -> Converter:
    """A pool with PyTorch's settings, which its primitives spell in several ways."""

    def converter(settings: Settings) -> Attrs | None:
        if settings.get("divisor_override") or settings.get("argmax_type", "int64") not in _INDEX_TYPES:
            return None
        kernel = settings.get("ksize") or settings["kernel_size"]
        padding = _pairs(settings["pads"], rank) if "pads" in settings else _padding(settings)
        return {
            "channels_last": False,
            "kernel": _spatial(kernel, rank),
            "strides": _spatial(settings["strides"] or kernel, rank),
            "dilations": _spatial(settings.get("dilation", 1), rank),
            "padding": padding,
            "ceil": bool(settings.get("ceil_mode")),
            "counts_padding": isinstance(padding, tuple) and bool(settings.get("count_include_pad")),
        }

    return converter


def adaptive_pool(rank: int) -> Converter:
    def converter(settings: Settings) -> Attrs:
        sizes = _spatial(settings["output_size"], rank)
        if sizes == (1,) * rank and settings[RANK] == rank + 2:
            return {"channels_last": False}
        changed = {axis - rank: size for axis, size in enumerate(sizes) if size not in (None, -1)}
        return sized_as("resize", {"axes": tuple(changed), "sizes": tuple(changed.values())})

    return converter


def padded_convolution(rank: int) -> Converter:
    def converter(settings: Settings) -> Attrs | None:
        if settings[RANK] != rank + 2:  # It may also take one image, without a batch.
            return None
        return {
            "channels_last": False,
            "filter_layout": "OIS",
            "strides": _spatial(settings["stride"], rank),
            "dilations": _spatial(settings["dilation"], rank),
            "padding": _pairs(settings["padding"], rank),
        }

    return converter


def transposed_convolution_3d(settings: Settings) -> Attrs | None:
    attrs = convolution("IO", rank=3)(settings) or {}
    # Without padding, MindSpore also covers the gap after the last window, which our kind does not.
    return None if attrs["padding"] == "valid" else {**attrs, "output_padding": _spatial(settings["output_padding"], 3)}


def pad_from_last(mode: str) -> Converter:
    def converter(settings: Settings) -> Attrs:
        pads = settings["paddings"]
        return {"pads": pads, "axes": tuple(-1 - axis for axis in range(len(pads) // 2)), "mode": mode}

    return converter


def pad_v3(settings: Settings) -> Attrs | None:
    # For Ascend, some releases list every axis and start from the first. The file does not say which it does.
    if not settings.get("paddings_contiguous", True) or len(settings["paddings"]) >= 2 * (settings[RANK] or 0):
        return None
    return pad_from_last("wrap" if settings["mode"] == "circular" else settings["mode"])(settings)


def blocks(kind: str, theirs: str, ours: str) -> Converter:
    """MindSpore's blocks cover the last axes, and ours those after the batch."""

    def converter(settings: Settings) -> Attrs | None:
        if settings[RANK] is None:
            return None
        block, margins = settings["block_shape"], settings[theirs]
        whole = settings[RANK] - 1 - len(block)
        return sized_as(kind, {"block": (1,) * whole + block, ours: ((0, 0),) * whole + margins})

    return converter


def flatten(settings: Settings) -> Attrs | None:
    if not (rank := settings[RANK]) or settings["end_dim"] % rank != rank - 1:
        return None
    return {"shape": (0,) * (settings["start_dim"] % rank) + (-1,), "copy_zeros": True}


def swap_axes(settings: Settings) -> Attrs | None:
    if not settings[RANK]:
        return None
    order, a, b = list(range(settings[RANK])), settings["dim0"], settings["dim1"]
    order[a], order[b] = order[b], order[a]
    return {"perm": tuple(order)}


def split_by_size(settings: Settings) -> Attrs:
    return {"sizes": (settings["split_size"],) * (settings[RESULTS] - 1) + (-1,)}


def chunk(settings: Settings) -> Attrs | None:
    return {"uneven": True} if settings["chunks"] == settings[RESULTS] else None


def narrow(settings: Settings) -> Attrs | None:
    return {"begin": settings["start"]} if settings["start"] >= 0 else None


def last_axes_norm(settings: Settings) -> Attrs:
    return {"axis": -len(settings["normalized_shape"])}


def transposes(settings: Settings) -> Attrs:
    return {name: bool(settings.get(name)) for name in ("transpose_a", "transpose_b")}


def bias_add(settings: Settings) -> Attrs:
    return {"axis": -1 if _channels_last(settings) else 1}


def batch_norm(settings: Settings) -> Attrs:
    return {**bias_add(settings), "training": bool(settings.get("is_training"))}


def reduction(settings: Settings) -> Attrs:
    return {"empty_is_all": not settings.get("skip_mode")}


def same_type_reduction(settings: Settings) -> Attrs | None:
    return None if settings.get("dtype") else {"empty_is_all": True}


def softmax(settings: Settings) -> Attrs | None:
    axes = settings.get("axis", -1)
    if isinstance(axes, tuple):
        return {"axis": axes[0]} if len(axes) == 1 else None
    return {"axis": axes}


def squeeze(settings: Settings) -> Attrs:
    return {"axes": None if settings.get("axis") == () else settings.get("axis")}


def resize(method: str) -> Converter:
    return lambda settings: resize_attrs(
        method, (2, 3), bool(settings.get("align_corners")), bool(settings.get("half_pixel_centers"))
    )


def lrn(settings: Settings) -> Attrs:
    return {"channels_last": False, "size": 2 * settings["depth_radius"] + 1}


def only_if(name: str, usual: Any) -> Converter:
    return lambda settings: {} if settings.get(name, usual) == usual else None


def needs(name: str, then: Converter = lambda _: {}) -> Converter:
    return lambda settings: None if settings.get(name) is None else then(settings)


def scaled_operand(settings: Settings) -> Attrs:
    return {} if settings.get("alpha", 1) == 1 else {"kind": "map"}
