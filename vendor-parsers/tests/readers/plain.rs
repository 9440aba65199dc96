//! Text files, and how files are gathered into projects.

use std::time::Duration;

use crate::support::*;

#[test]
fn an_instruction_list_keeps_its_accumulator_across_parentheses_and_jumps() {
    let list = "LD a\nAND( b\nORN c\n)\nST q\nJMPCN done\nLD n\nADD 1\nST n\ndone: RET";
    let text = format!("PROGRAM Main\nVAR a, b, c, q : BOOL; n : INT; END_VAR\n{list}\nEND_PROGRAM");
    assert_eq!(
        run(&project(&[("a.il", &text)]), &["a", "b", "c"], "100 101 111 010", &["q", "n"]),
        "11 01 12 02"
    );
}

#[test]
fn a_syntax_error_loses_one_statement() {
    let read = read(&[("a.st", "PROGRAM A x := := 1; y := 2; END_PROGRAM PROGRAM B z := 3; END_PROGRAM")]);
    assert_eq!((read.gaps().len(), read.bodies()), (1, (1, 2)));
    assert!(code(&read.projects[0]).ends_with("y := 2; z := 3;"));
}

#[test]
fn bare_statements_are_a_body() {
    assert_eq!(code(&project(&[("a.st", "IF a THEN b := T# 5s; END_IF;")])), "IF a THEN b := T#5s; END_IF;");
}

#[test]
fn other_languages_with_the_same_suffixes_are_left_alone() {
    let read = read(&[
        ("Stack.st", "Object subclass: #Stack\n  instanceVariableNames: 'items'!"),
        ("login.exp", "spawn ssh host\nexpect \"password:\"\n"),
        ("pom.xml", "<project><modelVersion>4.0.0</modelVersion></project>"),
    ]);
    assert_eq!((read.projects.len(), read.gaps().len()), (0, 0));
}

#[test]
fn st_is_known_in_a_text_file_and_prose_about_it_is_not() {
    let program =
        "(* The pump *)\nPROGRAM Main\nVAR a, b : BOOL; END_VAR\nIF a THEN\nb := TRUE;\nEND_IF;\nEND_PROGRAM";
    for file in [("a.txt", program), ("a.POU", program), ("a.txt", "if a then\n  b := TRUE;\nend_if;")] {
        assert_eq!(code(&project(&[file])), "IF a THEN b := TRUE; END_IF;");
    }
    let prose = "PROGRAM of the site visit.\nClose each IF with END_IF, as in:\nIF a THEN b := 1; END_IF;\nThank you.";
    assert_eq!(read(&[("notes.txt", prose)]).projects.len(), 0);
}

#[test]
fn a_project_that_its_tool_saves_as_text_is_unread_with_advice() {
    let read = read(&[("line.SLC", "START 1747-L532\nLADDER 2\nSOR XIC I:1/0 OTE O:2/0 EOR")]);
    assert!(matches!(read.gaps()[..], [gap] if gap.contains("L5X")), "{:?}", read.gaps());
}

#[test]
fn files_share_a_scope_unless_they_declare_the_same_name() {
    let (main, block) = ("PROGRAM Main ; END_PROGRAM", "FUNCTION_BLOCK Valve ; END_FUNCTION_BLOCK");
    let read = read(&[("a/main.st", main), ("a/lib/valve.st", block), ("b/main.st", main)]);
    let pous: Vec<usize> = read.projects.iter().map(|project| project.pous.len()).collect();
    assert_eq!(pous, [2, 1]);
}

#[test]
fn a_codesys_2_export_has_code_and_tasks() {
    let project = project(&[
        (
            "MAIN.EXP",
            "(* @PATH := '' *)\nPROGRAM Main\nVAR n : INT; END_VAR\n(* @END_DECLARATION := '0' *)\nn := n + 1;\nEND_PROGRAM",
        ),
        ("WORKSPACE.EXP", "_WORKSPACE\n_GLOBALVISUALSETTINGS\n_END_WORKSPACE\n"),
        (
            "TASKS.EXP",
            "\nRESOURCE\nTASK Fast (PRIORITY := 1, INTERVAL := T#3ms);\nMain();\n{Additional_info : 1}\nEND_TASK\nEND_RESOURCE\n",
        ),
    ]);
    assert_eq!(code(&project), "n := n + 1;");
    assert_eq!(
        (project.tasks[0].interval, &project.tasks[0].calls[0].pou),
        (Some(Duration::from_millis(3)), &"Main".into())
    );
}

#[test]
fn a_codesys_2_drawing_is_named_as_unread() {
    let read = read(&[(
        "A.EXP",
        "(* @PATH := '' *)\nPROGRAM A\nVAR END_VAR\n(* @END_DECLARATION := '0' *)\n_LD_BODY\n_NETWORKS : 1\nEND_PROGRAM",
    )]);
    assert_eq!(read.bodies(), (0, 1));
    assert!(matches!(read.gaps()[..], [gap] if gap.contains("_LD_BODY")), "{:?}", read.gaps());
}

#[test]
fn a_closing_keyword_may_be_left_out_only_where_that_is_the_custom() {
    let pou = |name: &str| format!("PROGRAM {name}\nVAR n : INT; END_VAR\nn := n + 1;\n");
    let (a, b, c) = (pou("A"), pou("B"), pou("C"));
    let files = [
        ("p/a.st", a.as_str()),
        ("p/b.st", &b),
        ("p/c.st", &c),
        ("p/drawn.st", "PROGRAM Drawn\nVAR n : INT;\nEND_VAR"),
        ("p/whole.st", "PROGRAM Whole ; END_PROGRAM"),
    ];
    let bodies = [2, 3, 4, 5].map(|count| read(&files[..count]).bodies());
    assert_eq!(bodies, [(0, 2), (3, 3), (3, 4), (1, 5)]);
}

#[test]
fn plc_code_that_has_no_reader_is_unread() {
    for file in [
        ("pump.smbp", "<ProjectDescriptor/>"),
        ("chart.gr7", "FUNCTION_BLOCK FB1"),
        ("cut.xml", "<SFCContent/>"),
        ("pump.fbt", "<FBType><Identification/></FBType>"),
    ] {
        assert_eq!(read(&[file]).gaps().len(), 1, "{}", file.0);
    }
}
