import io
import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text

from groupinfo.errors import UsageError
from groupinfo.report import palette, plots
from groupinfo.report.plots import lettering
from tests.report import pictured
from tests.report.pictured import chain, two_branches
from tests.support import ROOT

# A missing glyph and a collapsed layout are only warnings.
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::matplotlib.MatplotlibDeprecationWarning")


def saved(study, format="svg", **options):
    plots.save(study, stream := io.BytesIO(), format, **{"dpi": 50, **options})
    return stream.getvalue()


def words(study, **options):
    """The lines of text in a picture."""
    return [text.text for text in ElementTree.fromstring(saved(study, **options)).iterfind(".//{*}text")]


def drawn(study, inches=(10, 6), layout="constrained", **options):
    figure = Figure(inches, layout=layout)
    ax = plots.draw(study, ax=figure.add_subplot(), **options)
    FigureCanvasAgg(figure).draw()
    return ax


def pixel(ax, step, offset):
    x, y = ax.transData.transform((step, offset))
    return tuple(np.asarray(ax.figure.canvas.buffer_rgba())[-round(y), round(x), :3] / 255)


def shown_texts(ax):
    """Every text that was drawn. An axis also holds labels for ticks that it no longer has or that are out of view."""
    axes = [axis for each in (ax, *ax.child_axes) for axis in (each.xaxis, each.yaxis)]
    spare = {text for axis in axes for text in axis.findobj(Text)}
    texts = [text for text in ax.findobj(Text) if text not in spare]
    for axis in filter(lambda axis: axis.get_visible(), axes):
        low, high = sorted(axis.get_view_interval())
        texts += [axis.label, *(tick.label1 for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high)]
    return [text for text in texts if text.get_visible() and text.get_text()]


def test_each_buffer_is_painted_where_the_plan_puts_it():
    study = two_branches()
    ax, places = drawn(study), study.plan.places
    assert pixel(ax, -0.4, places["x"].offset + 200) == to_rgb(palette.STRONG.fill)
    assert pixel(ax, -0.4, places["left"].offset + 200) == to_rgb(palette.ZERO_COPY.fill)
    assert pixel(ax, 0.6, places["right"].offset + 200) == to_rgb(palette.ZERO_COPY.fill)
    assert pixel(ax, 0.4, places["right"].offset + 200) == (1, 1, 1)


def test_the_layout_marks_arena_bound_budget_and_peak():
    # x and both members are alive in step 1: 1 + 2 + 4 KiB.
    lines = words(two_branches(budget=6144))
    assert {"arena 7.00 KiB = lower bound", "budget 6.00 KiB", "a model in memory: needs 7.00 KiB"} <= set(lines)
    assert "peak 7.00 KiB at step 1: right (MatMul)" in lines
    assert any("1.00 KiB over the budget" in line for line in lines)


def test_a_budget_far_above_is_said_and_not_drawn():
    study = two_branches(budget=2**30)
    assert drawn(study).get_ylim()[1] < 2 * 7168
    assert any("fits the budget of 1.00 GiB" in line for line in words(study))


def test_the_legend_holds_only_what_occurs():
    def legend(study):
        return [text.get_text() for text in drawn(study).get_legend().get_texts()]

    assert legend(two_branches()) == ["input or output", "zero-copy group"]
    assert legend(two_branches(axis=2)) == ["input or output", "copied group"]


def test_the_kinds_of_buffer_differ_in_greyscale():
    def lightness(paint):
        return np.dot(to_rgb(paint.fill), (0.299, 0.587, 0.114))

    for family in range(6):
        paints = palette.QUIET, palette.STRONG, palette.COPIED, palette.family_paint(family)
        for one, other in combinations(paints, 2):
            assert one.hatch != other.hatch or abs(lightness(one) - lightness(other)) > 0.07


def test_the_timeline_tells_working_bytes_from_waiting_ones():
    # In step 1, left (2 KiB) waits while x and right (5 KiB) are worked on. In step 0 nothing waits.
    ax = drawn(two_branches(), kind="timeline")
    waiting, working = pixel(ax, 0.7, 1900), pixel(ax, 0.7, 2200)
    assert waiting != working == pixel(ax, 0, 200) == pixel(ax, 0.7, 6900) == to_rgb(palette.QUIET.fill)


def test_groups_shows_members_and_what_is_copied():
    lines = words(two_branches(axis=2), kind="groups")
    assert {"joined   6.00 KiB · 2 members · all copied", "left  2.00 KiB", "right  4.00 KiB"} <= set(lines)


@pytest.mark.parametrize("kind", ["groups", "graph"])
def test_one_group_says_why_it_is_copied(kind):
    text = "\n".join(words(two_branches(axis=2), kind=kind, group="joined"))
    assert "axis 2 is not outermost" in text
    assert "left" in text


def test_the_graph_runs_from_member_inputs_to_readers():
    texts = shown_texts(drawn(two_branches(), kind="graph"))
    across = {text.get_text().split("\n")[0]: text.get_window_extent().intervalx.mean() for text in texts}
    assert across["x"] < across["left"] == pytest.approx(across["right"])
    assert across["right"] < across["joined"] < across["y"]


