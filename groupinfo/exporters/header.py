"""A plan as a C header: the arena's size, the order of the steps and each tensor's offset."""

import re
from string import Template
from typing import BinaryIO

from groupinfo.errors import ExportError
from groupinfo.graph.names import unique_names
from groupinfo.planning import Plan
from groupinfo.report.names import printable
from groupinfo.study import Study

_LONGEST_IDENTIFIER = 120

_HEADER = Template("""\
/* A memory plan, written by groupinfo for the target $target.
 * It holds only if the operators run in the order of ${name}_steps.$overlap
 * Not included: $leaves_out. */
#ifndef ${NAME}_GROUPINFO_H
#define ${NAME}_GROUPINFO_H

#include <stddef.h>

#define ${NAME}_ARENA_BYTES $arena
#define ${NAME}_PERSISTENT_BYTES $persistent /* kept between runs, beside the arena */
#define ${NAME}_TOTAL_BYTES $total
#define ${NAME}_ALIGNMENT $align
#define ${NAME}_TENSOR_COUNT $tensor_count
#define ${NAME}_STEP_COUNT $step_count

$offsets
typedef struct {
    const char *name;
    size_t offset, bytes;
    size_t row_bytes, row_stride; /* 0, unless its rows are interleaved with those of other tensors */
} ${name}_tensor;

typedef struct {
    const char *name, *op;
    long parent; /* the index of the branch or loop that it runs in, or -1 */
    int body;    /* which of that parent's bodies */
} ${name}_step;

/* Each list ends with an entry whose name is NULL. */
static inline const ${name}_tensor *${name}_tensors(void) {
    static const ${name}_tensor tensors[] = {
$tensors        {NULL, 0, 0, 0, 0},
    };
    return tensors;
}

static inline const ${name}_step *${name}_steps(void) {
    static const ${name}_step steps[] = {
$steps        {NULL, NULL, -1, 0},
    };
    return steps;
}

#endif
""")
_OVERLAP = "\n * Outputs overlap their inputs: every kernel must run front to back, on one thread."


def write_header(study: Study, stream: BinaryIO, prefix: str) -> None:
    """Every name in the header starts with `prefix`, so that the plans of several models can be included together."""
    plan = study.plan
    if not plan.complete:
        raise ExportError(f"the plan is not complete: {plan.unknown}")
    name = _identifier(prefix).lower()
    name = name if name[:1].isalpha() else f"plan_{name}".rstrip("_")
    placed = [(tensor, plan.places[tensor.name]) for tensor in study.tensors if tensor.name in plan.places]
    macros = unique_names((_identifier(tensor.name) for tensor, _ in placed), "tensor")
    steps: list[str] = []
    _list_steps(plan, steps)
    text = _HEADER.substitute(
        name=name,
        NAME=name.upper(),
        target=plan.target,
        overlap=_OVERLAP if plan.options.overlap else "",
        leaves_out=_in_comment(plan.leaves_out),
        arena=plan.arena_bytes,
        persistent=plan.persistent_bytes,
        total=plan.total_bytes,
        align=plan.options.align,
        tensor_count=len(placed),
        step_count=len(steps),
        offsets="".join(f"#define {name.upper()}_OFFSET_{m} {place.offset}\n" for m, (_, place) in zip(macros, placed)),
        tensors="".join(
            _entry(t.name, place.offset, t.footprint or 0, *(place.stride or (0, 0))) for t, place in placed
        ),
        steps="".join(steps),
    )
    stream.write(text.encode())


def _list_steps(plan: Plan, entries: list[str], parent: int = -1, body: int = 0) -> None:
    for step in plan.steps:
        index = len(entries)
        entries.append(_entry(step.op.name, step.op.type, parent, body))
        for call in range(len(step.op.calls)):
            if inner := plan.bodies.get((step.op.name, call)):
                _list_steps(inner, entries, index, call)


def _entry(*fields: str | int) -> str:
    return f"        {{{', '.join(_literal(field) if isinstance(field, str) else str(field) for field in fields)}}},\n"


def _identifier(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", name)[:_LONGEST_IDENTIFIER].strip("_")


def _in_comment(text: str) -> str:
    """The text can name the model's operators, and nothing in those may open or close a comment."""
    return printable(text).replace("*", r"\x2a")


def _literal(text: str) -> str:
    """Octal escapes, because a hexadecimal one swallows the digits after it. A question mark could start a trigraph."""
    data = re.sub(rb'[^ -~]|["\\?]', lambda match: b"\\%03o" % ord(match[0]), text.encode(errors="backslashreplace"))
    return f'"{data.decode()}"'
