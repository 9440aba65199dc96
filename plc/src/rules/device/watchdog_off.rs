use cordon_findings::{Finding, Rule, Severity};

use crate::rules::Subject;
use std::time::Duration;

pub static RULE: Rule = Rule {
    id: "device/watchdog-off",
    title: "A task has no working watchdog",
    explanation: "With its watchdog off, or set to many seconds, a task that hangs leaves the outputs as they are \
        and nothing stops the plant. Set a watchdog a little above the longest scan.",
    severity: Severity::Medium,
    cwe: &[754],
    standards: &["Secure PLC 16"],
    default: true,
    hits: &[logix!(
        "<Tasks><Task Name=\"Main\" Type=\"CONTINUOUS\" Priority=\"10\" Watchdog=\"2000000\"/></Tasks>"
    )],
    misses: &[logix!(
        "<Tasks><Task Name=\"Main\" Type=\"CONTINUOUS\" Priority=\"10\" Watchdog=\"500\"/></Tasks>"
    )],
};

use super::Assessment;
use crate::model::{Setting, TaskKind};

/// A longer watchdog protects no machine.
const LONGEST: Duration = Duration::from_secs(10);

pub(super) fn assess(subject: &Subject) -> Assessment {
    let (mut assessment, tasks) = (Assessment::default(), &subject.program.project.tasks);
    for task in tasks
        .iter()
        .filter(|task| !task.inhibited && matches!(task.kind, TaskKind::Continuous | TaskKind::Periodic))
    {
        let longest = LONGEST.max(task.interval.unwrap_or_default().saturating_mul(3));
        let working =
            task.watchdog.map(|limit| Setting::new(!limit.is_zero() && limit <= longest, task.span));
        assessment.expect(&working, true, |span| {
            let state = task
                .watchdog
                .filter(|limit| !limit.is_zero())
                .map_or("off".to_owned(), |limit| format!("{} s", limit.as_secs()));
            let finding =
                Finding::new(&RULE, span, format!("the watchdog of the task `{}` is {state}", task.name));
            finding.symbol(task.name.as_str()).help("set it a little above the longest scan")
        });
    }
    assessment
}
