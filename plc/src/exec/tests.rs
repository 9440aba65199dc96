use std::time::Duration;

use super::{Interpreter, InterpreterError};
use crate::ir::{Program, Value};
use crate::model::Dialect;
use crate::testing::project;

/// Gives `x` after each scan of a program, with `go` as listed and 100 ms between scans.
fn outputs(code: &str, go: &[u8]) -> String {
    let project = project(code, Dialect::TwinCat);
    let program = Program::new(&project);
    let mut interpreter = Interpreter::new(&program);
    let scan = |&go: &u8| {
        interpreter.set("go", Value::Bool(go == 1)).unwrap();
        interpreter.scan(Duration::from_millis(100)).unwrap();
        match interpreter.get("x").unwrap() {
            Some(Value::Bool(on)) => u8::from(on).to_string(),
            value => value.map_or("?".to_owned(), |value| value.to_string()),
        }
    };
    go.iter().map(scan).collect::<Vec<_>>().join(" ")
}

fn main(declarations: &str, code: &str) -> String {
    format!("PROGRAM Main VAR go : BOOL; {declarations} END_VAR {code} END_PROGRAM")
}

#[test]
fn the_standard_blocks_behave() {
    let go = [1, 1, 1, 0, 0, 0, 1, 0];
    for (block, call, expected) in [
        ("TON", "IN := go, PT := T#200ms", "0 0 1 0 0 0 0 0"),
        ("TOF", "IN := go, PT := T#200ms", "1 1 1 1 1 0 1 1"),
        ("TP", "IN := go, PT := T#200ms", "1 1 0 0 0 0 1 1"),
        ("R_TRIG", "CLK := go", "1 0 0 0 0 0 1 0"),
        ("F_TRIG", "CLK := go", "0 0 0 1 0 0 0 1"),
        ("CTU", "CU := go, RESET := FALSE, PV := 2", "0 0 0 0 0 0 1 1"),
    ] {
        assert_eq!(
            outputs(&main(&format!("x : BOOL; b : {block};"), &format!("b({call}, Q => x);")), &go),
            expected,
            "{block}"
        );
    }
}

#[test]
fn loops_jumps_and_arithmetic_give_their_values() {
    for (code, expected) in [
        ("FOR i := 9 TO 1 BY -2 DO IF i = 5 THEN CONTINUE; END_IF; x := x + i; END_FOR;", "20"),
        ("WHILE TRUE DO x := x + 3; IF x > 7 THEN EXIT; END_IF; END_WHILE;", "9"),
        ("again: x := x + 1; IF x < 100 THEN JMP again; END_IF;", "100"),
        ("x := 32767; x := x + 1;", "-32768"),
        ("x := -7 / 2 + LIMIT(0, a[2], 5) + MUX(1, 10, 20);", "22"),
        ("x.3 := TRUE; x := x OR WORD_TO_INT(ROL(WORD#16#8001, 1));", "11"),
        ("x := REAL_TO_INT(SQRT(16.0) * 1.3);", "5"),
        ("x := Elsewhere(1);", "?"),
    ] {
        assert_eq!(
            outputs(&main("x, i : INT; a : ARRAY[1..3] OF INT := [1, 2(8)];", code), &[0]),
            expected,
            "{code}"
        );
    }
}

#[test]
fn instances_keep_their_own_state_and_methods_are_overridden() {
    let blocks = "FUNCTION_BLOCK Count VAR_IN_OUT total : INT; END_VAR VAR n : INT; END_VAR
        n := n + Amount(); total := total + n; METHOD Amount : INT Amount := 1; END_METHOD END_FUNCTION_BLOCK
        FUNCTION_BLOCK Tens EXTENDS Count SUPER^(); METHOD Amount : INT Amount := 10; END_METHOD END_FUNCTION_BLOCK ";
    let code = blocks.to_owned() + &main("x : INT; a : Count; b : Tens;", "a(total := x); b(total := x);");
    assert_eq!(outputs(&code, &[0, 0]), "11 33");
}

#[test]
fn a_chart_moves_one_step_in_each_scan() {
    let chart = "INITIAL_STEP Idle: END_STEP STEP Run: x(N); END_STEP
        TRANSITION FROM Idle TO Run := go; END_TRANSITION TRANSITION FROM Run TO Idle := Run.T >= T#200ms; END_TRANSITION";
    assert_eq!(outputs(&main("x : BOOL;", chart), &[0, 1, 0, 0, 0]), "0 0 1 1 0");
}

#[test]
fn a_scan_that_never_ends_is_an_error() {
    let project = project(&main("", "WHILE NOT go DO ; END_WHILE;"), Dialect::Iec);
    let program = Program::new(&project);
    assert_eq!(Interpreter::new(&program).scan(Duration::ZERO), Err(InterpreterError::EndlessScan));
}
