"""The committed opcode tables are what the generator makes of LLVM 19, 22 and 24."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_committed_tables_are_generated(tmp_path: Path) -> None:
    subprocess.run([sys.executable, ROOT / "tools" / "generate_models.py", tmp_path], check=True)
    generated = sorted(tmp_path.iterdir())
    assert [path.name for path in generated] == ["latencies.tsv", "opcodes.txt"]
    stale = [path.name for path in generated if path.read_bytes() != (ROOT / "models" / path.name).read_bytes()]
    assert not stale, "run tools/generate_models.py"
