"""What the HTML report shows, as the plain data that its scripts read."""

from groupinfo.planning import Kinship
from groupinfo.report import palette
from groupinfo.report.arena_map import map_arena
from groupinfo.report.captions import ceiling, how_to_read, levels
from groupinfo.report.document import Record
from groupinfo.report.names import printable, shorten
from groupinfo.report.tables import FLAG, NUMBER, TABLES, TEXT, WORD, Table, text_cell
from groupinfo.report.terms import planned_size, terms
from groupinfo.study import Study
from groupinfo.units import format_size

_COLUMN_KINDS = {NUMBER: "number", FLAG: "flag", WORD: "word"}
_LABEL_WIDTH = 64


def figures(study: Study) -> dict[str, str]:
    plan, (arena, persistent, *_) = study.plan, terms(study.plan)
    sizes = {
        arena: plan.arena_bytes,
        **({persistent: plan.persistent_bytes} if plan.persistent_bytes else {}),
        "lower bound": plan.lower_bound_bytes,
        f"greedy planner's {arena}": plan.greedy_bytes,
        "with no reuse": plan.no_reuse_bytes,
        "copied by groups": study.copied_bytes,
    }
    shown = {words: planned_size(plan, size) for words, size in sizes.items()}
    return shown | {"weights": format_size(study.weight_bytes)}


def page_data(study: Study) -> Record:
    return {
        "layout": _layout(study),
        "tables": {name: _table(table(study)) for name, table in TABLES.items()},
        "results": [list(map(printable, step.op.writes)) for step in study.plan.steps],
        "sharing": list(_sharing(study).items()),
    }


def _layout(study: Study) -> Record:
    arena = map_arena(study)
    labels = shorten((block.name for block in arena.blocks if len(block.name) > _LABEL_WIDTH), _LABEL_WIDTH)
    paints: dict[palette.Paint, int] = {}
    blocks = []
    for block in arena.blocks:
        paint = paints.setdefault(palette.paint_of(block), len(paints))
        place = block.low, block.high, block.first, block.last, int(block.grows), int(block.shrinks)
        blocks.append((printable(block.name), labels.get(block.name), block.role, *place, paint))
    return {
        "blocks": blocks,
        "paints": list(paints),
        "outlines": [(palette.outline_colour(family), outline) for family, outline in enumerate(arena.outlines)],
        "key": list(palette.key_to(arena.blocks).items()),
        "notes": how_to_read(arena.blocks),
        "levels": [level._asdict() for level in levels(study)],
        "top": ceiling(study, study.plan.arena_bytes),
        "peak": study.plan.peak_step or 0,
        "colours": {
            "ink": palette.INK,
            "muted": palette.MUTED,
            "rule": palette.RULE,
            "peak": palette.PEAK,
            "live": palette.STRONG.fill,
        },
    }


def _table(table: Table) -> Record:
    """Text columns that are empty throughout are left out."""
    kinds = {column: kind for column, kind in table.columns.items() if kind != TEXT or any(table.values(column))}
    cells = (map(_cell, table.values(column)) for column in kinds)
    return {
        "columns": [
            (column, "word" if column == "shape" else _COLUMN_KINDS.get(kind, "text")) for column, kind in kinds.items()
        ],
        "rows": list(zip(*cells)),
    }


def _cell(value: object) -> object:
    """Numbers and flags stay what they are, so that the page can sort by them."""
    return text_cell(value) if isinstance(value, str | list) else value


def _sharing(study: Study) -> dict[str, str]:
    """How each tensor comes to have another's bytes, other than as a group's member."""
    notes = {}
    for name, place in study.plan.places.items():
        if place.stride:
            notes[printable(name)] = "interleaved: rows of {:,} bytes that start {:,} apart".format(*place.stride)
        elif place.shares and place.shares.how is not Kinship.MEMBER:
            notes[printable(name)] = printable(f"{place.shares.how} {place.shares.host}")
    return notes
