use cordon_plc::model::{Area, TaskKind};
use cordon_plc::print;

use crate::support::*;

fn statement_list(list: &str) -> String {
    let declarations = "VAR\n a : BOOL; b : BOOL; c : BOOL; q : BOOL; n : INT;\nEND_VAR";
    let lines = list.replace("; ", ";\n");
    format!(
        "FUNCTION_BLOCK \"Main\"\n{declarations}\nBEGIN\nNETWORK\nTITLE = Try\n{lines}\nEND_FUNCTION_BLOCK\n"
    )
}

#[test]
fn simaticml_reads_as_its_s7dcl_twin() {
    let [text, xml] = [PUMP_S7DCL, PUMP_SIMATICML].map(|file| project(&[file]));
    assert_eq!(print::project(&text), print::project(&xml));
    assert_eq!(run(&xml, &["go"], "1 1 1 0", &["run", "count"]), "01 02 13 04");
}

#[test]
fn a_statement_list_follows_its_result_bit_and_accumulators() {
    for (list, outputs) in [
        ("A #a; A #b; O; AN #c; = #q;", "10 00 10 00 10 00 10 10"),
        ("U\u{a0}#a; U #b; O #c; = #q;", "00 10 00 10 00 10 10 10"),
        ("A #a; A(; O #b; O #c; ); = #q;", "00 00 00 00 00 10 10 10"),
        ("A #b; S #q; A #c; R #q;", "00 00 10 00 00 00 10 00"),
        ("A #c; JCN end; L #n; L 2; +I; T #n; end: L #n; L 4; >I; = #q;", "00 02 02 04 04 16 16 18"),
    ] {
        let project = project(&[("a.awl", &statement_list(list))]);
        assert_eq!(
            run(&project, &["a", "b", "c"], "000 001 010 011 100 101 110 111", &["q", "n"]),
            outputs,
            "{list}"
        );
    }
}

#[test]
fn writing_the_status_word_makes_its_bits_unknown() {
    let list = statement_list("L 1; L 1; ==I; L #n; T STW; JZ end; L 2; T #n; end: NOP 0;");
    assert_eq!(run(&project(&[("a.awl", &list)]), &[], "", &["n"]), "?");
}

#[test]
fn an_empty_or_garbled_list_is_not_taken_as_read() {
    assert_eq!(read(&[("a.awl", "")]).gaps(), ["the file is empty"]);
    assert_eq!(
        read(&[("a.awl", &statement_list("\u{1b}[32mA #a; = #q;"))]).gaps(),
        ["Main: expected an instruction"]
    );
}

#[test]
fn the_sources_of_one_controller_make_one_project() {
    let project = project(&[
        (
            "Cpu/PLC data types/Axis.udt",
            "TYPE \"Axis\" \nVERSION : 0.1\nSTRUCT speed : Int; END_STRUCT; END_TYPE",
        ),
        (
            "Cpu/Program blocks/Data.db",
            "DATA_BLOCK \"Data\" VAR x : \"Axis\"; END_VAR BEGIN x.speed := 4; END_DATA_BLOCK",
        ),
        (
            "Cpu/Program blocks/Main.scl",
            "ORGANIZATION_BLOCK \"Main\" BEGIN \"Data\".x.speed += 1; END_ORGANIZATION_BLOCK",
        ),
    ]);
    assert_eq!((project.name.as_str(), project.tasks[0].kind), ("Cpu", TaskKind::Continuous));
    assert_eq!(run(&project, &[], " ", &["Data.x.speed"]), "5 6");
}

#[test]
fn a_protected_block_is_counted_and_named() {
    let block = "<Document><SW.Blocks.FC><AttributeList><Name>Recipe</Name>
        <IsKnowHowProtected>true</IsKnowHowProtected></AttributeList></SW.Blocks.FC></Document>";
    let read = read(&[("a.xml", block)]);
    assert_eq!(read.bodies(), (0, 1));
    assert!(matches!(read.gaps()[..], [gap] if gap.starts_with("Recipe: ") && gap.contains("protected")));
}

#[test]
fn the_hardware_export_gives_firmware_and_addresses() {
    let project = project(&[RACK]);
    let [_, cpu, inputs] = &project.devices[..] else { panic!("{:?}", project.devices) };
    assert_eq!(cpu.catalog.as_deref(), Some("6ES7 516-3FN02-0AB0"));
    assert_eq!(cpu.firmware.as_ref().unwrap().value, "V2.9");
    assert_eq!(cpu.addresses[0].address, "192.0.2.1");
    assert!(cpu.controller.as_ref().unwrap().safety_cpu.as_ref().unwrap().value);
    assert_eq!((inputs.io[0].area, inputs.io[0].start_bit, inputs.io[0].bits), (Area::Input, 32, 16));
}
