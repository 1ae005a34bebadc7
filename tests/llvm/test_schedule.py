"""`wavesched schedule` under the judge. Its speed is a matter for docs/performance.md, not for a test."""

import pytest
from support import cpu_of, judge, run, schedule


def score(wavesched, shared, *options, final=False):
    arguments = ["--final"] * final + [shared / "corpus/clang/mir"]
    return judge(shared, *arguments, "--", wavesched, "schedule", "--cpu", "{cpu}", "--no-remat", *options, "{}")


def pipelines(wavesched, shared, folder, *options):
    """For each corpus kernel with groups, the regions of its report that ask for slots."""
    for row in (shared / "corpus/clang/best.tsv").read_text().splitlines()[1:]:
        name, best = row.split()[:2]
        source = shared / "corpus/clang/mir" / name
        report = schedule(wavesched, source, folder / name, "--cpu", cpu_of(source), "--ignore-pressure", *options)
        yield int(best), [region for region in report["regions"] if region["asked"]]


@pytest.mark.parametrize(("solver", "most_missed"), [("greedy", 250), ("exact", 100)])
def test_slots_with_registers_ignored(wavesched, shared, solver, most_missed):
    figures = score(wavesched, shared, "--ignore-pressure", "--solver", solver)
    assert (figures["files"], figures["fewer_slots"]) == (31, 0)
    assert figures["missed"] <= most_missed


def test_final_code_with_registers_minded(wavesched, shared):
    figures = score(wavesched, shared, final=True)
    assert [figures[name] for name in ("fewer_slots", "more_spills", "lower_occupancy")] == [0, 0, 0]
    assert figures["missed"] <= 250


@pytest.mark.parametrize(("effort", "least_proved"), [("default", 13), ("max", 16)])
def test_proofs(wavesched, shared, tmp_path, effort, least_proved):
    kernels = list(pipelines(wavesched, shared, tmp_path, "--effort", effort))
    assert sum(all(region["proved"] for region in regions) for _, regions in kernels) >= least_proved
    assert all(sum(region["bound"] for region in regions) >= best for best, regions in kernels)
    if effort == "max":
        assert all(sum(region["filled"] for region in regions) >= best for best, regions in kernels)
        assert sum(region["bound"] - region["filled"] for _, regions in kernels for region in regions) <= 64


def test_llvms_own_group_test_is_filled_and_proved(wavesched, shared, tmp_path):
    output = tmp_path / "scheduled.mir"
    report = schedule(wavesched, shared / "llvm-tests/sched-group-barrier-pre-RA.mir", output, "--cpu", "gfx908")
    assert [(region["filled"], region["proved"]) for region in report["regions"] if region["asked"]] == [(12, True)] * 3
    run("llc-19", "-mtriple=amdgcn", "-mcpu=gfx908", "-run-pass=none", "-verify-machineinstrs", "-o", "-", output)
