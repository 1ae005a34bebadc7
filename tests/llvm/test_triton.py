"""The Triton hook, ahead of time and with no GPU."""

import re
from collections import Counter
from types import SimpleNamespace

import pytest
import triton_kernels
from support import figure, judge, run
from triton import knobs

from build_triton import Case, compile_case, load_cases

CASES = load_cases()
SMALL = next(case for case in CASES if case.name.startswith("softmax"))


@pytest.fixture
def stand_in(wavesched, tmp_path):
    """The command, with some shell commands run before each compile."""

    def make(commands):
        script = tmp_path / "stand-in"
        script.write_text(f'#!/bin/sh\ncase "$*" in *--llc*) {commands};; esac\nexec "{wavesched}" "$@"\n')
        script.chmod(0o755)
        return script

    return make


@pytest.mark.slow
def test_every_kernel_compiles_and_is_then_cached(hook, stand_in, wavesched, tmp_path, capfd, recwarn):
    runs = tmp_path / "runs"
    stock = [compile_case(case).asm["amdgcn"] for case in CASES]
    hook.install(binary=stand_in(f'echo >> "{runs}"'))
    kernels = [compile_case(case) for case in CASES]
    assert len(kernels) == runs.read_text().count("\n") == 12
    assert "warning" not in capfd.readouterr().err, "Triton's assembler objects"
    messages = [str(warning.message) for warning in recwarn if warning.category is hook.SchedulingWarning]
    assert all(re.search("falls back .*(occupancy|spill)", message) for message in messages), messages
    assert len(messages) <= 2, messages

    for case, kernel, theirs in zip(CASES, kernels, stock, strict=True):
        ours = kernel.asm["amdgcn"]
        assert kernel.asm["hsaco"].startswith(b"\x7fELF")
        assert (ours != theirs) == bool(kernel.metadata.wavesched["functions"])
        assert ".loc\t" in ours
        assert figure(ours, "; Occupancy") >= figure(theirs, "; Occupancy")
        assert figure(ours, "vgpr_spill_count") <= figure(theirs, "vgpr_spill_count")
        if case.cpu.startswith("gfx9"):
            run(wavesched, "hazards", "--check", "--cpu", case.cpu, "-", input=ours)

    again = [compile_case(case) for case in CASES]
    assert [kernel.asm["hsaco"] for kernel in again] == [kernel.asm["hsaco"] for kernel in kernels]
    assert runs.read_text().count("\n") == 12
    hook.uninstall()
    assert [compile_case(case).asm["amdgcn"] for case in CASES] == stock


@pytest.mark.slow
def test_results_are_stocks_when_executed(hook, wavesched, corpus, tmp_path, recwarn):
    for objective in "hints", "cycles":
        hook.install(binary=wavesched, objective=objective)
        scheduled = 0
        for case in CASES:
            kernel = compile_case(case)
            scheduled += bool(kernel.metadata.wavesched["functions"])
            (tmp_path / f"{case.name}.{case.cpu}.s").write_text(kernel.asm["amdgcn"])
        printed = ["sh", "-c", 'cat "$0/${1##*/}"', tmp_path, "{}"]
        figures = judge(corpus / "triton/asm", "--", *printed)
        assert [figures[name] for name in ("files", "faulty", "unexecuted")] == [12, 0, 1]
        assert scheduled >= 10, [str(warning.message) for warning in recwarn]


def test_tensor_instructions_stay_apart(hook, wavesched):
    def tensor_steps(kernel):
        return re.findall(r"^\s(tensor_\w+|s_wait_tensorcnt \w+)", kernel.asm["amdgcn"], re.MULTILINE)

    case = next(case for case in CASES if case.name.endswith("tdm"))
    stock = tensor_steps(compile_case(case))
    hook.install(binary=wavesched)
    kernel = compile_case(case)
    assert kernel.metadata.wavesched["functions"]
    assert "s_wait_tensorcnt 0xa" in stock
    assert tensor_steps(kernel) == stock


@pytest.mark.parametrize("row", triton_kernels.CHANGED, ids=lambda row: row[0])
def test_other_arithmetic_gives_the_stock_kernel(hook, wavesched, row):
    stock = compile_case(Case(*row)).asm["amdgcn"]
    hook.install(binary=wavesched)
    with pytest.warns(hook.SchedulingWarning, match="falls back to the stock compile"):
        assert compile_case(Case(*row)).asm["amdgcn"] == stock


def arithmetic(assembly):
    """Coarser than the hook's own check: the float modes, and how many elements each kind of operation rounds."""
    counts = Counter(re.findall(r"\.amdhsa_float_.*|neg\(0\)", assembly))
    for packed, name in re.findall(r"\bv_(?:dual_)?(pk_)?(fma|mul|add|sub)[a-z_]*_f(?:16|32)", assembly):
        counts[name.replace("sub", "add")] += 2 if packed else 1
    return counts


