"""The committed tables are what the generators make of LLVM 19, 22 and 24."""

import sys
from pathlib import Path

import pytest
from support import ROOT, run

pytestmark = pytest.mark.slow


def test_committed_tables_are_generated(tmp_path: Path) -> None:
    run(sys.executable, ROOT / "tools/generate_models.py", tmp_path)
    generated = sorted(tmp_path.iterdir())
    assert [path.name for path in generated] == ["latencies.tsv", "opcodes.txt"]
    stale = [path.name for path in generated if path.read_bytes() != (ROOT / "models" / path.name).read_bytes()]
    assert not stale, "run tools/generate_models.py"


def test_the_table_of_mnemonics_is_current() -> None:
    assert run(sys.executable, ROOT / "tools/mnemonics.py") == (ROOT / "models/mnemonics.tsv").read_text()
