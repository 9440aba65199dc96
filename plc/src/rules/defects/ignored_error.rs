use cordon_findings::{Finding, Rule, Severity};

use crate::rules::Subject;
use rustc_hash::{FxHashMap, FxHashSet};

pub static RULE: Rule = Rule {
    id: "plc/ignored-error",
    title: "A block's error output is never read",
    explanation: "A block reports failure through an output that the logic never looks at. When the move, message \
        or file access fails, the program carries on as if it had worked, or waits for ever for it to \
        finish. Read the error output, and react to it.",
    severity: Severity::Low,
    cwe: &[252],
    standards: &["PLCopen CP7", "CODESYS SA0009"],
    default: true,
    hits: &[
        st!(
            "FUNCTION_BLOCK Send VAR_OUTPUT Done, Error : BOOL; END_VAR Error := NOT Done; END_FUNCTION_BLOCK",
            "PROGRAM Main VAR send : Send; sent : BOOL; END_VAR send(Done => sent); END_PROGRAM"
        ),
        block!("VAR home : MC_Home; homed : BOOL; END_VAR", "home(Execute := TRUE);", "homed := home.Done;"),
        ladder!({Go: BOOL, Poll: MESSAGE}, "XIC(Go)MSG(Poll);"),
    ],
    misses: &[
        block!("VAR home : MC_Home; failed : BOOL; END_VAR", "home(Execute := TRUE, Error => failed);"),
        ladder!({Go: BOOL, Poll: MESSAGE, Lost: BOOL}, "XIC(Go)MSG(Poll);", "XIC(Poll.ER)OTE(Lost);"),
    ],
};

use crate::analysis::words::words;
use crate::analysis::{AccessKind, CallSite};
use crate::ir::{Expr, Mode, Target, Ty};
use crate::model::Section;

/// The families of library blocks that all have an error output.
const FALLIBLE: &[&str] = &[
    "MC_",
    "SMC_",
    "FB_FILE",
    "FB_SOCKET",
    "FB_MB",
    "ADSREAD",
    "ADSWRITE",
    "ADSRDWRT",
    "MB_CLIENT",
    "MB_MASTER",
    "TSEND",
    "TRCV",
    "TCON",
];

fn names_error(name: &str) -> bool {
    words(name)
        .iter()
        .any(|word| word.starts_with("err") || matches!(word.as_str(), "er" | "exerr" | "status"))
}

pub fn check(subject: &Subject) -> Vec<Finding> {
    let (mut calls, mut handled) = (Vec::new(), FxHashSet::default());
    let mut outputs = FxHashMap::default();
    for site in &subject.uses.call_sites {
        let Some(instance) = instance_of(site) else { continue };
        let connected = |arg: &crate::ir::Arg| {
            arg.mode != Mode::In && arg.name.as_ref().is_some_and(|name| names_error(name))
        };
        let output =
            outputs.entry(instance.key).or_insert_with(|| error_output(subject, site, instance)).clone();
        if site.call.args.iter().any(connected) {
            handled.insert(instance.key);
        }
        calls.extend(output.map(|output| (site, instance, output)));
    }
    calls.retain(|(_, instance, _)| handled.insert(instance.key) && !may_be_read(subject, instance));
    let finding = |(site, instance, output): (&CallSite, &Expr, String)| {
        let finding = subject.finding(
            &RULE,
            site.site,
            instance.span,
            format!("nothing reads the error output of `{instance}`"),
        );
        finding.help(format!("test `{instance}.{output}` after the call"))
    };
    calls.into_iter().map(finding).collect()
}

fn instance_of<'a>(site: &CallSite<'a>) -> Option<&'a Expr<'a>> {
    match (&site.call.args[..], site.call.target) {
        ([message], Target::Foreign) if site.call.name.is("MSG") => Some(&message.value),
        (_, Target::Member { .. }) => None,
        _ => site.call.instance.as_ref(),
    }
}

fn error_output(subject: &Subject, site: &CallSite, instance: &Expr) -> Option<String> {
    let program = subject.program;
    match &instance.ty {
        _ if site.call.name.is("MSG") => Some("ER".to_owned()),
        Ty::Foreign(name) => {
            let name = name.rsplit('.').next()?.to_ascii_uppercase();
            let beckhoff =
                name.starts_with("FB_").then_some("bError").or(name.starts_with("ADS").then_some("ERR"));
            FALLIBLE
                .iter()
                .any(|family| name.starts_with(family))
                .then(|| beckhoff.unwrap_or("Error").to_owned())
        }
        Ty::Block(pou) => program.lineage(*pou).flat_map(|pou| &program[pou].vars).find_map(|&id| {
            let var = &program[id];
            let is_flag = var.section == Section::Output && var.ty == Ty::Bool;
            let named = || {
                words(&var.name).last().is_some_and(|word| matches!(word.as_str(), "error" | "err"))
                    && words(&var.name).len() <= 2
            };
            let set = || {
                !program.is_source(*pou)
                    || subject
                        .uses
                        .of_variable(id)
                        .iter()
                        .any(|access| access.may_write() && access.stored_truth() != Some(false))
            };
            (is_flag && named() && set()).then(|| var.name.to_string())
        }),
        _ => None,
    }
}

fn may_be_read(subject: &Subject, instance: &Expr) -> bool {
    let Some(place) = instance.place() else { return true };
    let var = &subject.program[place.root];
    let reads_error = |access: &&crate::analysis::Access| match access.place.path.get(place.path.len()) {
        Some(crate::ir::Selector::Field(name, _)) => names_error(name),
        _ => {
            access.kind != AccessKind::Invoke
                && access.site.stmt.span != instance.span
                && !std::ptr::eq(access.expr, instance)
        }
    };
    var.is_parameter()
        || !subject.sees_all_writers(place.root)
        || subject.uses.touching(subject.program, place).iter().any(reads_error)
}
