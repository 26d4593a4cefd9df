"""Sphinx's configuration, which `make docs` uses to build the manual as a site.

The source folder is the root of the repository, so that a relative link means the same in the site
as it does in the repository.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent))

project = html_title = "Briefrun"
extensions = ["myst_parser", "plain_markdown"]
root_doc = "docs/index"
include_patterns = ["docs/**.md", "CHANGELOG.md", "CONTRIBUTING.md"]
exclude_patterns = [".*", "build"]

myst_heading_anchors = 4
highlight_language = "text"
smartquotes = False  # It would turn the two hyphens of an option into a dash.

html_theme = "furo"
html_extra_path = ["index.html"]
html_copy_source = False
html_show_copyright = False
html_use_index = False
