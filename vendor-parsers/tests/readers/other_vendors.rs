//! Schneider, Omron, B&R, OpenPLC and Beremiz.

use cordon_plc::model::{Area, Role};

use crate::support::*;

#[test]
fn control_expert_sections_run_in_the_order_of_their_task() {
    let read = read(&[PLANT]);
    assert_eq!(read.bodies(), (2, 3));
    assert!(matches!(read.gaps()[..], [gap] if gap.starts_with("Secret: ") && gap.contains("protected")));
    let project = &read.projects[0];
    assert!(
        code(project).ends_with("IF NOT go THEN RETURN; END_IF; level := level * 2; high := level + 1 > 90;"),
        "{}",
        code(project)
    );
    assert_eq!(project.devices[0].catalog.as_deref(), Some("BMEP582040"));
}

#[test]
fn cx_programmer_mnemonics_become_rungs() {
    let project = project(&[HOIST]);
    assert_eq!(code(&project), "Motor := (Up OR Motor) AND NOT Top;");
    assert_eq!(project.devices[0].addresses[0].address, "192.0.2.7");
}

#[test]
fn a_leg_that_starts_at_a_branch_point_keeps_the_leg_before_it() {
    let legs = "LD Up\nOUT TR0\nAND Motor\nLD TR0\nANDNOT Top\nORLD\nOUT Motor";
    let text = HOIST.1.replace("LD Up\nOR Motor\nANDNOT Top\nOUT Motor", legs);
    assert_eq!(code(&project(&[(HOIST.0, &text)])), "Motor := Up AND (Motor OR NOT Top);");
}

#[test]
fn sysmac_reads_its_entities_and_names_one_that_is_missing() {
    let index = r#"<data><Entity type="Device" name="Cpu"><Entity type="Program" name="Main">
        <Entity type="Variables" id="table"/><Entity type="PouBody" subtype="StructuredText" name="Body" id="code"/>
        </Entity></Entity></data>"#;
    let files = [
        ("p/project.oem", index),
        ("p/table.xml", "[SLWD version=1.0]\n++D=INT\tN=n\tIV=4\tG=VAR\n++D=Lib\\Drive\tN=axis\tG=VAR\n"),
        (
            "p/code.xml",
            "<StructuredTextModel><Text>n := n + 1; n := \\\\Lib\\ABS(n);</Text></StructuredTextModel>",
        ),
    ];
    assert_eq!(run(&project(&files), &[], " ", &["n"]), "5 6");
    assert_eq!(read(&files[..2]).gaps(), ["Main/Body: its code is missing, damaged or encrypted"]);
}

#[test]
fn the_files_of_an_automation_studio_folder_make_one_program() {
    let project = project(&[
        ("m/Logical/Main/Cyclic.st", "PROGRAM _INIT n := 5; END_PROGRAM PROGRAM _CYCLIC Bump; END_PROGRAM"),
        ("m/Logical/Main/Bump.st", "ACTION Bump: n := n + 1; END_ACTION"),
        ("m/Logical/Main/Local.var", "VAR n : INT; door : BOOL; END_VAR"),
        ("m/Physical/Cpu/IoMap.iom", "VAR_CONFIG\n::Main:door AT %IX.\"X20DI\".DigitalInput01;\nEND_VAR"),
        (
            "m/Physical/Cpu/Cpu.sw",
            r#"<SwConfiguration><TaskClass Name="Cyclic#1"><Task Source="Main.prg"/></TaskClass></SwConfiguration>"#,
        ),
    ]);
    let main = &project.pous[0];
    assert_eq!(
        main.members.iter().map(|member| member.role).collect::<Vec<_>>(),
        [Role::Startup, Role::Main, Role::None]
    );
    assert_eq!((main.variables[1].mapped, &project.tasks[0].calls[0].pou), (Some(Area::Input), &main.name));
    assert_eq!(run(&project, &[], " ", &["n"]), "6 7");
}

