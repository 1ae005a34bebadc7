"""IGLP_OPT on LLVM's own single-wave test, and on the corpus."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

import pytest

KINDS = {"V_MFMA": "M", "DS_READ": "R", "V_PERM": "P", "DS_WRITE": "W", "BUFFER_LOAD": "L"}
KIND = re.compile("|".join(KINDS))
# The opcode of a line of MIR or of a check line. FileCheck's variables are named after opcodes too.
OPCODE = re.compile(r"(?:^\s*(?:; GCN-NEXT: +)?|= (?:[a-z]+ )*)([A-Z]\w+)", re.MULTILINE)


def schedule(wavesched: Path, source: Path, folder: Path, *options: str) -> tuple[str, dict[str, Any]]:
    """The scheduled text, and the report on the one region that asks for slots."""
    path = folder / "report.json"
    text = subprocess.check_output([wavesched, "schedule", *options, "--report", path, source], text=True)
    report = json.loads(path.read_text())
    assert report["warnings"] == []
    (region,) = (region for region in report["regions"] if region["asked"])
    return text, region


def loop_opcodes(text: str) -> list[str]:
    return OPCODE.findall(text.split("bb.1:")[1].split("bb.2:")[0])


def shape(text: str) -> str:
    """A letter for each MFMA, LDS read, permute, LDS write and load of the loop."""
    return "".join(KINDS[kind[0]] for opcode in loop_opcodes(text) if (kind := KIND.match(opcode)))


def test_single_wave_loop_is_proved_and_no_worse_than_llvm(wavesched: Path, shared: Path, tmp_path: Path) -> None:
    source = shared / "llvm-tests/iglp.opt.single.2c.mir"
    llvm = tmp_path / "llvm.mir"
    target = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx90a"]
    subprocess.run(["llc-22", *target, "-run-pass=machine-scheduler", "-o", llvm, source], check=True)
    check_lines = "\n".join(line for line in source.read_text().splitlines() if "; GCN" in line)
    assert loop_opcodes(llvm.read_text()) == loop_opcodes(check_lines), "llc no longer gives the order of the GCN lines"

    text, ours = schedule(wavesched, source, tmp_path, "--cpu", "gfx90a")
    _, theirs = schedule(wavesched, llvm, tmp_path, "--cpu", "gfx90a")
    assert ours["proved"]
    assert ours["asked"] == theirs["asked"]
    assert ours["filled"] >= theirs["before"]["filled"]
    assert ours["cycles"] <= theirs["before"]["cycles"]
    assert shape(text) == shape(check_lines) == "RRRRMRMRMWLMPPPPWMPPPPWMLLLLMLLLLM"
    subprocess.run(
        ["llc-22", *target, "-x", "mir", "-run-pass=machineverifier", "-o", llvm], input=text.encode(), check=True
    )


@pytest.mark.parametrize("strategy", range(4))
def test_corpus_kernel_is_proved(wavesched: Path, shared: Path, tmp_path: Path, strategy: int) -> None:
    (source,) = (shared / "corpus/clang/mir").glob(f"*iglp{strategy}.*")
    _, region = schedule(wavesched, source, tmp_path, "--ignore-pressure")
    assert region["proved"]
    assert region["filled"] > region["before"]["filled"]
