"""The manual as a site: sphinx-build -W docs site"""

from readgaze import __version__

project, release = "readgaze", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_show_copyright = "furo", False
myst_heading_anchors = 3
# Pygments knows no CSV.
suppress_warnings = ["misc.highlighting_failure"]
python_maximum_signature_line_length = 80
napoleon_custom_sections = [
    (title, "params_style")
    for title in ("Files", "Columns", "Saccades", "Sentences", "Summaries", "Rules")
]
default_role = "literal"