#[test]
fn the_pins_of_a_control_expert_ladder_block_start_below_its_name() {
    let wired = "zone(level := measured, start := go); heat := zone.low; cool := zone.high;";
    assert!(code(&project(&[HEATER])).ends_with(wired), "{}", code(&project(&[HEATER])));
    // With a second open pin, only the type can tell which of them the wire meets.
    let start = r#"<inputVariable formalParameter="start"/>"#;
    let two_open = HEATER.1.replace(start, &format!(r#"{start}<inputVariable formalParameter="hold"/>"#));
    let unknown = read(&[(HEATER.0, &two_open)]);
    assert!(matches!(unknown.gaps()[..], [gap] if gap.contains("no pin is known")), "{:?}", unknown.gaps());
    let pins = [("level", 1), ("hold", 2), ("start", 4)].map(|(name, row)| {
        format!(r#"<variables name="{name}" typeName="BOOL"><attribute name="PositionPin" value="{row}"/></variables>"#)
    });
    let ty = format!(
        r#"<EFBSource nameOfEFBType="Band"><inputParameters>{}</inputParameters></EFBSource>"#,
        pins.concat()
    );
    let with_type = two_open.replace("<dataBlock>", &format!("{ty}<dataBlock>"));
    assert!(code(&project(&[(HEATER.0, &with_type)])).ends_with(wired));
}

#[test]
fn sysmac_code_outside_any_controller_is_a_fragment() {
    let index = r#"<data><Entity type="FunctionBlock" name="Valve">
        <Entity type="PouBody" subtype="StructuredText" name="Body" id="code"/></Entity></data>"#;
    let files = [
        ("p/lib.oem", index),
        ("p/code.xml", "<StructuredTextModel><Text>n := 1;</Text></StructuredTextModel>"),
    ];
    assert_eq!(code(&project(&files)), "n := 1;");
    assert_eq!(
        read(&[("p/lib.oem", "<data><Entity/></data>")]).gaps(),
        ["the index names no controller and no code"]
    );
}

#[test]
fn an_automation_studio_string_may_run_over_lines() {
    let text = "PROGRAM _CYCLIC page := '<p>\n</p>' ; n := 1; END_PROGRAM";
    assert!(code(&project(&[("Main/Main.st", text)])).ends_with("n := 1;"));
    let unclosed = "PROGRAM _CYCLIC a := 'x;\nn := 1;\nb := 'y'; END_PROGRAM";
    assert_eq!(read(&[("Main/Main.st", unclosed)]).bodies(), (0, 1));
}

#[test]
fn an_openplc_ladder_runs_as_drawn() {
    assert_eq!(
        run(&project(&[FAN]), &["start", "stop"], "00 10 00 00 01", &["run", "warm"]),
        "00 10 10 11 01"
    );
    let linker_script = "MEMORY\n{\n  FLASH : ORIGIN = 0, LENGTH = 64K\n}\n";
    assert_eq!(read(&[("board.ld", linker_script)]).projects.len(), 0);
}

#[test]
fn an_openplc_diagram_follows_its_connectors() {
    let node = |id: &str, kind: &str, y: u32, data: &str| {
        format!(r#"{{"id": "{id}", "type": "{kind}", "position": {{"x": 0, "y": {y}}}, "data": {{{data}}}}}"#)
    };
    let named = |name: &str| format!(r#""variable": {{"name": "{name}"}}"#);
    let and = r#""variant": {"name": "AND", "variables": [{"name": "IN1", "class": "input"}, {"name": "OUT", "class": "output"}]}"#;
    let nodes = [
        node("a", "input-variable", 0, &named("a")),
        node("b", "input-variable", 20, &format!(r#"{}, "negated": true"#, named("b"))),
        node("and", "block", 0, and),
        node("out", "connector", 0, &named("both")),
        node("in", "continuation", 90, &named("both")),
        node("q", "output-variable", 90, &named("q")),
    ];
    let edges = [("a", "", "and", "IN1"), ("b", "", "and", "IN2"), ("and", "OUT", "out", ""), ("in", "", "q", "")].map(
        |(from, output, to, input)| {
            format!(r#"{{"source": "{from}", "sourceHandle": "{output}", "target": "{to}", "targetHandle": "{input}"}}"#)
        },
    );
    let (nodes, edges) = (nodes.join(","), edges.join(","));
    let text = format!(
        "PROGRAM Main VAR a, b, q : BOOL; END_VAR\n{{\"rung\": {{\"nodes\": [{nodes}], \"edges\": [{edges}]}}}}\nEND_PROGRAM"
    );
    assert_eq!(run(&project(&[("main.fbd", &text)]), &["a", "b"], "00 10 11 01", &["q"]), "0 1 0 0");
}

#[test]
fn the_objects_of_a_beremiz_bacnet_server_are_no_physical_inputs() {
    let export = r#"<project xmlns="http://www.plcopen.org/xml/tc6_0201"><types><pous><pou name="Main" pouType="program">
        <interface><localVars>
        <variable name="served" address="%IX2.3.0"><type><BOOL/></type></variable>
        <variable name="door" address="%IX0.3.0"><type><BOOL/></type></variable>
        </localVars></interface><body><ST>served := TRUE; door := TRUE;</ST></body></pou></pous></types></project>"#;
    let files =
        [("p/plc.xml", export), ("p/net@bacnet/baseconfnode.xml", r#"<BaseParams IEC_Channel="2"/>"#)];
    let written = |files| read(files).findings("plc/write-to-input").len();
    assert_eq!((written(&files[..]), written(&files[..1])), (1, 2));
}
