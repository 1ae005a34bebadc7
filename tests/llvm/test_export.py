"""Exported programs, read and solved by HiGHS, against the bounds that wavesched proves."""

import re

import highspy
import pytest
from support import cpu_of, run
from test_solver import random_function, solved


def optima(wavesched, cpu, source, folder):
    """The optimum of each program, in the order of the regions."""
    found = []
    for path in run(wavesched, "export", "--cpu", cpu, source, "-o", folder / "programs").splitlines():
        model = highspy.Highs()
        model.silent()
        assert model.readModel(path) == highspy.HighsStatus.kOk
        model.setOptionValue("mip_rel_gap", 0.0)
        model.run()
        assert model.getModelStatus() == highspy.HighsModelStatus.kOptimal
        found.append(round(model.getObjectiveValue()))
    return found


def test_llvms_three_pipelines_are_solved_to_12(wavesched, llvm_tests, tmp_path):
    source = llvm_tests / "sched-group-barrier-pre-RA.mir"
    assert optima(wavesched, "gfx908", source, tmp_path) == [12, 12, 12]
    regions = solved(wavesched, "gfx908", source, tmp_path, "--solver", "ilp")
    assert [(own["filled"], own["proved"], own["bounded_by"]) for own in regions] == [(12, True, "integer_program")] * 3


@pytest.mark.parametrize("kernel", ["gemm_64x64.gfx942", "gemm_wmma.gfx1201", "gemm_iglp1.gfx942"])
def test_the_optimum_of_a_kernel_is_its_proved_bound(wavesched, corpus, tmp_path, kernel):
    source = corpus / f"clang/mir/{kernel}.mir"
    regions = solved(wavesched, cpu_of(source), source, tmp_path)
    assert all(region["proved"] and region["bound"] < region["asked"] for region in regions)
    assert optima(wavesched, cpu_of(source), source, tmp_path) == [region["bound"] for region in regions]


def test_the_optimum_of_a_random_region_lies_between_each_solvers_fit_and_bound(wavesched, tmp_path):
    source = tmp_path / "random.mir"
    source.write_text("".join(map(random_function, range(100, 116))))
    best = optima(wavesched, "gfx942", source, tmp_path)
    for solver in "exact", "ilp":
        regions = solved(wavesched, "gfx942", source, tmp_path, "--solver", solver)
        assert all(own["filled"] <= most <= own["bound"] for own, most in zip(regions, best, strict=True)), solver
        assert sum(region["proved"] for region in regions) >= 10, solver


def test_the_legend_leads_back_to_the_source(wavesched, corpus, tmp_path):
    source = corpus / "clang/mir/gemm_64x64.gfx942.mir"
    run(wavesched, "export", source, "-o", tmp_path)
    (program,), lines = tmp_path.glob("*.lp"), source.read_text().splitlines()
    legend = re.findall(r"Instruction \d+ is line (\d+): (\w+)", program.read_text())
    assert len(legend) > 30
    assert all(opcode in lines[int(line) - 1] for line, opcode in legend)
