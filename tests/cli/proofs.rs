//! `cordon plc prove`, `diff` and `advisories`.

use serde_json::json;

use crate::site::{Site, each};

const HOIST: &str = "FUNCTION_BLOCK Hoist\nVAR_INPUT a, b : BOOL; END_VAR\nVAR_OUTPUT One, Other : BOOL; END_VAR\n\
    One := a;\nOther := b AND NOT One;\nEND_FUNCTION_BLOCK\n";

#[test]
fn each_answer_of_the_prover_has_its_exit_code() {
    let (open, unseen) = (HOIST.replace(" AND NOT One", ""), HOIST.replace("b AND NOT One", "Unseen(1)"));
    let site = Site::with(&[("safe.st", HOIST), ("open.st", &open), ("unseen.st", &unseen)]);
    for (file, code, result) in [("safe", 0, "proved"), ("open", 2, "violated"), ("unseen", 3, "undecided")] {
        let run = site.run(&format!("plc prove {file}.st --never One&Other --format json"));
        assert_eq!((run.code, each(&run.json()["proofs"], "result")), (code, vec![result]));
    }
    site.run("plc prove safe.st --never One&Typo").assert_fails("`Typo`");
}

#[test]
fn an_audit_decides_the_properties_of_the_project() {
    let site = Site::with(&[("hoist.st", HOIST), (".cordon.toml", "properties = [\"One AND NOT Other\"]")]);
    assert_eq!(each(&site.audit("--no-model")["findings"], "rule"), ["plc/property-violated"]);
}

#[test]
fn diff_exits_with_2_only_when_the_logic_differs() {
    let (restyled, changed) = (HOIST.replace("One := a;", "ONE:=a; // up"), HOIST.replace("NOT One", "One"));
    let site = Site::with(&[("old.st", HOIST), ("restyled.st", &restyled), ("changed.st", &changed)]);
    assert_eq!(site.run("plc diff old.st restyled.st").code, 0);
    let run = site.run("plc diff old.st changed.st --format json");
    assert_eq!((run.code, &run.json()["changes"][0]["added"]), (2, &json!(["Other := b AND One;"])));
}

#[test]
fn advisories_are_kept_until_they_are_removed() {
    let tracking = json!({"id": "TEST-1", "current_release_date": "2025-01-01T00:00:00Z"});
    let csaf = json!({"document": {"title": "Test", "publisher": {"name": "Tester"}, "tracking": tracking}});
    let site = Site::with(&[("test.json", &csaf.to_string())]);
    let listed = || site.run("plc advisories list --format json").json()["advisories"].clone();
    assert_eq!(site.run("plc advisories add test.json test.json").code, 0);
    assert_eq!(each(&listed(), "id"), ["TEST-1"]);
    assert_eq!(site.run("plc advisories remove test-1").code, 0);
    assert_eq!(listed(), json!([]));
}
