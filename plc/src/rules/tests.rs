use cordon_findings::{Example, Severity, Sources};

use crate::model::Dialect;
use crate::testing::{findings, project};
use crate::{Options, check, rules};

/// The examples in other formats need the readers, and are run by `cordon rules test`.
#[test]
fn every_text_example_gets_its_verdict() {
    let mut wrong = Vec::new();
    for rule in rules() {
        let needs_settings = ["plc/property-violated", "device/known-advisory"].contains(&rule.id);
        assert!(
            needs_settings || !rule.hits.is_empty() && !rule.misses.is_empty(),
            "{} lacks examples",
            rule.id
        );
        for (examples, expected) in [(rule.hits, true), (rule.misses, false)] {
            for Example { file, text } in examples {
                let dialect = match *file {
                    "example.st" => Dialect::Iec,
                    "example.scl" => Dialect::Siemens,
                    _ => continue,
                };
                if findings(text, dialect, rule.id).is_empty() == expected {
                    wrong.push(format!(
                        "{} should {}:\n{text}",
                        rule.id,
                        if expected { "hit" } else { "miss" }
                    ));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_outside_value_is_followed_through_variables_and_calls() {
    let code = "FUNCTION Share : INT VAR_INPUT parts : INT; END_VAR Share := 100 / parts; END_FUNCTION
        PROGRAM Io VAR raw AT %IW0 : INT; copy : INT; END_VAR copy := raw; END_PROGRAM
        PROGRAM Main VAR each : INT; END_VAR each := Share(Io.copy); END_PROGRAM
        CONFIGURATION C TASK T(PRIORITY := 1); PROGRAM A WITH T : Io; PROGRAM B WITH T : Main; END_CONFIGURATION";
    let found = findings(code, Dialect::Iec, "plc/division-by-zero");
    assert_eq!(
        (found.len(), found[0].severity, found[0].symbol.as_deref()),
        (1, Severity::Medium, Some("Share"))
    );
    assert_eq!(&code[found[0].related[0].span.range()], "raw");
    assert_eq!(findings(&code.replace("copy := raw", "copy := MAX(raw, 1)"), Dialect::Iec, "default"), []);
}

#[test]
fn a_suppression_lasts_until_it_is_lifted() {
    let code =
        "PROGRAM P VAR a : INT; END_VAR {analysis -40} a := a / 0; {analysis +40} a := a MOD 0; END_PROGRAM";
    let sources = Sources::from_iter([("p.st", code)]);
    let outcome = check(&[project(code, Dialect::TwinCat)], &sources, &Options::default());
    let pragmas = outcome.findings.iter().map(|finding| Some(finding.pragma.as_ref()?.label.as_str()));
    assert_eq!(pragmas.collect::<Vec<_>>(), [Some("CODESYS SA0040 is switched off"), None]);
}
