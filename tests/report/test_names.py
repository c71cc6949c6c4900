import csv
import io
import random
from html.parser import HTMLParser

import pytest
from rich.cells import cell_len

import groupinfo
from groupinfo.report import tables
from groupinfo.report.names import could_stand_for, printable, shorten
from tests.support.small_models import AWKWARD_NAMES, joining


def test_control_characters_are_spelled_out_and_other_text_stays():
    assert printable("\x1b[2J\n\u202e\x9b卷积 é") == r"\x1b[2J\n\u202e\x9b卷积 é"


def test_shared_scopes_go_first():
    names = [f"network/backbone/{block}/conv/Relu:0" for block in ("block1", "block2")]
    assert list(shorten(names, 24).values()) == ["...block1/conv/Relu:0", "...block2/conv/Relu:0"]


def test_a_difference_in_the_middle_is_kept():
    short = shorten([f"{'a' * 50}_{word}_{'z' * 50}" for word in ("left", "right")], 30).values()
    assert [word in text for word, text in zip(("left", "right"), short)] == [True, True]


@pytest.mark.parametrize("seed", range(40))
def test_short_names_fit_differ_and_lead_back(seed):
    rng = random.Random(seed)
    parts = ["model/", "block_1/", "block_2/", "conv;", "卷积层/", "x" * 30, "\x1b", "Relu:0", "7"]
    names = {"".join(rng.choices(parts, k=rng.randint(1, 14))) for _ in range(20)}
    width = rng.randint(16, 60)
    short = shorten(sorted(names), width)
    assert len(set(short.values())) == len(names)
    for name, text in short.items():
        assert cell_len(text) <= width
        assert " #" in text or could_stand_for(text, name)
        assert text == printable(name) or cell_len(printable(name)) > width


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_endtag(self, tag):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_a_name_stays_text_everywhere(name):
    model = joining([name, "plain"])
    analysis, shown = groupinfo.analyze(model), printable(name)
    screens = analysis.summary(), analysis.explain(name), analysis.explain("joined")
    for text in (*map(str, screens), str(groupinfo.CGroupInfo(model)), tables.steps(analysis.study).text()):
        assert shown in text and "\x1b" not in text
    for thing in (*screens, groupinfo.CGroupInfo(model)):
        html = thing._repr_html_()
        assert shown in Page(html).text and not Page(html).tags & {"script", "b"} and "mathjax_ignore" in html
    row = next(csv.DictReader(io.StringIO(tables.members(analysis.study).csv())))
    assert row["name"] == ("'=1+1" if name == "=1+1" else shown)
    assert analysis.members.name[0] == name
