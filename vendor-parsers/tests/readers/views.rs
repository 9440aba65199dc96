use cordon_vendor_parsers::views::{CallEntry, Inventory, Listing};

use crate::support::*;

#[test]
fn a_listing_numbers_rungs_and_can_show_one_routine() {
    let read = read(&[MIXER_L5X]);
    let listing = |only| Listing::of(&read.projects[0], only, &read.sources).map(|listing| listing.text());
    let all = listing(None).unwrap();
    assert!(all.contains("// rung 0: Seal in\n    Run := (Start OR Run) AND NOT Delay.DN;\n"), "{all}");
    let one = listing(Some("main/count")).unwrap();
    assert!(one.contains("ACTION Count:") && !one.contains("ACTION Cycle:"), "{one}");
    assert_eq!(listing(Some("Nothing")), None);
}

#[test]
fn an_inventory_has_modules_addresses_and_the_call_tree() {
    let read = read(&[MIXER_L5X]);
    let inventory = Inventory::of(&read.projects[0], &read.sources);
    let devices: Vec<_> = inventory
        .devices
        .iter()
        .map(|it| (it.depth, it.name.as_str(), it.firmware.as_deref(), it.slot))
        .collect();
    assert_eq!(devices, [(0, "Mixer", Some("33.11"), Some(0)), (1, "Buttons", Some("3.1"), Some(2))]);
    assert_eq!(inventory.io[0].address, "Local:2:I.Data.0");
    let tree = |calls: &[CallEntry]| {
        calls.iter().map(|call| format!("{} {}", call.depth, call.name)).collect::<Vec<_>>()
    };
    assert_eq!(tree(&inventory.tasks[0].calls), ["0 Main/Cycle", "1 Main/Count"]);
    assert_eq!(tree(&inventory.unscheduled), ["0 Main/Watch"]);
}
