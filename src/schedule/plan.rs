//! A region's new order, and how good it is.

use crate::graph::NodeId;
use crate::pipeline::Method;
use crate::report::RegionReport;

pub struct Plan {
    pub order: Vec<NodeId>,
    pub report: RegionReport,
    /// See [`Solution::program_too_large`](crate::pipeline::Solution::program_too_large).
    pub program_too_large: bool,
}

impl Plan {
    /// Goes back to the input order.
    pub fn withdraw(&mut self) {
        self.order.sort_unstable();
        let report = &mut self.report;
        (report.after, report.proved) = (report.before, report.before.filled == report.bound);
        (report.found_by, report.filled_ignoring_registers) = (Method::Input, None);
    }

    /// Takes in what another plan of the same region knows that holds for any order.
    pub fn learn_from(&mut self, other: &Self) {
        self.program_too_large &= other.program_too_large;
        let (own, other) = (&mut self.report, &other.report);
        if other.bound < own.bound {
            (own.bound, own.bounded_by, own.proved) =
                (other.bound, other.bounded_by, own.after.filled == other.bound);
        }
        let fullest = own.filled_ignoring_registers.max(other.filled_ignoring_registers);
        own.filled_ignoring_registers = fullest.filter(|&fullest| fullest > own.after.filled);
    }
}
