//! A function as the hardware issues it: one row of steps, with bundles and inline assembly laid open, and
//! an edge from each branch itself, so that a taken branch skips whatever follows it in its block.

use std::ops::Range;

use super::{Profile, Rules};
use crate::ir::{Block, Function, Instruction, Issued, Operand, Origin};
use crate::isa::OpcodeFlags;

/// An instruction, or the start of a block.
pub(super) struct FlowNode<'a> {
    /// `None` at the start of a block.
    pub instruction: Option<&'a Instruction>,
    pub profile: Profile,
    /// The wait states that it fills, or on gfx12 the VALU slots.
    pub wait_states: u8,
    /// The wait states that the pass has put in front of it.
    pub padding: u32,
    /// The nearest step, at or before this one, that padding can be written in front of.
    pub site: usize,
    /// For a step of inline assembly: its statement.
    pub statement: Option<&'a Instruction>,
    /// At the start of a block: the part of the edges that lead to it.
    edges: Range<u32>,
}

pub(super) struct Flow<'a> {
    pub steps: Vec<FlowNode<'a>>,
    /// Pairs of the start of a block and a step that may run directly before it, sorted.
    edges: Vec<(usize, usize)>,
}

struct Builder<'a, 'b> {
    flow: Flow<'a>,
    rules: &'b Rules,
    site_of: &'b dyn Fn(Origin) -> Origin,
    last_site: Option<(Origin, usize)>,
}

/// The inline assembly that some steps lie in: its own step, and the statement.
type Inside<'a> = Option<(usize, &'a Instruction)>;

impl<'a> Flow<'a> {
    /// `site_of` gives the instruction that another's padding has to be written in front of.
    pub fn new(function: &'a Function, rules: &Rules, site_of: &dyn Fn(Origin) -> Origin) -> Self {
        let length = function.blocks.iter().map(|block| block.instructions.len() + 1).sum();
        let flow = Self { steps: Vec::with_capacity(length), edges: Vec::new() };
        let mut builder = Builder { flow, rules, site_of, last_site: None };
        builder.add_function(function, None);
        let mut flow = builder.flow;
        flow.edges.sort_unstable();
        flow.edges.dedup();
        let mut first = 0;
        for edges in flow.edges.chunk_by(|a, b| a.0 == b.0) {
            flow.steps[edges[0].0].edges = first..first + edges.len() as u32;
            first += edges.len() as u32;
        }
        flow
    }

    /// The steps that may run directly before the start of a block, in layout order.
    pub fn predecessors(&self, start: usize) -> impl DoubleEndedIterator<Item = usize> + ExactSizeIterator {
        let Range { start, end } = self.steps[start].edges;
        self.edges[start as usize..end as usize].iter().map(|edge| edge.1)
    }

    /// Whether the step before this one may run on into it.
    pub fn is_fallen_into(&self, step: usize) -> bool {
        self.steps[step].instruction.is_some()
            || self.edges.binary_search(&(step, step.wrapping_sub(1))).is_ok()
    }

    /// The wait states to put before the function's own instructions, in layout order.
    pub fn padding(&self) -> Vec<(Origin, u32)> {
        let padded = self.steps.iter().enumerate().filter(|(at, step)| step.padding > 0 && step.site == *at);
        padded.map(|(at, step)| (self.issued(at).member.origin.expect("it was read"), step.padding)).collect()
    }

