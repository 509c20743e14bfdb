"""Each row reaches the file that Salt 3008.4 includes in a state."""

import pytest

from natron.tree import included_sls


@pytest.mark.parametrize("path", ["a/b/c.sls", "a/b/init.sls"])
@pytest.mark.parametrize(
    ("name", "sls"),
    [
        ("x.y", "x.y"),
        ("x/y", "x/y"),
        (".x", "a.b.x"),
        ("..x", "a.x"),
        ("...x", "x"),
        ("....x", None),
        (".", "a.b"),
        ("..", "a"),
        (".d.x", "a.b.d.x"),
        (".d/x", "a.b.d/x"),
        (".d.", "a.b.d"),
        ("./x", "a.b.x"),
        ("../x", "a.x"),
        (".x*", "a.b.x*"),
    ],
)
def test_dots_count_from_the_folder_of_the_file(name, path, sls):
    assert included_sls(name, path) == sls


def test_at_the_top_of_the_tree():
    assert [included_sls(name, "c.sls") for name in (".x", "./x", "..x")] == ["x", "x", None]
