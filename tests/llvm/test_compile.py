"""`wavesched compile` against the real llc: the corpus, and each way in which a split compile can go wrong."""

import json
import os
import re

import pytest
from support import execute, figure, run

LLCS = ["llc-22", "llc-19"]

LOCAL_FENCE = """
@tile = internal addrspace(3) global [256 x i32] poison
define amdgpu_kernel void @fenced(ptr addrspace(1) %p) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(3) @tile, i32 %t
  store i32 %t, ptr addrspace(3) %own
  fence syncscope("workgroup") release, !mmra !0
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire, !mmra !0
  %v = load i32, ptr addrspace(3) @tile
  store i32 %v, ptr addrspace(1) %p
  ret void
}
!0 = !{!"amdgpu-synchronize-as", !"local"}
"""

# On wave32 its division has the implicit $vcc_lo that llc cannot read.
DIVIDE = """
define amdgpu_kernel void @divide(ptr addrspace(1) %p, float %by) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr float, ptr addrspace(1) %p, i32 %t
  %v = load float, ptr addrspace(1) %own
  %q = fdiv float %v, %by
  store float %q, ptr addrspace(1) %own
  ret void
}
"""

# machine-sink rightly moves this load into the branch.
SINKABLE = """
define amdgpu_kernel void @sinkable(ptr addrspace(1) %p, i1 %taken) {
  %v = load i32, ptr addrspace(3) null
  call void @llvm.amdgcn.s.sleep(i32 1)
  br i1 %taken, label %use, label %end
use:
  store i32 %v, ptr addrspace(1) %p
  br label %end
end:
  ret void
}
"""

CALL = """
define internal fastcc void @callee() noinline norecurse nounwind {
  call void asm sideeffect "v_mov_b32 v40, 0", "~{v40}"()
  ret void
}
define amdgpu_kernel void @caller(ptr addrspace(1) %p) {
  %v = load volatile i32, ptr addrspace(1) %p
  call fastcc void @callee()
  store i32 %v, ptr addrspace(1) %p
  ret void
}
"""

REALIGNED_STACK = """
define internal void @callee(i32 %i) noinline norecurse nounwind {
  %slots = alloca [64 x i32], align 256, addrspace(5)
  %slot = getelementptr i32, ptr addrspace(5) %slots, i32 %i
  store volatile i32 1, ptr addrspace(5) %slot
  ret void
}
define amdgpu_kernel void @caller(i32 %i) {
  call void @callee(i32 %i)
  ret void
}
"""

DYNAMIC_LDS = """
@tile = external addrspace(3) global [0 x i32]
define amdgpu_kernel void @dynamic(i32 %i) {
  %arguments = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %v = load i32, ptr addrspace(4) %arguments
  %own = getelementptr i32, ptr addrspace(3) @tile, i32 %i
  store i32 %v, ptr addrspace(3) %own
  ret void
}
"""


