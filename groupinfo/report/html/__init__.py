"""The report as one HTML file, which needs no network and is not allowed to use one."""

import base64
import hashlib
import json
from html import escape
from importlib.resources import files
from string import Template

from groupinfo.report.captions import headline, small_print
from groupinfo.report.html.contents import figures, page_data
from groupinfo.report.names import printable
from groupinfo.report.wording import model_name
from groupinfo.study import Study

_SCRIPTS = ("text.js", "viewport.js", "picture.js", "layout.js", "table.js", "main.js")


def render(study: Study) -> str:
    style, script = _asset("style.css"), "\n".join(map(_asset, _SCRIPTS))
    notes = [*small_print(study), f"Not counted: {study.plan.leaves_out}"]
    return Template(_asset("page.html")).substitute(
        policy=f"default-src 'none'; img-src data:; style-src '{_digest(style)}'; script-src '{_digest(script)}'",
        name=_text(model_name(study.model)),
        claim=_text(headline(study)),
        notes="\n".join(f'<p class="note">{_text(note)}</p>' for note in notes),
        figures="".join(f"<div><dt>{_text(k)}</dt><dd>{_text(v)}</dd></div>" for k, v in figures(study).items()),
        # With no "<" in it, nothing in the data can end its element.
        data=json.dumps(page_data(study), separators=(",", ":")).replace("<", "\\u003c"),
        style=style,
        script=script,
    )


def _asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def _digest(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"


def _text(text: str) -> str:
    return escape(printable(text))
