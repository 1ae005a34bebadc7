//! A run as SARIF 2.1.0, which code scanning services read.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use siphasher::sip::SipHasher13;

use super::list::List;
use super::shape::Identity;
use super::subject::{Checked, Refusal, Subject, Verdict, relative_path};
use crate::padding::{Finding, Level, Place, Rule, rules};

const OPENING: &str = r#"{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [{"results": "#;
/// All but RFC 3986's unreserved characters.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Writes a run's errors and warnings as its subjects come.
pub struct SarifLog<W> {
    results: List<W>,
    root: PathBuf,
    notifications: Vec<Value>,
    /// The file that is being added.
    uri: String,
    /// How often each hash has occurred in that file.
    occurrences: FxHashMap<u64, u32>,
}

impl<W: Write> SarifLog<W> {
    /// Begins the log. Files are named from the folder `root`.
    pub fn new(out: W, root: &Path) -> io::Result<Self> {
        Ok(Self {
            results: List::open(out, OPENING)?,
            root: root.into(),
            notifications: Vec::new(),
            uri: String::new(),
            occurrences: FxHashMap::default(),
        })
    }

    /// Adds a subject. The code objects of a file must come together.
    pub fn add(&mut self, subject: &Subject, verdict: &Verdict) -> io::Result<()> {
        let uri = subject.path.as_ref().map_or("stdin".into(), |path| uri(&relative_path(path, &self.root)));
        if uri != self.uri {
            self.uri = uri;
            self.occurrences.clear();
        }
        match verdict {
            Verdict::Checked(checked) => return self.add_findings(subject, checked),
            Verdict::Refused(refusal) => self.notify(Level::Error, subject, refusal),
            Verdict::PassedOver(refusal) => self.notify(Level::Note, subject, refusal),
        }
        Ok(())
    }

    /// Ends it with the rules, and with what was not checked.
    pub fn finish(self) -> io::Result<W> {
        let tool = json!({"driver": {
            "name": "wavesched",
            "semanticVersion": env!("CARGO_PKG_VERSION"),
            "rules": rules().iter().map(descriptor).collect::<Vec<_>>(),
        }});
        let invocation = json!({
            "executionSuccessful": self.notifications.iter().all(|each| each["level"] != "error"),
            "toolExecutionNotifications": self.notifications,
        });
        self.results.close(&format!(",\n\"tool\": {tool},\n\"invocations\": [{invocation}]}}]}}"))
    }

    fn add_findings(&mut self, subject: &Subject, Checked { report, baselined }: &Checked) -> io::Result<()> {
        let mut all: Vec<_> = report.findings.iter().map(|finding| (finding, None)).collect();
        all.extend(baselined.iter().map(|finding| (finding, Some(("external", "in the baseline")))));
        for waiver in &report.waivers {
            all.extend(waiver.findings.iter().map(|finding| (finding, Some(("inSource", &*waiver.reason)))));
        }
        // In the order of the code, so that suppressing one of several copies changes no fingerprint.
        all.sort_by_key(|(finding, _)| {
            (finding.consumer.line, finding.consumer.used_at, finding.consumer.address)
        });
        for (finding, suppression) in all {
            let mut result = self.result(subject, finding);
            result["partialFingerprints"] = json!({"wavesched/v1": self.fingerprint(subject, finding)?});
            result["suppressions"] = suppression
                .iter()
                .map(|(kind, reason)| json!({"kind": kind, "justification": reason}))
                .collect();
            self.results.push(&result)?;
        }
        Ok(())
    }

    fn result(&self, subject: &Subject, finding: &Finding) -> Value {
        let mut steps = Vec::new();
        if finding.producer != finding.consumer {
            steps.push(("the producer", &finding.producer));
        }
        steps.extend(finding.path.iter().map(|branch| ("a branch that is taken", branch)));
        steps.push(("the consumer", &finding.consumer));
        steps.extend(finding.race.iter().map(|race| ("an access that it may race with", &race.with)));
        let mut related = Vec::new();
        for (role, place) in steps {
            let text = format!("{role}: {}", place.text);
            if role != "the consumer" {
                related.push((self.physical(subject, place), text));
            }
            related
                .extend(place.used_at.map(|line| (self.at_line(line), format!("where {role} is expanded"))));
        }
        let related = related.into_iter().enumerate().map(|(id, (physical, text))| {
            json!({"id": id, "physicalLocation": physical, "message": {"text": text}})
        });
        json!({
            "ruleId": finding.rule,
            "level": finding.level,
            "message": {"text": within(subject, &finding.to_string())},
            "locations": [{
                "physicalLocation": self.physical(subject, &finding.consumer),
                "logicalLocations": [{"name": finding.function, "kind": "function"}],
            }],
            "relatedLocations": related.collect::<Vec<_>>(),
        })
    }

    fn fingerprint(&mut self, subject: &Subject, finding: &Finding) -> io::Result<String> {
        let hash = SipHasher13::new().hash(&serde_json::to_vec(&Identity::of(subject.cpu(), finding))?);
        let occurrence = self.occurrences.entry(hash).or_default();
        *occurrence += 1;
        Ok(format!("{hash:016x}:{occurrence}"))
    }

    fn physical(&self, subject: &Subject, place: &Place) -> Value {
        let mut location = if subject.object.is_some() { self.in_file() } else { self.at_line(place.line) };
        if let Some(address) = place.address {
            location["address"] = json!({"absoluteAddress": address, "kind": "instruction"});
        }
        location
    }

    fn in_file(&self) -> Value {
        json!({"artifactLocation": {"uri": self.uri}})
    }

    fn at_line(&self, line: u32) -> Value {
        let mut location = self.in_file();
        location["region"] = json!({"startLine": line});
        location
    }

    fn notify(&mut self, level: Level, subject: &Subject, refusal: &Refusal) {
        let line = refusal.line.filter(|_| subject.object.is_none());
        self.notifications.push(json!({
            "level": level,
            "message": {"text": within(subject, &refusal.cause)},
            "locations": [{"physicalLocation": line.map_or_else(|| self.in_file(), |line| self.at_line(line))}],
        }));
    }
}

/// A URI names only the file, so the message names the code object.
fn within(subject: &Subject, message: &str) -> String {
    match subject.object.as_ref().and_then(|object| object.name.as_ref()) {
        Some(name) => format!("{message}\n(in the code object {name})"),
        None => message.into(),
    }
}

fn descriptor(rule: &Rule) -> Value {
    let Rule { name, about, level, source, .. } = rule;
    json!({
        "id": name,
        "shortDescription": {"text": about},
        "fullDescription": {"text": format!("{name}: {about}. Source: {source}.")},
        "defaultConfiguration": {"level": level},
        "help": {"text": format!(
            "{name}: {about}. Source: {source}. To accept one, write `; wavesched: allow({name}) reason` \
             on its line."
        )},
        "properties": {"source": source, "tags": ["correctness"]},
    })
}

fn uri(path: &Path) -> String {
    let parts = path.iter().map(|part| percent_encode(part.as_encoded_bytes(), ESCAPED).to_string());
    Some(parts.collect::<Vec<_>>().join("/")).filter(|uri| !uri.is_empty()).unwrap_or(".".into())
}
