//! The flow bound: the most nodes that can be matched to slots when dependences are ignored.

use petgraph::algo::dinics;
use petgraph::graph::{DiGraph, NodeIndex};

use super::slots::{SetDelta, Slots};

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
    for group in &slots.groups {
        demand[group.set] = unlimited.min(demand[group.set] + group.size);
    }
    let mut linked_from = vec![usize::MAX; kind_count];
    for (index, SetDelta { inner, rest }) in slots.deltas.iter().enumerate() {
        network.add_edge(source, set_nodes[index], demand[index]);
        if let Some(inner) = *inner {
            network.add_edge(set_nodes[index], set_nodes[inner], unlimited);
        }
        for kind in rest.ones().map(|node| kinds[node]) {
            if std::mem::replace(&mut linked_from[kind], index) != index {
                network.add_edge(set_nodes[index], kind_nodes[kind], unlimited);
            }
        }
    }
    dinics(&network, source, sink).0
}
