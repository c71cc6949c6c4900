"""Text that is set only where it fits. That is decided at each drawing, so it holds at any size and zoom."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, takewhile
from typing import Any, Literal, NamedTuple

from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Text
from matplotlib.transforms import Bbox, IdentityTransform

from groupinfo.report.names import GAP, could_stand_for, printable, shorten
from groupinfo.report.palette import INK

NAME = "{name}"
"""Stands for a label's name in its wordings."""

CHARACTER_WIDTH = 0.56
"""Of an average character, as a share of the font's size."""

_NAME_WIDTHS = (72, 60, 52, 44, 40, 36, 32, 28, 24, 21, 18)
_CHARACTERS_PER_GAP = 15
_MARGIN_POINTS = 2.0
_WIDE_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Hiragino Sans GB", "Microsoft YaHei")


type Across = Literal["left", "center", "right"]


class Spot(NamedTuple):
    """A box in data coordinates, and where in it the text goes."""

    left: float
    bottom: float
    right: float
    top: float
    across: Across = "center"
    up: Literal["bottom", "center", "top"] = "center"
    upright: bool = False


class Label(NamedTuple):
    wordings: Sequence[str]
    """Best first. The name is shortened to the room that the rest of its line leaves."""
    spots: Sequence[Spot]
    name: str = ""
    size: float = 7
    colour: str = INK
    backdrop: str | None = None
    bold: bool = False


def literally(text: str) -> dict[str, Any]:
    """The arguments for a `Text` that shows this as it stands: no maths, and a code for a character with no glyph."""
    text, families = "\n".join(map(printable, text.split("\n"))), ["sans-serif"]
    if missing := _not_in("sans-serif", {char for char in text if not char.isascii()}):
        installed = font_manager.get_font_names()
        if family := next((family for family in _WIDE_FONTS if family in installed), None):
            families.append(family)
            missing = _not_in(family, missing)
        text = "".join(char.encode("unicode_escape").decode() if char in missing else char for char in text)
    return {"text": text, "family": families, "parse_math": False, "usetex": False}


def _not_in(family: str, characters: set[str]) -> set[str]:
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[family])))
    return {char for char in characters if not font.get_char_index(ord(char))}


class Lettering(Artist):
    """The labels of one Axes, most important first. One that does not fit, or would touch another, is left out."""

    def __init__(self, ax: Axes, labels: Iterable[Label]) -> None:
        super().__init__()
        self._ax, self._labels = ax, list(labels)
        self._shown: list[Text] = []
        self._shortened = cache(partial(shorten, [label.name for label in self._labels if label.name]))
        self.set(zorder=6, in_layout=False)
        ax.add_artist(self)

    def get_children(self) -> list[Artist]:
        return list(self._shown)

    def draw(self, renderer: RendererBase) -> None:
        self._shown, taken = [], list[Bbox]()
        for label in self._labels:
            for text in self._fitting(label, renderer):
                extent = text.get_window_extent(renderer)
                if not extent.count_overlaps(taken):
                    taken.append(extent.padded(_pixels(_MARGIN_POINTS / 2, renderer)))
                    self._shown.append(text)
                    text.draw(renderer)
                    break

    def _fitting(self, label: Label, renderer: RendererBase) -> Iterator[Text]:
        rooms = [(spot, room) for spot in label.spots if (room := self._room(spot, renderer))]
        for wording in label.wordings:
            for spot, room in rooms:
                if text := self._set(label, wording, spot, room, renderer):
                    yield text

    def _room(self, spot: Spot, renderer: RendererBase) -> Bbox | None:
        (x0, y0), (x1, y1) = self._ax.transData.transform([spot[:2], spot[2:4]])
        visible, margin = self._ax.bbox, _pixels(_MARGIN_POINTS, renderer)
        left, right = max(min(x0, x1), visible.x0) + margin, min(max(x0, x1), visible.x1) - margin
        bottom, top = max(min(y0, y1), visible.y0) + margin / 2, min(max(y0, y1), visible.y1) - margin / 2
        return Bbox.from_extents(left, bottom, right, top) if left < right and bottom < top else None

    def _set(self, label: Label, wording: str, spot: Spot, room: Bbox, renderer: RendererBase) -> Text | None:
        em, lines = _pixels(label.size, renderer), wording.split("\n")
        length, depth = (room.height, room.width) if spot.upright else (room.width, room.height)
        characters = int(length / (em * CHARACTER_WIDTH * 0.92))
        if depth < em * len(lines) * 0.95 or any(len(line.replace(NAME, "")) > characters for line in lines):
            return None
        for words in self._named(wording, label.name, characters):
            text = self._text(label, words, spot, room)
            extent = text.get_window_extent(renderer)
            if extent.width <= room.width and extent.height <= room.height:
                return text
        return None

    def _named(self, wording: str, name: str, characters: int) -> Iterable[str]:
        """The wording with ever shorter forms of the name, from the longest that might fit."""
        if NAME not in wording:
            return [wording]
        room = characters - max(len(line) - len(NAME) for line in wording.split("\n") if NAME in line)
        whole = [printable(name)] if len(name) <= min(room, _NAME_WIDTHS[0]) else []
        shorter = (self._shortened(width)[name] for width in _NAME_WIDTHS if width <= room and width < len(name))
        telling = takewhile(lambda form: _still_tells(form, name), shorter)
        return (wording.replace(NAME, form) for form in chain(whole, telling))

    def _text(self, label: Label, words: str, spot: Spot, room: Bbox) -> Text:
        shares = {"left": 0, "bottom": 0, "center": 0.5, "right": 1, "top": 1}
        text = Text(
            room.x0 + room.width * shares[spot.across],
            room.y0 + room.height * shares[spot.up],
            horizontalalignment=spot.across,
            verticalalignment=spot.up,
            rotation=90 * spot.upright,
            fontsize=label.size,
            fontweight="bold" if label.bold else "normal",
            color=label.colour,
            bbox=label.backdrop and {"facecolor": label.backdrop, "linewidth": 0, "pad": 0.4},
            transform=IdentityTransform(),
            **literally(words),
        )
        text.set_figure(self._ax.figure)
        return text


def _still_tells(short: str, name: str) -> bool:
    """Not if it is mostly gaps, or if only a number tells it from the others."""
    return could_stand_for(short, name) and len(short) >= short.count(GAP) * _CHARACTERS_PER_GAP


def _pixels(points: float, renderer: RendererBase) -> float:
    return float(renderer.points_to_pixels(points))  # type: ignore[arg-type]
