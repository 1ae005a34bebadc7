//! Each bound alone, against the optimum.

use fastrand::Rng;

use super::ample;
use super::generate::{feeding_region, random_region};
use crate::ilp::Budget;
use crate::pipeline::conjecture::Prover;
use crate::pipeline::counts::{Outlook, Relaxation};
use crate::pipeline::ladder::{Allowance, Ladder};
use crate::pipeline::solve::tracks;
use crate::pipeline::track::Direction;
use crate::pipeline::{families, flow};

#[test]
fn each_bound_alone_holds_on_mid_sized_regions() {
    let (mut counts_gains, mut program_gains, mut ladder_gains) = (0, 0, 0);
    for seed in 0..500 {
        let region = if seed % 2 == 0 { random_region(seed / 2, 16, 14, 1) } else { feeding_region(seed) };
        let (graph, best, tracks) =
            (&region.graph, region.optimum(), tracks(&region.graph, &region.pipelines));
        let track = &tracks[0];
        let by_flow = flow::bound(&track.slots, graph.len());
        let outlook = Outlook::new(graph, track, &mut ample());
        let finer = track.with(track.families.refined(&track.slots, graph, Direction::Forward), &mut ample());
        let (mut plain, mut finer) =
            (Prover::new(graph, track.clone(), &mut ample()), Prover::new(graph, finer, &mut ample()));
        for (floor, width) in [(0, 1), (0, 3), (best - 1, 2), (best - 1, 1000)] {
            assert!(
                plain.bound(Relaxation { floor, width, outlook: None }, None, &mut ample()) >= Some(best),
                "seed {seed}"
            );
            let relaxation = Relaxation { floor, width, outlook: outlook.as_ref() };
            assert!(finer.bound(relaxation, None, &mut ample()) >= Some(best), "seed {seed}");
        }
        let relaxation = Relaxation { floor: 0, width: 1000, outlook: None };
        let [by_counts, by_programs] =
            [None, Some(100_000_000)].map(|share| plain.bound(relaxation, share, &mut ample()).unwrap());

        let (mut ladder, allowance) =
            (Ladder::new(graph, track, by_flow), Allowance { record: 0, width: 200 });
        ladder.refine(allowance, &mut ample());
        ladder.explore(allowance, &mut Rng::with_seed(seed), &mut Budget::new(1_000_000, None));
        assert!(
            [by_flow, by_counts, by_programs, ladder.bound].iter().all(|&bound| bound >= best),
            "seed {seed}"
        );
        counts_gains += u32::from(by_counts < by_flow);
        program_gains += u32::from(by_programs < by_counts);
        ladder_gains += u32::from(ladder.bound < by_counts);
    }
    let gains = [counts_gains, program_gains, ladder_gains];
    assert!(counts_gains > 100 && program_gains > 5 && ladder_gains > 5, "{gains:?}");
}

#[test]
fn every_need_holds_in_every_prefix() {
    for seed in 0..150 {
        let region = if seed % 2 == 0 { random_region(seed / 2, 14, 14, 1) } else { feeding_region(seed) };
        let track = tracks(&region.graph, &region.pipelines).remove(0);
        let mut prover = Prover::new(&region.graph, track, &mut ample());
        prover.bound(Relaxation { floor: 0, width: 100, outlook: None }, Some(100_000_000), &mut ample());
        let (mut prefixes, families) = (vec![0u64], &prover.track.families);
        while !prefixes.is_empty() {
            for &prefix in &prefixes {
                let mut counts = families::Counts::default();
                let placed = families.of_node.iter().enumerate().filter(|(node, _)| prefix >> node & 1 != 0);
                placed
                    .filter_map(|(_, family)| *family)
                    .for_each(|family| counts.0[usize::from(family)] += 1);
                for family in (0..families.len).filter(|&family| counts.0[family] > 0) {
                    assert_eq!(
                        prover.needs.of(family)[counts.0[family] as usize - 1].excess(counts),
                        0,
                        "seed {seed}"
                    );
                }
            }
            let longer = |&prefix: &u64| region.ready(prefix).map(move |node| prefix | 1 << node.index());
            prefixes = prefixes.iter().flat_map(longer).collect();
            prefixes.sort_unstable();
            prefixes.dedup();
        }
    }
}
