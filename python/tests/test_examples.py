"""The examples and the manual's Python, which check their own results, run as they are."""

import re
import runpy
from pathlib import Path

import pytest
from needs import need_module

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*/*.py")), ids=lambda path: path.stem)
def test_example(example):
    need_module("torch")
    runpy.run_path(str(example))


def test_the_python_page():
    need_module("torch")
    blocks = BLOCK.findall((ROOT / "docs" / "python.md").read_text())
    assert len(blocks) > 1
    exec("\n".join(blocks), {})
