//! `IGLP_OPT 1`: a GEMM loop that runs one wave on each SIMD, so that only its own MFMAs can hide its memory work.
//!
//! The LDS reads come first, one to an MFMA. Then each LDS write is followed at once by the loads that refill its
//! registers for the next trip, 16 bytes to an MFMA. Data that is transposed on its way into LDS has its permutes
//! just before the write.

use std::collections::VecDeque;

use super::region::{Pattern, Region, Supply};
use crate::graph::NodeId;
use crate::isa::class;

/// The MFMAs whose operands are read before any of them starts, and the most reads spent on that.
const LEAD: usize = 4;
/// What is loaded between two MFMAs.
const BURST_BYTES: u32 = 16;
const VALUS_PER_MFMA: usize = 2;

pub fn patterns(region: &Region) -> Vec<Pattern> {
    let matrices = region.all(class::MFMA);
    let reads = region.all(class::DS_READ);
    let writes: Vec<_> =
        region.all(class::DS_WRITE).into_iter().filter(|write| !reads.contains(write)).collect();
    let writes: Vec<_> = writes.into_iter().map(|node| LdsWrite::new(region, node)).collect();
    let mut main =
        Main { region, pattern: Pattern::default(), matrices: region.supply(class::MFMA, &matrices) };
    // A loop that is cut at another point writes, waits at a barrier, and only then reads.
    let writes_lead =
        writes.iter().all(|write| reads.iter().all(|&read| region.must_precede(write.node, read)));
    if writes_lead {
        main.writes(&writes);
        main.reads(&reads, &matrices);
    } else {
        main.reads(&reads, &matrices);
        main.writes(&writes);
    }
    let has_permutes = writes.iter().any(|write| !write.permutes.is_empty());
    vec![if has_permutes { spread_valus(region, &matrices) } else { Pattern::default() }, main.pattern]
}

/// A loop with permutes has enough vector work to put some after each MFMA.
fn spread_valus(region: &Region, matrices: &[NodeId]) -> Pattern {
    let mut matrices = region.supply(class::MFMA, matrices);
    let mut valus = region.supply(class::VALU, &region.all(class::VALU));
    let mut pattern = Pattern::default();
    while matrices.left() > 0 && valus.left() > 0 {
        pattern.ask(&mut matrices, 1);
        pattern.ask(&mut valus, VALUS_PER_MFMA);
    }
    pattern
}

/// An LDS write.
struct LdsWrite {
    node: NodeId,
    /// The permutes that make its data.
    permutes: Vec<NodeId>,
    /// The loads that overwrite what those read, sorted.
    refills: Vec<NodeId>,
}

impl LdsWrite {
    fn new(region: &Region, node: NodeId) -> Self {
        let permutes: Vec<_> =
            region.inputs(node).filter(|&input| region.is_named(input, "V_PERM_B32")).collect();
        let later = permutes.iter().flat_map(|&permute| region.graph.successors(permute));
        let refills = sorted(later.copied().filter(|&load| region.is(load, class::VMEM_READ)));
        Self { node, permutes, refills }
    }
}

fn sorted(nodes: impl Iterator<Item = NodeId>) -> Vec<NodeId> {
    let mut nodes: Vec<_> = nodes.collect();
    nodes.sort_unstable();
    nodes.dedup();
    nodes
}

/// Writes that are scheduled alike, with their permutes and the loads that follow them.
struct Phase {
    writes: Supply,
    permutes: Supply,
    loads: Supply,
    /// How many loads each burst has.
    bursts: VecDeque<usize>,
}

