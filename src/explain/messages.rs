//! Puts findings into words.

use super::advice::{Advice, Basis};
use super::causes::{Cause, Finding, Fuller};
use super::chain::Chain;
use super::code::Quoter;
use super::pattern::{mask_name, narrowest};
use super::study::View;
use crate::graph::{Dependence, Edge, NodeId};
use crate::ir::Instruction;
use crate::isa::Opcode;
use crate::pipeline::Group;
use crate::pressure::Pressure;
use crate::schedule::supply::{Deficit, Leftovers};

/// The most characters of an instruction in a chain.
const INSTRUCTION_WIDTH: usize = 60;
/// Of a longer chain, only so many links at each end are shown.
const LINKS_AT_EACH_END: usize = 2;

/// One diagnostic, not yet laid out.
pub struct Message<'a> {
    pub title: String,
    pub at: &'a Instruction,
    pub label: String,
    pub notes: Vec<String>,
}

/// Words the findings of one region.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub view: View<'a>,
    pub quoter: Quoter<'a>,
    /// Leave nothing out.
    pub complete: bool,
}

/// Such as `1 slot` or `2 slots`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn shortened(text: &str, width: usize) -> String {
    match text.char_indices().nth(width) {
        Some(_) => text.chars().take(width - 3).chain("...".chars()).collect(),
        None => text.to_owned(),
    }
}