def stock(text, cpu, *flags, llc="llc-22"):
    return run(llc, "-O3", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", *flags, input=text)


def function(name, assembly):
    return assembly.split(f"; -- Begin function {name}\n")[1].split("; -- End function")[0]


def machine_code(path):
    listing = run("llvm-objdump-22", "-d", "--no-leading-addr", path)
    return listing.split("Disassembly of section")[1]


def notes(path):
    return run("llvm-readelf-22", "--notes", path)


def for_llvm_19(ir):
    """The corpus is clang 22's. This drops its newer promises to the optimiser, and the bounds of its buffers."""
    ir = re.sub(
        r"(make\.buffer\.rsrc)\.p8(.*i16.*?), i64( %\w+)?",
        lambda call: f"{call[1]}{call[2]}, i32{' -1' * bool(call[3])}",
        ir,
    )
    ir = re.sub(r"(fptrunc|fpext) contract", r"\1", ir)
    return re.sub(r"target datalayout.*| captures\(.*?\)| samesign| nocreateundeforpoison|, target_mem\d: \w+", "", ir)


@pytest.fixture
def compile_ir(wavesched):
    def call(text, cpu, *words, status=0):
        return execute(wavesched, "compile", "--cpu", cpu, "-", *words, input=text, status=status, timeout=300)

    return call


@pytest.fixture
def kernel(corpus):
    return lambda name: (corpus / "clang/ll" / f"{name}.ll").read_text()


@pytest.fixture
def llc_but(tmp_path):
    """An llc-22 that first runs some shell commands."""

    def make(commands):
        script = tmp_path / "an llc; $(false)"
        script.write_text(f'#!/bin/sh\n{commands}\nexec llc-22 "$@"\n')
        script.chmod(0o755)
        return script

    return make


@pytest.mark.parametrize(
    "name", ["attention_d64.gfx942", "direct_lds_asm.gfx942", "gemm_128x64.gfx908", "gemm_wmma.gfx1201"]
)
def test_llvm_19(compile_ir, kernel, tmp_path, name):
    ir, cpu, report = for_llvm_19(kernel(name)), name.split(".")[1], tmp_path / "report.json"
    done = compile_ir(ir, cpu, "--llc", "llc-19", "--report", report, "--", "-verify-machineinstrs")
    assert "falls back" not in done.stderr
    assert "after register allocation: " in done.stderr
    assert done.stdout != stock(ir, cpu, llc="llc-19")
    assert any(region["filled"] > region["before"]["filled"] for region in json.loads(report.read_text())["regions"])
    run("llvm-mc-19", "-triple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-filetype=null", input=done.stdout)


@pytest.mark.parametrize("llc", LLCS)
def test_whole_wave_code_keeps_its_exec_set_up(compile_ir, faults, llc):
    ir = (faults / "whole_wave.gfx942.ll").read_text()
    done = compile_ir(ir, "gfx942", "--llc", llc, "--", "-amdgpu-atomic-optimizer-strategy=DPP")
    assert "warning" not in done.stderr
    enabled = [part.split("s_mov_b64 exec")[0] for part in re.split(r"s_or_saveexec_b64 \S+, -1", done.stdout)[1:]]
    assert sum(part.count("_dpp") for part in enabled) == done.stdout.count("_dpp") > 0


@pytest.mark.parametrize("llc", [*LLCS, "*-x=mir*", "*-stop-before=machine-scheduler*"])
def test_a_load_stays_above_its_barrier(compile_ir, llvm_tests, llc_but, tmp_path, llc):
    """A pattern stands for an llc that fails on those flags, so that the module falls back."""
    ir = (llvm_tests / "machine-sink-fence.ll").read_text() + SINKABLE
    program = llc if llc in LLCS else llc_but(f'case "$*" in {llc}) exit 1;; esac')

    def is_above(code, mark):
        return code.index("ds_load_b32") < code.index(mark)

    assert not is_above(stock(ir, "gfx1200"), "s_barrier_signal")
    done = compile_ir(ir, "gfx1200", "--llc", program)
    assert ("falls back" in done.stderr) == (llc not in LLCS)
    assert is_above(function("test_fence", done.stdout), "s_barrier_signal")
    assert not is_above(function("sinkable", done.stdout), "s_cbranch")
    compile_ir(ir, "gfx1200", "--llc", program, "-o", tmp_path / "k.o")
    assert is_above(machine_code(tmp_path / "k.o"), "s_barrier_signal")


def test_direct_loads_get_no_needless_waits(compile_ir, kernel, tmp_path):
    ours = compile_ir(kernel("direct_lds.gfx950"), "gfx950", "--save-temps", tmp_path).stdout
    resumed = ["-x=mir", "-start-before=si-post-ra-bundler", "-enable-post-misched=false"]
    plain = stock((tmp_path / "rescheduled.mir").read_text(), "gfx950", *resumed)
    waits = [text.count("vmcnt(0)") for text in (ours, (tmp_path / "stock.s").read_text(), plain)]
    assert waits[0] <= waits[1] < waits[2]


@pytest.mark.parametrize("llc", LLCS)
def test_wave32_division_is_read_back(compile_ir, llc):
    done = compile_ir(DIVIDE, "gfx1201", "--llc", llc, "--", "-verify-machineinstrs")
    assert "v_div_fmas" in done.stdout
    assert "warning" not in done.stderr


@pytest.mark.parametrize("llc", LLCS)
def test_a_callee_saves_what_its_caller_counts_on(compile_ir, llc):
    callee = function("callee", compile_ir(CALL, "gfx942", "--llc", llc).stdout)
    assert callee.count("v40") == 3, "saved, overwritten and restored"


@pytest.mark.parametrize("llc", LLCS)
def test_a_realigned_stack_keeps_its_room(compile_ir, llc):
    ours, theirs = compile_ir(REALIGNED_STACK, "gfx942", "--llc", llc).stdout, stock(REALIGNED_STACK, "gfx942", llc=llc)
    assert figure(ours, "private_segment_fixed_size") == figure(theirs, "private_segment_fixed_size") > 0


@pytest.mark.parametrize("llc", LLCS)
def test_dynamic_lds_keeps_its_hidden_argument(compile_ir, llc):
    done = compile_ir(DYNAMIC_LDS, "gfx942", "--llc", llc)
    assert "hidden_dynamic_lds_size" in done.stdout
    assert "warning" not in done.stderr


def test_spill_counts_are_true(compile_ir, kernel, tmp_path):
    ir = re.sub(r'"amdgpu-waves-per-eu"="[^"]*"', "", kernel("attention_d64.gfx942"))
    ir = re.sub(r'"amdgpu-flat-work-group-size"="[^"]*"', '"amdgpu-num-vgpr"="56"', ir)
    done = compile_ir(ir, "gfx942", "--ignore-pressure", "--save-temps", tmp_path)
    assert "warning: nothing is scheduled" not in done.stderr
    resumed = ["-x=mir", "-start-before=machine-scheduler", "-enable-misched=false"]
    spills = figure(stock((tmp_path / "scheduled.mir").read_text(), "gfx942", *resumed), "vgpr_spill_count")
    assert figure(done.stdout, "vgpr_spill_count") == spills > 0
    compile_ir(ir, "gfx942", "--ignore-pressure", "-o", tmp_path / "k.o")
    assert figure(notes(tmp_path / "k.o"), "vgpr_spill_count") == spills


def test_a_local_fence_is_widened_only_where_that_costs_no_cache_operation(compile_ir):
    done = compile_ir(LOCAL_FENCE, "gfx942")
    assert "fences order all memory" in done.stderr
    assert "falls back" not in done.stderr
    done = compile_ir(LOCAL_FENCE, "gfx1201")
    assert "`fenced` falls back" in done.stderr
    assert done.stdout == stock(LOCAL_FENCE, "gfx1201")


def test_one_kernel_falls_back_alone(compile_ir, kernel, tmp_path):
    ir = kernel("gemm_wmma.gfx1201") + LOCAL_FENCE.replace("!0", "!999")
    done = compile_ir(ir, "gfx1201", "--save-temps", tmp_path)
    assert re.findall(r"`(\w+)` falls back", done.stderr) == ["fenced"]
    ours, theirs = (tmp_path / "scheduled.s").read_text(), (tmp_path / "stock.s").read_text()
    assert function("gemm", done.stdout) == function("gemm", ours) != function("gemm", theirs)
    assert function("fenced", done.stdout) == function("fenced", theirs) != function("fenced", ours)
    run("llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1201", "-filetype=null", input=done.stdout)
    done = compile_ir(ir, "gfx1201", "-o", tmp_path / "k.o")
    assert re.findall(r"`(\w+)` falls back", done.stderr) == ["fenced", "gemm"]


def test_lower_occupancy_falls_back_however_late_the_stock_compile_ends(compile_ir, llc_but):
    boast = """case "$*" in
        *-stop-before=machine-scheduler*) llc-22 "$@" | sed "/^  occupancy:/s/8/9/"; exit;;
        *-enable-misched=false*) ;;
        *) sleep 1; llc-22 "$@" | sed "s/; Occupancy: 8/; Occupancy: 9/"; exit;;
    esac"""
    done = compile_ir(DIVIDE, "gfx942", "--llc", llc_but(boast))
    assert "`divide` falls back to the stock compile: its occupancy would be 8, not 9" in done.stderr
    assert figure(done.stdout, "; Occupancy") == 9


@pytest.mark.parametrize("stock_compile", ["exec sleep infinity", "exit 1"])
@pytest.mark.parametrize("source", [DIVIDE, DYNAMIC_LDS], ids=["plain", "dynamic LDS"])
def test_a_stock_compile_that_cannot_win_is_not_needed(compile_ir, llc_but, tmp_path, source, stock_compile):
    waited = compile_ir(source, "gfx942", "--save-temps", tmp_path)
    log = tmp_path / "processes"
    llc = llc_but(f'echo $$ >> "{log}"; case "$*" in *-stop-*|*-enable-misched=false*) ;; *) {stock_compile};; esac')
    done = compile_ir(source, "gfx942", "--llc", llc)
    assert (done.stdout, done.stderr) == (waited.stdout, waited.stderr)
    for process in log.read_text().split():
        with pytest.raises(ProcessLookupError):
            os.kill(int(process), 0)


def test_only_the_second_step_is_dropped_if_its_mir_is_refused(compile_ir, llc_but):
    llc = llc_but('case "$*" in *-start-before=si-post*) exit 1;; esac')
    done = compile_ir(DIVIDE, "gfx942", "--llc", llc)
    assert "nothing is scheduled after register allocation" in done.stderr
    assert "falls back" not in done.stderr
    assert "v_div_fmas" in done.stdout


def test_an_object_from_bitcode_is_the_assembly_from_text(wavesched, corpus, tmp_path):
    source = corpus / "clang/ll/gemm_64x64.gfx942.ll"
    (tmp_path / "saved.ll").write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))
    assembly = run(wavesched, "compile", source)
    assert run(wavesched, "compile", tmp_path / "saved.ll") == assembly
    run("llvm-as-22", source, "-o", tmp_path / "k.bc")
    run(wavesched, "compile", tmp_path / "k.bc", "-o", tmp_path / "k.o")
    assembler = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj"]
    run(*assembler, "-o", tmp_path / "assembled.o", input=assembly)
    assert machine_code(tmp_path / "k.o") == machine_code(tmp_path / "assembled.o")
    assert notes(tmp_path / "k.o") == notes(tmp_path / "assembled.o")


