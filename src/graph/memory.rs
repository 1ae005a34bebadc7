//! Dependences through memory.
//!
//! Ordered instructions form a chain, and every access and every instruction that may raise a
//! floating-point exception stays between its neighbours on it. Between two of them, each access is held
//! against the earlier ones, the nearest first, and gets an edge only if no path leads to it yet.
//!
//! That could take quadratic time and edges, so when the window of accesses is full, the next one joins
//! the chain as if it were ordered. LLVM does the same, at a similar size.

use super::edges::{Edges, nodes};
use super::{Dependence, NodeId};
use crate::ir::{Footprint, Function, Instruction};
use crate::isa::OpcodeFlags;

const WINDOW_ACCESSES: usize = 1024;
const WINDOW_EDGES: usize = 16 * WINDOW_ACCESSES;

/// Places in the window.
type Set = [u64; WINDOW_ACCESSES / 64];

struct Access<'i> {
    node: NodeId,
    footprint: Footprint<'i>,
    /// The accesses from which a path leads here.
    ancestors: Set,
    has_successor: bool,
}

#[derive(Default)]
struct Window<'i> {
    /// The last node of the chain, and why it is on it.
    fence: Option<(NodeId, Dependence)>,
    accesses: Vec<Access<'i>>,
    stores: Set,
    edges: usize,
}

pub(super) fn add_edges(function: &Function, instructions: &[&Instruction], edges: &mut Edges) {
    let mut window = Window::default();
    let (mut last_ordered, mut raising) = (None, Vec::new());
    let matters =
        OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE | OpcodeFlags::SIDE_EFFECTS | OpcodeFlags::CALL;
    for (node, instruction) in nodes(instructions) {
        let flags = instruction.flags();
        if flags.intersects(matters) && instruction.is_ordered() {
            raising.drain(..).for_each(|earlier| edges.add(earlier, node, Dependence::Ordered));
            window.close(node, Dependence::Ordered, edges);
            last_ordered = Some(node);
            continue;
        }
        if flags.contains(OpcodeFlags::FP_EXCEPTION) {
            last_ordered.into_iter().for_each(|earlier| edges.add(earlier, node, Dependence::Ordered));
            raising.push(node);
        }
        match flags.intersects(matters).then(|| Footprint::of(instruction)).flatten() {
            Some(_) if window.is_full() => window.close(node, Dependence::Memory, edges),
            Some(footprint) => window.add(function, node, footprint, edges),
            None => {}
        }
    }
}

impl<'i> Window<'i> {
    fn is_full(&self) -> bool {
        self.accesses.len() == WINDOW_ACCESSES || self.edges >= WINDOW_EDGES
    }

    /// Puts `node` on the chain, after everything in the window.
    fn close(&mut self, node: NodeId, kind: Dependence, edges: &mut Edges) {
        let last = self.accesses.drain(..).filter(|access| !access.has_successor).map(|access| access.node);
        last.chain(self.fence.map(|fence| fence.0)).for_each(|earlier| edges.add(earlier, node, kind));
        (self.fence, self.stores, self.edges) = (Some((node, kind)), Set::default(), 0);
    }

    fn add(&mut self, function: &Function, node: NodeId, footprint: Footprint<'i>, edges: &mut Edges) {
        let place = self.accesses.len();
        let mut ancestors = Set::default();
        for word in (0..place.div_ceil(64)).rev() {
            let present = u64::MAX >> (64 * (word + 1)).saturating_sub(place);
            let mut candidates = if footprint.stores() { present } else { self.stores[word] };
            while let Some(bit) = (candidates & !ancestors[word]).checked_ilog2() {
                candidates ^= 1 << bit;
                let earlier = &mut self.accesses[64 * word + bit as usize];
                if function.footprints_conflict(&earlier.footprint, &footprint) {
                    edges.add(earlier.node, node, Dependence::Memory);
                    ancestors.iter_mut().zip(&earlier.ancestors).for_each(|(ours, theirs)| *ours |= theirs);
                    ancestors[word] |= 1 << bit;
                    earlier.has_successor = true;
                    self.edges += 1;
                }
            }
        }
        if let Some((fence, kind)) = self.fence.filter(|_| ancestors == Set::default()) {
            edges.add(fence, node, kind);
        }
        self.stores[place / 64] |= u64::from(footprint.stores()) << (place % 64);
        self.accesses.push(Access { node, footprint, ancestors, has_successor: false });
    }
}
