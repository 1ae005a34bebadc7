//! The score of an order.

use fastrand::Rng;

use super::generate::random_region;
use crate::pipeline::{assign, fit};

#[test]
fn fit_and_assignment_match_the_textbook_table() {
    for seed in 0..300 {
        let region = random_region(seed, [1, 9, 63, 64, 65, 200][seed as usize % 6], 30, 2);
        let mut order = region.input();
        Rng::with_seed(seed).shuffle(&mut order);
        assert_eq!(fit(&region.pipelines, &order), region.plain_fit(&order), "seed {seed}");
        let mut assigned = 0;
        for pipeline in &region.pipelines {
            let groups = assign(pipeline, &order);
            let filled: Vec<_> =
                order.iter().filter_map(|node| Some((groups[node.index()]?, node.index()))).collect();
            assert!(filled.is_sorted_by_key(|&(group, _)| group), "seed {seed}");
            for takers in filled.chunk_by(|one, other| one.0 == other.0) {
                let group = &pipeline.groups[takers[0].0 as usize];
                assert!(takers.len() <= group.size as usize);
                assert!(takers.iter().all(|&(_, node)| group.candidates.contains(node)));
            }
            assigned += filled.len() as u32;
        }
        assert_eq!(assigned, region.plain_fit(&order), "seed {seed}");
    }
}
