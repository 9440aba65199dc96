use super::*;
use crate::model::{Dialect, RungKind, Stmt};
use crate::testing::project;

/// Each change as `action kind symbol: removed => added`.
fn changes_after(old: &str, new: &str, prepare: impl Fn(&mut Project)) -> Vec<String> {
    let sides = [old, new].map(|code| {
        let mut project = project(code, Dialect::Iec);
        prepare(&mut project);
        ([project], Sources::from_iter([("plant.st", code)]))
    });
    let [old, new] = sides.each_ref().map(|(projects, sources)| Export { projects, sources });
    let line = |it: Change| {
        format!(
            "{} {} {}: {} => {}",
            it.action.name(),
            it.kind.name(),
            it.symbol,
            it.removed.concat(),
            it.added.concat()
        )
    };
    diff(old, new).changes.into_iter().map(line).collect()
}

fn changes(old: &str, new: &str) -> Vec<String> {
    changes_after(old, new, |_| {})
}

const PLANT: &str =
    "PROGRAM Main VAR a, b : BOOL; s : STRING := 'Go'; END_VAR a := NOT b; b := a; END_PROGRAM
    CONFIGURATION C TASK T(INTERVAL := T#10ms); PROGRAM I WITH T : Main; END_CONFIGURATION";

#[test]
fn layout_comments_and_letter_case_are_no_change() {
    let restyled = PLANT
        .replace("a := NOT b;", "\r\n(* why *) A:=not  B ; // so\r\n")
        .replace("a, b : BOOL;", "b : BOOL; a : bool;");
    assert_eq!(changes(PLANT, &restyled), [""; 0]);
}

#[test]
fn each_kind_of_change_is_named() {
    let changed = |from, to| changes(PLANT, &PLANT.replace(from, to));
    assert_eq!(changed("NOT b", "b"), ["changed routine Main: a := NOT b; => a := b;"]);
    assert_eq!(changed("'Go'", "'GO'"), ["changed tag Main.s: s := 'Go' => s := 'GO'"]);
    assert_eq!(changed("T#10ms", "T#1s"), ["changed task T: interval: 10ms => interval: 1s"]);
    assert_eq!(changed("a, b :", "a, b, c :"), ["added tag Main.c:  => c : BOOL"]);
}

#[test]
fn an_inserted_rung_does_not_change_those_that_it_renumbers() {
    let into_rungs = |project: &mut Project| {
        let statements = &mut project.pous[0].body.as_mut().unwrap().statements;
        let rung = |(number, stmt): (u32, Stmt)| {
            Stmt::rung(RungKind::Rung, number, None, vec![stmt.clone()], stmt.span)
        };
        *statements = (0..).zip(statements.drain(..)).map(rung).collect();
    };
    let new = PLANT.replace("a := NOT b;", "b := FALSE; a := NOT b;");
    assert_eq!(changes_after(PLANT, &new, into_rungs), ["added rung Main/rung 0:  => b := FALSE;"]);
}
