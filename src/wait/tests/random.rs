//! Random programs, against a machine that keeps real queues and takes every path.

use std::collections::BTreeSet;

use super::{CPU, repaired};
use crate::hazard::tests::checked;
use crate::padding::Level;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    /// To `vN`: from memory with 0, from LDS with 1.
    Load(usize, u32),
    Store(usize),
    Read(u32),
    Wait([usize; 2]),
    /// If SCC, which nothing writes, has this value; or with `None`, at will.
    Branch(usize, Option<bool>),
    Barrier,
}

/// A count that waits for nothing, and the most that the machine's queues hold.
const IDLE: usize = 6;

fn generate(random: &mut fastrand::Rng) -> Vec<Step> {
    let length = random.usize(4..16);
    let step = |_| match random.u32(..12) {
        0..=2 => Step::Load(random.usize(..2), random.u32(..5)),
        3 => Step::Store(random.usize(..2)),
        4..=5 => Step::Read(random.u32(..5)),
        6..=8 => Step::Wait([(); 2].map(|()| [0, 0, 1, 2, IDLE][random.usize(..5)])),
        9..=10 => Step::Branch(random.usize(..=length), random.bool().then(|| random.bool())),
        _ => Step::Barrier,
    };
    (0..length).map(step).collect()
}

/// Step N is on line N + 1.
fn text(program: &[Step]) -> String {
    let line = |(at, step): (usize, &Step)| {
        let code = match *step {
            Step::Load(0, to) => format!("global_load_dword v{to}, v20, s[0:1]"),
            Step::Load(_, to) => format!("ds_read_b32 v{to}, v20"),
            Step::Store(0) => "global_store_dword v20, v21, s[0:1]".into(),
            Step::Store(_) => "ds_write_b32 v20, v21".into(),
            Step::Read(from) => format!("v_mov_b32 v22, v{from}"),
            Step::Wait([vm, lgkm]) => {
                format!(
                    "s_waitcnt vmcnt({}) lgkmcnt({})",
                    if vm == IDLE { 63 } else { vm },
                    if lgkm == IDLE { 15 } else { lgkm }
                )
            }
            Step::Branch(to, None) => format!("s_cbranch_vccz l{to}"),
            Step::Branch(to, Some(scc)) => format!("s_cbranch_scc{} l{to}", u8::from(scc)),
            Step::Barrier => "s_barrier".into(),
        };
        format!("l{at}: {code}\n")
    };
    program.iter().enumerate().map(line).collect::<String>() + &format!("l{}: s_endpgm\n", program.len())
}

/// The pairs of an access and a step that can tell that it is in flight: by a register, or at a barrier.
fn harm(program: &[Step]) -> BTreeSet<(usize, usize)> {
    let (mut harm, mut seen) = (BTreeSet::new(), BTreeSet::new());
    let mut open = [false, true].map(|scc| (0, scc, [Vec::<usize>::new(), Vec::new()])).to_vec();
    while let Some((at, scc, mut queues)) = open.pop() {
        let Some(&step) = program.get(at).filter(|_| seen.insert((at, scc, queues.clone()))) else {
            continue;
        };
        for (counter, &access) in
            queues.iter().enumerate().flat_map(|(counter, all)| all.iter().map(move |one| (counter, one)))
        {
            let tells = match (program[access], step) {
                (Step::Load(_, loaded), Step::Read(read)) => loaded == read,
                (Step::Load(_, loaded), Step::Load(own, to)) => loaded == to && own != counter,
                (_, step) => step == Step::Barrier,
            };
            harm.extend(tells.then_some((access, at)));
        }
        let mut keep = |counter: usize, count: usize| {
            let queue = &mut queues[counter];
            queue.drain(..queue.len().saturating_sub(count));
        };
        match step {
            Step::Load(counter, _) | Step::Store(counter) => {
                keep(counter, IDLE - 1);
                queues[counter].push(at);
            }
            Step::Wait(counts) => (0..2).for_each(|counter| keep(counter, counts[counter])),
            Step::Branch(to, None) => open.push((to, scc, queues.clone())),
            Step::Branch(..) | Step::Read(_) | Step::Barrier => {}
        }
        open.push((
            if let Step::Branch(to, Some(own)) = step
                && own == scc
            {
                to
            } else {
                at + 1
            },
            scc,
            queues,
        ));
    }
    harm
}

fn is_on_register(program: &[Step]) -> impl Fn(&&(usize, usize)) -> bool {
    |harm| program[harm.1] != Step::Barrier
}

#[test]
fn errors_are_those_of_the_machine_and_the_repair_ends_them() {
    let (mut random, mut faulty) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..1500 {
        let program = generate(&mut random);
        let (text, harm) = (text(&program), harm(&program));
        // A full queue of the machine's hides what lies further back.
        let is_in_sight = |finding: &&crate::padding::Finding| finding.wait.unwrap().count < IDLE as u32;
        let findings = checked(CPU, &text).findings;
        // Not every path that cannot be taken is ruled out.
        let is_reached =
            |line: u32| text.contains("_scc") || harm.iter().any(|pair| pair.1 + 1 == line as usize);
        let errors: Vec<_> = findings.iter().filter(|finding| finding.level == Level::Error).collect();
        assert!(
            errors.iter().copied().filter(is_in_sight).all(|error| is_reached(error.consumer.line)),
            "{text}"
        );
        assert!(!errors.is_empty() || harm.iter().find(is_on_register(&program)).is_none(), "{text}");
        let left = checked(CPU, &repaired(&text)).findings;
        assert!(left.iter().all(|finding| finding.race.is_some()), "{text}");
        faulty += usize::from(!errors.is_empty());
    }
    assert!(faulty > 200, "{faulty}");
}

#[test]
fn all_needless_waits_can_be_weakened_together() {
    let (mut random, mut weakened) = (fastrand::Rng::with_seed(2), 0);
    for _ in 0..3000 {
        let program = generate(&mut random);
        let mut weaker = program.clone();
        for note in checked(CPU, &text(&program)).needless_waits {
            let count = |name| {
                note.enough
                    .iter()
                    .find(|wait| wait.counter == name)
                    .map_or(IDLE, |wait| IDLE.min(wait.count as usize))
            };
            weaker[note.wait.line as usize - 1] = Step::Wait(["vmcnt", "lgkmcnt"].map(count));
            weakened += usize::from(!note.enough.is_empty());
        }
        assert_eq!(harm(&weaker), harm(&program), "{}\n{}", text(&program), text(&weaker));
    }
    assert!(weakened > 100, "{weakened}");
}
