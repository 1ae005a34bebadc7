//! `solve` through the public interface, against brute force.

use fastrand::Rng;
use wavesched::{
    AddressSpace, MemoryAccess, Options, Region, RegionBuilder, Solver, class, solve, solve_with,
};

const OPCODES: [(&str, u32); 4] = [
    ("V_ADD_U32_e32", class::ALU | class::VALU),
    ("V_EXP_F32_e32", class::ALU | class::TRANS),
    ("V_MFMA_F32_4X4X1F32_vgprcd_e64", class::ALU | class::MFMA),
    ("DS_READ_B32_gfx9", class::DS | class::DS_READ),
];

/// A region, described again without the library.
struct Case {
    region: Region,
    classes: Vec<u32>,
    inputs: Vec<Vec<usize>>,
    /// By pipeline, each slot's mask and the number of instructions above its barrier.
    slots: [Vec<(u32, usize)>; 2],
}

impl Case {
    fn new(rng: &mut Rng) -> Self {
        let mut code = RegionBuilder::new();
        let (mut results, mut classes, mut inputs, mut slots) = (vec![], vec![], vec![], [vec![], vec![]]);
        let count = rng.usize(2..8);
        for number in 0..count {
            let ((opcode, class), result) = (OPCODES[rng.usize(..OPCODES.len())], code.vgpr(1));
            let reads: Vec<usize> = (0..number).filter(|_| rng.u8(..4) == 0).collect();
            let instruction = reads
                .iter()
                .fold(code.instruction(opcode).writes(result), |one, &read| one.reads(results[read]));
            if class & class::DS != 0 {
                instruction.accesses(MemoryAccess::load(AddressSpace::LDS, 4));
            }
            code.live_out(result);
            results.push(result);
            classes.push(class);
            inputs.push(reads);
            for _ in 0..if number + 1 == count { rng.usize(1..7) } else { usize::from(rng.u8(..6) == 0) } {
                let mask =
                    [class::VALU, class::TRANS, class::MFMA, class::DS, class::ALU, class::DS | class::MFMA]
                        [rng.usize(..6)];
                let (size, pipeline) = (rng.u32(1..3), usize::from(rng.u8(..3) == 0));
                code.group(mask, size, pipeline as i64);
                slots[pipeline].extend((0..size).map(|_| (mask, number + 1)));
            }
        }
        Self { region: code.build().unwrap(), classes, inputs, slots }
    }

    fn cost(&self, order: &[usize]) -> u64 {
        let empty = |slots: &Vec<(u32, usize)>| {
            let mut best = vec![0; slots.len() + 1];
            for &number in order {
                let before = best.clone();
                for (index, &(mask, above)) in slots.iter().enumerate() {
                    let fits = number < above && self.classes[number] & mask != 0;
                    best[index + 1] =
                        before[index + 1].max(best[index]).max(before[index] + usize::from(fits));
                }
            }
            (slots.len() - best[slots.len()]) as u64
        };
        self.slots.iter().map(empty).sum()
    }

    fn can_follow(&self, order: &[usize], number: usize) -> bool {
        !order.contains(&number) && self.inputs[number].iter().all(|input| order.contains(input))
    }

    fn least_cost(&self, order: &[usize]) -> u64 {
        let next = (0..self.classes.len()).filter(|&number| self.can_follow(order, number));
        next.map(|number| self.least_cost(&[order, &[number]].concat()))
            .min()
            .unwrap_or_else(|| self.cost(order))
    }
}

#[test]
fn exact_equals_brute_force_and_greedy_is_never_better() {
    let cpu = "gfx942".parse().unwrap();
    for seed in 0..400 {
        let case = Case::new(&mut Rng::with_seed(seed));
        let exact = solve(&case.region, cpu);
        let greedy = solve_with(&case.region, cpu, &Options { solver: Solver::Greedy, ..Options::default() });
        assert_eq!((exact.cost, exact.proved), (case.least_cost(&[]), true), "seed {seed}");
        assert!(greedy.cost >= exact.cost && greedy.bound >= exact.filled, "seed {seed}");
        for schedule in [exact, greedy] {
            let order = &schedule.order;
            assert_eq!(order.len(), case.classes.len());
            assert!(
                (0..order.len()).all(|place| case.can_follow(&order[..place], order[place])),
                "seed {seed}"
            );
            assert_eq!((schedule.cost, schedule.slots.len()), (case.cost(order), schedule.filled as usize));
        }
    }
}

