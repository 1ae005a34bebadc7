"""The pipeline solver against HiGHS, on LLVM's own dependence graph and with a formulation of its own."""

import random
from itertools import pairwise

import highspy
import pytest
from support import schedule

import llvm_view
import rules

# Each class's mask, and an instruction of it that reads two registers or one.
INSTRUCTIONS = {
    0x002: "V_ADD_U32_e32 %{0}, %{1}, implicit $exec",
    0x400: "nofpexcept V_EXP_F32_e32 %{0}, implicit $mode, implicit $exec",
    0x100: "DS_READ_B32_gfx9 %{0}, 0, 0, implicit $exec :: (load (s32), addrspace 3)",
    0x020: "GLOBAL_LOAD_DWORD_SADDR $sgpr0_sgpr1, %{0}, 0, 0, implicit $exec :: (load (s32), addrspace 1)",
}


def random_function(seed):
    """By turns: plain masks, overlapping masks, barriers amid the code, and two sync ids."""
    rng, style = random.Random(seed), seed % 4
    size, groups = (20, 10) if style == 3 else (32, 12)
    lines = []
    for result in range(1, size + 1):
        inputs = [rng.randrange(max(0, result - 6), result) if rng.random() < 0.8 else 0 for _ in range(2)]
        lines.append(f"%{result}:vgpr_32 = " + rng.choice(list(INSTRUCTIONS.values())).format(*inputs))
    for _ in range(groups):
        mask = rng.choice(list(INSTRUCTIONS)) | (rng.choice([0, *INSTRUCTIONS]) if style == 1 else 0)
        place = rng.randint(size // 2, len(lines)) if style == 2 else len(lines)
        lines.insert(place, f"SCHED_GROUP_BARRIER {mask}, {rng.randint(1, 4)}, {rng.randrange(1 + (style == 3))}")
    end = "S_ENDPGM 0, " + ", ".join(f"implicit %{result}" for result in range(1, size + 1))
    body = "\n    ".join(["liveins: $vgpr0, $sgpr0_sgpr1", "%0:vgpr_32 = COPY $vgpr0", *lines, end])
    return f"---\nname: f{seed}\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    {body}\n...\n"


def optimum(nodes, edges, pipelines):
    """The best fit. Each node gets a time, and a group takes only nodes whose time lies between its two ends."""
    model, span = highspy.Highs(), len(nodes)
    model.silent()
    model.setOptionValue("mip_rel_gap", 0.0)
    time = {node: model.addVariable(0, span - 1) for node in nodes}
    for earlier, later in edges:
        model.addConstr(time[earlier] + 1 <= time[later])
    filled = []
    for pipeline in pipelines:
        # done[g][node] is set if the node stands before the end of group g.
        done = [{node: model.addBinary() for node in nodes} for _ in pipeline]
        for index, (group, now) in enumerate(zip(pipeline, done, strict=True)):
            for earlier, later in edges:
                model.addConstr(now[later] <= now[earlier])
            takes = {node: model.addBinary() for node in group.candidates}
            for node, taken in takes.items():
                model.addConstr(taken + (done[index - 1][node] if index else 0) <= now[node])
            if takes:
                model.addConstr(model.qsum(takes.values()) <= group.size)
            filled += takes.values()
            # One pipeline's groups always agree with some order, so only several need the times.
            if len(pipelines) > 1:
                end = model.qsum(now.values())
                for node in nodes:
                    model.addConstr(time[node] + 1 <= end + span * (1 - now[node]))
                    model.addConstr(time[node] >= end - span * now[node])
        for before, after in pairwise(done):
            for node in nodes:
                model.addConstr(before[node] <= after[node])
    model.maximize(model.qsum(filled))
    assert model.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return round(model.getObjectiveValue())


def optima(cpu, path):
    blocks = llvm_view.blocks(path.read_text())
    for region in llvm_view.regions(cpu, path):
        block = blocks[region.block]
        if pipelines := rules.pipelines(region, block):
            nodes = [node for node in region.masks if not block[node].startswith("SCHED_GROUP_BARRIER")]
            edges = {(a, b) for a, b, _ in rules.required_orders(region, block) if a in nodes and b in nodes}
            yield optimum(nodes, sorted(edges), pipelines)


def solved(wavesched, cpu, path, folder, *options):
    report = schedule(wavesched, path, folder / "out.mir", "--cpu", cpu, "--ignore-pressure", "--no-remat", *options)
    return [region for region in report["regions"] if region["asked"]]


def test_no_bound_is_below_the_optimum_of_a_random_region(wavesched, tmp_path):
    path = tmp_path / "random.mir"
    path.write_text("".join(map(random_function, range(32))))
    exact = solved(wavesched, "gfx942", path, tmp_path)
    greedy = solved(wavesched, "gfx942", path, tmp_path, "--solver", "greedy")
    for best, ours, quick in zip(optima("gfx942", path), exact, greedy, strict=True):
        assert quick["filled"] <= ours["filled"] == best <= ours["bound"] <= quick["bound"], ours["function"]
        assert ours["proved"] == (ours["bound"] == best)
    beyond_flow = sum(
        ours["proved"] and ours["bound"] < quick["bound"] for ours, quick in zip(exact, greedy, strict=True)
    )
    assert beyond_flow >= 10, "too few regions need more than the flow bound to test the others"


@pytest.mark.parametrize("kernel", ["gemm_64x64.gfx942", "gemm_wmma.gfx1201"])
def test_a_proof_on_a_real_kernel_is_its_optimum(wavesched, corpus, tmp_path, kernel):
    path, cpu = corpus / f"clang/mir/{kernel}.mir", kernel.split(".")[1]
    (region,) = solved(wavesched, cpu, path, tmp_path)
    assert region["proved"]
    assert [region["filled"]] == list(optima(cpu, path))


def test_more_effort_loses_no_slot_where_registers_are_short(wavesched, corpus, tmp_path):
    source = corpus / "clang/mir/attention_d128_causal.gfx950.mir"
    reports = (schedule(wavesched, source, tmp_path / "out.mir", "--effort", effort) for effort in ("default", "max"))
    usual, thorough = (sum(region["filled"] for region in report["regions"]) for report in reports)
    assert 348 <= usual <= thorough
