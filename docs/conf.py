"""Settings for the site. Its source is the whole project, so that links work in both places."""

import os
import re
from pathlib import Path

import keras_costsens

project = "keras_costsens"
release = keras_costsens.__version__
include_patterns = ["index.md", "CHANGELOG.md", "docs/**.md", "datasets/*.md"]
exclude_patterns = [".*", "build"]
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "sphinxarg.ext",
]

myst_heading_anchors = 3
nb_execution_mode = "cache"
nb_execution_cache_path = str(Path(__file__).parents[1] / "build/tutorials")
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 600
nb_merge_streams = True
nb_output_stderr = "remove"  # progress bars, and TensorFlow's start-up messages
os.environ["PYTHONWARNINGS"] = "ignore:install"  # rich asks for ipywidgets, for a live bar
os.environ["DATA_SCRIPTS"] = str(Path(__file__).parents[1] / "datasets")  # for the tutorials

default_role = "literal"
autodoc_inherit_docstrings = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_custom_sections = [("Call arguments", "params_style"), "Reference"]
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
html_static_path = ["static"]
html_css_files = ["site.css"]


def close_literals(app, what, name, value, options, lines):
    """reStructuredText does not see the end of a literal that has a plural's s behind it."""
    lines[:] = [re.sub(r"(`[\w.]+`)s\b", r"\1\\ s", line) for line in lines]


def hide_private_arguments(app, what, name, value, options, signature, returned):
    return signature and re.sub(r", _\w+=[^,)]*", "", signature), returned


def setup(app):
    app.connect("autodoc-process-signature", hide_private_arguments)
    app.connect("autodoc-process-docstring", close_literals)