impl<'a> Writer<'a> {
    pub fn finding(self, finding: &Finding) -> Message<'a> {
        let (pipeline, index) = finding.place;
        let pipelines = &self.view.region.problem.pipelines;
        let group = &pipelines[pipeline].groups[index];
        let (why, notes) = match &finding.cause {
            Cause::TooFew(deficits) => self.too_few(deficits),
            Cause::BelowBarrier => self.below_barrier(group),
            Cause::Dependence(chains) => (
                "dependences forbid the order".into(),
                chains.iter().map(|one| self.chain(pipeline, one)).collect(),
            ),
            Cause::Conflict { apart, together, pair } => {
                let ids = pair.map(|(one, other)| (pipelines[one].sync_id, pipelines[other].sync_id));
                let who =
                    ids.map_or("the sync ids".into(), |(one, other)| format!("sync ids {one} and {other}"));
                let note = format!(
                    "one at a time the pipelines fill {apart} slots, but no one order fills more than {together}"
                );
                (format!("{who} ask for conflicting orders"), vec![note])
            }
            Cause::DependenceOrConflict => {
                let note = "no order fills them; the search did not settle which of the two is the cause";
                ("dependences or another sync id forbid the order".into(), vec![note.into()])
            }
            Cause::Registers(fuller) => {
                ("a fuller order exceeds the register budget".into(), self.registers(*fuller))
            }
            Cause::Unproved { found, bound } => {
                let gap = format!("the best order found fills {found}, and none fills more than {bound}");
                (
                    "the search ended unproved".into(),
                    vec![gap, "`--solver exact --effort max` searches longest".into()],
                )
            }
            Cause::Ignored => ("`--objective cycles` ignores groups".into(), Vec::new()),
        };
        let stay = if finding.slots == 1 { "stays" } else { "stay" };
        let is_own = matches!(finding.cause, Cause::TooFew(_) | Cause::BelowBarrier | Cause::Dependence(_));
        let sync_id = pipelines[pipeline].sync_id;
        let whose =
            if is_own && pipelines.len() > 1 { format!(" of sync id {sync_id}") } else { String::new() };
        let (groups, name) = (pipelines[pipeline].groups.len(), mask_name(group.mask));
        Message {
            title: format!("{}{whose} {stay} empty: {why}", counted(finding.slots, "slot")),
            at: self.hint(sync_id, index),
            label: format!("group {} of {groups} asks for {name} x{}", index + 1, group.size),
            notes,
        }
    }

    /// The barrier of a group, or the `IGLP_OPT` that stands for it.
    fn hint(self, sync_id: i64, group: usize) -> &'a Instruction {
        let all = self.view.instructions();
        let is_barrier = |one: &&Instruction| one.opcode == Some(Opcode::SCHED_GROUP_BARRIER);
        let mut own = all.iter().filter(is_barrier).filter(|one| one.immediate(2).unwrap_or(0) == sync_id);
        own.nth(group).unwrap_or_else(|| self.last_hint())
    }

    fn last_hint(self) -> &'a Instruction {
        let all = self.view.instructions();
        all.iter().rfind(|one| one.is_hint()).unwrap_or(&all[0])
    }

    fn too_few(self, deficits: &[Deficit]) -> (String, Vec<String>) {
        let (mut counts, mut notes, mut all_beyond) = (Vec::new(), Vec::new(), true);
        for deficit in deficits {
            let name = mask_name(deficit.bits());
            counts.push(format!("{name}: asked {}, the region has {}", deficit.wanted, deficit.available));
            let beyond = self.beyond_boundary(deficit.bits());
            all_beyond &= beyond.is_some_and(|(count, _)| count >= deficit.missing());
            notes.extend(beyond.map(|(count, boundary)| {
                let text = shortened(&self.quoter.brief(boundary), INSTRUCTION_WIDTH);
                format!(
                    "{count} {name} stand beyond `{text}` ({}), which ends the region",
                    self.quoter.place(boundary)
                )
            }));
        }
        notes.insert(0, counts.join("\n"));
        let why = match all_beyond {
            true => "the instructions stand beyond a region boundary",
            false => "the region has too few such instructions",
        };
        (why.into(), notes)
    }

    /// The nearest other region of the block with instructions of `mask` that no group there asks for: how many it
    /// has, and the boundary on that side.
    fn beyond_boundary(self, mask: u32) -> Option<(u64, &'a Instruction)> {
        let unasked = |other: View| -> u64 {
            other.unasked().iter().filter(|(own, _)| *own & mask != 0).map(|(_, count)| count).sum()
        };
        let others =
            self.view.study.views_in(self.view.region.block).filter(|other| other.index != self.view.index);
        let others = others.map(|other| (other.index, unasked(other))).filter(|other| other.1 > 0);
        let (index, count) = others.min_by_key(|other| other.0.abs_diff(self.view.index))?;
        let span = &self.view.region.span;
        Some((count, &self.view.block()[if index < self.view.index { span.start - 1 } else { span.end }]))
    }

    fn below_barrier(self, group: &Group) -> (String, Vec<String>) {
        let (classes, pipelines) = (self.view.classes(), &self.view.region.problem.pipelines);
        let present = classes.iter().filter(|&own| own & group.mask != 0).count();
        let below = present - group.candidates.count_ones(..);
        let note = format!(
            "a group takes only what stands above its barrier, and {below} of the region's {present} {} stand below this one",
            mask_name(group.mask)
        );
        let at_top =
            pipelines.iter().flat_map(|pipeline| &pipeline.groups).all(|group| group.candidates.is_clear());
        let starts_loop = self.view.key().1 == 0 && self.view.in_loop();
        let why = match (at_top, starts_loop) {
            (true, true) => "the barriers stand at the top of the loop, above all that they ask for",
            (true, false) => "the barriers stand at the top of the region, above all that they ask for",
            (false, _) => "the instructions stand below the barrier",
        };
        (why.into(), vec![note])
    }

    fn chain(self, pipeline: usize, chain: &Chain) -> String {
        let groups = &self.view.region.problem.pipelines[pipeline].groups;
        let (name, other) = (mask_name(groups[chain.group].mask), mask_name(groups[chain.blocker].mask));
        let must = if chain.blocker > chain.group { "follow" } else { "precede" };
        let tied = format!("must {must} the {other} in group {}", chain.blocker + 1);
        let (group, which) =
            (chain.group + 1, if chain.is_every { "that could fill" } else { "left over for" });
        let heading = match chain.held {
            1 => format!("the one {name} {which} group {group} {tied}:"),
            held => format!("all {held} {name} {which} group {group} are tied elsewhere; this one {tied}:"),
        };
        let mut lines = vec![heading, self.link(chain.edges[0].from, "")];
        let hidden = LINKS_AT_EACH_END - 1..chain.edges.len().saturating_sub(LINKS_AT_EACH_END);
        for (index, edge) in chain.edges.iter().enumerate() {
            if self.complete
                || hidden.len() < 2
                || !hidden.contains(&index)
                || edge.kind == Dependence::Memory
            {
                lines.push(self.link(edge.to, relation(edge.kind)));
                lines.extend(self.aliasing(*edge));
            } else if lines.last().is_some_and(|line| line != "  ...") {
                lines.push("  ...".into());
            }
        }
        lines.join("\n")
    }

    fn link(self, node: NodeId, relation: &str) -> String {
        let instruction = self.view.instruction(node);
        let text = shortened(&self.quoter.brief(instruction), INSTRUCTION_WIDTH);
        format!("  {}: {text}{relation}", self.quoter.place(instruction))
    }

    fn aliasing(self, edge: Edge) -> Vec<String> {
        let operand = |node| {
            let memory = self.quoter.memory(self.view.instruction(node));
            format!("      {}", memory.unwrap_or("(no memory operand, so any address)"))
        };
        if edge.kind == Dependence::Memory { vec![operand(edge.from), operand(edge.to)] } else { Vec::new() }
    }

    fn registers(self, Fuller { filled, peak, kept, limit }: Fuller) -> Vec<String> {
        type File = (&'static str, fn(Pressure) -> u32);
        let files: [File; 4] = [
            ("vector registers", Pressure::vector),
            ("VGPRs", Pressure::vgprs),
            ("AGPRs", Pressure::agprs),
            ("SGPRs", Pressure::sgprs),
        ];
        let over = |limit| files.into_iter().find(|(_, count)| count(peak) > count(limit));
        let study = self.view.study;
        let waves = study.goal.waves.min(Some(study.report.functions[0].occupancy));
        let purpose = match waves.filter(|&waves| waves > study.occupancy.least) {
            Some(waves) => format!("for {}", counted(waves.into(), "wave")),
            None => "against spilling".into(),
        };
        let ((file, count), budget) = match (over(limit), over(kept).unwrap_or(files[0])) {
            (Some(file), _) => (file, format!("the budget {purpose} is {}", file.1(limit))),
            (None, file) => (file, format!("a trial allocation held the region to {}", file.1(kept))),
        };
        vec![
            format!("an order that fills {filled} needs {} {file}; {budget}", count(peak)),
            "`--ignore-pressure` fills them, whatever that costs in waves or spills".into(),
        ]
    }

    pub fn leftovers(self) -> Option<Message<'a>> {
        let leftovers = Leftovers::of(self.view.instructions());
        let name = |kinds: &[u32]| mask_name(kinds.iter().fold(0, |mask, &own| mask | narrowest(own)));
        let surplus = leftovers.surplus.iter().map(|one| {
            let name = name(&one.kinds);
            let below: u64 = one.kinds.iter().filter_map(|own| leftovers.below.get(own)).sum();
            format!("{name}: asked {}, the region has {}", one.available, one.wanted + below)
        });
        let below = leftovers.below.iter().map(|(&own, count)| {
            format!("{}: {count} below the last barrier that asks for any", name(&[own]))
        });
        let lines: Vec<_> = surplus.chain(below).collect();
        let count = counted(leftovers.count().into(), "matrix or memory instruction");
        (!lines.is_empty()).then(|| Message {
            title: format!("no slot takes {count}"),
            at: self.last_hint(),
            label: "the groups end here".into(),
            notes: vec![lines.join("\n")],
        })
    }

    /// What to do, and what came of trying it.
    pub fn advice(self, advice: &Advice) -> (String, String) {
        let title = match advice.basis {
            Basis::Moved => "move the barriers to the end of the region",
            Basis::Counts => {
                "correct the counts: put these groups at the end of the region, in place of its own"
            }
            Basis::Cycles => {
                "these groups, at the end of the region, ask for the order that `--objective cycles` found"
            }
        };
        let slots = advice.calls.iter().map(|call| u64::from(call.size)).sum();
        let now = self.view.report().map_or(0, |report| report.after.cycles);
        let waves = self.view.study.report.functions.first().map_or(0, |function| function.occupancy);
        let waves = if waves == advice.occupancy {
            String::new()
        } else {
            format!("; waves {waves} -> {}", advice.occupancy)
        };
        let outcome = format!(
            "solved again: {} filled, none empty, nothing left over; modelled cycles of the region {now} -> {}{waves}",
            counted(slots, "slot"),
            advice.cycles
        );
        (title.into(), outcome)
    }
}

/// How the later instruction of an edge is tied to the one before.
fn relation(kind: Dependence) -> &'static str {
    match kind {
        Dependence::Data => "  <- reads its result",
        Dependence::Output => "  <- writes the same register",
        Dependence::Anti => "  <- overwrites a register that it reads",
        Dependence::Memory => "  <- may alias it:",
        Dependence::Ordered => "  <- ordered after it (a fence, a barrier or a volatile access)",
        Dependence::SchedBarrier => "  <- may not cross a sched_barrier",
        Dependence::FixedRegister => "  <- stays after it, so that a fixed register is not held for longer",
        Dependence::Completion => {
            "  <- stays after it, so that a barrier or a wait still finds an access complete"
        }
    }
}
