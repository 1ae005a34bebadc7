//! Holds wavesched's code against the stock compile's, and makes the output of whichever each function is to get.

use super::assembly::Assembly;
use super::job::Job;
use super::route::{Routed, Setback};
use super::stock::{GuardedStock, Stock};
use super::{CompileError, Compiled, Emit, Fallback, Reference, mir_text, object, verdict};
use crate::check::arithmetic;
use crate::guard::{self, ByFunction};
use crate::report::{Warning, readable_name};

impl Job<'_> {
    /// Whether the stock compile could change nothing, whatever order it finds. `unbroken` is in some order.
    pub fn is_settled(self, routed: &Routed, unbroken: &Assembly) -> bool {
        let ours = Assembly::parse(&routed.guarded.text);
        let most_waves = mir_text::occupancies(&routed.input).collect();
        self.reference == Reference::SameLlvm
            && routed.guarded.at_barriers.values().flatten().all(|in_flight| in_flight.is_empty())
            && verdict::fallbacks(&ours, unbroken, true, &routed.losses).is_empty()
            && (self.ignore_pressure || verdict::has_best_registers(&ours, &most_waves))
    }

    /// The output if no function falls back.
    pub fn ours(self, routed: Routed) -> Result<Compiled, CompileError> {
        let output = match (self.emit, routed.object) {
            (Emit::Asm, _) => routed.guarded.text.into(),
            (Emit::Obj, Some(object)) => object,
            (Emit::Obj, None) => object::assemble(&routed.guarded.text, self.llc, self.cpu)?,
        };
        Ok(Compiled { output, ..routed.compiled })
    }

    /// Waits for the stock compile, and takes from it each function that needs it.
    pub fn beside_stock(
        self,
        routed: Result<Routed, Setback>,
        stock: &mut Stock,
    ) -> Result<Compiled, CompileError> {
        let (assembly, messages) = stock.finish(self.emit)?;
        let theirs = Assembly::parse(&assembly);
        let mut compiled = match routed.and_then(|routed| self.with_waits_of(routed, &assembly)) {
            Ok(mut routed) => {
                routed.compiled.fallbacks = self.fallbacks(&routed, &assembly, stock.failure.is_some());
                match routed.compiled.fallbacks.is_empty() {
                    true => self.ours(routed)?,
                    false => self.with_stock(
                        routed.compiled,
                        Some(&routed.guarded.text),
                        stock,
                        &assembly,
                        messages,
                    )?,
                }
            }
            Err(reason) => {
                let fallbacks = theirs.names().map(|name| Fallback::new(name, &reason)).collect();
                self.with_stock(
                    Compiled { fallbacks, ..Compiled::default() },
                    None,
                    stock,
                    &assembly,
                    messages,
                )?
            }
        };
        compiled.report.warnings.extend(stock.failure.take().map(|failure| Warning::about(None, failure)));
        compiled.stages.push(("stock.s", assembly));
        Ok(compiled)
    }

    /// A barrier without a fence may be right only for a wait that the stock order happens to have above it.
    fn with_waits_of(self, mut routed: Routed, stock: &str) -> Result<Routed, Setback> {
        if routed.guarded.at_barriers.values().flatten().all(|in_flight| in_flight.is_empty()) {
            return Ok(routed);
        }
        let unreadable = |error| format!("wavesched cannot read the stock compile's assembly ({error})");
        let allowed = guard::assembly(stock, self.cpu, &ByFunction::default(), &ByFunction::default())
            .map_err(unreadable)?
            .at_barriers;
        let has_others = |name: &&String| {
            allowed.get(*name).map(Vec::len) != Some(routed.guarded.at_barriers[*name].len())
        };
        let others = routed.guarded.at_barriers.keys().filter(has_others);
        routed
            .losses
            .fallbacks
            .extend(others.map(|name| Fallback::new(name, "its barriers are not the stock compile's")));
        let again = guard::assembly(&routed.guarded.text, self.cpu, &ByFunction::default(), &allowed)
            .map_err(unreadable)?;
        routed.object.take_if(|_| again.text != routed.guarded.text);
        Ok(Routed { guarded: again, ..routed })
    }

    fn fallbacks(self, routed: &Routed, stock: &str, stock_failed: bool) -> Vec<Fallback> {
        let (ours, theirs) = (&routed.guarded.text, Assembly::parse(stock));
        let fallbacks = verdict::fallbacks(
            &Assembly::parse(ours),
            &theirs,
            self.ignore_pressure || stock_failed,
            &routed.losses,
        );
        let may_differ = self.reference == Reference::OtherLlvm && fallbacks.is_empty();
        match may_differ.then(|| arithmetic::difference(ours, stock, self.cpu)).flatten() {
            Some(reason) => theirs.names().map(|name| Fallback::new(name, &reason)).collect(),
            None => fallbacks,
        }
    }

    /// The output with the stock code of the functions that fall back, or if they cannot be put into `ours`, of all.
    fn with_stock(
        self,
        mut compiled: Compiled,
        ours: Option<&str>,
        stock: &mut Stock,
        assembly: &str,
        messages: String,
    ) -> Result<Compiled, CompileError> {
        let GuardedStock { text: guarded, is_repaired, doubts } = stock.guarded(assembly, self)?;
        compiled.report.warnings.extend(doubts.into_iter().map(|doubt| Warning::about(None, doubt)));
        let theirs = Assembly::parse(&guarded);
        let names: Vec<&str> = compiled.fallbacks.iter().map(|fallback| fallback.function.as_str()).collect();
        let mixed = ours
            .filter(|_| self.emit == Emit::Asm)
            .and_then(|ours| Assembly::parse(ours).with_functions_of(&theirs, &names));
        if mixed.is_none() {
            let reason = |first| format!("its code cannot be joined with that of `{}`", readable_name(first));
            let others = theirs.names().filter(|name| !names.contains(name));
            let others: Vec<_> = others.map(|name| Fallback::new(name, &reason(names[0]))).collect();
            compiled.fallbacks.extend(others);
            compiled.llc_messages = messages;
        }
        compiled.output = match (mixed, self.emit) {
            (Some(mixed), _) => mixed.into(),
            (None, Emit::Asm) => guarded.into(),
            (None, Emit::Obj) if !is_repaired => stock.object()?,
            (None, Emit::Obj) => object::assemble(&guarded, self.llc, self.cpu)?,
        };
        let is_ours = |name: &str| compiled.fallbacks.iter().all(|fallback| fallback.function != name);
        for report in [&mut compiled.report, &mut compiled.allocated] {
            report.functions.retain(|function| is_ours(&function.function));
            report.regions.retain(|region| is_ours(&region.function));
        }
        Ok(compiled)
    }
}
