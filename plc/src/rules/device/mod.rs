//! The set `device/`: the configuration of controllers and their I/O.
//!
//! Each check answers pass, fail or "not in this export". A failure is a finding, and every answer is in a table.

mod address_conflict;
mod inhibited;
mod keying_off;
mod known_advisory;
mod no_safety_program;
mod open_service;
mod safety_unlocked;
mod unprotected;
mod watchdog_off;

use cordon_findings::{Finding, Rule, Table};

use super::{Check, Subject};
use crate::model::{Controller, Device, Setting};

macro_rules! device_rules {
    ($($rule:ident),+ $(,)?) => {
        pub(super) const CHECKS: &[Check] = &[$(Check { rule: &$rule::RULE, run: |subject| $rule::assess(subject).failures }),+];
        const ASSESSMENTS: &[(&Rule, fn(&Subject) -> Assessment)] = &[$((&$rule::RULE, $rule::assess)),+];
    };
}

device_rules! {
    address_conflict,
    inhibited,
    keying_off,
    known_advisory,
    no_safety_program,
    open_service,
    safety_unlocked,
    unprotected,
    watchdog_off,
}

/// What one check made of the settings that it looked at.
#[derive(Default)]
struct Assessment {
    failures: Vec<Finding>,
    passed: usize,
    /// Settings that the export does not give.
    unknown: usize,
    /// Why the check does not apply, or was not made: a result and its detail.
    excuse: Option<(&'static str, &'static str)>,
}

impl Assessment {
    fn record(&mut self, failure: Option<Finding>) {
        self.passed += usize::from(failure.is_none());
        self.failures.extend(failure);
    }

    /// Judges a switch that should be in the position `wanted`.
    fn expect(
        &mut self,
        setting: &Option<Setting<bool>>,
        wanted: bool,
        failure: impl FnOnce(cordon_findings::Span) -> Finding,
    ) {
        match setting {
            Some(setting) => self.record((setting.value != wanted).then(|| failure(setting.span))),
            None => self.unknown += 1,
        }
    }

    fn answer(&self) -> (&'static str, String) {
        match (self.failures.first(), self.excuse, self.passed) {
            (Some(first), ..) if self.failures.len() == 1 => ("fail", first.message.clone()),
            (Some(first), ..) => ("fail", format!("{}, and {} more", first.message, self.failures.len() - 1)),
            (None, Some((result, detail)), _) => (result, detail.to_owned()),
            (None, None, 0) => ("not in this export", String::new()),
            (None, None, passed) if self.unknown > 0 => {
                ("pass", format!("{passed} checked; {} not in this export", self.unknown))
            }
            (None, None, passed) => ("pass", format!("{passed} checked")),
        }
    }
}

fn devices<'a>(subject: &Subject<'a>) -> &'a [Device] {
    &subject.program.project.devices
}

fn controllers<'a>(subject: &Subject<'a>) -> impl Iterator<Item = (&'a Device, &'a Controller)> {
    devices(subject).iter().filter_map(|device| Some((device, device.controller.as_ref()?)))
}

/// The answer of each selected check, for an export that describes a controller.
pub(super) fn table(subject: &Subject) -> Option<Table> {
    controllers(subject).next().map(drop).or(subject.program.is_whole().then_some(()))?;
    let selected = ASSESSMENTS.iter().filter(|(rule, _)| subject.options.selection.includes(rule));
    let row = |&(rule, assess): &(&Rule, fn(&Subject) -> Assessment)| {
        let (result, detail) = assess(subject).answer();
        vec![rule.id.to_owned(), result.to_owned(), detail]
    };
    let rows: Vec<_> = selected.map(row).collect();
    (!rows.is_empty()).then(|| Table {
        kind: "device-checks".to_owned(),
        title: format!("Device checks: {}", subject.title()),
        columns: ["Check", "Result", "Detail"].map(String::from).to_vec(),
        rows,
    })
}

/// The hardware, for a report's record.
pub(super) fn inventory(subject: &Subject, devices: &[Device]) -> Option<Table> {
    let row = |device: &Device| {
        let addresses: Vec<&str> = device.addresses.iter().map(|it| it.address.as_str()).collect();
        let facts = [
            Some(device.name.to_string()),
            device.parent.map(|parent| devices[parent].name.to_string()),
            device.slot.map(|slot| slot.to_string()),
            device.catalog.clone().or(device.product.clone()),
            device.firmware.as_ref().map(|firmware| firmware.value.clone()),
            Some(addresses.join(", ")),
        ];
        facts.map(Option::unwrap_or_default).to_vec()
    };
    (!devices.is_empty()).then(|| Table {
        kind: "device-inventory".to_owned(),
        title: format!("Device inventory: {}", subject.title()),
        columns: ["Device", "In", "Slot", "Type", "Firmware", "Addresses"].map(String::from).to_vec(),
        rows: devices.iter().map(row).collect(),
    })
}

/// The answer of a safety check where the export says that no controller is a safety model.
fn is_standard_only(subject: &Subject) -> Option<(&'static str, &'static str)> {
    let mut stated = controllers(subject)
        .map(|(_, controller)| controller.safety_cpu.as_ref().map(|safety| safety.value))
        .peekable();
    (stated.peek().is_some() && stated.all(|safety| safety == Some(false)))
        .then_some(("not applicable", "it is no safety controller"))
}
