"""A Sphinx extension that lets the pages stay plain Markdown, with no directives.

It builds the site's navigation from the lists in docs/index.md. It also gives each source file or
folder that a page links to a page of its own, so that those links work in the site too.
"""

import html
import re
from pathlib import Path

from docutils import nodes
from pygments.lexers import find_lexer_class_for_filename
from sphinx import addnodes
from sphinx.util.osutil import relative_uri

_linked_sources = set()


def add_navigation(app, page, source):
    """Make each section of the index a part of the sidebar, with the pages that it lists."""
    if page != app.config.root_doc:
        return
    for section in re.split(r"^## ", source[0], flags=re.M)[1:]:
        caption = section.partition("\n")[0]
        entries = re.findall(r"^- \[(.*?)\]\((.*?)\.md\)", section, re.M)
        listed = "".join(f"{title} <{target}>\n" for title, target in entries)
        if entries:
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{listed}```\n"


def link_to_sources(app, doctree):
    """Redirect links to files and folders that are not pages. Sphinx reports broken ones."""
    page = app.env.docname
    kinds = addnodes.download_reference | addnodes.pending_xref
    for link in list(doctree.findall(lambda node: isinstance(node, kinds))):
        target = link["reftarget"].partition("#")[0]
        if link.get("refdomain") == "doc":  # MyST takes any Markdown file for a page.
            if target in app.env.found_docs:
                continue
            target = f"/{target}.md"
        path = Path(app.env.relfn2path(target, page)[1])
        if target and path.exists():
            _linked_sources.add(path)
            address = relative_uri(page, _page_of(app, path)) + ".html"
            link.replace_self(nodes.reference("", "", *link.children, refuri=address))


def source_pages(app):
    for path in sorted(_linked_sources):
        if path.is_dir():
            names = (one.name + "/" * one.is_dir() for one in sorted(path.iterdir()))
            text = "\n".join(name for name in names if not name.startswith((".", "__pycache__")))
        else:
            text = path.read_text(encoding="utf-8")
        lexer = find_lexer_class_for_filename(path.name)
        language = lexer.aliases[0] if lexer else "text"
        title = html.escape(path.relative_to(app.srcdir).as_posix())
        code = app.builder.highlighter.highlight_block(text, language, force=True)
        yield _page_of(app, path), {"title": title, "body": f"<h1>{title}</h1>{code}"}, "page.html"


def _page_of(app, path):
    return f"source/{path.relative_to(app.srcdir).as_posix()}"


def setup(app):
    app.connect("source-read", add_navigation)
    # This comes before Sphinx's own handler, which would offer the files as downloads.
    app.connect("doctree-read", link_to_sources, priority=400)
    app.connect("html-collect-pages", source_pages)