/// Forty wide loads that a pipeline wants before all of their users, in a kernel that must have eight waves.
#[test]
fn the_register_limit_costs_some_slots_and_not_the_whole_pipeline() {
    let mut code = RegionBuilder::new();
    let (address, sum) = (code.vgpr(1), code.vgpr(1));
    for _ in 0..40 {
        let loaded = code.vgpr(4);
        code.instruction("DS_READ_B128_gfx9")
            .writes(loaded)
            .reads(address)
            .accesses(MemoryAccess::load(AddressSpace::LDS, 16));
        code.instruction("V_ADD_U32_e32").writes(sum).reads(sum).reads(loaded);
    }
    let region = code
        .group(class::DS_READ, 40, 0)
        .group(class::VALU, 40, 0)
        .live_out(sum)
        .waves(8, 8)
        .build()
        .unwrap();
    let cpu = "gfx942".parse().unwrap();
    assert_eq!(solve_with(&region, cpu, &Options { ignore_pressure: true, ..Options::default() }).filled, 80);

    let limited = solve(&region, cpu);
    let report = limited.report.unwrap();
    assert!(report.after.registers.vgprs <= 64);
    // Each load that is held adds a slot to the 41 of the input order.
    assert!(limited.filled >= 41 + 12, "{}", limited.filled);
    assert_eq!((limited.bound, limited.proved, report.filled_ignoring_registers), (80, false, Some(80)));
}

#[test]
fn a_load_is_hoisted_over_independent_work_without_hints() {
    let mut code = RegionBuilder::new();
    let (address, other, loaded) = (code.vgpr(1), code.vgpr(1), code.vgpr(1));
    for _ in 0..20 {
        code.instruction("V_ADD_U32_e32").writes(other).reads(other).reads(other);
    }
    code.instruction("DS_READ_B32_gfx9")
        .writes(loaded)
        .reads(address)
        .accesses(MemoryAccess::load(AddressSpace::LDS, 4));
    code.instruction("V_ADD_U32_e32").writes(other).reads(other).reads(loaded);
    let report = solve(&code.live_out(other).build().unwrap(), "gfx942".parse().unwrap()).report.unwrap();
    // 22 instructions and one wait. The input also sits out 11 slots of the read's latency.
    assert_eq!((report.before.cycles, report.after.cycles, report.cycles_bound), (34, 23, 22));
}

#[test]
fn the_builder_names_its_users_mistakes() {
    let cause = |build: fn(&mut RegionBuilder)| {
        let mut code = RegionBuilder::new();
        build(&mut code);
        code.build().unwrap_err().cause
    };
    assert_eq!(cause(|code| _ = code.instruction("V_FROB")), "unknown opcode V_FROB");
    assert_eq!(cause(|code| _ = code.vgpr(33)), "a register has 1 to 32 words, not 33");
    assert_eq!(
        cause(|code| _ = code.barrier(0)),
        "this SCHED_BARRIER ends a region: build each side on its own"
    );
    let beyond = |code: &mut RegionBuilder| {
        let pair = code.vgpr(2);
        code.live_out(pair.words(1..3));
    };
    assert_eq!(cause(beyond), "register 0 has no words 1..3");
}

#[test]
fn an_empty_region_is_solved() {
    let schedule = solve(&RegionBuilder::new().build().unwrap(), "gfx1250".parse().unwrap());
    assert_eq!((schedule.order, schedule.cost, schedule.proved), (vec![], 0, true));
}

#[test]
fn a_region_keeps_the_order_that_a_wait_in_a_later_block_counts_on() {
    let filled = |last: &str| {
        let mir = format!(
            "---\nname: f\nbody: |\n  bb.0:
    %0:vgpr_32 = GLOBAL_LOAD_DWORD undef %9:vreg_64, 0, 0, implicit $exec :: (load (s32), addrspace 1)
    GLOBAL_STORE_DWORD undef %9, undef %8:vgpr_32, 8, 0, implicit $exec :: (store (s32), addrspace 1)
    SCHED_GROUP_BARRIER 64, 1, 0\n    SCHED_GROUP_BARRIER 32, 1, 0\n  bb.1:\n    {last}\n    S_ENDPGM 0\n...\n"
        );
        solve(&Region::from_mir(&mir).unwrap()[0], "gfx942".parse().unwrap()).filled
    };
    let (vmcnt_1, vmcnt_0) = ("S_WAITCNT 3953", "S_WAITCNT 3952");
    assert_eq!([filled(vmcnt_1), filled(vmcnt_0), filled("S_NOP 0")], [1, 2, 2]);
}
