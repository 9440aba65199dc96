use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::json;

use super::*;
use crate::worker::Change;

const PATHS: &[&str] = &[
    ".",
    "src",
    "src/",
    "rtl",
    "rtl/",
    "plc",
    "review",
    "fix.py",
    "src/main.c",
    "rtl/top.v",
    "Filler.L5X",
    "pump.st",
    "Line 3/Main.L5X",
    "vendor.zip",
    "change.patch",
    "/srv",
    "/srv/drop",
    "a",
];

fn with_context<T>(mode: Mode, then: impl FnOnce(&Context) -> T) -> T {
    let exists = |path: &Path| PATHS.iter().any(|known| path.as_os_str() == *known);
    let nested = ["src/gateway", "rtl/top.v", "src/util.c", "plc/util.c"].map(PathBuf::from);
    let locate = |name: &str| nested.iter().filter(|path| path.ends_with(name)).cloned().collect();
    let excerpt = json!({"before": "", "code": "", "after": ""});
    let place =
        json!({"path": "a.v", "line": 12, "end_line": 12, "column": 1, "end_column": 2, "excerpt": excerpt});
    let finding = json!({
        "id": "a59c561b8658c3a3", "rule": "rtl/inferred-latch", "severity": "high", "confidence": 1, "origin": "rule",
        "state": "new", "message": "`lane` is not assigned", "cwe": [], "location": place, "related": [],
        "evidence": [], "citations": [],
    });
    then(&Context {
        mode,
        findings: &[serde_json::from_value(finding).unwrap()],
        exists: &exists,
        locate: &locate,
    })
}

/// As `phrases.tsv` has it.
fn routed(line: &str, mode: Mode) -> String {
    let name = |command| crate::repl::command::ALL.iter().find(|row| row.command == command).unwrap().name;
    match with_context(mode, |context| route(line, context)) {
        Intent::Run(run) => run.to_string(),
        Intent::Command(command @ (Command::Explain | Command::Budget), _) => name(command).to_owned(),
        Intent::Command(Command::Fix, rest) if rest != "undo" => "/fix".to_owned(),
        Intent::Command(command, rest) => format!("{} {rest}", name(command)).trim_end().to_owned(),
        Intent::Declined(_) => "declined".to_owned(),
    }
}

#[test]
fn requests_go_where_they_are_meant_to() {
    let cases = include_str!("phrases.tsv").lines().filter_map(|line| line.split_once('\t'));
    let wrong = cases
        .map(|(meant, line)| (line, meant, routed(line, Mode::Audit)))
        .filter(|(_, meant, got)| meant != got);
    let wrong: Vec<String> =
        wrong.map(|(line, meant, got)| format!("{line}: {got}, and not {meant}")).collect();
    assert!(wrong.is_empty(), "{} went wrong:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn the_mode_decides_only_what_a_request_leaves_open() {
    assert_eq!(routed("src", Mode::Dedup), "dedup src");
    assert_eq!(routed("check", Mode::Review), "review --dirty");
    assert_eq!(routed("audit src", Mode::Dedup), "audit src");
    assert_eq!(routed("audit", Mode::Review), "audit .");
}

#[test]
fn pasted_code_is_audited_as_it_was_pasted() {
    let scope = |text: &str| match with_context(Mode::Audit, |context| route(text, context)) {
        Intent::Run(run) => run.scope,
        other => panic!("{text}: {other:?}"),
    };
    let snippet = |name: Option<&str>, text: &str| Scope::Snippet {
        name: name.map(str::to_owned),
        text: text.to_owned(),
    };
    let wrapped = "PROGRAM Pasted rate := litres / 0;\nEND_PROGRAM\n";
    assert_eq!(scope("rate := litres / 0;"), snippet(Some("fragment.st"), wrapped));
    let wrapped = "module pasted; always @(*) begin y = a; end\nendmodule\n";
    assert_eq!(scope("always @(*) begin y = a; end"), snippet(Some("fragment.sv"), wrapped));
    assert_eq!(scope("/* exit */\r\nint a;"), snippet(Some("snippet.c"), "/* exit */\nint a;\n"));
    assert_eq!(
        scope("is this safe?\n  eval(x)\n  y = 1"),
        snippet(Some("snippet.py"), "  eval(x)\n  y = 1\n")
    );
    assert_eq!(routed("roses are red\nviolets are blue", Mode::Audit), "declined");
    assert_eq!(scope("check:\n```python\neval(x)\n```"), snippet(Some("snippet.py"), "eval(x)\n"));
    let diff = "--- a/a.v\n+++ b/a.v\n@@ -1 +1 @@\n-a\n+b\n \n";
    assert_eq!(scope(diff), Scope::Change(".".into(), Change::PatchText(diff.to_owned())));
}

#[test]
fn a_line_that_may_hold_a_key_is_known_as_one() {
    let is_private = |line: &str| {
        with_context(Mode::Audit, |context| may_hold_a_secret(line, &route(line, context), context))
    };
    for line in [
        "/key abc",
        "/ke abc",
        "my key is abc",
        "/config endpoint.key abc",
        "/url http://me:abc@gpu1",
        "sk-4eC39HqLyjWDarjtT1zdp7dc",
        "pin = \"abc\"",
    ] {
        assert!(is_private(line), "{line}");
    }
    assert!(!is_private("audit src/main.c") && !is_private("/url http://gpu1.lab:8000/v1"));
}

#[test]
fn any_line_is_routed_and_only_a_typed_address_is_ever_set() {
    let lines = r#"((/|use |review |fix |url |src|http://h|é|"|```|\n|\.\.|\PC) ?){0,8}"#;
    let routed = TestRunner::deterministic().run(&lines, |line| {
        if let Intent::Command(Command::Url, address) =
            with_context(Mode::Audit, |context| route(&line, context))
        {
            prop_assert!(address == "off" || line.contains(&address));
        }
        Ok(())
    });
    routed.unwrap();
}