impl Phase {
    /// Takes the loads that `wanted` picks out of `unclaimed`.
    fn new(
        region: &Region,
        writes: &[&LdsWrite],
        unclaimed: &mut Vec<NodeId>,
        wanted: impl Fn(NodeId) -> bool,
    ) -> Self {
        let loads: Vec<_> = unclaimed.extract_if(.., |load| wanted(*load)).collect();
        let (mut bursts, mut room) = (VecDeque::new(), 0);
        for &load in &loads {
            let bytes = region
                .instruction(load)
                .opcode
                .map(|opcode| opcode.access_bytes())
                .filter(|&bytes| bytes > 0);
            let bytes = bytes.unwrap_or(BURST_BYTES).clamp(BURST_BYTES / 4, BURST_BYTES);
            match bursts.back_mut() {
                Some(count) if bytes <= room => *count += 1,
                _ => {
                    bursts.push_back(1);
                    room = BURST_BYTES;
                }
            }
            room -= bytes;
        }
        let permutes = sorted(writes.iter().flat_map(|write| &write.permutes).copied());
        Self {
            writes: region.supply(class::DS_WRITE, &sorted(writes.iter().map(|write| write.node))),
            permutes: region.supply(class::VALU, &permutes),
            loads: region.supply(class::VMEM_READ, &loads),
            bursts,
        }
    }
}

/// The pipeline of memory work.
struct Main<'a> {
    region: &'a Region<'a>,
    pattern: Pattern,
    matrices: Supply,
}

impl Main<'_> {
    fn reads(&mut self, reads: &[NodeId], matrices: &[NodeId]) {
        let enables =
            |&read: &NodeId| matrices.iter().take(LEAD).any(|&matrix| self.region.must_precede(read, matrix));
        let leading: Vec<_> = reads.iter().copied().filter(enables).collect();
        let lead = leading.len().min(LEAD);
        if lead > 0 {
            self.pattern.ask(&mut self.region.supply(class::DS_READ, &leading), lead);
            self.matrix();
        }
        let mut reads = self.region.supply(class::DS_READ, reads).at_most(reads.len() - lead);
        while reads.left() > 0 {
            self.pattern.ask(&mut reads, 1);
            self.matrix();
        }
    }

    fn writes(&mut self, writes: &[LdsWrite]) {
        let (plain, permuted): (Vec<_>, Vec<_>) = writes.iter().partition(|write| write.permutes.is_empty());
        let (paired, single) = pair_up(permuted);
        let mut loads = self.region.all(class::VMEM_READ);
        let mut refilled = |writes: &[&LdsWrite]| {
            Phase::new(self.region, writes, &mut loads, |load| {
                writes.iter().any(|write| write.refills.contains(&load))
            })
        };
        let (mut single, mut paired) = (refilled(&single), refilled(&paired));
        let mut plain = Phase::new(self.region, &plain, &mut loads, |_| true);
        while single.writes.left() > 0 {
            self.write(&mut single);
            self.burst(&mut single);
            self.matrix();
            self.further_burst(&mut single);
        }
        while plain.writes.left() > 0 {
            self.write(&mut plain);
            self.burst(&mut plain);
            self.matrix();
        }
        // Neither write's registers can be refilled until both have had their permutes.
        while paired.writes.left() > 0 {
            for _ in 0..2 {
                self.write(&mut paired);
                self.matrix();
            }
            self.further_burst(&mut paired);
            self.further_burst(&mut paired);
        }
    }

    fn write(&mut self, phase: &mut Phase) {
        self.pattern.ask_share(&mut phase.permutes, phase.writes.left());
        self.pattern.ask(&mut phase.writes, 1);
    }

    fn burst(&mut self, phase: &mut Phase) {
        self.pattern.ask(&mut phase.loads, phase.bursts.pop_front().unwrap_or(0));
    }

    /// A burst with an MFMA of its own, if loads are left.
    fn further_burst(&mut self, phase: &mut Phase) {
        if !phase.bursts.is_empty() {
            self.burst(phase);
            self.matrix();
        }
    }

    fn matrix(&mut self) {
        self.pattern.ask(&mut self.matrices, 1);
    }
}

/// The writes that pair up with another whose permutes read the same loads' registers, and the rest.
fn pair_up(writes: Vec<&LdsWrite>) -> (Vec<&LdsWrite>, Vec<&LdsWrite>) {
    let (mut paired, mut single) = (Vec::new(), Vec::<&LdsWrite>::new());
    for write in writes {
        match single.iter().position(|other| !write.refills.is_empty() && other.refills == write.refills) {
            Some(partner) => paired.extend([single.remove(partner), write]),
            None => single.push(write),
        }
    }
    (paired, single)
}
