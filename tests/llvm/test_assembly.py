"""The assembly reader and checker, against llc, llvm-mc and llvm-objdump."""

import json
import re
import sys

import pytest
from support import HAZARD_DIFF, cpu_of, execute, llvm24, run

CPUS = ["gfx908", "gfx90a", "gfx942", "gfx950"]
NOP = re.compile(r"(?m)^\s*s_nop (\d+)\n")
MFMA = "v_mfma_f32_16x16x16_f16"


def hazards(wavesched, *arguments, **options):
    return execute(wavesched, "hazards", *arguments, **options)


def findings(wavesched, text, *arguments):
    result = hazards(wavesched, "--check", "--report", "-", *arguments, "-", input=text, status=None)
    assert result.returncode in (0, 1), result.stderr
    found = json.loads(result.stdout)["findings"]
    assert result.returncode == bool(found)
    return found


def disassembly(cpu, text, folder, *flags):
    run("llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-filetype=obj", "-o", folder / "k.o", input=text)
    return run("llvm-objdump-22", "-d", *flags, folder / "k.o")


def summary(found):
    return [(each["rule"], each["needed"], each["present"], each["add"]) for each in found]


@pytest.mark.parametrize("cpu", CPUS)
def test_the_corpus_is_clean_fails_without_its_nops_and_is_repaired(wavesched, corpus, tmp_path, cpu):
    kernels = sorted((corpus / "clang/asm").glob(f"*.{cpu}.s"))
    assert kernels
    for kernel in kernels:
        text = kernel.read_text()
        assert findings(wavesched, text) == [], kernel.name
        stripped = NOP.sub("", text)
        found = findings(wavesched, stripped)
        assert bool(found) == (stripped != text), kernel.name
        for flags in [], ["--symbolize-operands"]:
            listed = findings(wavesched, disassembly(cpu, stripped, tmp_path, *flags), "--cpu", cpu)
            assert summary(listed) == summary(found), kernel.name
        repaired = run(wavesched, "hazards", "-", input=stripped)
        assert NOP.sub("", repaired) == stripped
        assert findings(wavesched, disassembly(cpu, repaired, tmp_path), "--cpu", cpu) == [], kernel.name


@pytest.mark.parametrize("cpu", CPUS)
def test_assembly_has_the_hazards_of_its_mir(wavesched, tmp_path, cpu):
    path = tmp_path / "random.mir"
    run(*HAZARD_DIFF, "--cpu", cpu, "--count", "2000", "--emit", path)
    printer = ["llc-22", "-mtriple=amdgcn", f"-mcpu={cpu}", "-start-after=branch-relaxation", "-o", "-", path]
    in_mir = findings(wavesched, path.read_text(), "--cpu", cpu)
    in_assembly = findings(wavesched, run(*printer), "--cpu", cpu)
    assert len(in_mir) > 1000
    assert [each["function"] for each in in_assembly] == [each["function"] for each in in_mir]
    assert summary(in_assembly) == summary(in_mir)


MACROS = f"""\
.set acc, 8 ; the accumulator
.macro .step, n
    {MFMA} v[acc:acc+3], v[0:1], v[2:3], 0
    .rept \\n
        s_mov_b32 s0, 0
    .endr
    v_mov_b32 v4, v[acc+1] // too soon
.endm
.macro read
    v_mov_b32 v5, v[acc]
.endm
k:  .step 2
    .step 5
    read
    {MFMA} v[acc:acc+3], v[0:1], v[2:3], 0
.if 0
    s_nop 7
.endif
1:  read
    s_cbranch_scc1 1b
    s_endpgm
"""


def test_macros_are_expanded_and_traced_to_their_lines(wavesched):
    found = findings(wavesched, MACROS, "--cpu", "gfx942")
    places = [(each["consumer"]["line"], each["consumer"]["used_at"], each["add"]) for each in found]
    assert places == [(7, 12, 5), (7, 13, 2), (10, 19, 7)]
    assert found[0]["consumer"]["text"] == "v_mov_b32_e32 v4, v9"


def test_repair_keeps_macros_and_comments(wavesched):
    expected = MACROS.replace("    v_mov_b32 v4", "    s_nop 4\n    v_mov_b32 v4").replace("1:  ", "1:  s_nop 6\n\t")
    assert run(wavesched, "hazards", "--cpu", "gfx942", "-", input=MACROS) == expected


def test_an_included_macro_is_padded_from_outside_or_reported(wavesched, tmp_path):
    inner = f"{MFMA} v[0:3], v[4:5], v[6:7], 0"
    macros = f".macro late\ns_mov_b32 s0, K\nv_mov_b32 v8, v0\n.endm\n.macro both\n{inner}\nlate\n.endm\n"
    (tmp_path / "macros.inc").write_text(macros)
    kernel = tmp_path / "k.s"
    arguments = ["--cpu", "gfx942", kernel, "--", "--defsym", "K=1"]
    kernel.write_text(f'.include "macros.inc"\n{inner}\nlate\n')
    assert run(wavesched, "hazards", *arguments) == kernel.read_text().replace("late", "s_nop 5\nlate")
    kernel.write_text('.include "macros.inc"\nboth\n')
    result = hazards(wavesched, *arguments, status=1)
    assert result.stdout == kernel.read_text()
    assert "cannot be repaired from here" in result.stderr


def test_the_assemblers_error_has_the_users_line(wavesched):
    text = "s_nop 0\nl: s_nop 0\n\nv_frob v0\ns_endpgm\n"
    result = hazards(wavesched, "--cpu", "gfx942", "--check", "-", input=text, status=2)
    assert result.stderr.startswith("<stdin>:4: error: llvm-mc rejects this: invalid instruction")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process")
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (".rept 2000000000\ns_nop 0\n.endr\n", "expands past its limit on memory"),
        (".macro twice\ntwice\ntwice\n.endm\ntwice\n", "macros cannot be nested"),
    ],
)
@pytest.mark.slow
def test_an_expansion_without_end_is_refused(wavesched, text, cause):
    assert cause in hazards(wavesched, "--cpu", "gfx942", "--check", "-", input=text, status=2).stderr


def test_gfx12_is_read_without_llvm_mc_and_then_refused(wavesched, corpus):
    kernels = sorted((corpus / "triton/mir").glob("*.gfx12*.mir"))
    assert kernels
    for kernel in kernels:
        text = llvm24("asm", kernel, cpu_of(kernel))
        result = hazards(wavesched, "--check", "--llvm-mc", "/nonexistent", "-", input=text, status=2)
        assert "are incomplete" in result.stderr, kernel.name
