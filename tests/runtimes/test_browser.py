"""The HTML report in headless Chromium, used as a person would use it."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from groupinfo.report import html
from tests.report import pictured
from tests.report.pictured import chain, two_branches

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def report(browser, tmp_path):
    """Opens a study's report. The test fails if the page says anything on the console or asks for anything."""
    page, file, faults = browser.new_page(viewport={"width": 1280, "height": 1100}), tmp_path / "report.html", []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("request", lambda request: request.url == file.as_uri() or faults.append(request.url))

    def open_report(study):
        file.write_text(html.render(study), "utf-8")
        page.goto(file.as_uri())
        expect(page.locator("#range")).to_contain_text("Steps 0 to")
        return page

    yield open_report
    page.close()
    assert faults == []


def point(page, across, up):
    """The place that is these shares along the axes of the layout."""
    box = page.locator("#overlay").bounding_box()
    left, right, top, bottom = 76, box["width"] - 8, 74, box["height"] - 24
    return box["x"] + left + across * (right - left), box["y"] + bottom - up * (bottom - top)


def on_tensor(page, study, name, step):
    plan = study.plan
    middle = plan.places[name].offset + study.model.main.tensors[name].nbytes / 2
    return point(page, (step + 0.5) / len(plan.steps), middle / plan.arena_bytes / 1.08)


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def first_column(page):
    return page.locator("tr.row td:first-child")


def picture(page):
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.locator("#picture").evaluate("(canvas) => canvas.toDataURL()")


def test_hover_describes_what_is_under_the_pointer(report):
    study = two_branches(axis=2)
    page = report(study)
    tooltip = page.get_by_role("tooltip")
    page.mouse.move(*on_tensor(page, study, "right", step=1))
    expect(tooltip).to_contain_text(re.compile(r"^right4.00 KiB \(4,096 bytes\), float32 \[1,2,512\].*steps 1 to 2"))
    expect(tooltip).to_contain_text("member of joined, copied: axis 2 is not outermost")
    page.mouse.move(*point(page, 0.6, 1.1))
    expect(tooltip).to_have_text("Step 2: joined (Concat)12.0 KiB (12,288 bytes) alive")
    page.mouse.move(5, 5)
    expect(tooltip).to_be_hidden()


def test_search_filters_the_tables_and_fades_the_layout(report):
    page = report(two_branches())
    whole = picture(page)
    page.get_by_role("searchbox").fill("RIG")
    expect(first_column(page)).to_have_text(["right"])
    expect(page.get_by_role("tab", name="Tensors")).to_have_text("Tensors (1 of 5)")
    assert picture(page) != whole
    page.get_by_role("searchbox").fill("matmul")
    expect(page.get_by_role("tab", selected=True)).to_have_text("Steps (3 of 4)")
    page.get_by_role("searchbox").fill("")
    assert picture(page) == whole


def test_columns_sort_both_ways(report):
    page = report(two_branches())
    expect(first_column(page)).to_have_text(["joined", "right", "left", "x", "y"])
    page.get_by_role("button", name="bytes").click()
    expect(first_column(page)).to_have_text(["y", "x", "left", "right", "joined"])
    page.get_by_role("button", name="name").click()
    expect(first_column(page)).to_have_text(["joined", "left", "right", "x", "y"])
    page.keyboard.press("Enter")
    expect(first_column(page)).to_have_text(["y", "x", "right", "left", "joined"])


def test_unknown_sizes_sort_last_either_way(report):
    page = report(pictured.with_unknown_sizes())
    for _ in range(2):
        expect(page.locator("tr.row td:nth-child(4)")).to_have_text(["1,024", "1,024", "unknown", "unknown"])
        page.get_by_role("button", name="bytes").click()


def test_zooming_and_panning(report):
    page = report(chain(100))
    steps = page.locator("#range")
    drag(page, point(page, 0.205, 0.5), point(page, 0.405, 0.5))
    expect(steps).to_have_text("Steps 20 to 40")
    page.keyboard.down("Shift")
    drag(page, point(page, 0.75, 0.5), point(page, 0.25, 0.5))
    page.keyboard.up("Shift")
    expect(steps).to_have_text("Steps 30 to 50")
    page.get_by_role("button", name="Zoom in").click()
    expect(steps).to_have_text("Steps 35 to 45")
    page.mouse.dblclick(*point(page, 0.5, 0.5))
    expect(steps).to_have_text("Steps 0 to 99")
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    expect(steps).not_to_have_text("Steps 0 to 99")


def test_the_layout_and_the_tables_lead_to_each_other(report):
    study = chain(100)
    page, name = report(study), "network/block48/dense/MatMul"
    page.get_by_role("tab", name="Groups").click()
    page.mouse.click(*on_tensor(page, study, name, step=48))
    selected = page.locator("tr.row[aria-selected=true]")
    expect(selected).to_contain_text(name)
    expect(selected).to_be_in_viewport()
    selected.click()
    expect(page.locator("#range")).to_have_text("Steps 40 to 57")


def test_a_long_table_keeps_few_rows_and_reaches_its_end(report):
    page = report(chain(20_000))
    page.get_by_role("tab", name="Steps (20,000)").click()
    page.locator("#scroller").evaluate("(scroller) => scroller.scrollTo(0, scroller.scrollHeight)")
    expect(first_column(page).last).to_have_text("19,999")
    expect(first_column(page).last).to_be_visible()
    assert page.locator("*").count() < 1000
    page.get_by_role("searchbox").fill("block12345/dense/MatMul")
    expect(first_column(page)).to_have_text(["12,345", "12,346"])


@pytest.mark.parametrize("build", [pictured.without_steps, pictured.without_sizes])
def test_a_model_with_next_to_nothing(report, build):
    page = report(build())
    for up in (0.5, 1.1):
        page.mouse.click(*point(page, 0.5, up))
    for tab in page.get_by_role("tab").all():
        tab.click()
        for row in page.locator("tr.row").all():
            row.click()
    expect(page.locator("#range")).to_have_text("Steps 0 to 0")


@pytest.mark.parametrize("name", pictured.AWKWARD_NAMES, ids=ascii)
def test_a_name_stays_text(report, name):
    study, shown = pictured.named(name), pictured.SPELLED_OUT.get(name, name)
    page = report(study)
    page.mouse.move(*on_tensor(page, study, name, step=3))
    expect(page.locator("#tooltip div").first).to_have_text(shown)
    page.get_by_role("searchbox").fill(shown)
    expect(first_column(page)).to_have_text([shown])
    assert page.title() == f"{shown.replace('/', '|')} · groupinfo"
    assert page.locator("script, img").count() == 2
