"""The final assembly of both routes, executed and simulated beside a stock compile."""

import sys

import pytest
from final_slots import loop_slots
from support import ROOT, cpu_of, execute, judge_beside_stock, run

LLC = ["llc-22", "-O3", "-mtriple=amdgcn-amd-amdhsa", "-o", "-"]


@pytest.fixture
def judged(wavesched, plugin, tmp_path):
    """The judge's figures for a set, and all that the route wrote to standard error."""

    def figures(folder, route, objective):
        in_llc = [f"-load={plugin}", "-misched=wavesched", f"-wavesched-objective={objective}"]
        log = ""
        for source in sorted(folder.glob("ll/*.ll")):
            command = {
                "compile": [wavesched, "compile", "--cpu", cpu_of(source), "--objective", objective],
                "plugin": [*LLC, f"-mcpu={cpu_of(source)}", *in_llc, "-verify-machineinstrs"],
            }[route]
            done = execute(*command, source)
            (tmp_path / f"{source.stem}.s").write_text(done.stdout)
            log += done.stderr
        return judge_beside_stock(tmp_path, folder / "asm"), log

    return figures


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    run(sys.executable, ROOT / "corpus/fresh_shapes.py", 13, 100, folder)
    return folder


@pytest.mark.parametrize(("objective", "most_stalls", "most_slower"), [("hints", 0.6, 1), ("cycles", 0.5, 2)])
@pytest.mark.parametrize("route", ["compile", "plugin"])
def test_the_corpus_gives_stocks_results_with_fewer_stalls(judged, corpus, route, objective, most_stalls, most_slower):
    figures, log = judged(corpus / "clang", route, objective)
    assert figures["executed"] == figures["files"] == 31
    assert [figures[name] for name in ("faulty", "more_spills", "lower_occupancy")] == [0, 0, 0]
    assert figures["stalls"] <= most_stalls
    assert figures["slower"] <= most_slower
    assert log.count("falls back") <= 3, log
    assert "nothing is scheduled after" not in log


@pytest.mark.parametrize("objective", ["hints", "cycles"])
@pytest.mark.parametrize("route", ["compile", "plugin"])
def test_unseen_shapes_give_stocks_results(judged, unseen, route, objective):
    figures, log = judged(unseen, route, objective)
    assert [figures[name] for name in ("files", "executed", "faulty")] == [100, 100, 0]
    assert log.count("falls back") <= 20, log


def test_compiled_loops_fill_as_many_slots_as_stock(wavesched, corpus):
    gains = {}
    for source in sorted((corpus / "clang/ll").iterdir()):
        ours, stock = run(wavesched, "compile", source), (corpus / f"clang/asm/{source.stem}.s").read_text()
        gains[source.name] = loop_slots(ours)[0] - loop_slots(stock)[0]
    assert min(gains.values()) >= 0 < max(gains.values()), gains
