//! The page: one file, with its data as JSON and the script that draws it.
//!
//! The user's text reaches it in two ways only: through the template's escaping, and inside the JSON, from which
//! the script sets `textContent`. A content security policy forbids every request.

use askama::Template;
use serde::Serialize;

use super::code::Quoter;
use super::pattern::mask_name;
use super::study::View;
use super::timeline::{Reason, Timed};
use super::{Explained, Explanation, Style};
use crate::graph::{Dependence, NodeId};
use crate::pipeline;
use crate::pressure::Margin;
use crate::report::readable_name;
use crate::timing::{Cycle, Timeline, Unit};

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    name: &'a str,
    text: String,
    json: String,
    style: &'static str,
    script: &'static str,
}

#[derive(Serialize)]
struct Data {
    reasons: [&'static str; Reason::ALL.len()],
    /// The hottest first.
    traces: Vec<PageTrace>,
}

#[derive(Serialize)]
struct PageTrace {
    function: String,
    cpu: &'static str,
    name: String,
    is_loop: bool,
    matrix_busy: Cycle,
    steps: Vec<PageStep>,
    orders: Vec<Order>,
    pipelines: Vec<PagePipeline>,
    /// The most vector registers for each number of waves.
    occupancy_steps: Vec<(u32, u32)>,
}

#[derive(Serialize)]
struct PageStep {
    text: String,
    place: String,
    /// The row that it is drawn in; none if it emits no code.
    lane: Option<u8>,
    /// The cycles for which it holds the wave, or the matrix unit.
    width: Cycle,
    /// The steps that it depends on, and how.
    inputs: Vec<(usize, &'static str)>,
}

#[derive(Serialize)]
struct Order {
    name: &'static str,
    cycles: Cycle,
    /// Each step in turn, when it issues, and when its result is there.
    issues: Vec<(usize, Cycle, Cycle)>,
    /// The step that stalls, for how long, why, and on which step.
    stalls: Vec<(usize, Cycle, usize, Option<usize>)>,
    /// Vector registers live after each issue; empty for finished code.
    registers: Vec<u32>,
    /// By pipeline: the steps that fill a slot, in order, each with its group.
    filled: Vec<Vec<(usize, u32)>>,
}

#[derive(Serialize)]
struct PagePipeline {
    sync_id: i64,
    /// Each group's mask and size.
    groups: Vec<(String, u32)>,
}

pub fn render(explanation: &Explanation, style: &Style) -> String {
    let mut traces = Vec::new();
    for (index, (function, input)) in
        explanation.functions.iter().zip(explanation.code.functions()).enumerate()
    {
        let quoter = Quoter { code: &explanation.code, function: index };
        traces
            .extend(function.timed(input).iter().map(|timed| (timed.heat(), trace(function, timed, quoter))));
    }
    traces.sort_by_key(|(heat, _)| std::cmp::Reverse(*heat));
    let data = Data {
        reasons: Reason::ALL.map(Reason::name),
        traces: traces.into_iter().map(|own| own.1).collect(),
    };
    let page = Page {
        name: style.name,
        text: explanation.text(&Style { color: false, complete: true, ..*style }),
        // With no `<`, nothing in it can end its element or start a comment.
        json: serde_json::to_string(&data).expect("it holds only text and numbers").replace('<', "\\u003c"),
        style: include_str!("../../templates/page.css"),
        script: include_str!("../../templates/page.js"),
    };
    page.render().expect("a string takes any text")
}

fn trace(function: &Explained, timed: &Timed, quoter: Quoter) -> PageTrace {
    let orders = match &timed.after {
        Some(after) => vec![order("Input order", timed, &timed.before), order("New order", timed, after)],
        None => vec![order("As written", timed, &timed.before)],
    };
    let pipelines =
        timed.regions.iter().flat_map(|(view, _)| &view.region.problem.pipelines).map(|own| PagePipeline {
            sync_id: own.sync_id,
            groups: own.groups.iter().map(|group| (mask_name(group.mask), group.size)).collect(),
        });
    let occupancy_steps = function.study.iter().flat_map(|study| {
        let (occupancy, agprs) = (study.occupancy, study.report.functions[0].registers.agprs);
        let waves = occupancy.least.min(occupancy.most)..=occupancy.most;
        waves.map(move |waves| (waves, occupancy.limit(waves, agprs, Margin::None).vector()))
    });
    PageTrace {
        function: readable_name(&quoter.code.functions()[quoter.function].name),
        cpu: function.cpu.name(),
        name: timed.name.clone(),
        is_loop: timed.trace.is_loop,
        matrix_busy: timed.matrix_busy(),
        steps: steps(timed, quoter),
        orders,
        pipelines: pipelines.collect(),
        occupancy_steps: occupancy_steps.collect(),
    }
}

fn steps(timed: &Timed, quoter: Quoter) -> Vec<PageStep> {
    let own = timed.instructions.iter().zip(&timed.program.steps).map(|(instruction, step)| PageStep {
        text: quoter.brief(instruction),
        place: quoter.place(instruction),
        lane: lane(step.unit),
        width: if step.unit == Unit::Matrix { step.busy.max(step.issue) } else { step.issue },
        inputs: Vec::new(),
    });
    let mut steps: Vec<_> = own.collect();
    for (view, own) in &timed.regions {
        for edge in view.region.problem.graph.edges() {
            steps[own.start + edge.to.index()]
                .inputs
                .push((own.start + edge.from.index(), edge_name(edge.kind)));
        }
    }
    for (index, step) in steps.iter_mut().enumerate() {
        for input in timed.program.producers(index) {
            let from = input.from as usize;
            let how = match (from >= index, input.completed) {
                (true, _) => "trip before",
                (false, true) => "result",
                (false, false) => "hazard",
            };
            if step.inputs.iter().all(|known| known.0 != from) {
                step.inputs.push((from, how));
            }
        }
    }
    steps
}

fn lane(kind: Unit) -> Option<u8> {
    match kind {
        Unit::Free => None,
        Unit::Matrix => Some(0),
        Unit::Valu | Unit::Packed => Some(1),
        Unit::Scalar => Some(2),
        Unit::Lds => Some(3),
        Unit::Memory => Some(4),
    }
}

fn edge_name(kind: Dependence) -> &'static str {
    match kind {
        Dependence::Data => "result",
        Dependence::Output => "same register",
        Dependence::Anti => "overwrite",
        Dependence::Memory => "may alias",
        Dependence::Ordered => "ordered",
        Dependence::SchedBarrier => "sched_barrier",
        Dependence::Completion => "keeps a wait",
        Dependence::FixedRegister => "fixed register",
    }
}

fn order(name: &'static str, timed: &Timed, timeline: &Timeline) -> Order {
    let stalls = timeline.issues.iter().filter_map(|issue| {
        let (cycles, stall) = issue.stall?;
        let (reason, from) = timed.reason(issue, stall);
        Some((issue.step, cycles, reason as usize, from))
    });
    let (mut registers, mut filled) = (Vec::new(), Vec::new());
    for (View { region, .. }, own) in &timed.regions {
        let issues = &timeline.issues[own.clone()];
        let nodes: Vec<_> = issues.iter().map(|issue| NodeId::from_usize(issue.step - own.start)).collect();
        // A boundary is in no region. It gets the count with which the next one starts.
        registers.resize(own.start, region.problem.values.entry.vector());
        registers.extend(region.problem.values.profile(&nodes).map(|live| live.vector()));
        filled.extend(region.problem.pipelines.iter().map(|pipeline| {
            let groups = pipeline::assign(pipeline, &nodes);
            nodes.iter().filter_map(|node| Some((own.start + node.index(), groups[node.index()]?))).collect()
        }));
    }
    if let Some(&last) = registers.last() {
        registers.resize(timeline.issues.len(), last);
    }
    let issues = timeline.issues.iter().map(|issue| (issue.step, issue.time, issue.done)).collect();
    Order { name, cycles: timeline.cycles, issues, stalls: stalls.collect(), registers, filled }
}
