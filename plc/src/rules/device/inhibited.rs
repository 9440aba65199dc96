use cordon_findings::{Finding, Rule, Severity};

use super::{Assessment, devices};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "device/inhibited",
    title: "A module, task or program is switched off",
    explanation: "An inhibited module exchanges no data, and an inhibited task or disabled program does not run, \
        yet all of them still look part of the system. Logic that reads the module sees stale values. \
        Enable it again, or remove it.",
    severity: Severity::Low,
    cwe: &[1164],
    standards: &[],
    default: true,
    hits: &[
        logix!(
            "<Modules><Module Name=\"Inputs\" CatalogNumber=\"1756-IB16\" ParentModule=\"Local\" Inhibited=\"true\"/></Modules>"
        ),
        logix!("<Tasks><Task Name=\"Main\" Type=\"CONTINUOUS\" InhibitTask=\"true\"/></Tasks>"),
    ],
    misses: &[logix!(
        "<Modules><Module Name=\"Inputs\" CatalogNumber=\"1756-IB16\" ParentModule=\"Local\" Inhibited=\"false\"/></Modules>"
    )],
};

pub(super) fn assess(subject: &Subject) -> Assessment {
    let (mut assessment, project) = (Assessment::default(), subject.program.project);
    let finding = |span, what: &str, name: &str| {
        Finding::new(&RULE, span, format!("the {what} `{name}` is switched off"))
            .symbol(name)
            .help("enable it, or remove it")
    };
    for device in devices(subject).iter().filter(|device| device.controller.is_none()) {
        assessment.expect(&device.inhibited, false, |span| finding(span, "module", &device.name));
    }
    let tasks =
        project.tasks.iter().filter(|task| task.inhibited).map(|task| finding(task.span, "task", &task.name));
    let programs =
        project.pous.iter().filter(|pou| pou.disabled).map(|pou| finding(pou.span, "program", &pou.name));
    assessment.failures.extend(tasks.chain(programs).map(|finding| finding.severity(Severity::Medium)));
    assessment
}
