//! The work budget. Every method charges the steps that it takes, weighted so that a unit is about a
//! nanosecond, and no method reads a clock.

pub struct Budget<'a> {
    spent: u64,
    limit: u64,
    progress: Option<&'a (dyn Fn(f32) + Sync)>,
}

impl<'a> Budget<'a> {
    pub fn new(limit: u64, progress: Option<&'a (dyn Fn(f32) + Sync)>) -> Self {
        Self { spent: 0, limit, progress }
    }

    pub fn spend(&mut self, work: usize) {
        self.spent += work as u64;
    }

    pub fn left(&self) -> u64 {
        self.limit.saturating_sub(self.spent)
    }

    pub fn is_spent(&self) -> bool {
        self.spent >= self.limit
    }

    /// Runs `method` with at most `limit` of what is left.
    pub fn lend<T>(&mut self, limit: u64, method: impl FnOnce(&mut Self) -> T) -> T {
        let mut part = Self::new(limit.min(self.left()), None);
        let result = method(&mut part);
        self.spent += part.spent;
        if let Some(progress) = self.progress {
            progress((self.spent as f32 / self.limit.max(1) as f32).min(1.0));
        }
        result
    }
}
