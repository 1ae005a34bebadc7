//! The flow bound: the most nodes that can be matched to slots when dependences are ignored.

use petgraph::algo::dinics;
use petgraph::graph::{DiGraph, NodeIndex};

use super::slots::Slots;

/// How many earlier sets are tried as a subset of each set. A pipeline cycles through fewer masks.
const RECENT_SETS: usize = 12;

pub fn bound(slots: &Slots, nodes: usize) -> u32 {
    let (kinds, kind_count) = slots.kinds(nodes);
    let unlimited = nodes as u32;
    let mut network = DiGraph::<(), u32>::new();
    let (source, sink) = (network.add_node(()), network.add_node(()));
    let kind_nodes: Vec<NodeIndex> = (0..kind_count).map(|_| network.add_node(())).collect();
    let set_nodes: Vec<NodeIndex> = slots.sets.iter().map(|_| network.add_node(())).collect();

    let mut supply = vec![0; kind_count];
    kinds.iter().for_each(|&kind| supply[kind] += 1);
    for (&kind, supply) in kind_nodes.iter().zip(supply) {
        network.add_edge(kind, sink, supply);
    }
    let mut demand = vec![0; slots.sets.len()];
    for stage in &slots.stages {
        demand[stage.set] = unlimited.min(demand[stage.set] + stage.size);
    }
    let mut linked_from = vec![usize::MAX; kind_count];
    for (index, &set) in slots.sets.iter().enumerate() {
        network.add_edge(source, set_nodes[index], demand[index]);
        // Barriers spread through the code give nested sets. Going through the inner one keeps the network
        // linear in size.
        let mut rest = set.clone();
        let mut recent = (index.saturating_sub(RECENT_SETS)..index).rev();
        if let Some(inner) = recent.find(|&inner| slots.sets[inner].is_subset(set)) {
            network.add_edge(set_nodes[index], set_nodes[inner], unlimited);
            rest.difference_with(slots.sets[inner]);
        }
        for kind in rest.ones().map(|node| kinds[node]) {
            if std::mem::replace(&mut linked_from[kind], index) != index {
                network.add_edge(set_nodes[index], kind_nodes[kind], unlimited);
            }
        }
    }
    dinics(&network, source, sink).0
}
