//! The Top 20 Secure PLC Coding Practices, as one checklist for each controller.

use cordon_findings::{Finding, Table};

use super::Subject;
use crate::analysis::Site;
use crate::analysis::words::words;
use crate::ir::ExprKind;
use crate::model::{Role, TaskKind};

enum Test {
    /// By the rules that name the practice as a standard.
    Rules,
    /// By code that uses one of these system values or functions, written in lower case with no marks.
    Uses(&'static [&'static str]),
    /// By a routine or task that the controller runs on this occasion, or else as `Uses`.
    Handler(Role, &'static [&'static str]),
    Modules,
    WritableTags,
    Interfaces,
    /// It depends on the process or the HMI.
    None,
}

const PRACTICES: [(&str, Test); 20] = [
    ("Split the code into modules", Test::Modules),
    (
        "Track the operating mode",
        Test::Uses(&["controllerdevice", "rdsinfo", "plcmode", "opmode", "keyswitch", "runmode", "plcstate"]),
    ),
    ("Keep operating logic in the PLC", Test::None),
    (
        "Count arithmetic error flags",
        Test::Uses(&[
            "sv",
            "sminor",
            "s18",
            "minorfaultbits",
            "minorfaultrecord",
            "geterror",
            "geterrid",
            "checkbounds",
        ]),
    ),
    (
        "Watch a checksum of the code",
        Test::Uses(&[
            "auditvalue",
            "getchecksum",
            "safetysignature",
            "changestodetect",
            "onlinechangecnt",
            "projectcrc",
        ]),
    ),
    ("Validate timer and counter presets", Test::Rules),
    ("Keep opposed signals apart", Test::Rules),
    ("Validate HMI values in the PLC", Test::Rules),
    ("Validate indirect addresses", Test::Rules),
    ("Separate read, write and validated data", Test::WritableTags),
    ("Cross-check instruments", Test::None),
    ("Check inputs against physics", Test::None),
    ("Turn off unused ports and protocols", Test::Rules),
    ("Limit third-party data interfaces", Test::Interfaces),
    (
        "Restart into a safe state",
        Test::Handler(
            Role::Startup,
            &["sfs", "firstscan", "firstcycle", "pfirstrunmode", "pfirstcycle", "initialcall", "s13", "s21"],
        ),
    ),
    (
        "Trend the scan time",
        Test::Uses(&[
            "lastscantime",
            "maxscantime",
            "lastexectime",
            "ob1prevcycle",
            "rtinfo",
            "runtime",
            "sw30",
            "sw31",
        ]),
    ),
    ("Trend the uptime", Test::Uses(&["uptime", "rtm", "powerontime", "poweronhours"])),
    ("Log hard stops", Test::Handler(Role::Fault, &["majorfaultrecord", "faultlog", "getdiag"])),
    (
        "Trend memory use",
        Test::Uses(&["freememory", "memoryusage", "getroutermemory", "fbgetrouterstatusinfo", "meminfo"]),
    ),
    ("Trap missed and false critical alarms", Test::None),
];

pub(super) fn table(subject: &Subject, findings: &[Finding]) -> Option<Table> {
    let runs_device_checks =
        super::device::CHECKS.iter().any(|check| subject.options.selection.includes(check.rule));
    if !subject.program.is_whole() || !runs_device_checks {
        return None;
    }
    let used = system_names(subject);
    let row = |((title, test), number): (&(&str, Test), u32)| {
        let (result, evidence) = match test {
            Test::Rules => by_rules(subject, number, findings),
            Test::Uses(names) => by_use(subject, &used, names),
            Test::Handler(role, names) => handler(subject, *role)
                .map_or_else(|| by_use(subject, &used, names), |name| ("evidence found", name)),
            Test::Modules => ("for review", modules(subject)),
            Test::WritableTags => writable_tags(subject),
            Test::Interfaces => ("for review", interfaces(subject)),
            Test::None => ("not checkable", String::new()),
        };
        vec![number.to_string(), (*title).to_owned(), result.to_owned(), evidence]
    };
    Some(Table {
        kind: "secure-plc-practices".to_owned(),
        title: format!("Top 20 Secure PLC Coding Practices: {}", subject.title()),
        columns: ["No.", "Practice", "Result", "Evidence"].map(String::from).to_vec(),
        rows: PRACTICES.iter().zip(1..).map(row).collect(),
    })
}

