"""The colours of every picture. Fills differ in lightness or in hatching too, so that they survive greyscale."""

from typing import NamedTuple

from groupinfo.report.arena_map import Block

INK = "#1f2933"
MUTED = "#5f6b78"
RULE = "#c9d0d8"
GROUND = "#f4f6f8"
PEAK = "#c2255c"
OVER = "#c92a2a"
WITHIN = "#2b7a3d"


class Paint(NamedTuple):
    fill: str
    edge: str
    hatch: str | None = None
    """In matplotlib's notation, drawn in the colour of the edge."""


QUIET = Paint("#e3e7ec", "#9aa5b1")
STRONG = Paint("#c3cbd4", "#73808e")
COPIED = Paint("#fdebd3", "#c9700f", "/////")
_SCRATCH = Paint("#ffffff", "#73808e", "....")
_BODY = Paint("#e3e7ec", "#73808e", "....")

# Each family has a fill, an outline, and a tint for room that is reserved but not yet written.
_FAMILIES = (
    ("#7db0e0", "#17497c", "#e4eff9"),
    ("#74c0a6", "#11573f", "#e2f3ed"),
    ("#b3a2dd", "#4a3387", "#efebf8"),
    ("#aebc68", "#4b5711", "#f0f3df"),
    ("#de9cb9", "#7d2a4f", "#f9e9f0"),
)


def outline_colour(family: int) -> str:
    return _FAMILIES[family % len(_FAMILIES)][1]


def family_paint(family: int, reserved: bool = False) -> Paint:
    fill, outline, tint = _FAMILIES[family % len(_FAMILIES)]
    return Paint(tint, tint) if reserved else Paint(fill, outline)


ZERO_COPY = family_paint(0)

_BY_ROLE = {"tensor": QUIET, "boundary": STRONG, "scratch": _SCRATCH, "body": _BODY}
_ROLE_WORDS = {"tensor": "tensor", "boundary": "input or output", "scratch": "scratch", "body": "branch or loop"}


def paint_of(block: Block) -> Paint:
    if block.family is None:
        return COPIED if block.copied else _BY_ROLE.get(block.role, QUIET)
    paint = family_paint(block.family, block.role == "reserved")
    return paint._replace(hatch=COPIED.hatch) if block.copied else paint


def key_to(blocks: list[Block]) -> dict[str, Paint]:
    """The legend for some of an arena's blocks: only what occurs among them."""
    roles = {block.role for block in blocks if block.family is None and not block.copied}
    key = {words: _BY_ROLE[role] for role, words in _ROLE_WORDS.items() if role in roles}
    if (family := next((block.family for block in blocks if block.family is not None), None)) is not None:
        key["zero-copy group"] = family_paint(family)
        if any(block.role == "reserved" for block in blocks):
            key["reserved for it"] = family_paint(family, reserved=True)
    if any(block.copied and block.family is None for block in blocks):
        key["copied group"] = COPIED
    if both := next((block for block in blocks if block.copied and block.family is not None), None):
        key["partly copied"] = paint_of(both)
    return key
