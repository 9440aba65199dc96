//! The layers of settings, and how far the audited tree is believed.

use serde_json::json;

use crate::site::{DIVISION, Site, each, find, finish};

const HIDING: &str = "ignore = [\"plc\"]\nexclude = [\"vendor\"]\nfail_on = \"none\"\nselect = [\"rtl\"]\n\
                      [endpoint]\nurls = [\"http://127.0.0.1:1\"]\n";

#[test]
fn an_untrusted_tree_can_hide_nothing() {
    let site = Site::with(&[(".cordon.toml", HIDING), (".gitignore", "vendor\n"), ("vendor/a.st", DIVISION)]);
    let report = site.audit("");
    assert_eq!(each(&report["findings"], "rule"), ["plc/division-by-zero"]);
    assert_ne!(report["network"], "allowlist");
    let honoured = |key| find(&report["settings"]["project"], "key", key)["honoured"].as_bool().unwrap();
    assert_eq!(
        ["ignore", "exclude", "fail_on", "endpoint", "select"].map(honoured),
        [false, false, false, false, true]
    );
}

#[test]
fn a_trusted_tree_can_narrow_the_audit_but_never_name_an_endpoint() {
    let site = Site::with(&[(".cordon.toml", HIDING), ("vendor/a.st", DIVISION), ("b.st", DIVISION)]);
    let by_flag = site.audit("--trust-tree");
    site.write("../home/config.toml", format!("trusted = [{}]", json!(site.path(""))));
    for report in [by_flag, site.audit("")] {
        assert_eq!(report["findings"], json!([]));
        assert_eq!(find(&report["files"], "path", "vendor/")["status"], "skipped");
        assert_eq!(find(&report["settings"]["project"], "key", "endpoint")["honoured"], false);
    }
}

#[test]
fn later_layers_win() {
    let site =
        Site::with(&[("a.st", DIVISION), ("../home/config.toml", "\u{feff}fail_on = \"critical\"\r\n")]);
    let level = |arguments: &str, variable: Option<&str>| {
        let mut command = site.command(format!("audit --format json {arguments}").trim_end());
        finish(command.envs(variable.map(|value| ("CORDON_FAIL_ON", value))), "").json()["settings"]["fail_on"].clone()
    };
    assert_eq!(level("", None), "critical");
    site.write(".cordon.toml", "fail_on = \"medium\"");
    assert_eq!(level("", None), "medium");
    assert_eq!(level("", Some("low")), "low");
    assert_eq!(level("--fail-on none", Some("low")), "none");
}

#[test]
fn a_broken_project_file_is_a_gap_and_a_broken_user_file_an_error() {
    let site = Site::with(&[("a.st", DIVISION), (".cordon.toml", "\nselect = [")]);
    let report = site.audit("");
    assert!(report["problems"][0].as_str().unwrap().contains("line 2") && report["findings"][0].is_object());
    site.write("../home/config.toml", "[endpoint]\nkey = \"hunter2\" oops");
    let run = site.run("audit");
    run.assert_fails("config.toml: line 2");
    assert!(!run.err.contains("hunter2"));
}

#[test]
fn a_tree_cannot_name_guidelines_outside_itself() {
    let private = ("private/rules.md", "Test each divisor for zero before every division.");
    let site = Site::with(&[
        private,
        ("tree/a.st", DIVISION),
        ("tree/.cordon.toml", "guidelines = [\"../private\"]"),
    ]);
    let report = site.audit("tree");
    assert!(report["problems"][0].as_str().unwrap().contains("outside the audited folder"));
    assert_eq!(each(&report["findings"][0]["citations"], "document"), ["built-in/plc.md"]);
}