@pytest.mark.parametrize("kind", plots.KINDS)
def test_unknown_sizes_are_never_passed_over(kind):
    text = "\n".join(words(pictured.with_unknown_sizes(), kind=kind))
    assert "unknown" in text
    assert kind == "graph" or "at least" in text


@pytest.mark.parametrize("kind", plots.KINDS)
@pytest.mark.parametrize("build", [pictured.without_steps, pictured.without_sizes])
def test_a_model_with_next_to_nothing_still_draws(build, kind):
    assert any(line.startswith("a model in memory: ") for line in words(build(), kind=kind))


@pytest.mark.parametrize("kind", plots.KINDS)
@pytest.mark.parametrize(("inches", "layout"), [((10, 6), "constrained"), ((6.4, 4.8), None)])
def test_no_text_touches_another_or_leaves_the_figure(kind, inches, layout):
    for study in (two_branches(axis=2, budget=12000), chain(60, budget=800)):
        ax = drawn(study, inches, layout, kind=kind)
        texts = shown_texts(ax)
        assert len(texts) > 3
        for text in texts:
            assert ax.figure.bbox.padded(1).count_contains(text.get_window_extent().corners()) == 4, text
        level = [text for text in texts if text.get_rotation() % 90 == 0]
        for one, other in combinations(level, 2):
            assert not one.get_window_extent().overlaps(other.get_window_extent()), (one, other)


def test_labels_appear_when_zooming_makes_room():
    ax = drawn(chain(400))

    def named():
        return [text for text in shown_texts(ax) if "block6/" in text.get_text() and "peak" not in text.get_text()]

    assert not named()
    ax.set_xlim(3, 10)
    ax.figure.canvas.draw()
    assert len(named()) == 1


@pytest.mark.parametrize(
    ("steps", "limits"), [((10, 19), (9.5, 19.5)), ((25, None), (24.5, 29.5)), ((0, 99), (-0.5, 29.5))]
)
def test_steps_narrow_the_view(steps, limits):
    assert drawn(chain(30), steps=steps).get_xlim() == limits


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "pie"}, "choose layout, groups, timeline, graph"),
        ({"format": "gif"}, "choose png, svg, pdf"),
        ({"steps": (4, 9)}, "steps 0 to 3"),
        ({"steps": (2, 1)}, "steps 0 to 3"),
        ({"steps": 2}, "the first and the last"),
        ({"steps": range(3)}, "the first and the last"),
        ({"steps": (-1, 2)}, "steps 0 to 3"),
        ({"group": "joinde"}, "did you mean joined"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(UsageError, match=message):
        saved(two_branches(), **options)


@pytest.mark.parametrize(("format", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_the_bytes_depend_on_neither_time_nor_settings(format, start, monkeypatch):
    first = saved(two_branches(axis=2), format)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1")
    with matplotlib.rc_context({"font.size": 30, "axes.grid": True, "savefig.bbox": "tight", "text.usetex": True}):
        assert saved(two_branches(axis=2), format) == first
    assert first.startswith(start)


def test_matplotlib_is_left_as_it_was():
    script = """
import io, sys
from groupinfo.report import html, plots
from tests.report.pictured import two_branches
html.render(two_branches())
assert "matplotlib" not in sys.modules
import matplotlib
before = dict(dict.items(matplotlib.rcParams))
plots.save(two_branches(), io.BytesIO(), "svg")
assert "matplotlib.pyplot" not in sys.modules
assert dict(dict.items(matplotlib.rcParams)) == before
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)


def test_drawing_keeps_to_the_axes_that_it_is_given():
    figure = Figure()
    mine, other = figure.subplots(1, 2)
    position, settings = other.get_position().bounds, dict(dict.items(matplotlib.rcParams))
    assert plots.draw(two_branches(), ax=mine) is mine
    assert figure.axes == [mine, other]
    assert not other.has_data()
    assert other.get_position().bounds == position
    assert dict(dict.items(matplotlib.rcParams)) == settings


def test_a_crowd_of_buffers_is_a_few_artists_and_no_wall_of_edges():
    ax = drawn(chain(5000))
    assert len(ax.get_children()) < 40
    assert pixel(ax, 2500, 20) == pytest.approx(to_rgb(palette.QUIET.fill), abs=0.02)


@pytest.mark.parametrize("name", pictured.AWKWARD_NAMES, ids=ascii)
def test_a_name_stays_text(name):
    # Without a font for it, Chinese is spelled out too.
    forms = pictured.SPELLED_OUT.get(name, name), name.encode("unicode_escape").decode()
    assert any(form in line for line in words(pictured.named(name)) for form in forms)


@pytest.mark.parametrize("kind", plots.KINDS)
@pytest.mark.parametrize("format", plots.FORMATS)
def test_awkward_names_break_no_picture(kind, format):
    picture = saved(pictured.named("</script>$x^$卷\x1b[31m"), format, kind=kind)
    if format == "svg":
        lines = [text.text for text in ElementTree.fromstring(picture).iterfind(".//{*}text")]
        assert any("script>$x^$" in line and r"\x1b[31m" in line for line in lines)
    assert b"</script>" not in picture


def test_a_character_with_no_glyph_is_spelled_out(monkeypatch):
    monkeypatch.setattr(lettering, "_WIDE_FONTS", ())
    assert lettering.literally("é卷")["text"] == r"é\u5377"
