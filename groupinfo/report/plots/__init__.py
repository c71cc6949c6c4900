"""Pictures of a study. matplotlib is loaded only when one is drawn."""

from importlib import import_module
from itertools import chain
from typing import TYPE_CHECKING, BinaryIO, Protocol, cast

from groupinfo.errors import UsageError
from groupinfo.report.plots.view import StepRange, View
from groupinfo.report.wording import model_name
from groupinfo.study import Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KINDS = ("layout", "groups", "timeline", "graph")
"""Each is a module of this package."""

_TIMELESS = {"png": {"Software": None}, "svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}
FORMATS = tuple(_TIMELESS)

# Text stays text that can be searched and edited, and SVG ids do not change from run to run.
_FILE_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "groupinfo"}
_STYLE = {"hatch.linewidth": 0.5}


class _Kind(Protocol):
    def inches(self, view: View) -> tuple[float, float]: ...

    def draw(self, view: View, ax: Axes) -> None: ...


def draw(
    study: Study, kind: str = "layout", ax: Axes | None = None, steps: StepRange | None = None, group: str | None = None
) -> Axes:
    """Draw on `ax`, or on a new pyplot figure. `steps` (first, last) or the name of a `group` narrows the view."""
    view, picture = View.of(study, steps, group), _picture(kind)

    import matplotlib.style

    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=picture.inches(view), layout="constrained")
    with matplotlib.style.context(_STYLE):
        picture.draw(view, ax)
    return ax


def save(
    study: Study,
    stream: BinaryIO,
    format: str,
    kind: str = "layout",
    steps: StepRange | None = None,
    group: str | None = None,
    dpi: int = 150,
) -> None:
    """Write one picture. The bytes depend on neither the time nor the user's matplotlib settings."""
    if format not in FORMATS:
        raise UsageError(f"a picture cannot be written as {format}; choose {', '.join(FORMATS)}")
    view, picture = View.of(study, steps, group), _picture(kind)

    import matplotlib.style
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    fonts = {"pdf.fonttype": _pdf_font_type(study)} if format == "pdf" else {}
    with matplotlib.style.context(["default", _STYLE, _FILE_STYLE, fonts]):
        figure = Figure(picture.inches(view), dpi, layout=ConstrainedLayoutEngine(w_pad=0.15, h_pad=0.12))
        picture.draw(view, figure.add_subplot())
        figure.savefig(stream, format=format, metadata=_TIMELESS[format])


def _pdf_font_type(study: Study) -> int:
    """TrueType, as publishers ask. But matplotlib embeds the usual Chinese fonts validly only as Type 3."""
    ops = (op for network in study.model.main.walk() for op in network.ops)
    names = chain([model_name(study.model)], study.model.main.inputs, *((op.name, op.type, *op.outputs) for op in ops))
    return 42 if all(name.isascii() for name in names) else 3


def _picture(kind: str) -> _Kind:
    if kind not in KINDS:
        raise UsageError(f"there is no plot of kind {kind}; choose {', '.join(KINDS)}")
    return cast(_Kind, import_module(f"{__name__}.{kind}"))
