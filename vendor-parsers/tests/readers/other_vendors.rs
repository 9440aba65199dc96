//! Schneider, Omron and B&R.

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
