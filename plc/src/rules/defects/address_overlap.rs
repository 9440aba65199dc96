use cordon_findings::{Finding, Rule, Severity};

use crate::analysis::storage;
use crate::ir::{Ty, VarId};
use crate::model::Device;
use crate::rules::Subject;

pub static RULE: Rule = Rule {
    id: "plc/address-overlap",
    title: "Two located variables or modules share storage",
    explanation: "Two variables, or two I/O modules, are placed at addresses that overlap. Writing one silently \
        changes the other. Give each its own address, or declare one as an alias if two names are meant.",
    severity: Severity::High,
    cwe: &[1260],
    standards: &["PLCopen CP4", "CODESYS SA0028"],
    default: true,
    hits: &[
        controller!(
            "VAR pump AT %QX0.1 : BOOL; valve AT %QX0.1 : BOOL; END_VAR",
            "pump := TRUE; valve := FALSE;"
        ),
        controller!("VAR speed AT %MW0 : INT; mode AT %MB1 : BYTE; END_VAR", "speed := 5;"),
        diagram!(localVars { go: "BOOL", pump: "BOOL" at "%QX0.1", valve: "BOOL" at "%QX0.1" };
            store!(1: "go" => "pump"),
            store!(2: "NOT go" => "valve")
        ),
    ],
    misses: &[
        controller!("VAR sensor AT %IX0.1 : BOOL; valve AT %QX0.1 : BOOL; END_VAR", "valve := sensor;"),
        controller!("VAR inputs AT %IB0 : BYTE; start AT %IX0.1 : BOOL; END_VAR", ";"),
        diagram!(localVars { go: "BOOL", pump: "BOOL" at "%QX0.1", valve: "BOOL" at "%QX0.2" };
            store!(1: "go" => "pump"),
            store!(2: "NOT go" => "valve")
        ),
    ],
};

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut pairs = storage::overlaps(subject.program);
    pairs.retain(|&(first, second)| {
        [first, second]
            .iter()
            .all(|&var| subject.program.own_declaration(var).is_some_and(|decl| decl.alias.is_none()))
    });
    pairs.retain(|&(first, second)| !is_view(subject, first, second) && !is_view(subject, second, first));
    pairs.sort_by_key(|&(first, second)| (second, first));
    pairs.dedup_by_key(|(_, second)| *second);
    let mut findings: Vec<_> =
        pairs.into_iter().filter_map(|(first, second)| variables(subject, first, second)).collect();
    modules(&subject.program.project.devices, &mut findings);
    findings
}

fn is_written(subject: &Subject, var: VarId) -> bool {
    subject.uses.of_variable(var).iter().any(|access| access.writes())
}

/// A word of flags and a name for one part of it are two views of one value.
fn is_view(subject: &Subject, whole: VarId, part: VarId) -> bool {
    let program = subject.program;
    let extents = storage::extent(program, whole).zip(storage::extent(program, part));
    let within = extents.is_some_and(|(whole, part)| {
        whole != part && whole.bits.start <= part.bits.start && part.bits.end <= whole.bits.end
    });
    within
        && matches!(program[whole].ty.innermost(), Ty::Int(int) if int.pattern)
        && !(is_written(subject, whole) && is_written(subject, part))
}

fn variables(subject: &Subject, first: VarId, second: VarId) -> Option<Finding> {
    let (earlier, later) = (&subject.program[first], &subject.program[second]);
    let (here, there) = (later.address.as_ref()?, earlier.address.as_ref()?);
    let message = format!("`{}` at {here} shares storage with `{}` at {there}", later.name, earlier.name);
    let certain = is_written(subject, first) && is_written(subject, second);
    let finding =
        subject.finding_on(&RULE, second, message)?.related(earlier.decl?.span, "the other is declared here");
    Some(
        finding
            .severity(if certain { Severity::High } else { Severity::Medium })
            .help(format!("move `{}` to a free address", later.name)),
    )
}

fn modules(devices: &[Device], findings: &mut Vec<Finding>) {
    // Each controller has a process image of its own, and the model does not say whose a remote module is.
    let alone = devices.iter().filter(|device| device.controller.is_some()).count() <= 1;
    let station = |device: usize| {
        std::iter::successors(Some(device), |&it| devices[it].parent).take(devices.len()).last()
    };
    let mut ranges: Vec<_> = (0..devices.len())
        .flat_map(|index| {
            devices[index]
                .io
                .iter()
                .map(move |range| ((station(index).filter(|_| !alone), range.area), range, index))
        })
        .collect();
    ranges.sort_by_key(|&(image, range, _)| (image, range.start_bit));
    for pair in ranges.windows(2) {
        let [(image, first, owner), (next_image, second, next_owner)] = pair else { continue };
        if image == next_image
            && owner != next_owner
            && second.bits > 0
            && second.start_bit < first.start_bit + first.bits
        {
            let (name, other) = (&devices[*next_owner].name, &devices[*owner].name);
            let message = format!(
                "the modules `{name}` and `{other}` share I/O addresses from byte {}",
                second.start_bit / 8
            );
            findings.push(
                Finding::new(&RULE, second.span, message)
                    .symbol(name.as_str())
                    .related(first.span, "the other module's range"),
            );
        }
    }
}
