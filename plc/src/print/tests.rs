use cordon_findings::SourceId;

use crate::model::{Dialect, Project};
use crate::st::{self, Text};

fn printed(source: &str, dialect: Dialect) -> String {
    let parsed = st::parse_file(&Text::verbatim(source, SourceId(0), 0), dialect);
    assert_eq!(parsed.errors, [], "{source}");
    let mut project = Project::new("plant", dialect);
    project.add(parsed.value);
    super::project(&project)
}

#[test]
fn expressions_and_literals_are_written_as_they_were_read() {
    for source in [
        "a OR b AND NOT c",
        "a - (b - c) * -d",
        "(-2) ** n",
        "tank[i, 2].level.3",
        "word.[bit]",
        "next^.Fill(litres := 2.5, NOT busy => idle)",
        "T#1d2h3m4s5ms",
        "LTIME#2s5ms7us9ns",
        "DT#2024-02-29-23:59:01",
        "D#1969-12-31",
        "TOD#06:00:00.25",
        "'it$'s $$5$0A'",
        "Colour#Red",
    ] {
        let expr = st::parse_expression(&Text::verbatim(source, SourceId(0), 0), Dialect::Iec).unwrap();
        assert_eq!(super::expression(&expr), source);
    }
}

#[test]
fn every_kind_of_declaration_and_statement_survives_a_round_trip() {
    let source = "\
TYPE Mode : (Off := 0, Auto) INT; END_TYPE
TYPE Batch : STRUCT
    sizes : ARRAY[1..3] OF INT(0..9) := [1, 2(0)];
END_STRUCT; END_TYPE
VAR_GLOBAL RETAIN
    lamp AT %QX0.1 : BOOL; // over the door
END_VAR

FUNCTION_BLOCK Mixer EXTENDS Vessel IMPLEMENTS Drainable
VAR_INPUT
    name : STRING[20] := 'a';
    peer : REFERENCE TO Mixer;
END_VAR
IF a THEN
    peer REF= other;
ELSIF b THEN
    RETURN;
ELSE
    JMP done;
END_IF;
CASE n OF
    1, 3..5:
        FOR i := 9 TO 0 BY -1 DO
            CONTINUE;
        END_FOR;
END_CASE;
REPEAT
    EXIT;
UNTIL a END_REPEAT;
done: ;

METHOD PRIVATE Stir : BOOL
    WHILE a DO
        Stir := TRUE;
    END_WHILE;
END_METHOD

PROPERTY Speed : INT GET
    Speed := 1;
END_GET END_PROPERTY
END_FUNCTION_BLOCK
";
    assert_eq!(printed(source, Dialect::TwinCat), source);
}

#[test]
fn a_chart_is_written_as_textual_sfc() {
    let source = "\
PROGRAM Line
INITIAL_STEP Idle:
END_STEP

STEP Fill:
    Valve(L, T#5s);
END_STEP

TRANSITION Go FROM Idle TO (Idle, Fill) := start; END_TRANSITION
END_PROGRAM
";
    assert_eq!(printed(source, Dialect::Iec), source);
}

#[test]
fn siemens_names_keep_their_scope_and_quotes() {
    let source = "FUNCTION \"Tank 1\"\n\"K1-2.0\" := #level > \"Limits\".\"high level\";\nEND_FUNCTION\n";
    assert_eq!(printed(source, Dialect::Siemens), source);
}
