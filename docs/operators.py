"""Write operators.md from the rule table and the readers' tables: python -m docs.operators"""

import textwrap
from pathlib import Path

from groupinfo.exporters.ms.lowering import LOWERINGS
from groupinfo.ops import OPERATORS, Trait
from groupinfo.readers.graphdef.forms import TRANSLATIONS
from groupinfo.readers.mindir.primitives import PRIMITIVES
from groupinfo.readers.onnx import control, networks
from groupinfo.readers.tflite.operators import TRANSLATED_BUILTINS
from groupinfo.schemas.ms_operators import SPELLINGS

PAGE = Path(__file__).with_suffix(".md")

INTRODUCTION = """# Operators

`python -m docs.operators` writes this page from the tables in the code. [Formats](formats.md) says what happens to an
operator that is not listed.

## What the planner and the export know

Readers translate each file's operator types into these *kinds*. `groupinfo.load` gives the kind of every node. Whether
a result really shares bytes also depends on its shapes and on the [target](plans.md#targets).
"""

PROPERTIES = {
    "Views": lambda operator: operator.views,
    "Slices": lambda operator: operator.cuts,
    "Concatenations": lambda operator: operator.joins,
    "In place": lambda operator: {Trait.ELEMENTWISE, Trait.ROW_WISE, Trait.UPDATES}.intersection(operator.traits),
    "Sliding windows and row-by-row products": lambda operator: operator.window or Trait.BY_ROWS in operator.traits,
    "Sizes that can depend on the data": lambda operator: operator.varies,
    "Exported to `.ms`": lambda operator: operator.kind in LOWERINGS,
}


def listed(title, names):
    return f"### {title}\n\n{textwrap.fill(' '.join(f'`{name}`' for name in sorted(set(names))), 120)}\n"


def page():
    onnx = {**networks.TABLES, "": [*networks.TABLES[""], *control.TABLE]}
    types = {
        "GraphDef": TRANSLATIONS,
        **{f"ONNX {domain}".strip(): names for domain, names in onnx.items()},
        "TFLite": TRANSLATED_BUILTINS,
        "MindIR": PRIMITIVES,
        "MindSpore Lite": [spelling.primitive for spelling in SPELLINGS],
    }
    kinds = {
        title: [kind for kind, operator in OPERATORS.items() if has(operator)] for title, has in PROPERTIES.items()
    }
    sections = [listed(title, names) for title, names in kinds.items()]
    sections += ["## Operator types with a rule\n", *(listed(title, names) for title, names in types.items())]
    return "\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