def test_errors_reach_the_user_and_leave_nothing_behind(wavesched, tmp_path):
    source, output = tmp_path / "a b; $(false).ll", tmp_path / "k.s"
    source.write_text(DIVIDE.replace("fdiv", "fdivide"))
    output.write_text("earlier")

    def error(*words, **variables):
        environment = {**os.environ, "TMPDIR": str(tmp_path), **variables}
        return execute(wavesched, "compile", source, "-o", output, *words, status=2, env=environment).stderr

    assert f"{source}:6:8: error: expected instruction opcode" in error("--cpu", "gfx942")
    assert "--cpu" in error()
    assert "--llc" in error("--cpu", "gfx942", PATH=str(tmp_path))
    assert "cannot run no-such-llc" in error("--cpu", "gfx942", "--llc", "no-such-llc")
    assert "Unknown command line argument '-no-such-flag'" in error("--cpu", "gfx942", "--", "-no-such-flag")
    source.write_text(DIVIDE)
    refusal = execute(wavesched, "compile", "--cpu", "gfx942", source, "-o", source, status=2).stderr
    assert "also the input" in refusal
    assert source.read_text() == DIVIDE
    assert "both go to standard output" in execute(wavesched, "compile", source, "--report", "-", status=2).stderr
    assert output.read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == [source, output]
