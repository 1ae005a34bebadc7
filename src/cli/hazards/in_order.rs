//! Works on all cores, and hands the results on in a fixed order.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, sync_channel};

/// Enough that one long job does not idle the other cores, and few enough that the results take little memory.
const JOBS_PER_CORE: usize = 8;

/// Runs `work` on each job, and `take` on the results in the jobs' order. Jobs are drawn only as room is made.
pub fn in_order<J: Send, R: Send, E>(
    mut jobs: impl Iterator<Item = J>,
    work: impl Fn(J) -> R + Sync,
    mut take: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    let (work, most) = (&work, JOBS_PER_CORE * rayon::current_num_threads());
    rayon::in_place_scope_fifo(|scope| {
        let mut pending = VecDeque::<Receiver<R>>::new();
        loop {
            for job in jobs.by_ref().take(most - pending.len()) {
                let (sender, receiver) = sync_channel(1);
                scope.spawn_fifo(move |_| _ = sender.send(work(job)));
                pending.push_back(receiver);
            }
            // A job that panicked sends nothing, and the scope passes its panic on.
            let Some(Ok(result)) = pending.pop_front().map(|first| first.recv()) else { return Ok(()) };
            take(result)?;
        }
    })
}
