//! What makes two findings the same or alike, and what makes one worse.

use serde_json::Value;

use super::*;
use crate::hazard::tests::checked;
use crate::padding::{Finding, Level, Race, Wait};

const PAIR: &str = "v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], 0\nv_add_f32 v8, v0, v1\n";

fn findings(text: &str) -> Vec<Finding> {
    checked("gfx942", text).findings
}

fn edited(edit: impl Fn(&mut Finding)) -> Finding {
    let mut finding = findings(PAIR).remove(0);
    edit(&mut finding);
    finding
}

/// Which of `now` are new, against a baseline of `before` that has been written and read back.
fn new(before: &[Finding], now: &[Finding]) -> Vec<Finding> {
    let (mut baseline, mut known, mut now) = (Baseline::default(), Known::default(), now.to_vec());
    known.add(None, before);
    baseline.set("k.s", known);
    let text = String::from_utf8(baseline.write(Vec::new()).unwrap()).unwrap();
    Baseline::parse(&text).unwrap().of("k.s").take(None, &mut now);
    now
}

#[test]
fn spelling_and_constants_do_not_make_a_finding_new() {
    let reading = |text: &str| [edited(|finding| finding.consumer.text = text.into())];
    for (before, now, is_same) in [
        ("v_add_f32 v8, v0, v1", "V_ADD_F32_E32\tV8,V[0] , /* v9\n v7 */ v[ 1 : 1 ]", true),
        ("v_accvgpr_read_b32 v0, acc3", "v_accvgpr_read_b32 v0, a3", true),
        ("s_add_u32 s0, s0, 0x120", "s_add_u32 s0, s0, 296", true),
        ("$vgpr2 = V_MOV_B32_e32 $vgpr0", "renamable $vgpr2 = nofpexcept V_MOV_B32_e32 killed $vgpr0", true),
        ("$vgpr2 = V_MOV_B32_e32 $vgpr0", "$vgpr2 = V_NOT_B32_e32 $vgpr0", false),
        ("v_add_f32 v8, v0, v1", "v_add_f32 v9, v0, v1", false),
        ("v_add_f32 v8, v0, v1", "v_mul_f32 v8, v0, v1", false),
        ("v_mov_b64 v[8:9], v[0:1]", "v_mov_b64 v[8:9], v[2:3]", false),
    ] {
        assert_eq!(new(&reading(before), &reading(now)).is_empty(), is_same, "{now}");
    }
}

#[test]
fn a_finding_is_new_if_it_got_worse_in_any_way() {
    let race = |finding: &mut Finding, in_flight, accesses| {
        finding.race = Some(Race { with: finding.consumer.clone(), in_flight, accesses });
    };
    let waiting = |count| edited(|finding| finding.wait = Some(Wait { counter: "vmcnt", count }));
    for (mild, worse) in [
        (edited(|finding| finding.level = Level::Warning), edited(|finding| finding.level = Level::Error)),
        (edited(|finding| finding.present = 2), edited(|finding| finding.present = 1)),
        (waiting(3), waiting(2)),
        (edited(|finding| race(finding, 1, 5)), edited(|finding| race(finding, 2, 5))),
        (edited(|finding| race(finding, 2, 4)), edited(|finding| race(finding, 2, 5))),
    ] {
        let (mild, worse) = ([mild], [worse]);
        assert_eq!((new(&mild, &mild), new(&worse, &mild)), (vec![], vec![]));
        assert_eq!(new(&mild, &worse), worse);
    }
}

#[test]
fn each_entry_accounts_for_one_finding() {
    let with = |present: &[u32]| -> Vec<_> {
        present.iter().map(|&present| edited(|finding| finding.present = present)).collect()
    };
    assert_eq!(new(&with(&[1]), &with(&[1, 1])), with(&[1]));
    assert_eq!(new(&with(&[1]), &with(&[2, 1])), with(&[2]));
    assert_eq!(new(&with(&[0, 4]), &with(&[5, 1])), []);
}

#[test]
fn a_baseline_that_cannot_be_read_says_why() {
    for (text, cause) in [
        (r#"{"format": 2, "known": 7}"#, "has format 2"),
        (r#"{"known": []}"#, "missing field `format`"),
        (
            "{\"format\": 1, \"known\": [\n{\"file\": \"k.s\", \"count\": 1}]}",
            "line 2: this is not a baseline",
        ),
        ("<<<<<<< HEAD", "line 1: this is not a baseline"),
    ] {
        let error = Baseline::parse(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(Baseline::parse("\u{feff}{\"known\": [],\r\n\"format\": 1}"), Ok(Baseline::default()));
}

#[test]
fn repeats_fold_by_rule_level_and_mnemonics_with_errors_first() {
    let consumers = ["v_add_f32 v8, v0, v1", "v_mul_f32 v8, v0, v1", "V_ADD_F32_e64 v9, v1, v2"];
    let mut all = vec![edited(|finding| finding.level = Level::Warning)];
    all.extend(consumers.map(|text| edited(|finding| finding.consumer.text = text.into())));
    assert_eq!(fold(&all), [vec![&all[1], &all[3]], vec![&all[2]], vec![&all[0]]]);
}

#[test]
fn sarif_gives_a_code_object_addresses_and_a_race_its_other_access() {
    let mut report = checked("gfx942", PAIR);
    let finding = &mut report.findings[0];
    (finding.level, finding.consumer.address) = (Level::Warning, Some(0x1008));
    finding.race = Some(Race { with: finding.producer.clone(), in_flight: 1, accesses: 1 });
    let object = Some(ObjectName { name: Some("#2".into()), cpu: "gfx942".into() });
    let mut log = SarifLog::new(Vec::new(), ".".as_ref()).unwrap();
    log.add(&Subject { path: Some("k.so".into()), object }, &Verdict::Checked(report.into())).unwrap();
    let log: Value = serde_json::from_slice(&log.finish().unwrap()).unwrap();
    let result = &log["runs"][0]["results"][0];
    let location = &result["locations"][0]["physicalLocation"];
    assert!(location["address"]["absoluteAddress"] == 0x1008 && location["region"].is_null());
    assert!(result["level"] == "warning" && result["message"]["text"].as_str().unwrap().contains("#2"));
    assert!(result["relatedLocations"][1]["message"]["text"].as_str().unwrap().contains("race"));
}
