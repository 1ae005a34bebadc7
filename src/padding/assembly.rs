//! Checks and repairs finished assembly.

use super::{Options, Padded};
use crate::Error;
use crate::asm::{Listing, ParseError};
use crate::findings::{Place, Purpose, Report, Source, Survey};
use crate::ir::{Insertion, Origin};
use crate::mir::is_llvm_ir;

impl Source for Listing<'_> {
    fn place(&self, _function: usize, origin: Origin) -> Place {
        let text = self.text_of(origin).into();
        Place {
            line: self.line_of(origin),
            text,
            used_at: self.used_at(origin),
            address: self.address_of(origin),
        }
    }

    fn site_of(&self, origin: Origin) -> Origin {
        Listing::site_of(self, origin)
    }
}

impl From<ParseError> for Error {
    fn from(error: ParseError) -> Self {
        Self { line: error.line, ..Self::new(error.cause) }
    }
}

pub(super) fn check(text: &str, options: &Options) -> Result<Report, Error> {
    check_listing(&read(text, options)?, options)
}

pub(super) fn check_listing(listing: &Listing, options: &Options) -> Result<Report, Error> {
    Ok(survey_all(Survey::new(&options.without_rules, Purpose::Check)?, listing)?.0)
}

pub(super) fn pad(text: &str, options: &Options) -> Result<Padded, Error> {
    let survey = Survey::new(&options.without_rules, Purpose::Repair)?;
    let listing = read(text, options)?;
    if listing.disassembled {
        return Err(Error::new(
            "a disassembly can be checked but not repaired, as its jumps and addresses are fixed: use --check, \
             and repair its source",
        ));
    }
    let (report, padding) = survey_all(survey, &listing)?;
    let text = listing.with_added(&padding)?;
    // A macro can do anything with the lines around it, so see what the new text really expands to.
    if listing.was_expanded()
        && !report.is_clean()
        && report.findings.iter().all(|finding| finding.repairable || finding.race.is_some())
    {
        let (again, _) =
            survey_all(Survey::new(&options.without_rules, Purpose::Repair)?, &read(&text, options)?)?;
        if let Some(left) = again.findings.iter().find(|finding| finding.repairable) {
            let consumer = &left.consumer.text;
            let cause =
                format!("padding this file's own lines does not reach `{consumer}`, which a macro makes");
            return Err(Error::new(format!("{cause}; --check shows what to add")));
        }
    }
    Ok(Padded { text, report })
}

fn read<'a>(text: &'a str, options: &Options) -> Result<Listing<'a>, Error> {
    if is_llvm_ir(text) {
        return Err(Error::new(
            "this is LLVM IR, and hazards depend on the final instructions: give llc's output",
        ));
    }
    Ok(Listing::parse_with(text, options.cpu, &options.assembler)?)
}

fn survey_all(mut survey: Survey, listing: &Listing) -> Result<(Report, Vec<Insertion>), Error> {
    let mut padding = Vec::new();
    for (index, function) in listing.functions.iter().enumerate() {
        padding.extend(survey.add(listing, index, function, listing.cpu)?);
    }
    Ok((survey.finish(), padding))
}
