"""The report as a file. tests/runtimes/test_browser.py uses it in a browser."""

import json
import re
from html.parser import HTMLParser

import pytest

from groupinfo.report import html
from tests.report import pictured
from tests.report.pictured import two_branches


class Page(HTMLParser):
    def __init__(self, study):
        super().__init__()
        self.source, self.tags, self.texts = html.render(study), [], {}
        self.feed(self.source)
        self.data = json.loads(self.texts["script"][0])

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))

    def handle_data(self, text):
        if text.strip():
            self.texts.setdefault(self.tags[-1][0], []).append(text)

    def column(self, table, name):
        table = self.data["tables"][table]
        index = [column for column, _ in table["columns"]].index(name)
        return [row[index] for row in table["rows"]]


def test_the_summary_and_the_tables_hold_the_sizes():
    page = Page(two_branches(axis=2, budget=1024))
    # Both members and their copy are alive at once.
    assert page.texts["h1"] == ["a model in memory: needs 12.0 KiB"]
    assert "11.0 KiB over the budget" in page.texts["p"][0]
    assert dict(zip(page.texts["dt"], page.texts["dd"]))["copied by groups"] == "6.00 KiB"
    sizes = dict(zip(page.column("tensors", "name"), page.column("tensors", "bytes")))
    assert sizes == {"x": 1024, "left": 2048, "right": 4096, "joined": 6144, "y": 512}


def test_unknown_sizes_make_lower_limits():
    page = Page(pictured.with_unknown_sizes())
    assert "at least" in page.texts["h1"][0]
    assert "Vendor has no size rule" in page.texts["p"][1]


def test_the_page_names_no_address_and_may_fetch_nothing():
    source = html.render(two_branches())
    assert not re.search(r"https?:|\bsrc=|url\(|@import", source)
    assert "default-src 'none'" in source
    assert source == html.render(two_branches())


@pytest.mark.parametrize("name", pictured.AWKWARD_NAMES, ids=ascii)
def test_a_name_stays_text(name):
    page, shown = Page(pictured.named(name)), pictured.SPELLED_OUT.get(name, name)
    assert page.tags == Page(pictured.named("plain")).tags
    assert shown in page.column("tensors", "name")
    assert page.texts["h1"][0].startswith(shown.replace("/", "|"))
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", page.source)
