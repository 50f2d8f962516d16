"""MkDocs hooks, so that the site's mathematics and search need neither a network nor a server."""

import html
import json
import re
from pathlib import Path

from latex2mathml.converter import convert

FORMULA = re.compile(r'(?<=class="arithmatex">)\\([(\[])(.*?)\\[)\]](?=</)', re.DOTALL)
WORKER = "search/worker.js"


def on_page_content(content, **_):
    """Browsers draw MathML themselves."""

    def mathml(formula):
        return convert(html.unescape(formula[2]), display="inline" if formula[1] == "(" else "block")

    return FORMULA.sub(mathml, content)


def on_config(config):
    """The theme would fetch a script to start its search on a page that was opened as a file."""
    config.extra["polyfills"] = [WORKER]


def on_post_build(config):
    """Such a page may not start a worker from another file, but it may from text."""
    site = Path(config.site_dir)
    (source,) = site.glob("assets/javascripts/workers/search.*.min.js")
    (site / WORKER).write_text(
        "window.Worker = class extends Worker {\n"
        f"  constructor() {{ super(URL.createObjectURL(new Blob([{json.dumps(source.read_text())}]))); }}\n"
        "};\n"
    )
