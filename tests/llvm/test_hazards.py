"""The hazard pass on MIR, against llc 22."""

import re
from pathlib import Path

import pytest
from support import HAZARD_DIFF, ROOT, execute, run

CPUS = ["gfx908", "gfx90a", "gfx942", "gfx950"]
# The rules that the generator reaches and llc lacks.
BEYOND_LLVM = "mixed-accumulator,wide-store-soffset,dgemm-overwrite,dot-mfma,convert-halves,wide-store-load"
CASES = ROOT / "judge/hazard_cases"
LLC_IN_PARTS = Path(__file__).with_name("llc_in_parts.py")
# What the rules need in the function `shown` of each case, and what llc adds.
UNDER = {
    "inline-asm-consumer": (7, 0),
    "inline-asm-producer": (7, 1),
    "long-clause": (1, 0),
    "nearest-producer": (15, 2),
    "nearest-store": (17, 4),
    "search-limit-gfx950": (1, 0),
    "visited-diamond": (5, 0),
}
OVER = {
    "inline-asm-distance": (0, 7),
    "join-mixes-producers": (3, 17),
    "loop-order": (7, 12),
    "unrelated-mfma-gfx908": (3, 17),
}


def llc(cpu, text):
    passes = ["-run-pass=post-RA-hazard-rec", "-verify-machineinstrs"]
    return run("llc-22", "-mtriple=amdgcn", f"-mcpu={cpu}", *passes, "-x=mir", "-o", "-", input=text)


def wait_states(text, function):
    body = re.search(rf"(?ms)^name: +{function}$.*?^\.\.\.", text)[0]
    return sum(int(count) + 1 for count in re.findall(r"S_NOP (\d+)", body))


def test_filecheck_lines_of_llvms_test(wavesched, llvm_tests):
    test = llvm_tests / "mai-hazards-gfx90a.mir"
    padded = run(wavesched, "hazards", "--cpu", "gfx90a", "-", input=re.sub(r"(?m)^#.*\n", "", test.read_text()))
    assert padded.count("\nname:") + padded.startswith("name:") == 140
    run("FileCheck-22", "-check-prefix=GCN", test, input=padded)


# Not every seed passes. Where llc mixes two paths at a join and pads a memory instruction by 1 or 2 too many, the
# script takes llc to be exact and the right amount to be too little: seed 3 on gfx942 has one such function.
@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.slow
def test_random_functions_agree_with_llc(wavesched, tmp_path, cpu, seed):
    ours = [wavesched, "hazards", "--cpu", cpu, "--without-rule", BEYOND_LLVM, "{}"]
    options = ["--cpu", cpu, "--count", "2000", "--seed", str(seed), "--out", tmp_path, "--llc", LLC_IN_PARTS]
    assert "PASS" in run(*HAZARD_DIFF, *options, "--", *ours)


@pytest.mark.parametrize(
    ("case", "expected"),
    [(f"{kind}-{name}", each) for kind, cases in [("under", UNDER), ("over", OVER)] for name, each in cases.items()],
)
def test_where_llc_is_wrong(wavesched, case, expected):
    text = (CASES / f"{case}.mir").read_text()
    cpu = re.search(r"-mcpu=(\w+)", text)[1]
    padded = run(wavesched, "hazards", "--cpu", cpu, "-", input=text)
    before = wait_states(text, "shown")
    assert (wait_states(padded, "shown") - before, wait_states(llc(cpu, text), "shown") - before) == expected
    execute(wavesched, "hazards", "--cpu", cpu, "--check", "-", input=padded, status=0)


def test_every_gfx9_case_of_too_little_is_listed():
    cases = [path for path in CASES.glob("under-*") if "-mcpu=gfx9" in path.read_text()]
    assert sorted(path.stem for path in cases) == [f"under-{name}" for name in UNDER]


@pytest.mark.parametrize("version", [19, 22])
def test_llc_finishes_a_kernel_that_we_padded(wavesched, version):
    compiler = [f"llc-{version}", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-o", "-"]
    source = """
        declare <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half>, <4 x half>, <4 x float>, i32, i32, i32)
        define amdgpu_kernel void @k(ptr addrspace(1) %out, <4 x half> %a) {
          %c = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %a, <4 x half> %a,
                                                                  <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
          %d = call <4 x float> asm "v_mfma_f32_16x16x16_f16 $0, $1, $1, $2", "=&v,v,v"(<4 x half> %a, <4 x float> %c)
          store <4 x float> %d, ptr addrspace(1) %out
          ret void
        }"""
    check = [wavesched, "hazards", "--check", "-"]
    execute(*check, input=run(*compiler, input=source), status=1)
    mir = run(*compiler, "-stop-before=post-RA-hazard-rec", input=source)
    padded = run(wavesched, "hazards", "-", input=mir)
    run(*check, input=run(*compiler, "-x=mir", "-start-after=post-RA-hazard-rec", input=padded))
