"""The plugin, built by the documented command, under llc-22, clang-22, lld and CMake."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from final_slots import loop_slots
from support import ROOT, execute, judge, run

import build_clang

EXAMPLE = ROOT / "integrations/llvm/example"
LLC = ["llc-22", "-O3", "-mtriple=amdgcn-amd-amdhsa", "-o", "-"]
HIP = ["clang-22", "-x", "hip", "-std=c++20", "-nogpulib", "-nogpuinc", "-O3"]
VERIFY = "-verify-machineinstrs"
SCHEDULER_ALONE = "-run-pass=tbaa,scoped-noalias-aa,amdgpu-aa,amdgpu-aa-wrapper,machine-scheduler"


@pytest.fixture(scope="module")
def llc(flags):
    return [*LLC, *flags("llc"), VERIFY]


@pytest.fixture(scope="module")
def kernels(corpus):
    return corpus / "clang/ll"


def report_of(llc, folder, *arguments):
    run(*llc, f"-wavesched-report={folder / 'report.json'}", *arguments)
    return json.loads((folder / "report.json").read_text())


def test_orders_keep_every_edge_of_llvms_graph(corpus, llc):
    # LLVM's own scheduler, which the judge also runs, takes many seconds on the largest kernel.
    files = [path for path in sorted((corpus / "clang/mir").iterdir()) if "int4_large" not in path.name]
    figures = judge(*files, "--", *llc, "-mcpu={cpu}", "-wavesched-no-remat", SCHEDULER_ALONE, "{}")
    assert figures["missed"] < figures["llvm_missed"]


def test_final_loops_of_hip_sources_fill_as_many_slots_as_stock(plugin):
    def slots(case):
        command = [*HIP, "--cuda-device-only", "-S", f"--offload-arch={case['cpu']}", *case["defines"].split()]
        command += [build_clang.SOURCES / "src" / case["source"], "-o", "-"]
        ours = execute(*command, f"-fplugin={plugin}", "-mllvm", "-misched=wavesched")
        assert "wavesched" not in ours.stderr
        return case["name"], loop_slots(ours.stdout)[0], loop_slots(run(*command))[0]

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(slots, build_clang.load_cases()))
    assert [result for result in results if result[1] < result[2]] == []
    assert sum(ours > stock > 0 for _, ours, stock in results) >= 5


def test_a_load_stays_above_a_fence(llvm_tests, llc):
    def load_is_first(command):
        assembly = run(*command, "-mcpu=gfx1200", llvm_tests / "machine-sink-fence.ll")
        return assembly.index("ds_load_b32") < assembly.index("s_barrier_signal")

    assert load_is_first(llc)
    assert not load_is_first(LLC), "this LLVM has no such fault, so the test shows nothing"


def test_whole_wave_code_runs_with_every_lane_on(faults, llc):
    source = faults / "whole_wave.gfx942.ll"
    assembly = run(*llc, "-mcpu=gfx942", "-amdgpu-atomic-optimizer-strategy=DPP", source)
    whole_wave = re.findall(r"s_or_saveexec_b64 \S+ -1(.*?)s_mov_b64 exec", assembly, re.S)
    assert "".join(whole_wave).count("_dpp") == assembly.count("_dpp") > 0


@pytest.mark.parametrize("cpu", ["gfx908", "gfx942", "gfx1201", "gfx1250"])
@pytest.mark.parametrize("level", ["-O1 -g", "-O3"])
def test_calls_spills_atomics_and_inline_assembly_verify(flags, cpu, level):
    source = Path(__file__).with_name("irregular.hip")
    command = [*HIP, *level.split(), "--cuda-device-only", "-S", f"--offload-arch={cpu}", source, "-o", "-"]
    done = execute(*command, *flags("clang", VERIFY), "-Rpass-analysis=wavesched", "-Rpass-missed=wavesched")
    assert "warning" not in done.stderr
    # Its assembly does arithmetic on an SGPR, which has hazards there that only LLVM knows.
    left = done.stderr.count("is left to LLVM")
    assert left == (cpu == "gfx1201")
    assert done.stderr.count("  registers  ") + left == done.stdout.count("-- Begin function") > 4


def test_sunk_and_copied_instructions_reach_their_readers(llc):
    # 70 constants live across a loop. The reader of constant N is `S_NOP N`, and there are one to three of them.
    def readers(numbers):
        return [f"S_NOP {n}, implicit %{n}" for n in numbers]

    blocks = [
        [f"%{n}:vgpr_32 = V_MOV_B32_e32 {n}, implicit $exec" for n in range(70)] + readers(range(0, 70, 3)),
        ["%70:vreg_256_align2 = IMPLICIT_DEF", "S_NOP 70, implicit %70", "S_CBRANCH_SCC1 %bb.1, implicit undef $scc"],
        readers(range(0, 70, 2)),
        readers(range(35)),
        [*readers(range(35, 70)), "S_ENDPGM 0"],
    ]
    body = "".join(f"  bb.{n}:\n" + "".join(f"    {line}\n" for line in block) for n, block in enumerate(blocks))
    mir = f"---\nname: kernel\ntracksRegLiveness: true\nbody: |\n{body}...\n"
    after = run(*llc, "-mcpu=gfx942", "-x=mir", "-run-pass=machine-scheduler", input=mir)

    constants = dict(re.findall(r"(%\d+):vgpr_32 = V_MOV_B32_e32 (\d+)", after))
    reads = re.findall(r"S_NOP ([1-6]?\d), implicit (%\d+)", after)
    assert len(reads) == 24 + 35 + 70 and all(constants[register] == n for n, register in reads)
    assert after.split("  bb.1:")[0].count("V_MOV_B32") < 70 < len(constants)


def test_occupancy_is_all_that_changes_in_the_functions_record(kernels, llc, tmp_path):
    def record(stop):
        mir = run(*llc, f"-stop-before={stop}", kernels / "stencil.gfx942.ll")
        return mir[mir.index("machineFunctionInfo:") : mir.index("\nbody:")]

    waves = report_of(llc, tmp_path, kernels / "stencil.gfx942.ll")["functions"][0]["occupancy"]
    before, after = record("machine-scheduler"), record("amdgpu-pre-ra-optimizations")
    assert before != after == re.sub(r"(occupancy: +)\d+", rf"\g<1>{waves}", before)


def test_the_host_is_untouched(flags):
    command = [*HIP, "--cuda-host-only", "-fuse-cuid=none", "-S", EXAMPLE / "scale.hip", "-o", "-"]
    assert run(*command, *flags("clang")) == run(*command)


@pytest.mark.parametrize("option", ["-mcpu=gfx1030", "-mcpu=gfx1100", "-mcpu=gfx906"])
def test_a_cpu_without_a_model_gets_the_stock_code(kernels, llc, option):
    source = re.sub(r'"target-(cpu|features)"="[^"]*"', "", (kernels / "stencil.gfx942.ll").read_text())
    ours = execute(*llc, option, "-pass-remarks-missed=wavesched", input=source)
    assert ours.stdout == run(*LLC, option, input=source)
    assert "there is no model of the CPU" in ours.stderr


def test_loading_alone_changes_nothing(kernels, plugin):
    source = kernels / "gemm_64x64.gfx942.ll"
    assert run(*LLC, f"-load={plugin}", source) == run(*LLC, source)


def test_llvms_strategy_is_obeyed(kernels, llc, tmp_path):
    source, max_ilp = kernels / "gemm_64x64.gfx942.ll", "-amdgpu-sched-strategy=max-ilp"

    def strategy(*options):
        return report_of(llc, tmp_path, *options, source)["functions"][0]["strategy"]

    assert run(*llc, max_ilp, source) == run(*LLC, max_ilp, source)
    assert strategy() == strategy(max_ilp, "-wavesched-strategy=max-occupancy") == "max-occupancy"
    assert strategy("-amdgpu-sched-strategy=coexec") == strategy("-wavesched-strategy=coexec") == "coexec"


def test_solver_and_objective_options(kernels, llc, tmp_path):
    def loop(*options):
        regions = report_of(llc, tmp_path, *options, kernels / "attention_d64.gfx942.ll")["regions"]
        return max(regions, key=lambda region: (region["in_loop"], region["instructions"]))

    exact, greedy = loop(), loop("-wavesched-solver=greedy")
    assert exact["proved"] and not greedy["proved"]
    assert loop("-amdgpu-igrouplp-exact-solver=false") == greedy
    assert loop("-amdgpu-igrouplp-exact-solver=true") == exact
    assert loop("-wavesched-objective=cycles")["filled"] < exact["filled"]
    small = report_of(llc, tmp_path, "-wavesched-solver=ilp", kernels / "gemm_64x64.gfx942.ll")["regions"]
    assert [region["bounded_by"] for region in small if region["asked"]] == ["integer_program"]


def test_an_unfilled_pipeline_is_a_remark_on_its_line(flags, tmp_path):
    source = (EXAMPLE / "scale.hip").read_text().replace("(VmemWrite, 4", "(VmemWrite, 7")
    line = source[: source.index("__builtin_amdgcn_sched_group_barrier")].count("\n") + 1
    (tmp_path / "scale.hip").write_text(source)
    command = [*HIP, "--offload-arch=gfx942", "-c", "scale.hip", *flags("clang")]
    assert execute(*command, cwd=tmp_path).stderr == ""
    remarks = execute(*command, "-Rpass-missed=wavesched", cwd=tmp_path).stderr
    assert re.match(rf"scale.hip:{line}:\d+: remark: filled 12 of 15 pipeline slots", remarks), remarks


def test_a_plain_mllvm_reaches_the_linker_as_the_manual_says(plugin, tmp_path):
    command = [*HIP, "--offload-arch=gfx942", "-c", EXAMPLE / "scale.hip", f"-fplugin={plugin}"]
    done = execute(*command, "-mllvm", "-misched=wavesched", cwd=tmp_path, status=1)
    assert "lld: for the --misched option: Cannot find option named 'wavesched'!" in done.stderr


def test_a_warning_is_a_warning(flags, tmp_path):
    source = (EXAMPLE / "scale.hip").read_text().replace("4, 0);\n  }", "4, 0); __builtin_amdgcn_iglp_opt(0); }")
    (tmp_path / "scale.hip").write_text(source)
    command = [*HIP, "--offload-arch=gfx942", "-gline-tables-only", "-c", "scale.hip", *flags("clang")]
    assert len(re.findall(r"scale.hip:\d+:\d+: warning: wavesched: ", execute(*command, cwd=tmp_path).stderr)) == 1
    run(*command, "-Werror", cwd=tmp_path, status=1)


def test_a_report_that_cannot_be_written_is_an_error(kernels, llc, tmp_path):
    option = f"-wavesched-report={tmp_path}/absent/report.json"
    done = execute(*llc, option, kernels / "gemm_64x64.gfx942.ll", status=1)
    assert "cannot write the report" in done.stderr


@pytest.mark.parametrize(
    ("tool", "mode"),
    [
        ("clang", "-c -save-temps"),
        ("compile", "-c"),
        ("link", "-c --offload-new-driver"),
        ("link", "-fgpu-rdc -no-hip-rt -shared -fPIC"),
    ],
)
def test_each_way_to_build_reaches_the_scheduler(flags, tmp_path, tool, mode):
    options = flags(tool, "-wavesched-report={cpu}.json")
    run(*HIP, "--offload-arch=gfx942,gfx950", *mode.split(), *options, EXAMPLE / "scale.hip", cwd=tmp_path)
    for cpu in "gfx942", "gfx950":
        [function] = json.loads((tmp_path / f"{cpu}.json").read_text())["functions"]
        assert (function["function"], function["cpu"]) == ("scale", cpu)


def test_cmake_example(wavesched, plugin, tmp_path):
    settings = {
        "CMAKE_CXX_COMPILER": "clang++-22",
        "WAVESCHED_PROGRAM": wavesched,
        "WAVESCHED_LLVM_CONFIG": "llvm-config-22",
        "WAVESCHED_PLUGIN": shutil.copy(plugin, tmp_path / "the plugin.so"),
    }
    run("cmake", "-S", EXAMPLE, "-B", tmp_path, *(f"-D{name}={value}" for name, value in settings.items()))
    assert "remark: filled all 12 pipeline slots" in execute("cmake", "--build", tmp_path).stderr
    assert json.loads((tmp_path / "report.gfx942.json").read_text())["functions"][0]["function"] == "scale"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("build --llvm-config llvm-config-19", "needs LLVM 22, not 19"),
        ("build --llvm-config ./absent", "./absent: error: cannot be run"),
        ("flags", "`wavesched plugin build` makes it"),
    ],
)
def test_bad_arguments_say_what_to_do(wavesched, tmp_path, arguments, message):
    done = execute(wavesched, "plugin", *arguments.split(), cwd=tmp_path, status=2)
    assert message in done.stderr, done.stderr


def test_a_build_without_cargo_says_where_to_get_it(wavesched, tmp_path):
    command = [wavesched, "plugin", "build", "--llvm-config", shutil.which("llvm-config-22")]
    assert "rustup.rs" in execute(*command, cwd=tmp_path, env={"PATH": str(tmp_path)}, status=2).stderr
