"""Which folders may include which."""

import graphlib
import re
from collections import defaultdict

from harness import ROOT

LAYERS = ["core", "proto", "server"]
ADAPTERS = {"server/api", "server/tcp", "server/kafka", "server/status"}


def includes():
    """Maps each folder to the others that it includes."""
    graph = defaultdict(set)
    for path in (path for layer in LAYERS for path in (ROOT / layer).rglob("*.[ch]pp")):
        folder = str(path.parent.relative_to(ROOT))
        named = re.findall(rf'#include "((?:{"|".join(LAYERS)}).*)/[^/]+"', path.read_text())
        graph[folder] |= set(named) - {folder}
    assert "core/learning" in graph["server/engine"], "the includes were not found"
    return graph


def test_no_folders_include_each_other_in_a_loop():
    graphlib.TopologicalSorter(includes()).prepare()  # Its error names the loop.


def test_includes_point_down():
    def height(folder):
        return LAYERS.index(folder.split("/")[0])

    for folder, others in includes().items():
        assert not [other for other in others if height(other) > height(folder)], folder
        assert "server/app" not in others or folder == "server/commands"
        assert not others & ADAPTERS or folder in {"server/app", *ADAPTERS}
