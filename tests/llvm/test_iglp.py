"""IGLP_OPT on LLVM's own single-wave test, and on the corpus."""

import re

import pytest
from support import run, schedule

KINDS = {"V_MFMA": "M", "DS_READ": "R", "V_PERM": "P", "DS_WRITE": "W", "BUFFER_LOAD": "L"}
KIND = re.compile("|".join(KINDS))
# The opcode of a line of MIR or of a check line. FileCheck's variables are named after opcodes too.
OPCODE = re.compile(r"(?:^\s*(?:; GCN-NEXT: +)?|= (?:[a-z]+ )*)([A-Z]\w+)", re.MULTILINE)


def solved(wavesched, source, folder, *options):
    """The scheduled file, and the report on the one region that asks for slots."""
    output = folder / f"scheduled.{source.name}"
    (region,) = (region for region in schedule(wavesched, source, output, *options)["regions"] if region["asked"])
    return output, region


def loop_opcodes(text):
    return OPCODE.findall(text.split("bb.1:")[1].split("bb.2:")[0])


def shape(text):
    """A letter for each MFMA, LDS read, permute, LDS write and load of the loop."""
    return "".join(KINDS[kind[0]] for opcode in loop_opcodes(text) if (kind := KIND.match(opcode)))


def test_single_wave_loop_is_proved_and_no_worse_than_llvm(wavesched, llvm_tests, tmp_path):
    source = llvm_tests / "iglp.opt.single.2c.mir"
    llvm = tmp_path / "llvm.mir"
    target = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx90a"]
    run("llc-22", *target, "-run-pass=machine-scheduler", "-o", llvm, source)
    check_lines = "\n".join(line for line in source.read_text().splitlines() if "; GCN" in line)
    assert loop_opcodes(llvm.read_text()) == loop_opcodes(check_lines), "llc no longer gives the order of the GCN lines"

    output, ours = solved(wavesched, source, tmp_path, "--cpu", "gfx90a")
    _, theirs = solved(wavesched, llvm, tmp_path, "--cpu", "gfx90a")
    assert ours["proved"]
    assert ours["asked"] == theirs["asked"]
    assert ours["filled"] >= theirs["before"]["filled"]
    assert ours["cycles"] <= theirs["before"]["cycles"]
    assert shape(output.read_text()) == shape(check_lines) == "RRRRMRMRMWLMPPPPWMPPPPWMLLLLMLLLLM"
    run("llc-22", *target, "-run-pass=machineverifier", "-o", "-", output)


@pytest.mark.parametrize("strategy", range(4))
def test_corpus_kernel_is_proved(wavesched, corpus, tmp_path, strategy):
    (source,) = (corpus / "clang/mir").glob(f"*iglp{strategy}.*")
    _, region = solved(wavesched, source, tmp_path, "--ignore-pressure")
    assert region["proved"]
    assert region["filled"] > region["before"]["filled"]
