//! The drawings that findings carry.

use cordon_findings::{Circuit, Figure, Finding, Selection, Shape};
use cordon_plc::Options;

use crate::support::*;

/// A circuit on one line, with a star on what is marked.
fn sketch(circuit: &Circuit) -> String {
    let all = |parts: &[Circuit], between| parts.iter().map(sketch).collect::<Vec<_>>().join(between);
    match circuit {
        Circuit::Series(parts) => all(parts, " "),
        Circuit::Parallel(legs) => format!("{{{}}}", all(legs, " | ")),
        Circuit::Instruction(it) => {
            let (name, operands, mark) = (&it.name, it.operands.join(", "), if it.marked { "*" } else { "" });
            match it.shape {
                Shape::Contact => format!("{name}{operands}{mark}"),
                Shape::Coil => format!("({name}:{operands}){mark}"),
                Shape::Block => format!("[{name} {operands}]{mark}"),
            }
        }
    }
}

fn rung(finding: &Finding) -> Option<String> {
    let Some(Figure::Rung(circuit)) = &finding.figure else { return None };
    Some(sketch(circuit))
}

fn logix(rungs: &[&str]) -> Read {
    let rungs: String =
        rungs.iter().map(|rung| format!("<Rung Type=\"N\"><Text>{rung}</Text></Rung>")).collect();
    let tags: String =
        ["A", "B", "C", "X", "Y"].map(|tag| format!("<Tag Name=\"{tag}\" DataType=\"BOOL\"/>")).concat();
    let text = format!(
        "<RSLogix5000Content TargetType=\"Controller\"><Controller Use=\"Target\" Name=\"Plant\"><Tags>{tags}</Tags>
        <Programs><Program Name=\"Line\" MainRoutineName=\"Main\"><Routines><Routine Name=\"Main\" Type=\"RLL\">
        <RLLContent>{rungs}</RLLContent></Routine></Routines></Program></Programs></Controller></RSLogix5000Content>"
    );
    read(&[("a.L5X", &text)])
}

#[test]
fn a_rung_is_drawn_with_its_branches_and_the_instruction_marked() {
    let drawn = |rungs: &[&str], rule| rung(&logix(rungs).findings(rule)[0]).unwrap();
    assert_eq!(
        drawn(&["XIC(C)OTE(X);", "[XIC(A) ,XIC(B) ]XIO(C)[OTL(Y) ,GRT(N,3)OTE(X) ];"], "plc/duplicate-write"),
        "{A | B} /C {(S:Y) | [> N, 3] (:X)*}"
    );
    assert_eq!(
        drawn(&["XIC(A)ONS(C)OTE(X);", "XIC(B)ONS(C)[TON(T,?,?) ,MOV(1,N) ];"], "plc/instance-reuse"),
        "B [ONS C]* {[TON T] | [MOVE N := 1]}"
    );
    assert_eq!(drawn(&["AFI()XIC(A)OTE(X);"], "plc/constant-condition"), "[AFI ]* A (:X)");
    assert_eq!(drawn(&["[XIC(A) , ]OTE(X);"], "plc/constant-condition"), "{A | [TRUE ]*} (:X)");
}

#[test]
fn a_rung_of_mnemonics_is_drawn_too() {
    let text = HOIST.1.replace("ANDNOT Top", "ANDNOT Top\nAND Top");
    let found = read(&[(HOIST.0, &text)]).findings("plc/constant-condition");
    assert_eq!(rung(&found[0]).unwrap().replace('*', ""), "{Up | Motor} /Top Top (:Motor)");
}

#[test]
fn a_rung_that_holds_a_secret_is_not_drawn_whichever_rules_run() {
    let read =
        logix(&["XIC(A)OTE(X);", "EQU(Password,4711)OTE(X);", "XIC(A)OTE(Y);", "EQU(Entered,4711)OTE(Y);"]);
    for (rules, count) in [("plc/duplicate-write", 2), ("plc/hardcoded-credential", 1)] {
        assert_eq!(read.findings(rules).iter().map(rung).collect::<Vec<_>>(), vec![None; count]);
    }
}

#[test]
fn every_finding_in_a_rung_of_an_example_marks_an_instruction() {
    for rule in cordon_plc::rules().iter().filter(|rule| rule.id != "plc/hardcoded-credential") {
        for finding in rule.hits.iter().flat_map(|hit| read(&[(hit.file, hit.text)]).findings(rule.id)) {
            if finding.symbol.as_ref().is_some_and(|symbol| symbol.contains("/rung ")) {
                let is_table = matches!(finding.figure, Some(Figure::Table(_)));
                assert!(is_table || rung(&finding).is_some_and(|it| it.contains('*')), "{finding:#?}");
            }
        }
    }
}

#[test]
fn a_counterexample_is_a_table_of_every_input_in_every_scan() {
    let read = logix(&["XIC(A)XIO(B)OTL(X);", "XIC(X)XIC(A)XIC(B)OTE(Y);"]);
    let selection = Selection::only("plc/property-violated");
    let options = Options { selection, properties: vec!["Y".to_owned()], ..Options::default() };
    let found = cordon_plc::check(&read.projects, &read.sources, &options).findings;
    let Some(Figure::Table(table)) = &found[0].figure else { panic!("{found:#?}") };
    assert_eq!(table.columns, ["Step", "At (ms)", "A", "B"]);
    assert_eq!(table.rows, [["1", "0", "TRUE", "FALSE"], ["2", "10", "TRUE", "TRUE"]]);
}