fn by_rules(subject: &Subject, number: u32, findings: &[Finding]) -> (&'static str, String) {
    let standard = format!("Secure PLC {number}");
    let rules: Vec<_> = super::rules()
        .iter()
        .filter(|rule| rule.standards.contains(&standard.as_str()) && rule.id != super::properties::RULE.id)
        .collect();
    let counts =
        rules.iter().map(|&&rule| (rule.id, findings.iter().filter(|finding| finding.rule == rule).count()));
    let failed: Vec<_> =
        counts.filter(|&(_, count)| count > 0).map(|(id, count)| format!("{id} ({count})")).collect();
    let mut services = subject
        .program
        .project
        .devices
        .iter()
        .flat_map(|device| &device.controller)
        .flat_map(|cpu| &cpu.services);
    if !failed.is_empty() {
        ("fail", failed.join(", "))
    } else if !rules.iter().all(|rule| subject.options.selection.includes(rule)) {
        ("not checked", "its rules were not selected".to_owned())
    } else if rules.iter().all(|rule| rule.id.starts_with("device/")) && services.next().is_none() {
        ("not in this export", String::new())
    } else {
        (
            "no finding",
            if subject.sees_everything() { String::new() } else { "some code could not be read".to_owned() },
        )
    }
}

/// The names that code reads or calls, each in lower case with no marks, with a statement that uses it.
fn system_names<'a>(subject: &Subject<'a>) -> rustc_hash::FxHashMap<crate::model::Name, Site<'a>> {
    let mut names = rustc_hash::FxHashMap::default();
    subject.for_each_expression(|site, expr| {
        let name = match (&expr.kind, expr.syntax.map(|syntax| &syntax.kind)) {
            (ExprKind::Call(call), _) => &call.name,
            (ExprKind::Place(place), _) => place.field().unwrap_or(&subject.program[place.root].name),
            // The class and attribute of a `GSV`.
            (ExprKind::Unknown(_), Some(crate::model::ExprKind::Name(name, _))) => name,
            _ => return,
        };
        if !names.contains_key(name) {
            names.insert(name.clone(), site);
        }
    });
    names
}

fn by_use(
    subject: &Subject,
    used: &rustc_hash::FxHashMap<crate::model::Name, Site>,
    wanted: &[&str],
) -> (&'static str, String) {
    // A short name counts only as the controller spells it, with its `S:` or `%`.
    let matches = |name: &str, word: &str| {
        let letters =
            || name.bytes().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase());
        letters().eq(word.bytes()) && (word.len() > 4 || name.contains([':', '%']) || word == "rtm")
    };
    let found = used
        .iter()
        .filter(|(name, _)| wanted.iter().any(|word| matches(name, word)))
        .min_by_key(|(name, _)| *name);
    found.map_or(("no evidence", String::new()), |(name, &site)| {
        ("evidence found", format!("`{name}` in {}", subject.symbol(site)))
    })
}

fn handler(subject: &Subject, role: Role) -> Option<String> {
    let program = subject.program;
    let kind = if role == Role::Startup { TaskKind::Startup } else { TaskKind::Fault };
    let task = program.project.tasks.iter().find(|task| task.kind == kind && !task.calls.is_empty());
    let handles = |&routine: &crate::ir::RoutineId| {
        let pou = program[program[routine].pou].decl;
        pou.kind == crate::model::PouKind::Program
            && (program[routine].role() == role || pou.role == role)
            && !program[routine].code.is_empty()
    };
    task.map(|task| format!("task {}", task.name))
        .or_else(|| program.source_routines().find(handles).map(|routine| program.symbol(routine, None)))
}

fn modules(subject: &Subject) -> String {
    let program = subject.program;
    let Some(largest) = program.source_routines().max_by_key(|&routine| program[routine].size) else {
        return "no code".to_owned();
    };
    let (count, name) = (program.source_routines().count(), program.symbol(largest, None));
    format!("{count} routines; the largest is {name}, with {} statements", program[largest].size)
}

fn writable_tags(subject: &Subject) -> (&'static str, String) {
    let access: Vec<_> = subject
        .program
        .vars
        .iter()
        .filter(|var| !matches!(var.owner, crate::ir::Owner::Record(_)))
        .filter_map(|var| var.decl?.access)
        .collect();
    let writable = access.iter().filter(|&&access| access == crate::model::Access::ReadWrite).count();
    match access.len() {
        0 => ("not in this export", String::new()),
        total => ("for review", format!("{writable} of {total} tags can be written from outside")),
    }
}

fn interfaces(subject: &Subject) -> String {
    const PROTOCOLS: &[&str] = &[
        "msg", "modbus", "mb", "put", "get", "tsend", "trcv", "adsread", "adswrite", "mqtt", "socket", "http",
    ];
    let is_message = |site: &&crate::analysis::CallSite| {
        site.call.target == crate::ir::Target::Foreign
            && words(&site.call.name).iter().any(|word| PROTOCOLS.contains(&word.as_str()))
    };
    format!(
        "{} calls that send or receive messages",
        subject.uses.call_sites.iter().filter(is_message).count()
    )
}
