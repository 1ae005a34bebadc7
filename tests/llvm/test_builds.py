"""A user's build with the plugin is scheduled, or else it says why not."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from support import ROOT, execute, run

HERE = Path(__file__).resolve().parent
SCALE = ROOT / "integrations/llvm/example/scale.hip"
NO_ROCM = ["--start-no-unused-arguments", "-nogpulib", "-nogpuinc", "--end-no-unused-arguments"]
HIP = ["clang-22", *NO_ROCM, "-O3", "-Werror", "--offload-arch=gfx942"]
LIBRARY = ["-shared", "-fPIC", "-no-hip-rt"]
LLC = ["llc-22", "-O3", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-verify-machineinstrs"]
REPORT = "-wavesched-report={cpu}.json"
DEFERRED = ["-fgpu-rdc", "-fgpu-rdc --offload-new-driver", "-fgpu-rdc -foffload-lto=thin"]


def scheduled(folder):
    return [each["function"] for each in json.loads((folder / "gfx942.json").read_text())["functions"]]


# ---- Inputs that LLVM alone compiles ----


def test_debug_values_do_not_change_whole_wave_code(faults, flags):
    def code(*options):
        command = [*HIP[:-1], "--offload-arch=gfx950", "--cuda-device-only", "-S", "-o", "-", *options]
        assembly = run(*command, faults / "crash-whole-wave-debug.gfx950.hip", *flags("clang", "-verify-machineinstrs"))
        return re.findall(r"^\t((?:[sv]|ds|flat|global)_\w+)", assembly, re.M)

    assert code("-g") == code()


@pytest.mark.parametrize("values", [1, 2, 3])
def test_debug_values_keep_their_places_around_a_change_of_mode(flags, values):
    nodes = ["distinct !DICompileUnit(language: DW_LANG_C, file: !1)", '!DIFile(filename: "k", directory: "")']
    nodes += ["distinct !DISubprogram(unit: !0, spFlags: DISPFlagDefinition)", "!DILocalVariable(scope: !2)"]
    nodes += ["!DILocation(scope: !2)", '!{i32 2, !"Debug Info Version", i32 3}']
    module = [
        "define amdgpu_kernel void @k() !dbg !2 { ret void }",
        "!llvm.dbg.cu = !{!0}",
        "!llvm.module.flags = !{!5}",
    ]
    module += [f"!{number} = {node}" for number, node in enumerate(nodes)]
    code = [
        "%0:vgpr_32 = V_MOV_B32_e32 1, implicit $exec",
        "S_CMP_EQ_U32 0, 0, implicit-def $scc\n    %1:sreg_32 = COPY $scc\n    DS_NOP implicit $m0, implicit $exec",
        "early-clobber %2:vgpr_32 = STRICT_WWM %0, implicit $exec",
        "%3:vgpr_32 = V_MOV_B32_e32 2, implicit $exec",
    ]
    body = ""
    for step, line in enumerate(code):
        body += f"    {line}\n"
        for value in range(step * values, (step + 1) * values):
            body += f"    DBG_VALUE {value}, $noreg, !3, !DIExpression(), debug-location !4\n"
    mir = "--- |\n" + "".join(f"  {line}\n" for line in module) + "...\n---\nname: k\ntracksRegLiveness: true\n"
    mir += f"body: |\n  bb.0:\n{body}  bb.1:\n    S_ENDPGM 0, implicit %1, implicit %2, implicit %3\n...\n"
    passes = ["-start-before=machine-scheduler", "-enable-misched=false", "-stop-after=si-wqm"]
    after = run(*LLC, *flags("llc"), "-x=mir", *passes, "-o", "-", input=mir)
    first_block = after.split("  bb.1:")[0]
    assert re.findall(r"DBG_VALUE (\d+)", first_block) == [str(value) for value in range(4 * values)]
    assert first_block.count("ENTER_STRICT_WWM") == first_block.count("EXIT_STRICT_WWM") > 0


def test_a_wide_vector_is_scheduled(faults, flags, tmp_path):
    run(*HIP, "-c", "--cuda-device-only", faults / "wide-vector.gfx942.hip", *flags("clang", REPORT), cwd=tmp_path)
    assert scheduled(tmp_path) == ["k"]


def test_every_register_name_of_llvm_is_read(wavesched, tmp_path):
    llvm = run("llvm-config-22", "--cxxflags", "--ldflags", "--libs").split()
    run("c++", HERE / "register_names.cpp", "-DNDEBUG", *llvm, "-o", tmp_path / "names")
    rows = [line.split() for line in run(tmp_path / "names").splitlines()]
    assert len(rows) > 20_000

    # Each function holds one value, whose size in registers the report gives.
    bodies, words = [], []
    for kind, name, number in rows:
        if kind == "index":
            bodies.append(f"undef %0.{name}:vreg_1024 = IMPLICIT_DEF\n    S_NOP 0, implicit %0.{name}")
            words.append(sum(int(number) >> 2 * word & 3 != 0 for word in range(32)))
        elif kind == "class":
            bodies.append(f"%0:{name} = IMPLICIT_DEF\n    S_NOP 0, implicit %0")
            words.append(-(-int(number) // 32))
    bodies.append("\n    ".join(f"KILL ${name}" for kind, name, _ in rows if kind == "register"))
    mir = "".join(f"---\nname: f{n}\nbody: |\n  bb.0:\n    {body}\n...\n" for n, body in enumerate(bodies))
    options = ["--cpu", "gfx942", "--solver", "greedy", "-o", tmp_path / "out.mir", "--report", "-"]
    report = json.loads(run(wavesched, "schedule", "-", *options, input=mir))
    assert report["warnings"] == []
    assert [max(each["vgprs"], each["agprs"], each["sgprs"]) for each in report["functions"][:-1]] == words


def test_a_register_read_by_its_undef_write_is_reordered(wavesched, faults):
    done = execute(wavesched, "schedule", faults / "checker-rejects.gfx942.mir", "--cpu", "gfx942")
    assert "warning" not in done.stderr
    assert done.stdout.index("COPY") < done.stdout.index("V_ADD")
    run(*LLC, "-x=mir", "-run-pass=liveintervals", "-o", "-", input=done.stdout)


def test_a_host_compiles_after_a_fork_and_so_does_its_child(faults, plugin):
    printed = run(sys.executable, faults / "forked_host.py", plugin)
    assert printed == "parent 0\n1 0\n2 0\n3 0\n"


# ---- Where the plugin cannot work ----


def test_another_llvm_stops_with_both_versions_and_the_cure(flags):
    done = execute("llc-19", *flags("llc"), input="", status=1)
    [line] = done.stderr.splitlines()
    assert re.search(r"built for LLVM 22\.[\d.]+, but llc-19 has LLVM 19\.[\d.]+; .*`wavesched plugin build`", line)


def test_a_program_without_llvms_symbols_stops(plugin):
    done = execute(sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", plugin, status=1)
    assert "does not export its symbol" in done.stderr


def test_the_new_pass_manager_is_refused(flags):
    done = execute(*LLC, *flags("llc"), "-enable-new-pm", input="define void @f() { ret void }", status=1)
    assert "does not work under -enable-new-pm" in done.stderr and "Stack dump" not in done.stderr


# ---- $(wavesched plugin flags) ----


def substituted(wavesched, command, *arguments, cache, **options):
    line = f"{shlex.join(map(str, command))} $({shlex.join(map(str, [wavesched, 'plugin', *arguments]))})"
    return execute("sh", "-c", line, env={**os.environ, "XDG_CACHE_HOME": str(cache), "HOME": str(cache)}, **options)


@pytest.mark.parametrize("command", [[*HIP, "-c", SCALE], LLC])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("flags", "`wavesched plugin build` makes it"), ("flags --for gcc", "invalid value"), ("flag", "unrecognized")],
)
def test_flags_that_fail_stop_the_build(wavesched, tmp_path, command, arguments, cause):
    done = substituted(wavesched, command, *arguments.split(), cache=tmp_path, cwd=tmp_path, input="", status=1)
    assert cause in done.stderr and "wavesched-plugin-flags-failed" in done.stderr


def test_blanks_and_quotes_survive_substitution(wavesched, plugin, tmp_path):
    folder = tmp_path / r"a \ 'b' *"
    folder.mkdir()
    arguments = ["flags", plugin, "--", f"-wavesched-report={folder}/{{cpu}}.json"]
    substituted(wavesched, [*HIP, "-c", SCALE], *arguments, cache=tmp_path, cwd=tmp_path)
    assert " " in plugin.name and scheduled(folder) == ["scale"]
    done = substituted(wavesched, [*HIP, "-c", SCALE], *arguments, cache=folder, cwd=tmp_path, status=1)
    assert "set XDG_CACHE_HOME" in done.stderr


def test_plain_flags_need_no_file(wavesched, plugin, tmp_path):
    arguments = ["flags", shutil.copy(plugin, tmp_path / "plain.so"), "--", REPORT]
    substituted(wavesched, [*HIP, "-c", SCALE], *arguments, cache=tmp_path / "cache", cwd=tmp_path)
    assert scheduled(tmp_path) == ["scale"] and not (tmp_path / "cache").exists()


# ---- Builds whose link generates the code ----


@pytest.mark.parametrize("mode", ["", "-foffload-lto", "-foffload-lto=thin", "--offload-new-driver", *DEFERRED])
def test_the_same_flags_schedule_one_command_or_two(flags, tmp_path, mode):
    command = [*HIP, *mode.split(), *flags("clang", REPORT)]
    for steps in [[SCALE, *LIBRARY]], [["-c", "-fPIC", SCALE], ["--hip-link", "scale.o", *LIBRARY]]:
        assert [execute(*command, *step, cwd=tmp_path).stderr for step in steps] == [""] * len(steps)
        assert scheduled(tmp_path) == ["scale"]
        assert b"wavesched" not in (tmp_path / "a.out").read_bytes()
        (tmp_path / "gfx942.json").unlink()


@pytest.mark.parametrize("mode", ["-S --cuda-device-only", "-c --cuda-host-only", "-c -xc++", "-E", "-c -O0"])
def test_flags_that_a_command_does_not_use_are_quiet(flags, tmp_path, mode):
    (tmp_path / "empty.hip").write_text("")
    command = ["clang-22", "-Werror"] if "c++" in mode else HIP
    assert execute(*command, *mode.split(), "empty.hip", *flags("clang"), cwd=tmp_path).stderr == ""


@pytest.mark.parametrize("mode", DEFERRED)
def test_a_link_without_the_flags_warns(flags, tmp_path, mode):
    (tmp_path / "other.hip").write_text("__attribute__((device, used)) void other() {}")
    run(*HIP, *mode.split(), "-c", "-fPIC", SCALE, "other.hip", *flags("clang"), cwd=tmp_path)
    done = execute(*HIP, *mode.split(), "--hip-link", "scale.o", "other.o", *LIBRARY, cwd=tmp_path)
    warnings = re.findall(r"warning: .*wavesched: nothing is scheduled", done.stderr)
    assert len(warnings) == (2 if "thin" in mode else 1), "one for each module that the link compiles"


def test_cmake_schedules_the_link_of_a_librarys_user(wavesched, plugin, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.21)
        project(deferred LANGUAGES CXX)
        include("{SCALE.parents[1]}/wavesched.cmake")
        add_compile_options("SHELL:-x hip" {" ".join(HIP[1:])} -fgpu-rdc -fPIC)
        add_link_options({" ".join(HIP[1:])} -fgpu-rdc --hip-link -no-hip-rt)
        add_library(kernels OBJECT "{SCALE}")
        set_source_files_properties("{SCALE}" PROPERTIES LANGUAGE CXX)
        wavesched_schedule(kernels {REPORT})
        add_library(user SHARED)
        target_link_libraries(user PRIVATE kernels)
    """)
    settings = ["-DCMAKE_CXX_COMPILER=clang++-22", "-DWAVESCHED_LLVM_CONFIG=llvm-config-22"]
    run("cmake", ".", *settings, f"-DWAVESCHED_PROGRAM={wavesched}", f"-DWAVESCHED_PLUGIN={plugin}", cwd=tmp_path)
    assert execute("cmake", "--build", ".", cwd=tmp_path).stderr == ""
    assert scheduled(tmp_path) == ["scale"]
