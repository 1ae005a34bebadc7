//! Each bound alone, against the optimum.

use fastrand::Rng;

use super::generate::{feeding_region, graph, random_region};
use super::{Region, ample};
use crate::ilp::Budget;
use crate::pipeline::closure::Closure;
use crate::pipeline::direction::Direction;
use crate::pipeline::families::Counts;
use crate::pipeline::prerequisites::Prerequisites;
use crate::pipeline::refinement::{Precision, Refinement};
use crate::pipeline::solve::split;
use crate::pipeline::split::SplitPipeline;
use crate::pipeline::{Barrier, counts, flow, from_barriers, unions};

#[test]
fn each_bound_alone_holds_on_mid_sized_regions() {
    let mut gains = [0; 3];
    for seed in 0..500 {
        let region = if seed % 2 == 0 { random_region(seed / 2, 16, 14, 1) } else { feeding_region(seed) };
        let (graph, best) = (&region.graph, region.optimum());
        let plain = &split(graph, &region.pipelines)[0];
        let finer =
            &plain.with(plain.families.refined(&plain.slots, graph, Direction::Forward), &mut ample());
        let relaxed = |split: &SplitPipeline, floor, width, unions| {
            let prerequisites = Prerequisites::new(graph, &split.families, unions, &mut ample());
            counts::bound(split, &prerequisites, floor, width, &mut ample()).unwrap()
        };
        for (floor, width, unions) in [(0, 1, 0), (0, 3, 2), (best - 1, 2, 1000), (best - 1, 1000, 5)] {
            assert!(
                [plain, finer].iter().all(|split| relaxed(split, floor, width, unions) >= best),
                "seed {seed}"
            );
        }
        let by_flow = flow::bound(&plain.slots, graph.len());
        let [by_counts, by_unions] = [0, 1000].map(|unions| relaxed(plain, 0, 1000, unions));
        let (mut refinement, precision) =
            (Refinement::new(graph, plain, by_flow), Precision { states: 200, unions: 0 });
        refinement.split_by_structure(precision, &mut ample());
        refinement.split_further(precision, &mut Rng::with_seed(seed), &mut Budget::new(1_000_000, None));
        assert!(
            [by_flow, by_counts, by_unions, refinement.bound].iter().all(|&bound| bound >= best),
            "seed {seed}"
        );
        let gained = [by_counts < by_flow, by_unions < by_counts, refinement.bound < by_counts];
        gains.iter_mut().zip(gained).for_each(|(count, gained)| *count += u32::from(gained));
    }
    assert!(gains[0] > 100 && gains[1] > 5 && gains[2] > 5, "{gains:?}");
}

#[test]
fn every_prerequisite_holds_in_every_prefix() {
    for seed in 0..150 {
        let region = if seed % 2 == 0 { random_region(seed / 2, 14, 14, 1) } else { feeding_region(seed) };
        let families = &split(&region.graph, &region.pipelines)[0].families;
        let prerequisites =
            Prerequisites::new(&region.graph, families, [0, 3, 1000][seed as usize % 3], &mut ample());
        let mut prefixes = vec![0u64];
        while !prefixes.is_empty() {
            for &prefix in &prefixes {
                let mut counts = Counts::default();
                let placed = families.of_node.iter().enumerate().filter(|(node, _)| prefix >> node & 1 != 0);
                placed
                    .filter_map(|(_, family)| *family)
                    .for_each(|family| counts.0[usize::from(family)] += 1);
                for family in (0..families.len).filter(|&family| counts.0[family] > 0) {
                    assert_eq!(
                        prerequisites.of(family)[counts.0[family] as usize - 1].excess(counts),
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

#[test]
fn the_products_of_a_tile_need_a_rectangle_of_reads() {
    let edges = (0..9).flat_map(|product| [(product / 3, 6 + product), (3 + product % 3, 6 + product)]);
    let classes: Vec<u32> = (0..15).map(|node| if node < 6 { 1 } else { 2 }).collect();
    let barriers = [1, 2].map(|mask| Barrier { above: 15, mask, size: 1, sync_id: 0 });
    let region = Region { graph: graph(15, edges), pipelines: from_barriers(&classes, &barriers) };
    let families = &split(&region.graph, &region.pipelines)[0].families;
    let [closure, _] = Closure::both(&region.graph, families, &mut ample());
    let pair = [6, 0].map(|node| families.of_node[node].unwrap().into());
    assert_eq!(unions::least(&closure, pair, 1000, &mut ample()), [2, 3, 4, 4, 5, 5, 6, 6, 6]);
    assert_eq!(unions::least(&closure, pair, 10, &mut ample()), [2, 3, 3, 3, 3, 3, 3, 3, 3]);
}
