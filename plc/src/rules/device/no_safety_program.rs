use cordon_findings::{Finding, Rule, Severity};

use super::{Assessment, controllers, is_standard_only};
use crate::model::{BodyState, Origin, Pou};
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "device/no-safety-program",
    title: "A safety controller runs no safety logic",
    explanation: "The controller is a safety model, but its project holds no safety logic. Any safety function is \
        then done by standard logic, with none of the integrity that the hardware suggests. Move those \
        functions into the safety task, or record that there are none.",
    severity: Severity::Medium,
    cwe: &[693],
    standards: &[],
    default: true,
    hits: &[cordon_findings::Example::new(
        "example.L5X",
        "<RSLogix5000Content TargetType=\"Controller\"><Controller Name=\"Plant\" ProcessorType=\"1756-L83ES\"><Tasks><Task Name=\"Main\" Type=\"CONTINUOUS\"/></Tasks></Controller></RSLogix5000Content>",
    )],
    misses: &[ladder!({Go: BOOL, Fan: BOOL}, "XIC(Go)OTE(Fan);")],
};

pub(super) fn assess(subject: &Subject) -> Assessment {
    let (mut assessment, project) =
        (Assessment { excuse: is_standard_only(subject), ..Assessment::default() }, subject.program.project);
    let has_code = |pou: &Pou| {
        pou.origin == Origin::Protected
            || pou.bodies().any(|body| !body.statements.is_empty() || body.state != BodyState::Read)
    };
    let in_safety_task = |pou: &Pou| {
        project.tasks.iter().any(|task| task.safety && task.calls.iter().any(|call| call.pou == pou.name))
    };
    let has_safety_logic =
        project.pous.iter().any(|pou| (pou.safety || in_safety_task(pou)) && has_code(pou));
    for (device, controller) in controllers(subject).filter(|_| subject.program.is_whole()) {
        if let Some(safety) = controller.safety_cpu.as_ref().filter(|safety| safety.value) {
            let finding = Finding::new(
                &RULE,
                safety.span,
                format!("`{}` is a safety controller with no safety logic", device.name),
            );
            assessment.record((!has_safety_logic).then(|| finding.symbol(device.name.as_str())));
        }
    }
    assessment
}
