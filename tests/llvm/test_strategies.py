"""Coexec, occupancy, sinking and rematerialising, beside LLVM 22 and Triton's LLVM 24."""

import re
import sys

import pytest
from support import ROOT, cpu_of, figure, llvm24, run, schedule

SPILLS, OCCUPANCY = r"\.vgpr_spill_count", "; Occupancy"


def llc(cpu, source, *flags):
    return run("llc-22", "-O3", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", *flags, "-o", "-", source)


def finish(cpu, source):
    keep_order = ["-start-before=machine-scheduler", "-enable-misched=false", "-enable-post-misched=false"]
    return llc(cpu, source, *keep_order, "-verify-machineinstrs")


def issued(text):
    """For each function, the opcodes that emit code."""
    bodies = re.split(r"^name:", re.sub(r"^ *;.*", "", text, flags=re.M), flags=re.M)[1:]
    return [re.findall(r"\b(?:V|S|TENSOR|GLOBAL)_[A-Z]\w+", body) for body in bodies]


def places(opcodes, word):
    return [place for place, opcode in enumerate(opcodes) if word in opcode]


def test_coexec_starts_loads_no_later_and_waits_no_earlier_than_llvm(wavesched, llvm_tests, tmp_path):
    source, output = llvm_tests / "coexec-counters.mir", tmp_path / "ours.mir"
    schedule(wavesched, source, output, "--cpu", "gfx1250", "--strategy", "coexec")
    pairs = list(
        zip(
            issued(output.read_text()),
            issued(llvm24("schedule", source, "gfx1250", "--strategy", "coexec")),
            strict=True,
        )
    )
    assert len(pairs) == 12
    for ours, theirs in pairs:
        loads = places(theirs, "LOAD")
        assert all(own <= their for own, their in zip(places(ours, "LOAD"), loads, strict=True)), ours
        waits = zip(places(ours, "WAIT"), places(theirs, "WAIT"), strict=True)
        assert all(own >= their for own, their in waits if loads and loads[0] < their), ours


def test_max_occupancy_needs_no_more_registers_or_cycles_than_llvm(wavesched, llvm_tests, tmp_path):
    source, theirs = llvm_tests / "coexec-counters.mir", tmp_path / "llvm.mir"
    theirs.write_text(llvm24("schedule", source, "gfx1250", "--strategy", "default"))
    options = [tmp_path / "out.mir", "--cpu", "gfx1250", "--strategy", "max-occupancy"]
    ours, llvm = (schedule(wavesched, path, *options)["regions"] for path in (source, theirs))
    assert len(ours) == 12
    for own, their in zip(ours, llvm, strict=True):
        assert all(own[name] <= their["before"][name] for name in ("vgprs", "sgprs", "cycles")), (own, their)


def crowd(mir):
    """Holds 95 more registers at the end of the first block, so that the load's result is the one too many."""
    classes = ["vreg_1024", "vreg_1024", "vreg_512", "vreg_384", "vreg_96"]
    lines = [f"%{9000 + number}:{name} = IMPLICIT_DEF" for number, name in enumerate(classes)]
    lines += ["SCHED_BARRIER 0", "KILL " + ", ".join(f"%{9000 + number}" for number in range(len(classes)))]
    head, branch, tail = re.split(r"(^    S_CBRANCH)", mir, maxsplit=1, flags=re.M)
    return head + "".join(f"    {line}\n" for line in ["SCHED_BARRIER 0", *lines]) + branch + tail


def test_a_load_sinks_only_where_no_fence_is_in_the_way(wavesched, llvm_tests, tmp_path):
    source, output = tmp_path / "in.mir", tmp_path / "out.mir"
    ir = llvm_tests / "machine-sink-fence.ll"
    mir = llc("gfx1200", ir, "-disable-machine-sink", "-stop-before=machine-scheduler")
    unfenced = re.sub(r"^ +(ATOMIC_FENCE|S_BARRIER_).*\n", "", crowd(mir), flags=re.M)
    for text, sinks in (mir, False), (crowd(mir), False), (unfenced, True):
        source.write_text(text)
        (function,) = schedule(wavesched, source, output, "--cpu", "gfx1200")["functions"]
        body = output.read_text().split("\nbody:")[1]
        assert (body.index("DS_READ_B32") > body.index("S_CBRANCH")) == sinks
        assert sinks or body.index("DS_READ_B32") < body.index("ATOMIC_FENCE") < body.index("S_BARRIER_SIGNAL")
        assert (function["relocated"] > 0) == sinks
        finish("gfx1200", output)


def test_llvms_hard_case_for_rollback_verifies(wavesched, llvm_tests, tmp_path):
    schedule(wavesched, llvm_tests / "misched-remat-revert.mir", tmp_path / "out.mir", "--cpu", "gfx942")
    llc("gfx942", tmp_path / "out.mir", "-run-pass=liveintervals", "-verify-machineinstrs")


def test_clang_kernels_have_the_waves_foreseen_and_are_never_behind_in_registers(wavesched, corpus, tmp_path):
    rows = [row.split("\t") for row in (corpus / "clang/baseline.tsv").read_text().splitlines()]
    for stock in (dict(zip(rows[0], row, strict=True)) for row in rows[1:]):
        source = corpus / f"clang/mir/{stock['case']}.mir"
        (function,) = schedule(wavesched, source, tmp_path / "out.mir")["functions"]
        ours = finish(cpu_of(source), tmp_path / "out.mir")
        assert figure(ours, SPILLS) <= int(stock["vgpr_spills"]), source.name
        assert function["occupancy"] == figure(ours, OCCUPANCY) >= int(stock["occupancy"]), source.name


@pytest.mark.parametrize("folder", ["mir", "mir-lines"])
@pytest.mark.slow
def test_triton_kernels_verify_and_are_never_behind_in_registers(wavesched, corpus, tmp_path, folder):
    sources = sorted((corpus / "triton" / folder).iterdir())
    assert len(sources) == 12
    for source in sources:
        cpu, output = cpu_of(source), tmp_path / "out.mir"
        schedule(wavesched, source, output, "--cpu", cpu)
        ours, theirs = llvm24("asm", output, cpu, "--no-misched"), llvm24("asm", source, cpu)
        assert figure(ours, SPILLS) <= figure(theirs, SPILLS), source.name
        assert figure(ours, OCCUPANCY) >= figure(theirs, OCCUPANCY), source.name


def loop_cycles(wavesched, assembly):
    text = run(wavesched, "explain", "--all", "--cpu", "gfx1250", "-", input=assembly)
    return sum(map(int, re.findall(r"of (\d+) modelled cycles in loop", text)))


IR_TO_MIR_24 = """
import sys
from llvm24 import libtriton, set_llvm_options
libtriton.llvm.init_targets()
set_llvm_options("-stop-before=machine-scheduler")
triple = libtriton.amd.get_target_triple("gfx1250")
print(libtriton.llvm.translate_to_asm(sys.stdin.read(), triple, "gfx1250", "", [], True, False, False))
"""


def test_gfx1250_kernels_keep_up_with_llvms_coexec(wavesched, corpus, tmp_path):
    sources, output = sorted(corpus.glob("triton/mir/*.gfx1250.mir")), tmp_path / "out.mir"
    for ir in corpus.glob("clang/ll/*.gfx1250.ll"):
        # LLVM 24 cannot read LLVM 22's MIR.
        sources.append(tmp_path / f"{ir.stem}.mir")
        sources[-1].write_text(run(sys.executable, "-Bc", IR_TO_MIR_24, input=ir.read_text(), cwd=ROOT / "corpus"))
    assert len(sources) == 4
    ratios = []
    for source in sources:
        schedule(wavesched, source, output, "--cpu", "gfx1250", "--strategy", "coexec")
        ours = llvm24("asm", output, "gfx1250", "--no-misched", "--no-post-misched")
        theirs = llvm24("asm", source, "gfx1250", "--strategy", "coexec")
        assert ours.count("v_nop") <= theirs.count("v_nop"), source.name
        ratios.append(loop_cycles(wavesched, ours) / loop_cycles(wavesched, theirs))
    # In one kernel LLVM starts a transfer while reads that it may overwrite are in flight, which the input did not.
    assert 0 < min(ratios) <= sorted(ratios)[-2] < 1, ratios
    assert max(ratios) < 1.05, ratios