@pytest.mark.parametrize("row", triton_kernels.KEPT, ids=lambda row: row[0])
def test_the_older_llvm_is_made_to_round_as_stock_does(hook, wavesched, row):
    stock = compile_case(Case(*row)).asm["amdgcn"]
    hook.install(binary=wavesched)
    kernel = compile_case(Case(*row))
    assert kernel.metadata.wavesched["functions"]
    assert arithmetic(kernel.asm["amdgcn"]) == arithmetic(stock)


@pytest.mark.parametrize(("cpu", "passes"), [("gfx1250-strict", "0"), ("gfx942", "disable-lsr")])
def test_a_setting_that_cannot_be_honoured_gives_the_stock_kernel(hook, wavesched, monkeypatch, cpu, passes):
    monkeypatch.setenv("DISABLE_LLVM_OPT", passes)
    case = SMALL._replace(cpu=cpu)
    stock = compile_case(case).asm["amdgcn"]
    hook.install(binary=wavesched)
    with pytest.warns(hook.SchedulingWarning, match="`softmax` falls back .* needs Triton's code generator"):
        assert compile_case(case).asm["amdgcn"] == stock


def test_version_and_options_are_in_both_keys(hook, wavesched, stand_in):
    keys = []
    for options in {}, {"objective": "cycles"}, {"no_remat": True}, {"binary": stand_in(":")}, {}:
        hook.install(**{"binary": wavesched, **options})
        keys.append(knobs.runtime.add_stages_inspection_hook())
    assert keys[0] == keys[-1]
    assert [len(set(column)) for column in zip(*keys, strict=True)] == [4, 4]
    assert run(wavesched, "--version").strip() in keys[0][0]
    with pytest.raises(ValueError, match="'fast'"):
        hook.install(binary=wavesched, solver="fast")
    assert knobs.runtime.add_stages_inspection_hook() == keys[0]


def test_an_earlier_hook_is_chained(hook, wavesched):
    def earlier(backend=None, stages=None, *_):
        if backend is None:
            return "earlier key", "earlier hash"
        inner = stages["amdgcn"]
        stages["amdgcn"] = lambda ir, metadata: inner(ir, metadata) + "; earlier\n"
        return None

    knobs.runtime.add_stages_inspection_hook = earlier
    hook.install(binary=wavesched)
    on_disk, at_launch = knobs.runtime.add_stages_inspection_hook()
    assert "earlier key" in on_disk
    assert "earlier hash" in at_launch
    kernel = compile_case(SMALL)
    assert kernel.asm["amdgcn"].endswith("; earlier\n")
    assert kernel.metadata.wavesched["functions"][0]["function"] == "softmax"
    hook.uninstall()
    assert knobs.runtime.add_stages_inspection_hook is earlier


def test_installing_again_below_a_later_hook_schedules_once(hook, stand_in, tmp_path):
    binary = stand_in(f'echo >> "{tmp_path}/runs"')
    hook.install(binary=binary)
    first = knobs.runtime.add_stages_inspection_hook
    knobs.runtime.add_stages_inspection_hook = lambda *arguments: first(*arguments)
    hook.install(binary=binary, solver="greedy")
    compile_case(SMALL)
    assert (tmp_path / "runs").read_text() == "\n"


def test_other_back_ends_are_left_alone(hook, wavesched):
    from triton.backends.compiler import GPUTarget, Language
    from triton.compiler import make_backend

    backend = make_backend(GPUTarget("cuda", 90, 32))

    def stages():
        found = {}
        backend.add_stages(found, backend.parse_options({}), Language.TRITON)
        return {name: stage.__code__ for name, stage in found.items()}

    before = stages()
    hook.install(binary=wavesched)
    assert stages() == before
    assert "ptx" in before


def test_a_failure_gives_the_stock_kernel_and_a_warning(hook, stand_in):
    stock = compile_case(SMALL).asm["amdgcn"]
    hook.install(binary=stand_in("echo broken >&2; exit 2"))
    with pytest.warns(hook.SchedulingWarning, match="`softmax` falls back to the stock compile: broken"):
        kernel = compile_case(SMALL)
    assert kernel.asm["amdgcn"] == stock
    assert kernel.metadata.wavesched is None


def test_an_error_in_tritons_own_stage_is_raised_as_without_the_hook(hook, wavesched):
    def broken(ir, metadata):
        raise LookupError("in the stock stage")

    hook.install(binary=wavesched)
    stages, backend = {"amdgcn": broken}, SimpleNamespace(target=SimpleNamespace(backend="hip"))
    knobs.runtime.add_stages_inspection_hook(backend, stages, SimpleNamespace(arch="gfx942", enable_fp_fusion=True))
    with pytest.raises(LookupError, match="in the stock stage"):
        stages["amdgcn"]("define amdgpu_kernel void @empty() { ret void }", {})
