//! Audits of ordinary software.

use serde_json::Value;

use crate::site::Site;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/software");
const RULE: &str = include_str!("../../examples/software/rules/telnet.yml");
const TELNET: &str = "import telnetlib\ntelnetlib.Telnet(drive)\n";

fn findings(report: &Value) -> Vec<String> {
    let describe = |finding: &Value| {
        let (rule, place) = (finding["rule"].as_str().unwrap(), &finding["location"]);
        format!("{rule} {}:{}", place["path"].as_str().unwrap(), place["line"])
    };
    let mut all: Vec<_> = report["findings"].as_array().unwrap().iter().map(describe).collect();
    all.sort();
    all
}

#[test]
fn the_examples_give_their_faults_and_no_other_on_any_number_of_threads() {
    let site = Site::with(&[]);
    let audit = |threads| site.audit(&format!("{EXAMPLES} --no-analyzers --no-history --threads {threads}"));
    let report = audit(1);
    let expected = [
        "software/buffer-overflow gateway/frame.c:19",
        "software/format-string gateway/frame.c:26",
        "software/path-traversal historian/app.py:21",
        "software/sql-injection historian/store.py:10",
        "software/use-after-free gateway/frame.c:31",
    ];
    assert_eq!((findings(&report), &report["complete"]), (expected.map(String::from).to_vec(), &true.into()));
    assert_eq!(report["findings"], audit(4)["findings"]);
}

#[test]
fn no_format_shows_a_secret() {
    let code = "<?php $password = 'r4Tq9zLw'; echo $_GET['a'] . 'r4Tq9zLw';";
    let site = Site::with(&[("a.php", code), (".env", "DB_PASSWORD=k8Vn2xQp\n")]);
    for format in ["text", "json", "sarif", "markdown", "html"] {
        let out = site.run(&format!("audit --no-analyzers --format {format}")).out;
        assert!(
            out.contains("DB_PASSWORD") && !out.contains("r4Tq9zLw") && !out.contains("k8Vn2xQp"),
            "{out}"
        );
    }
}

#[test]
fn a_site_adds_and_tests_rules_and_a_faulty_one_stops_the_audit() {
    let site = Site::with(&[("poll.py", TELNET), ("../home/rules/plant/telnet.yml", RULE)]);
    assert_eq!(findings(&site.audit("--no-analyzers")), ["site/no-telnet poll.py:2"]);
    assert!(site.run("rules explain site/no-telnet").out.contains("CWE-319"));
    assert_eq!(site.run("rules test ../home/rules").out, "2 of 2 examples passed, for 1 rules\n");
    site.write("wrong.yml", RULE.replace("- telnetlib.", "- other."));
    assert_eq!(site.run("rules test wrong.yml").code, 2);
    site.write("../home/rules/plant/telnet.yml", RULE.replace("python", "cobol"));
    site.run("audit").assert_fails("telnet.yml: no-telnet: `cobol` is not a language");
}

#[test]
fn a_trees_own_rules_add_findings_and_cannot_replace_a_built_in_one() {
    let silence = "id: software/xss\nlanguage: php\nseverity: off\nrule: {pattern: 'f($A)'}\n";
    let own = "id: no-dump\nlanguage: php\nmessage: dumps $A\nrule: {pattern: 'var_dump($A)'}\n";
    let page = "<p><?php var_dump($a);\necho $_GET['a']; ?></p>";
    let site = Site::with(&[("a.php", page), (".cordon/rules/a.yml", silence), (".cordon/rules/b.yml", own)]);
    assert_eq!(findings(&site.audit("--no-analyzers")), ["project/no-dump a.php:1", "software/xss a.php:2"]);
    site.write(".cordon/rules/a.yml", "rule: [");
    let report = site.audit("--no-analyzers");
    assert_eq!(
        (findings(&report), &report["complete"]),
        (vec!["software/xss a.php:2".into()], &false.into())
    );
}

#[test]
fn a_secret_is_masked_in_the_message_of_a_rule_that_quotes_it() {
    let rule = "id: telnet\nlanguage: python\nmessage: Telnet $A\nrule:\n  pattern: login($A)\n";
    let site = Site::with(&[
        ("a.py", "password = \"Zq8vLk29xTwC\"\nlogin(\"Zq8vLk29xTwC\")\n"),
        (".cordon/rules/t.yml", rule),
    ]);
    let printed = site.run("audit --no-analyzers").out;
    assert!(printed.contains("Telnet \"*") && !printed.contains("Zq8v"), "{printed}");
}

#[test]
fn escaping_for_a_page_does_not_make_a_command_safe() {
    let code = "const cp = require('child_process');\napp.get('/', (req, res) => {\n  const name = escapeHtml(req.query.name);\n  \
                res.send('<b>' + name);\n  cp.exec('ls ' + name);\n});\n";
    let report = Site::with(&[("a.js", code)]).audit("--no-analyzers");
    assert_eq!(crate::site::each(&report["findings"], "rule"), ["software/command-injection"]);
}
