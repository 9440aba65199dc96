use std::time::Duration;

use proptest::prelude::*;

use super::*;
use crate::Interpreter;
use crate::ir::Value;
use crate::model::Dialect;
use crate::testing::project;

fn verdict_in(code: &str, property: &str) -> Verdict {
    prove(&project(code, Dialect::Iec), property, None, Effort::default()).unwrap().remove(0).verdict
}

fn hoist(declarations: &str, code: &str) -> String {
    format!(
        "FUNCTION_BLOCK Hoist VAR_INPUT a, b : BOOL; n : INT; level : REAL; END_VAR
         VAR_OUTPUT Up, Down : BOOL; END_VAR VAR {declarations} END_VAR {code} END_FUNCTION_BLOCK"
    )
}

fn verdict(declarations: &str, code: &str) -> Verdict {
    verdict_in(&hoist(declarations, code), "Up AND Down")
}

fn trace(verdict: Verdict) -> Vec<String> {
    match verdict {
        Verdict::Violated { counterexample } => counterexample.lines(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn sound_interlocks_are_proved() {
    let machine = "CASE s OF 0: IF a THEN s := 1; Up := TRUE; ELSIF b THEN s := 2; Down := TRUE; END_IF;
        1: IF NOT a THEN s := 3; END_IF; 2: IF NOT b THEN s := 0; Down := FALSE; END_IF;
        3: t(IN := NOT t.Q, PT := T#1s); IF t.Q THEN Up := FALSE; s := 0; END_IF; END_CASE;";
    let chart = "INITIAL_STEP Idle: END_STEP STEP Rise: Up(N); END_STEP STEP Fall: Down(N); END_STEP
        TRANSITION FROM Idle TO Rise := a; END_TRANSITION TRANSITION FROM Idle TO Fall := b; END_TRANSITION
        TRANSITION FROM Rise TO Idle := n > 9; END_TRANSITION TRANSITION FROM Fall TO Idle := n < 0; END_TRANSITION";
    for (declarations, code) in [
        ("", "Up := (a OR Up) AND NOT Down; Down := (b OR Down) AND NOT Up;"),
        ("", "Up := level < 20.0; Down := level > 80.0;"),
        ("", "Up := n MOD 2 = 0; Down := n / 2 * 2 <> n;"),
        ("s : INT; t : TON;", machine),
        ("t, u : TON;", "t(IN := a, PT := T#2s, Q => Up); u(IN := NOT a, PT := T#2s, Q => Down);"),
        ("c : INT;", "IF a AND c < 500 THEN c := c + 1; END_IF; Up := c > 500; Down := b;"),
        ("", chart),
        ("lib : Unseen;", "lib(x := a); Up := lib.y; Down := b AND NOT Up;"),
        ("lib : Unseen;", "Up := a; lib(x := n); Down := NOT Up;"),
    ] {
        let verdict = verdict(declarations, code);
        assert!(matches!(verdict, Verdict::Proved { .. }), "{code}: {verdict:?}");
    }
}

#[test]
fn a_counterexample_gives_the_inputs_scan_by_scan() {
    let edges = "e(CLK := a); IF e.Q THEN Up := NOT Up; END_IF; Down := b AND NOT a;";
    assert_eq!(
        trace(verdict("e : R_TRIG;", edges)),
        ["step 1, at 0 ms: a = TRUE, b = FALSE", "step 2, at 10 ms: a = FALSE, b = TRUE"]
    );
    assert_eq!(
        trace(verdict("", "Up := n * 3 = 51; Down := level > 80.0;")),
        ["step 1, at 0 ms: n = 17, level = 100.0"]
    );
}

#[test]
fn a_counterexample_waits_for_a_timer() {
    let code = "t(IN := a, PT := T#5s); Up := t.Q; Down := b;";
    assert_eq!(trace(verdict("t : TON;", code))[1], "step 2, at 5000 ms: b = TRUE");
}

#[test]
fn what_is_not_modelled_is_never_proved() {
    for (declarations, code) in [
        ("lib : Unseen;", "lib(x := a); Up := lib.y; Down := lib.z;"),
        ("p : POINTER TO BOOL;", "Up := a; Down := NOT a; p := ADR(Down); p^ := b;"),
        ("", "Up := a; Down := NOT a; Unseen(Down);"),
        ("", "Up := SIN(level) > 2.0; Down := TRUE;"),
        ("c : DINT;", "c := c + 1; Up := c > 100000; Down := TRUE;"),
        ("i : INT;", "Down := TRUE; Up := FALSE; FOR i := 1 TO n DO Up := i > 20000; END_FOR;"),
    ] {
        let verdict = verdict(declarations, code);
        assert!(!matches!(verdict, Verdict::Proved { .. }), "{code}: {verdict:?}");
    }
}

#[test]
fn another_task_may_write_at_any_moment() {
    let code = |task| {
        format!(
            "VAR_GLOBAL mode, Up, Down : BOOL; END_VAR
             PROGRAM Drive Up := mode; Down := NOT mode; END_PROGRAM PROGRAM Flip mode := NOT mode; END_PROGRAM
             CONFIGURATION C TASK Slow(PRIORITY := 2); TASK Fast(PRIORITY := 1);
             PROGRAM A WITH Slow : Drive; PROGRAM B WITH {task} : Flip; END_CONFIGURATION"
        )
    };
    assert!(matches!(verdict_in(&code("Slow"), "Up AND Down"), Verdict::Proved { .. }));
    assert!(
        matches!(verdict_in(&code("Fast"), "Up AND Down"), Verdict::Undecided { reason } if reason.contains("`mode`"))
    );
}

#[test]
fn a_bad_property_is_an_error() {
    let error = |property| {
        prove(&project(&hoist("", ""), Dialect::Iec), property, None, Effort::default()).unwrap_err()
    };
    assert_eq!(error("Up AND Dwon"), PropertyError::UnknownName("Dwon".to_owned()));
    assert_eq!(error("n + 1"), PropertyError::NotACondition);
    assert!(matches!(error("Up AND"), PropertyError::Syntax(_)));
}

fn statement() -> impl Strategy<Value = String> {
    let number = prop::sample::select(vec!["c", "c + 1", "c * 37", "c / 3", "c MOD 3", "-c", "2", "c - 100"]);
    let flag = prop::sample::select(vec!["a", "b", "m", "Up", "Down", "c > 1", "c = 0", "c.0", "c <= -1"]);
    let operator = prop::sample::select(vec!["AND", "OR", "XOR", "AND NOT"]);
    let condition =
        (flag.clone(), operator, flag).prop_map(|(left, op, right)| format!("({left}) {op} ({right})"));
    let simple = prop_oneof![
        4 => (prop::sample::select(vec!["Up", "Down", "m"]), condition.clone()).prop_map(|(to, value)| format!("{to} := {value};")),
        2 => number.prop_map(|value| format!("c := {value};")),
        1 => Just("RETURN;".to_owned()),
    ];
    prop_oneof![
        simple.clone(),
        (condition, simple.clone(), simple)
            .prop_map(|(test, yes, no)| format!("IF {test} THEN {yes} ELSE {no} END_IF;"))
    ]
}

/// Whether any state that the interpreter can reach has both outputs on.
fn breaks_on_the_interpreter(code: &str) -> bool {
    let project = project(code, Dialect::Siemens);
    let program = Program::new(&project);
    let (mut interpreter, names) = (Interpreter::of(&program, "Hoist").unwrap(), ["Up", "Down", "m", "c"]);
    let mut states = vec![names.map(|name| interpreter.get(name).unwrap().unwrap())];
    let mut next = 0;
    while let Some(state) = states.get(next).cloned() {
        for inputs in 0..4 {
            let inputs = [("a", Value::Bool(inputs & 1 == 1)), ("b", Value::Bool(inputs > 1))];
            names
                .into_iter()
                .zip(state.clone())
                .chain(inputs)
                .for_each(|(name, value)| interpreter.set(name, value).unwrap());
            interpreter.scan(Duration::ZERO).unwrap();
            let after = names.map(|name| interpreter.get(name).unwrap().unwrap());
            states.extend((!states.contains(&after)).then_some(after));
        }
        next += 1;
    }
    states.iter().any(|state| state[..2] == [Value::Bool(true), Value::Bool(true)])
}

proptest! {
    #![proptest_config(crate::seeded(60))]

    #[test]
    fn verdicts_agree_with_a_search_of_every_state(statements in prop::collection::vec(statement(), 2..7)) {
        // Each variable is set somewhere, so that none of them is taken for an input.
        let code = hoist("m : BOOL; c : SINT;", &format!("m := m; c := c; {}", statements.concat()));
        let effort = Effort { scans: 10, ..Effort::default() };
        match prove(&project(&code, Dialect::Siemens), "Up AND Down", None, effort).unwrap().remove(0).verdict {
            Verdict::Proved { .. } => prop_assert!(!breaks_on_the_interpreter(&code)),
            Verdict::Violated { .. } => prop_assert!(breaks_on_the_interpreter(&code)),
            Verdict::Undecided { reason } => prop_assert!(reason.contains("holds for"), "{reason}"),
        }
    }
}
