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

#[test]
fn a_leg_that_ends_in_a_jump_does_not_reach_the_bar_below_it() {
    let (path, text) = CHART_PLCOPEN;
    let jump = r#"<jumpStep localId="6" targetName="Idle"/><step localId="60" name="Heat">"#;
    let st = print::project(&project(&[(path, &text.replace(r#"<step localId="6" name="Heat">"#, jump))]));
    assert!(st.contains("FROM Fill TO Idle"), "{st}");
}

#[test]
fn every_block_of_a_loop_that_feeds_a_transition_runs() {
    let block = |id, name, source| {
        format!(
            r#"<block localId="{id}" typeName="R_TRIG" instanceName="{name}"><inputVariables><variable formalParameter="CLK">
            <connectionPointIn><connection refLocalId="{source}"/></connectionPointIn></variable></inputVariables>
            <outputVariables><variable formalParameter="Q"/></outputVariables></block>"#
        )
    };
    let (path, text) = CHART_PLCOPEN;
    let inline = r#"<inline name=""><ST><xhtml>go</xhtml></ST></inline>"#;
    let text =
        text.replace(inline, r#"<connectionPointIn><connection refLocalId="20"/></connectionPointIn>"#);
    let text = text.replace("<SFC>", &format!("<SFC>{}{}", block(20, "last", 21), block(21, "first", 20)));
    let st = print::project(&project(&[(path, &text)]));
    assert!(st.contains("first(CLK := last.Q);\n    last(CLK := first.Q);"), "{st}");
}

#[test]
fn a_supervision_error_holds_a_graph_step() {
    let (path, text) = CHART_GRAPH;
    let network = &text[text.find("<FlgNet>").unwrap()..text.find("</Transition>").unwrap()];
    let network = network.replace("TrCoil", "SvCoil").replace(r#""go""#, r#""jam""#);
    let step =
        format!(r#"Name="Heat"><Supervisions><Supervision>{network}</Supervision></Supervisions></Step>"#);
    let project = project(&[(path, &text.replace(r#"Name="Heat"/>"#, &step))]);
    assert_eq!(run(&project, &["go", "jam"], "10 11 01 01 00 00", &["valve"]), "0 1 1 1 1 0");
}
