//! One chart in every form: `go` starts two parallel steps, of which one opens `valve`, and `NOT go` ends both.

use cordon_plc::print;

use crate::support::*;

const TEXTUAL: &str = "PROGRAM Main VAR go, valve : BOOL; END_VAR
    INITIAL_STEP Idle: END_STEP STEP Fill: valve(N); END_STEP STEP Heat: END_STEP
    TRANSITION FROM Idle TO (Fill, Heat) := go; END_TRANSITION
    TRANSITION FROM (Fill, Heat) TO Idle := NOT go; END_TRANSITION END_PROGRAM";

#[test]
fn every_form_and_its_printed_text_step_alike() {
    for file in
        [("chart.st", TEXTUAL), CHART_CONTROL_EXPERT, CHART_GRAPH, CHART_LOGIX, CHART_PLCOPEN, CHART_TWINCAT]
    {
        let drawn = project(&[file]);
        let st = print::project(&drawn);
        assert!(st.contains("FROM Idle TO (Fill, Heat)") && st.contains("FROM (Fill, Heat) TO Idle"), "{st}");
        for project in [drawn, project(&[("printed.st", &st)])] {
            assert_eq!(
                run(&project, &["go"], "0 1 1 1 0 0 1 1", &["valve"]),
                "0 0 1 1 1 0 0 1",
                "{}\n{st}",
                file.0
            );
        }
    }
}

#[test]
fn a_jump_to_no_step_is_a_gap() {
    let (path, text) = CHART_PLCOPEN;
    let read = read(&[(path, &text.replace(r#"targetName="Idle""#, r#"targetName="Gone""#))]);
    assert_eq!(read.gaps(), ["Main: a jump leads to `Gone`, which is no step of this chart"]);
    assert_eq!(read.bodies(), (0, 1));
}
