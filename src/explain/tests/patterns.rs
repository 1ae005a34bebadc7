use fastrand::Rng;

use crate::explain::pattern::{Call, fold, short_form, source_code, unfold};
use crate::explain::recount::rescaled;
use crate::isa::class::{ALU, DS, DS_READ, DS_WRITE, MFMA};

fn calls(groups: &[(u32, u32)]) -> Vec<Call> {
    groups.iter().map(|&(mask, size)| Call { mask, size, sync_id: 0 }).collect()
}

#[test]
fn repeats_fold_into_nested_loops() {
    let pair = calls(&[(DS_READ, 1), (MFMA, 2)]);
    assert_eq!(short_form(&pair.repeat(16)), "(DS_READ x1, MFMA x2) x16");
    let nested = [pair.repeat(3), calls(&[(DS_WRITE | ALU, 1)])].concat().repeat(4);
    assert_eq!(short_form(&nested), "((DS_READ x1, MFMA x2) x3, ALU|DS_WRITE x1) x4");
    assert_eq!(
        source_code(&pair.repeat(16)),
        "#pragma unroll\nfor (int i = 0; i < 16; ++i) {\n  \
         __builtin_amdgcn_sched_group_barrier(0x100, 1, 0); // DS_READ\n  \
         __builtin_amdgcn_sched_group_barrier(0x008, 2, 0); // MFMA\n}\n"
    );
}

#[test]
fn folding_loses_nothing() {
    for seed in 0..500 {
        let mut random = Rng::with_seed(seed);
        let mut list = Vec::new();
        for _ in 0..random.usize(..8) {
            list.extend(calls(&[(1 << random.u32(..2), random.u32(1..3))]));
            let tail = list.split_off(random.usize(..list.len()));
            list.extend(tail.repeat(random.usize(1..4)));
        }
        assert_eq!(unfold(&fold(&list)), list, "seed {seed}");
    }
}

#[test]
fn a_stale_pattern_keeps_its_shape() {
    let stale = calls(&[(DS_READ, 1), (MFMA, 2)]).repeat(8);
    let region = |reads, matrices| [vec![DS | DS_READ; reads], vec![ALU | MFMA; matrices]].concat();
    assert_eq!(short_form(&rescaled(&stale, &region(4, 8))), "(DS_READ x1, MFMA x2) x4");
    assert_eq!(short_form(&rescaled(&stale, &region(12, 48))), "(DS_READ x1, MFMA x4) x12");
    assert_eq!(rescaled(&stale, &region(8, 16)), stale);
}
