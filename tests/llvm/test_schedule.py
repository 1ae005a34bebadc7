"""`wavesched schedule` under the judge. Its speed is a matter for docs/performance.md, not for a test."""

import pytest
from support import cpu_of, judge, run, schedule


def score(wavesched, corpus, *options, final=False):
    arguments = ["--final"] * final + [corpus / "clang/mir"]
    return judge(*arguments, "--", wavesched, "schedule", "--cpu", "{cpu}", "--no-remat", *options, "{}")


def pipelines(wavesched, corpus, folder, *options):
    """For each corpus kernel with groups, the regions of its report that ask for slots."""
    for row in (corpus / "clang/best.tsv").read_text().splitlines()[1:]:
        name, best = row.split()[:2]
        source = corpus / "clang/mir" / name
        report = schedule(wavesched, source, folder / name, "--cpu", cpu_of(source), "--ignore-pressure", *options)
        yield int(best), [region for region in report["regions"] if region["asked"]]


@pytest.mark.parametrize("solver", ["greedy", "exact"])
@pytest.mark.slow
def test_slots_with_registers_ignored(wavesched, corpus, solver):
    figures = score(wavesched, corpus, "--ignore-pressure", "--solver", solver)
    assert [figures[name] for name in ("files", "fewer_slots", "missed", "llvm_missed")] == [31, 0, 0, 670]


@pytest.mark.slow
def test_final_code_with_registers_minded(wavesched, corpus):
    figures = score(wavesched, corpus, final=True)
    assert [figures[name] for name in ("fewer_slots", "more_spills", "lower_occupancy", "missed")] == [0, 0, 0, 0]


@pytest.mark.parametrize(("effort", "least_proved"), [("default", 21), ("max", 22)])
def test_proofs(wavesched, corpus, tmp_path, effort, least_proved):
    kernels = list(pipelines(wavesched, corpus, tmp_path, "--effort", effort))
    assert len(kernels) == 22
    assert sum(all(region["proved"] for region in regions) for _, regions in kernels) >= least_proved
    for best, regions in kernels:
        assert best <= sum(region["filled"] for region in regions)
        assert all(region["filled"] <= region["bound"] for region in regions)
        assert all(region["filled"] == region["bound"] for region in regions if region["proved"])


def test_llvms_own_group_test_is_filled_and_proved(wavesched, llvm_tests, tmp_path):
    output = tmp_path / "scheduled.mir"
    report = schedule(wavesched, llvm_tests / "sched-group-barrier-pre-RA.mir", output, "--cpu", "gfx908")
    assert [(region["filled"], region["proved"]) for region in report["regions"] if region["asked"]] == [(12, True)] * 3
    run("llc-19", "-mtriple=amdgcn", "-mcpu=gfx908", "-run-pass=none", "-verify-machineinstrs", "-o", "-", output)
