use super::*;
use crate::testing::project;

/// The two sides of each assignment in the last POU.
fn assignments<'a>(program: &'a Program<'a>) -> Vec<(&'a Expr<'a>, &'a Expr<'a>)> {
    let routine = program.source_routines().last().unwrap();
    let sides = |stmt: &'a Stmt<'a>| match &stmt.kind {
        StmtKind::Assign { target, value, .. } => Some((target, value)),
        _ => None,
    };
    program[routine].code.iter().filter_map(sides).collect()
}

#[test]
fn one_storage_has_one_key_however_it_is_named() {
    let project = project(
        "VAR_GLOBAL pump AT %QX0.1 : BOOL; END_VAR
         FUNCTION_BLOCK Base VAR level : INT; END_VAR END_FUNCTION_BLOCK
         FUNCTION_BLOCK Tank EXTENDS Base VAR_EXTERNAL pump : BOOL; END_VAR
         PUMP := %QX0.1; THIS^.level := Level; END_FUNCTION_BLOCK",
        Dialect::TwinCat,
    );
    let program = Program::new(&project);
    let assignments = assignments(&program);
    assert_eq!(assignments.len(), 2);
    assert!(assignments.iter().all(|(target, value)| target.key == value.key && target.ty.is_elementary()));
}

#[test]
fn bounds_and_enumerators_are_evaluated_across_declarations() {
    let project = project(
        "PROGRAM P VAR cells : ARRAY[1..Size * 2] OF Mode; END_VAR cells[1] := Mode.Run; END_PROGRAM
         VAR_GLOBAL CONSTANT Size : INT := Mode#Run; END_VAR TYPE Mode : (Off := 3, Run); END_TYPE",
        Dialect::Iec,
    );
    let program = Program::new(&project);
    let (target, value) = assignments(&program)[0];
    assert!(matches!(target.place().unwrap().path[..], [Selector::Index(_, Some((1, 8)))]));
    assert_eq!(value.int(), Some(4));
}

#[test]
fn circular_declarations_resolve_to_unknown() {
    let project = project(
        "TYPE A : B; B : A; END_TYPE VAR_GLOBAL CONSTANT X : INT := Y + Y; Y : INT := X + X; END_VAR
         FUNCTION_BLOCK F EXTENDS F VAR a : A; END_VAR a := X; END_FUNCTION_BLOCK",
        Dialect::Iec,
    );
    let program = Program::new(&project);
    let (target, value) = assignments(&program)[0];
    assert_eq!((&target.ty, value.value()), (&Ty::Unknown, None));
}
