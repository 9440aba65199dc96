use std::time::Duration;

use cordon_plc::model::{ExprKind, Extent, Literal, MemberKind, Type};

use crate::support::*;

fn object(tag: &str, name: &str, declaration: &str, rest: &str) -> String {
    format!(r#"<{tag} Name="{name}"><Declaration><![CDATA[{declaration}]]></Declaration>{rest}</{tag}>"#)
}

fn st(code: &str) -> String {
    format!("<Implementation><ST><![CDATA[{code}]]></ST></Implementation>")
}

fn read_object(tag: &str, declaration: &str, rest: &str) -> Read {
    let read =
        read(&[("a.TcPOU", &format!("<TcPlcObject>{}</TcPlcObject>", object(tag, "A", declaration, rest)))]);
    assert_eq!(read.gaps(), [""; 0]);
    read
}

#[test]
fn a_block_keeps_its_attribute_base_and_interface() {
    let declaration = "{attribute 'reflection'}\nFUNCTION_BLOCK Lift EXTENDS Drive IMPLEMENTS Movable
        VAR peer : REFERENCE TO Drive; END_VAR";
    let lift = &read_object("POU", declaration, "").projects[0].pous[0];
    assert!(lift.pragmas[0].text.contains("reflection"));
    assert_eq!((&lift.extends, &lift.implements[..]), (&Some("Drive".into()), &["Movable".into()][..]));
}

#[test]
fn stray_semicolons_and_modifiers_are_accepted() {
    let pair = read_object("DUT", "TYPE Pair : STRUCT a : BIT; b : BIT; END_STRUCT END_TYPE;", "");
    assert_eq!(pair.projects[0].types.len(), 1);
    let property = object(
        "Property",
        "Speed",
        "PROPERTY FINAL Speed : LREAL;",
        &object("Get", "Get", "", &st("Speed := 1;")),
    );
    let read = read_object("POU", "FUNCTION_BLOCK A", &property);
    let speed = &read.projects[0].pous[0].members[0];
    assert_eq!((speed.kind, &speed.result), (MemberKind::Getter, &Some(Type::named("LREAL"))));
}

#[test]
fn generic_constants_may_come_before_the_base() {
    let ring = "FUNCTION_BLOCK Ring VAR_GENERIC CONSTANT Size : DINT := 8; END_VAR EXTENDS Store
        VAR cells : ARRAY[0..Size - 1] OF INT; END_VAR";
    let read = read_object("POU", ring, &st("cells[9] := 1;"));
    assert_eq!(read.projects[0].pous[0].extends, Some("Store".into()));
    assert!(read.findings("default").iter().all(|finding| !finding.message.contains("bounds")));
    read_object("POU", "PROGRAM A VAR r : Ring<4>; END_VAR", "");
}

#[test]
fn a_type_may_be_an_alias() {
    assert_eq!(
        read_object("DUT", "TYPE Mask : DWORD; END_TYPE", "").projects[0].types[0].ty,
        Type::named("DWORD")
    );
}

#[test]
fn methods_are_checked() {
    let drain = object("Method", "Drain", "METHOD Drain", &st("level := level / 0;"));
    let read = read_object("POU", "FUNCTION_BLOCK Tank VAR level : INT; END_VAR", &(st("") + &drain));
    let findings = read.findings("default");
    let [finding] = &findings[..] else { panic!("{findings:#?}") };
    assert_eq!((finding.rule.id, finding.symbol.as_deref()), ("plc/division-by-zero", Some("Tank.Drain")));
}

#[test]
fn conditional_pragmas_are_alternatives() {
    let code = st("{IF defined (Bench)} Cap := 5; {ELSE} Cap := 50; {END_IF}");
    assert_eq!(
        read_object("POU", "FUNCTION_BLOCK A VAR_OUTPUT Cap : INT; END_VAR", &code).findings("default"),
        []
    );
}

#[test]
fn durations_go_down_to_nanoseconds() {
    let read = read_object("GVL", "VAR_GLOBAL gap : LTIME := LTIME#2S5MS7US9NS; END_VAR", "");
    let initial = read.projects[0].globals[0].initial.as_ref().unwrap();
    assert_eq!(initial.kind, ExprKind::Literal(Literal::Duration(2_005_007_009)));
}

#[test]
fn a_project_file_gathers_what_it_lists_and_names_what_is_missing() {
    let main = format!("<TcPlcObject>{}</TcPlcObject>", object("POU", "Main", "PROGRAM Main", &st(";")));
    let task = r#"<TcPlcObject><Task Name="Fast"><CycleTime>1000</CycleTime><PouCall><Name>Main</Name></PouCall></Task></TcPlcObject>"#;
    let list = r#"<Project><ItemGroup><Compile Include="POUs\MAIN.TcPOU"/><Compile Include="Fast.TcTTO"/></ItemGroup></Project>"#;
    let files = [("Line/Line.plcproj", list), ("Line/POUs/Main.TcPOU", &main), ("Line/Fast.TcTTO", task)];
    let whole = project(&files);
    assert_eq!((whole.extent, whole.tasks[0].interval), (Extent::Whole, Some(Duration::from_millis(1))));
    let part = read(&files[..2]);
    assert_eq!(part.gaps(), ["the project lists `Fast.TcTTO`, which is missing"]);
    assert_eq!(part.projects[0].extent, Extent::Fragment);
}

#[test]
fn a_native_export_is_a_whole_controller() {
    let project = project(&[STATION]);
    assert_eq!((project.extent, project.tasks[0].interval), (Extent::Whole, Some(Duration::from_millis(20))));
    assert_eq!(project.devices[0].firmware.as_ref().unwrap().value, "4.5.0.0");
    assert_eq!(run(&project, &[], " ", &["count"]), "2 4");
}
