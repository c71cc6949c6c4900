"""Redraws the pictures of the README and the docs, and runs the notebooks again in place.

Needs the `runtimes` extra, and `chromium` on the PATH. Run it as `python docs/images/draw.py`.
"""

import shutil
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from playwright.sync_api import sync_playwright

import groupinfo

IMAGES = Path(__file__).resolve().parent
ROOT = IMAGES.parents[1]
SAMPLES = ROOT / "sample_graphs"


def draw_pictures() -> None:
    inception = groupinfo.analyze(SAMPLES / "inception.pb", {"image": (1, 96, 96, 3)}, target="npu", budget="320KiB")
    for kind in ("layout", "groups", "timeline", "graph"):
        inception.save_plot(IMAGES / f"{kind}.png", kind=kind)
    tiled = groupinfo.analyze(SAMPLES / "detector_int8.tflite", {"image": (1, 96, 96, 3)}, budget="72KiB", tile=True)
    tiled.save_plot(IMAGES / "tiled.png")
    photograph_report(inception, IMAGES / "report.png")


def photograph_report(analysis: groupinfo.Analysis, picture: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        analysis.save_plot(report := Path(folder, "report.html"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 960})
        page.goto(report.as_uri())
        page.get_by_text("Steps 0 to").wait_for()
        page.locator("#overlay").click(position={"x": 720, "y": 330})
        page.screenshot(path=picture)


def run_notebooks() -> None:
    for path in sorted(ROOT.glob("notebooks/*.ipynb")):
        notebook = nbformat.read(path, as_version=4)
        resources = {"metadata": {"path": path.parent}}
        NotebookClient(notebook, resources=resources, record_timing=False, coalesce_streams=True).execute()
        notebook.metadata.language_info = {"name": "python"}
        nbformat.write(notebook, path)


if __name__ == "__main__":
    draw_pictures()
    run_notebooks()
