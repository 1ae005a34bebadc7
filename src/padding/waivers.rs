//! Comments that waive a finding: `; wavesched: allow(RULE) reason`.
//!
//! They are applied to the finished report, so they change the verdict and never the repair.

use rustc_hash::FxHashMap;

use super::comments::Comments;
use crate::Error;
use crate::findings::{Finding, Report, Waiver};
use crate::hazard::Rule;
use crate::reading::{after_marks, excerpt};

const MARK: &str = "wavesched";
const FORM: &str = "a waiver reads `wavesched: allow(RULE) reason`";

/// The waivers of a text.
#[derive(Default)]
pub(super) struct Waivers {
    list: Vec<Waiver>,
    /// For a line and a rule, the index of the nearest waiver.
    covering: FxHashMap<(u32, &'static str), usize>,
}

impl Waivers {
    pub fn read(text: &str, rules: &'static [Rule]) -> Result<Self, Error> {
        let mut waivers = Self::default();
        if requests(text).next().is_none() {
            return Ok(waivers);
        }
        let mut scanner = Comments::default();
        // By rule, those that have yet to reach their instruction.
        let mut pending = FxHashMap::default();
        for (line, content) in (1..).zip(text[after_marks(text)..].lines()) {
            let (code, comments) = scanner.split(content);
            for request in comments.into_iter().flat_map(requests) {
                for waiver in parse(request, line, rules)? {
                    pending.insert(waiver.rule, waivers.list.len());
                    waivers.list.push(waiver);
                }
            }
            if let Some(word) = code.split_whitespace().next()
                && !pending.is_empty()
            {
                for rule in rules {
                    let index = pending.get(rule.name).or_else(|| pending.get(rule.part_of?));
                    waivers.covering.extend(index.map(|&index| ((line, rule.name), index)));
                }
                // A repair goes between a waiver and its instruction, and must not part them.
                let is_repair = ["s_nop", "s_waitcnt"].iter().any(|name| word.eq_ignore_ascii_case(name));
                pending.retain(|_, index| is_repair && waivers.list[*index].line < line);
            }
        }
        Ok(waivers)
    }

    /// Moves each waived finding to its waiver.
    pub fn apply(mut self, report: &mut Report) {
        let waiver_of = |finding: &Finding| {
            let mut lines = [finding.consumer.line].into_iter().chain(finding.consumer.used_at);
            lines.find_map(|line| self.covering.get(&(line, finding.rule)))
        };
        report.reveal(|finding| waiver_of(finding).is_some());
        for finding in std::mem::take(&mut report.findings) {
            match waiver_of(&finding) {
                Some(&index) => self.list[index].findings.push(finding),
                None => report.findings.push(finding),
            }
        }
        report.waivers = self.list;
    }
}

/// What follows each `wavesched: allow`, in any case and with any blanks.
fn requests(text: &str) -> impl Iterator<Item = &str> {
    memchr::memchr_iter(b':', text.as_bytes()).filter_map(|colon| {
        let before = text[..colon].trim_end();
        before.get(before.len().checked_sub(MARK.len())?..).filter(|word| word.eq_ignore_ascii_case(MARK))?;
        let (word, rest) = text[colon + 1..].trim_start().split_at_checked("allow".len())?;
        (word.eq_ignore_ascii_case("allow") && !rest.starts_with(char::is_alphabetic)).then_some(rest)
    })
}

/// `request` is `(RULE, RULE) reason`.
fn parse(request: &str, line: u32, rules: &'static [Rule]) -> Result<Vec<Waiver>, Error> {
    let inside = request.trim_start().strip_prefix('(').and_then(|rest| rest.split_once(')'));
    let (names, reason) = inside.ok_or_else(|| Error::at(line, FORM))?;
    let reason = reason.trim_start_matches([' ', '\t', ':']).trim();
    let waiver = |name: &str| match rules.iter().find(|rule| rule.name.eq_ignore_ascii_case(name)) {
        Some(rule) => Ok(Waiver { line, rule: rule.name, reason: reason.into(), findings: Vec::new() }),
        None if name.is_empty() => Err(Error::at(line, FORM)),
        None => {
            let known = rules.iter().map(|rule| rule.name).collect::<Vec<_>>().join(", ");
            Err(Error::at(
                line,
                format!("there is no rule `{}` to waive; the rules are {known}", excerpt(name)),
            ))
        }
    };
    names.split(',').map(str::trim).map(waiver).collect()
}

#[cfg(test)]
mod tests {
    use crate::hazard::tests::{checked, on};
    use crate::padding::{check, pad};

