"""Sphinx's settings. The pages are plain reStructuredText, so that they also read well as files."""

import re
from pathlib import Path

from docutils import nodes
from pygments.lexers.shell import BashSessionLexer
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util import logging

project = "rocemu"
author = "The rocemu maintainers"
language = "en"
nitpicky = True
smartquotes = False
highlight_language = "none"
html_theme = "sphinx_rtd_theme"
html_title = "rocemu"
html_show_copyright = False
html_theme_options = {"navigation_depth": 2}
html_static_path = ["manual.css"]
html_css_files = ["manual.css"]


class ConsoleLexer(BashSessionLexer):
    """Only $ is a prompt, because rocemu begins many lines of its output with #."""

    _ps1rgx = re.compile(r"^(\$)( .*\n?)")


def add_sidebar(_: Sphinx, page: str, source: list[str]) -> None:
    """Make Sphinx's table of contents from the index's plain lists of links."""
    if page != "index":
        return
    for title, body in re.findall(r"^(.+)\n-+\n((?s:.*?))(?=^.+\n-+$|\Z)", source[0], re.MULTILINE):
        entries = "".join(f"   {name}\n" for name in re.findall(r"<(\S+)\.rst>", body))
        source[0] += f"\n.. toctree::\n   :hidden:\n   :caption: {title}\n\n{entries}"


def sections_of(environment: BuildEnvironment, page: str) -> set[str]:
    elements = environment.get_doctree(page).findall(nodes.Element)
    return {name for element in elements for name in element["ids"]}


def link_pages(app: Sphinx, tree: nodes.document, page: str) -> None:
    """Turn each link to another page's file into a link to its HTML, and warn of a broken one."""
    for link in tree.findall(nodes.reference):
        address = link.get("refuri", "")
        path, _, section = address.partition("#")
        if not address or ":" in path or path.endswith(".html"):
            continue
        target = app.env.relfn2path(path, page)[0].removesuffix(".rst") if path else page
        if target not in app.env.found_docs:
            problem = "is not a page of the manual"
        elif section and section not in sections_of(app.env, target):
            problem = "names no section of its page"
        else:
            link["refuri"] = f"{app.builder.get_relative_uri(page, target)}#{section}".rstrip("#")
            continue
        logging.getLogger(Path(__file__).stem).warning(f"{address} {problem}", location=link)


def setup(app: Sphinx) -> None:
    app.add_lexer("console", ConsoleLexer)
    app.connect("source-read", add_sidebar)
    app.connect("doctree-resolved", link_pages)