    /// Only for a step that takes part in a hazard, or is padded.
    pub fn issued(&self, step: usize) -> Issued<'a> {
        let instruction = self.steps[step].instruction.expect("it is not the start of a block");
        Issued { instruction, member: self.steps[step].statement.unwrap_or(instruction) }
    }

    /// The steps that may run directly after one, given the [edges](Self::forward_edges).
    pub fn successors(&self, at: usize, forward: &[(usize, usize)]) -> impl Iterator<Item = usize> {
        let jumps = forward[forward.partition_point(|edge| edge.0 < at)..]
            .iter()
            .take_while(move |edge| edge.0 == at);
        let next = self.steps.get(at + 1).filter(|next| next.instruction.is_some()).map(|_| at + 1);
        jumps.map(|edge| edge.1).chain(next)
    }

    /// Every edge turned round, sorted.
    pub fn forward_edges(&self) -> Vec<(usize, usize)> {
        let mut edges: Vec<_> = self.edges.iter().map(|&(to, from)| (from, to)).collect();
        edges.sort_unstable();
        edges
    }
}

impl<'a> Builder<'a, '_> {
    /// Returns whether control may run off the end of its last block.
    fn add_function(&mut self, function: &'a Function, inside: Inside<'a>) -> bool {
        let mut starts = Vec::with_capacity(function.blocks.len());
        let mut exits = Vec::new();
        let mut runs_on = false;
        for (id, block) in function.blocks.iter_enumerated() {
            starts.push(self.add_start());
            let first_exit = exits.len();
            for instruction in block.instructions.iter().flat_map(Instruction::members) {
                let step = self.add_instruction(instruction, inside);
                exits.extend(instruction.operands.iter().filter_map(|operand| match operand {
                    Operand::Block(target) if instruction.own_flags().contains(OpcodeFlags::BRANCH) => {
                        Some((step, *target))
                    }
                    _ => None,
                }));
            }
            runs_on = !ends_in_barrier(block);
            let mut named: Vec<_> = exits[first_exit..].iter().map(|exit| exit.1).collect();
            named.sort_unstable();
            // A successor that no branch names is fallen into, or reached by an indirect jump.
            let at_end = |next: &&_| (runs_on && **next == id + 1) || named.binary_search(next).is_err();
            exits.extend(
                block.successors.iter().filter(at_end).map(|&next| (self.flow.steps.len() - 1, next)),
            );
        }
        self.flow.edges.extend(exits.into_iter().map(|(from, to)| (starts[to.index()], from)));
        runs_on
    }

    fn add_start(&mut self) -> usize {
        let site = self.flow.steps.len();
        let (profile, edges) = (Profile::default(), 0..0);
        self.flow.steps.push(FlowNode {
            instruction: None,
            profile,
            wait_states: 0,
            padding: 0,
            site,
            statement: None,
            edges,
        });
        site
    }

    fn add_instruction(&mut self, instruction: &'a Instruction, inside: Inside<'a>) -> usize {
        let step = self.flow.steps.len();
        let site = match (inside, instruction.origin.map(self.site_of), self.last_site) {
            (Some((site, _)), _, _) => site,
            (None, Some(origin), Some((last, site)))
                if origin == last && instruction.origin != Some(last) =>
            {
                site
            }
            _ => {
                self.last_site = instruction.origin.map(|origin| (origin, step));
                step
            }
        };
        self.flow.steps.push(FlowNode {
            instruction: Some(instruction),
            profile: self.rules.profile_alone(instruction),
            wait_states: self.rules.distance_of(instruction),
            padding: 0,
            site,
            statement: inside.map(|inside| inside.1),
            edges: 0..0,
        });
        if let Some(code) = instruction.inline_code() {
            let mut runs_on = true;
            for function in &code.functions {
                self.fall_into_next(runs_on);
                runs_on = self.add_function(function, Some((step, instruction)));
            }
            self.fall_into_next(runs_on);
            self.add_start();
        }
        step
    }

    fn fall_into_next(&mut self, runs_on: bool) {
        let next = self.flow.steps.len();
        self.flow.edges.extend(runs_on.then_some((next, next - 1)));
    }
}

fn ends_in_barrier(block: &Block) -> bool {
    let last = block.instructions.iter().rfind(|instruction| !instruction.is(OpcodeFlags::META));
    last.is_some_and(|last| last.is(OpcodeFlags::BARRIER))
}
