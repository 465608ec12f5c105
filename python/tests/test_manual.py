import re
import runpy
import subprocess
import sys
from pathlib import Path

import loadgate
import pytest

ROOT = Path(__file__).resolve().parents[2]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture(autouse=True)
def beside_the_examples(in_own_folder):
    Path("examples").symlink_to(ROOT / "examples")


@pytest.mark.parametrize("code", [code for page in sorted(ROOT.glob("docs/*.md")) for code in examples(page)])
def test_every_example_runs(code):
    Path("example.py").write_text(code)
    subprocess.run([sys.executable, "example.py"], check=True, timeout=120)


def test_the_gate_fails_and_returns_the_rejects():
    Path("dag.py").write_text(examples(ROOT / "docs/pipelines.md")[0])
    gate = runpy.run_path("dag.py")["gate"]
    with pytest.raises(loadgate.RowsMissingError):
        gate("examples/orders.csv", "returns.jsonl")
    assert Path("returns.jsonl").read_text().count("\n") == 2
    loadgate.split("examples/orders.csv", schema="examples/orders.sql", good="good.csv")
    assert gate("good.csv", "returns.jsonl")["rows_loaded"] == 3
