from pathlib import Path

import pytest
from differential.differences import ALLOWANCES, REWRITES

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("difference", [*REWRITES, *ALLOWANCES], ids=lambda each: each.__name__)
def test_the_manual_says_what_the_tester_allows(difference):
    assert difference.words in " ".join((DOCS / f"{difference.page}.md").read_text().split())