    const ALLOW: &str = "wavesched: allow(trans-valu) lane 0 is unused";
    const EXP: &str = "v_exp_f32 v0, v1";
    const READ: &str = "v_mov_b32 v2, v0";

    /// How many findings are left, and how many each waiver took.
    fn verdict(text: &str) -> (usize, Vec<usize>) {
        let report = checked("gfx942", text);
        (report.findings.len(), report.waivers.iter().map(|waiver| waiver.findings.len()).collect())
    }

    #[test]
    fn every_kind_of_comment_waives_on_the_line_or_above_it() {
        for consumer in [
            format!("{READ} ; {ALLOW}"),
            format!("{READ} // copy; {ALLOW}"),
            format!("/* {ALLOW} */ {READ}"),
            format!("  # {ALLOW}\r\n{READ}"),
            format!("/* so:\n * {ALLOW}\n */\n{READ}"),
            format!("; {ALLOW}\n; and more\n{READ}"),
            format!("{READ} ;WAVESCHED : Allow ( TRANS-VALU ): lane 0 is unused"),
        ] {
            let text = format!("{EXP}\n{consumer}\n{EXP}\n{READ}\n");
            assert_eq!(verdict(&text), (1, vec![1]), "{text}");
            assert_eq!(checked("gfx942", &text).waivers[0].reason, "lane 0 is unused");
        }
    }

    #[test]
    fn another_line_or_rule_waives_nothing() {
        assert_eq!(verdict(&format!("{EXP} ; {ALLOW}\n{READ}")), (1, vec![0]));
        assert_eq!(verdict(&format!("; {ALLOW}\n{EXP}\n{READ}")), (1, vec![0]));
        assert_eq!(
            verdict(&format!("{EXP}\n{READ} ; wavesched: allow(exec-dpp, trans-valu)")),
            (0, vec![0, 1])
        );
    }

    #[test]
    fn the_name_of_a_rule_waives_its_parts() {
        let mfma = "v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], 0";
        let report =
            checked("gfx942", &format!("{mfma}\nds_read_b32 v0, v9 ; wavesched: allow(mfma-overwrite)"));
        assert_eq!(report.waivers[0].findings[0].rule, "mfma-load-overwrite");
    }

    #[test]
    fn strings_and_other_remarks_are_no_waivers() {
        assert_eq!(
            verdict(&format!("{EXP}\n{READ} ; wavesched: allowed this\n.ident \"; {ALLOW}\"")),
            (1, vec![])
        );
    }

    #[test]
    fn mir_is_waived_and_still_padded() {
        let (exp, read) = ("$vgpr0 = V_EXP_F32_e32 $vgpr1", "$vgpr2 = V_MOV_B32_e32 $vgpr0");
        for consumer in [format!("; {ALLOW}\n    {read}"), format!("{read} ; {ALLOW}")] {
            let text = format!("---\nname: f\nbody: |\n  bb.0:\n    {exp}\n    {consumer}\n...\n");
            assert_eq!(verdict(&text), (0, vec![1]));
            let padded = pad(&text, &on("gfx942")).unwrap();
            assert!(padded.text.contains("S_NOP 0") && padded.report.is_clean());
        }
    }

    #[test]
    fn padding_does_not_part_a_waiver_from_its_instruction() {
        let shift = "; wavesched: allow(shift64-last-vgpr)\nv_lshlrev_b64 v[0:1], v7, v[2:3]";
        let padded = pad(&format!("v_exp_f32 v7, v1\n{shift}\n"), &on("gfx942")).unwrap().text;
        assert!(padded.contains(")\ns_nop 0\n"), "{padded}");
        assert_eq!(verdict(&padded), (0, vec![1]));
    }

    #[test]
    fn a_malformed_waiver_is_refused_with_its_line() {
        for (request, cause) in [
            ("(trans)", "no rule `trans`"),
            ("()", "reads"),
            (" trans-valu", "reads"),
            ("(trans-valu", "reads"),
        ] {
            let error =
                check(&format!("{EXP}\n; wavesched: allow{request}\n{READ}"), &on("gfx942")).unwrap_err();
            assert!(error.cause.contains(cause) && error.line == Some(2), "{error}");
        }
    }
}
