//! Sets the slots that groups ask for against the instructions that there are. No order enters into it, so
//! what is short or left over here is so in every order.

use std::collections::BTreeMap;

use petgraph::algo::dinics;
use petgraph::graph::DiGraph;

use super::hints;
use super::spans::takes_part;
use crate::ir::Instruction;
use crate::isa::class;
use crate::pipeline::Barrier;

/// The classes that an author counts one by one. Nobody counts every VALU instruction.
pub const COUNTED: u32 = class::MFMA | class::VMEM | class::DS | class::LDS_DMA;

/// How many there are with each set of class bits: slots by mask, or instructions by their classes.
pub type Tally = BTreeMap<u32, u64>;

pub fn tally(items: impl IntoIterator<Item = (u32, u64)>) -> Tally {
    let mut tally = Tally::new();
    items.into_iter().for_each(|(bits, count)| *tally.entry(bits).or_default() += count);
    tally
}

/// Kinds of one tally that compete for too few of the other.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deficit {
    pub kinds: Vec<u32>,
    /// How many there are of `kinds`.
    pub wanted: u64,
    /// How many of the other tally share a bit with any of them.
    pub available: u64,
}

impl Deficit {
    pub fn missing(&self) -> u64 {
        self.wanted - self.available
    }

    pub fn bits(&self) -> u32 {
        self.kinds.iter().fold(0, |all, kind| all | kind)
    }
}

/// What a maximum matching of `wanted` to `offered` leaves out, where two match if they share a bit. These are
/// Hall's violators: the wanting side of a minimum cut, split where it shares nothing.
pub fn deficits(wanted: &Tally, offered: &Tally) -> Vec<Deficit> {
    let mut network = DiGraph::<(), u64>::new();
    let (source, sink) = (network.add_node(()), network.add_node(()));
    let offers: Vec<_> = offered.iter().map(|(&bits, &count)| (bits, count, network.add_node(()))).collect();
    offers.iter().for_each(|&(_, count, node)| _ = network.add_edge(node, sink, count));
    let (mut needs, mut links) = (Vec::new(), Vec::new());
    for (&kind, &count) in wanted {
        let node = network.add_node(());
        needs.push((kind, count, network.add_edge(source, node, count)));
        for &(bits, _, offer) in offers.iter().filter(|offer| offer.0 & kind != 0) {
            links.push((kind, bits, network.add_edge(node, offer, count)));
        }
    }
    let flows = dinics(&network, source, sink).1;
    let compete = |one: u32, other: u32| offered.keys().any(|bits| bits & one != 0 && bits & other != 0);
    let unmet = needs.iter().filter(|(_, count, edge)| flows[edge.index()] < *count);
    let mut short = closure(unmet.map(|need| need.0).collect(), wanted.keys().copied(), |kind, other| {
        links.iter().any(|&(taker, bits, edge)| taker == other && bits & kind != 0 && flows[edge.index()] > 0)
    });
    let mut found = Vec::new();
    while let Some(&first) = short.first() {
        let kinds = closure(vec![first], short.iter().copied(), compete);
        short.retain(|kind| !kinds.contains(kind));
        let answers = |bits: u32| kinds.iter().any(|kind| kind & bits != 0);
        let available = offers.iter().filter(|offer| answers(offer.0)).map(|offer| offer.1).sum();
        found.push(Deficit { wanted: kinds.iter().map(|kind| wanted[kind]).sum(), available, kinds });
    }
    found
}

/// `start`, and all of `among` that `leads` reaches from it.
fn closure(
    mut start: Vec<u32>,
    among: impl Iterator<Item = u32> + Clone,
    leads: impl Fn(u32, u32) -> bool,
) -> Vec<u32> {
    let mut done = 0;
    while let Some(&from) = start.get(done) {
        let reached: Vec<_> = among.clone().filter(|to| !start.contains(to) && leads(from, *to)).collect();
        start.extend(reached);
        done += 1;
    }
    start
}

/// The matrix and memory instructions of a class that some group asks for, which no slot can take.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Leftovers {
    /// Those that stand below every barrier that asks for them.
    pub below: Tally,
    /// Of the others, those that outnumber their slots, all sync ids taken together.
    pub surplus: Vec<Deficit>,
}

impl Leftovers {
    /// `region` is all that lies between two boundaries.
    pub fn of(region: &[Instruction]) -> Self {
        let barriers = hints::barriers(region);
        if barriers.is_empty() {
            return Self::default();
        }
        let nodes = region.iter().filter(|instruction| takes_part(instruction));
        Self::new(&nodes.map(Instruction::classes).collect::<Vec<_>>(), &barriers)
    }

    /// `classes[n]` holds the mask bits that node `n` answers to.
    pub fn new(classes: &[u32], barriers: &[Barrier]) -> Self {
        let lowest: BTreeMap<u32, usize> = barriers.iter().map(|one| (one.mask, one.above)).collect();
        let (mut above, mut below) = (Tally::new(), Tally::new());
        for (node, &own) in classes.iter().enumerate().filter(|&(_, own)| own & COUNTED != 0) {
            let asking = lowest.iter().filter(|&(mask, _)| mask & own != 0);
            if let Some(&reach) = asking.map(|(_, above)| above).max() {
                *if node < reach { &mut above } else { &mut below }.entry(own).or_default() += 1;
            }
        }
        let slots = tally(barriers.iter().map(|barrier| (barrier.mask, barrier.size.into())));
        Self { below, surplus: deficits(&above, &slots) }
    }

    pub fn count(&self) -> u32 {
        (self.below.values().sum::<u64>() + self.surplus.iter().map(Deficit::missing).sum::<u64>()) as u32
    }
}
