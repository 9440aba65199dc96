//! Breaks a project into the named things that are compared, each as lines of text.

use std::hash::BuildHasher;

use cordon_findings::{Sources, Span};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Kind;
use crate::model::{
    Body, BodyState, Device, Dialect, Expr, ExprKind, Member, Origin, Pou, Project, Role, Section, Setting,
    Stmt, StmtKind, Task, Variable,
};
use crate::{ir, print};

pub struct Item {
    pub kind: Kind,
    pub symbol: String,
    pub span: Span,
    pub lines: Vec<Line>,
    pub rungs: Vec<Item>,
}

pub struct Line {
    pub text: String,
    /// What is compared.
    pub key: String,
}

impl Item {
    fn new(kind: Kind, symbol: impl ToString, span: Span, lines: impl IntoIterator<Item = String>) -> Self {
        let mut helpers = FxHashMap::default();
        let lines =
            lines.into_iter().map(|text| Line { key: canonical(&text, &mut helpers), text }).collect();
        Self { kind, symbol: symbol.to_string(), span, lines, rungs: Vec::new() }
    }
}

/// Folds letter case outside strings, and numbers the readers' helper variables in the order of their use.
fn canonical(line: &str, helpers: &mut FxHashMap<String, usize>) -> String {
    let (mut key, mut quote, mut escaped) = (String::with_capacity(line.len()), None, false);
    for piece in line.trim_start().split_inclusive(|letter: char| !letter.is_alphanumeric() && letter != '_')
    {
        let word = piece.trim_end_matches(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let number = word
            .strip_prefix("_t")
            .or(word.strip_prefix("_edge"))
            .filter(|number| number.parse::<u32>().is_ok());
        match (quote, number) {
            (Some(_), _) => key.push_str(piece),
            (None, None) => key.extend(piece.chars().flat_map(char::to_lowercase)),
            (None, Some(_)) => {
                let next = helpers.len();
                key +=
                    &format!("#{}{}", helpers.entry(word.to_owned()).or_insert(next), &piece[word.len()..]);
            }
        }
        let literal = escaped && word.is_empty();
        if piece.ends_with('\'') && !literal {
            quote = quote.xor(Some(()));
        }
        escaped = piece.ends_with('$') && !literal;
    }
    key
}

/// The lines of printed code, without its comments.
fn code_lines(text: &str) -> impl Iterator<Item = String> {
    text.lines()
        .filter(|line| {
            !line.trim().is_empty()
                && !line.trim_start().starts_with("//")
                && !line.trim_start().starts_with("(*")
        })
        .map(str::to_owned)
}

pub fn of(project: &Project, sources: &Sources) -> Vec<Item> {
    let mut items: Vec<Item> =
        project.devices.iter().map(|it| device(it, project)).chain(project.tasks.iter().map(task)).collect();
    for decl in &project.types {
        let initial = decl.initial.iter().map(|initial| format!(":= {}", print::value(initial)));
        items.push(Item::new(
            Kind::Type,
            &decl.name,
            decl.span,
            code_lines(&print::ty(&decl.ty)).chain(initial),
        ));
    }
    for global in &project.globals {
        tag(
            global,
            global.list.as_deref().filter(|_| project.dialect != Dialect::Siemens).unwrap_or_default(),
            project.dialect,
            &mut items,
        );
    }
    for pou in &project.pous {
        items.push(header(pou, sources));
        pou.variables.iter().for_each(|variable| tag(variable, &pou.name, project.dialect, &mut items));
        items.extend(pou.body.iter().map(|body| routine(pou, None, Some(body), sources)));
        for member in &pou.members {
            items.push(routine(pou, Some(member), member.body.as_ref(), sources));
            let scope = ir::symbol(pou, Some(member), None);
            member.variables.iter().for_each(|variable| tag(variable, &scope, project.dialect, &mut items));
        }
    }
    items
}

fn flags<const N: usize>(flags: [(bool, &str); N]) -> impl Iterator<Item = String> {
    flags.into_iter().filter(|&(set, _)| set).map(|(_, word)| word.to_owned())
}

fn stated(name: &str, value: Option<impl std::fmt::Display>) -> Option<String> {
    value.map(|value| format!("{name}: {value}"))
}

fn device(device: &Device, project: &Project) -> Item {
    let switch =
        |name, setting: &Option<Setting<bool>>| stated(name, setting.as_ref().map(|setting| setting.value));
    let mut lines = vec![
        stated("catalogue number", device.catalog.as_ref()),
        stated("firmware", device.firmware.as_ref().map(|firmware| &firmware.value)),
        stated(
            "parent",
            device.parent.and_then(|parent| project.devices.get(parent)).map(|parent| &parent.name),
        ),
        stated("slot", device.slot),
        switch("inhibited", &device.inhibited),
        switch("keyed", &device.keyed),
        switch("faults the controller", &device.faults_controller),
    ];
    lines.extend(device.addresses.iter().map(|address| stated("address", Some(&address.address))));
    lines.extend(
        device.io.iter().map(|io| Some(format!("{:?}: {} bits from bit {}", io.area, io.bits, io.start_bit))),
    );
    if let Some(cpu) = &device.controller {
        lines.extend([
            switch("protected", &cpu.protected),
            switch("safety locked", &cpu.safety_locked),
            switch("safety signed", &cpu.safety_signed),
        ]);
        lines.extend(cpu.services.iter().map(|service| stated(&service.name, Some(service.enabled.value))));
    }
    Item::new(Kind::Device, &device.name, device.span, lines.into_iter().flatten())
}

fn task(task: &Task) -> Item {
    let time = |name, time: Option<std::time::Duration>| stated(name, time.map(|time| format!("{time:?}")));
    let settings = [
        Some(format!("{:?}", task.kind)),
        time("interval", task.interval),
        stated("priority", task.priority),
        time("watchdog", task.watchdog),
        stated("trigger", task.trigger.as_ref()),
    ];
    let calls = task.calls.iter().map(|call| {
        let connections: String = call
            .connections
            .iter()
            .map(|(name, value)| format!(", {name} := {}", print::value(value)))
            .collect();
        format!("runs {}{connections}", call.pou)
    });
    let lines = settings
        .into_iter()
        .flatten()
        .chain(flags([
            (task.inhibited, "inhibited"),
            (task.holds_outputs, "output updates disabled"),
            (task.safety, "safety"),
        ]))
        .chain(calls);
    Item::new(Kind::Task, &task.name, task.span, lines)
}

fn tag(variable: &Variable, scope: &str, dialect: Dialect, items: &mut Vec<Item>) {
    if variable.generated {
        return;
    }
    let symbol =
        if scope.is_empty() { variable.name.to_string() } else { format!("{scope}.{}", variable.name) };
    let declaration = print::variable(&Variable { initial: None, comment: None, ..variable.clone() });
    let mut lines: Vec<String> = code_lines(&declaration).collect();
    lines.extend(flags([
        (variable.constant, "constant"),
        (variable.retain, "retained"),
        (variable.safety, "safety"),
        (variable.required, "required"),
    ]));
    lines.extend(stated(
        "section",
        Some(variable.section)
            .filter(|it| !matches!(it, Section::Local | Section::Global))
            .map(|it| format!("{it:?}")),
    ));
    lines.extend(stated("external access", variable.access.map(|access| format!("{access:?}"))));
    lines.extend(stated("mapped", variable.mapped.map(|area| format!("{area:?}"))));
    lines.extend(stated("copied from", variable.standard_source.as_ref()));
    lines.extend(variable.forces.iter().map(|force| format!("force: {}", force.description)));
    lines.extend(
        variable
            .pragmas
            .iter()
            .filter(|pragma| pragma.text.contains("TcLinkTo"))
            .map(|pragma| pragma.text.clone()),
    );
    let mut values = Vec::new();
    variable.initial.iter().for_each(|initial| flatten(variable.name.to_string(), initial, &mut values));
    // A Logix export holds live values. Only constants, presets and an instruction's defaults are design.
    let designed = dialect != Dialect::Rockwell
        || variable.constant
        || matches!(variable.section, Section::Input | Section::Output);
    let (design, live): (Vec<_>, Vec<_>) =
        values.into_iter().partition(|value| designed || value.contains(".PRE := "));
    items.push(Item::new(Kind::Tag, &symbol, variable.span, lines.into_iter().chain(design)));
    items.push(Item::new(Kind::Value, symbol, variable.span, live));
}

/// One line for each elementary part of a value.
fn flatten(path: String, value: &Expr, lines: &mut Vec<String>) {
    match &value.kind {
        ExprKind::Struct(fields) => {
            fields.iter().for_each(|(name, value)| flatten(format!("{path}.{name}"), value, lines))
        }
        ExprKind::Array(items) if items.iter().all(|(count, _)| count.is_none()) => items
            .iter()
            .enumerate()
            .for_each(|(at, (_, value))| flatten(format!("{path}[{at}]"), value, lines)),
        _ => lines.push(format!("{path} := {}", print::value(value))),
    }
}

fn signature(
    variables: &[Variable],
    result: Option<&crate::model::Type>,
    role: Role,
) -> impl Iterator<Item = String> {
    // The order of parameters matters to a call that gives them by position.
    let parameters: Vec<_> = variables
        .iter()
        .filter(|it| matches!(it.section, Section::Input | Section::Output | Section::InOut))
        .map(|it| it.name.as_str())
        .collect();
    let parameters = stated("parameters", Some(parameters.join(", ")).filter(|list| !list.is_empty()));
    [
        parameters,
        stated("result", result.map(print::ty)),
        stated("role", (role != Role::None).then(|| format!("{role:?}"))),
    ]
    .into_iter()
    .flatten()
}

fn header(pou: &Pou, sources: &Sources) -> Item {
    let mut lines = vec![format!("{:?}", pou.kind)];
    lines.extend(
        stated("extends", pou.extends.as_ref())
            .into_iter()
            .chain(pou.implements.iter().map(|name| format!("implements: {name}"))),
    );
    lines.extend(signature(&pou.variables, pou.result.as_ref(), pou.role));
    lines.extend(flags([
        (pou.disabled, "disabled"),
        (pou.safety, "safety"),
        (pou.origin == Origin::Library, "code not in the export"),
    ]));
    let sections: Vec<_> = pou
        .members
        .iter()
        .filter(|member| member.role == Role::Main)
        .map(|member| member.name.as_str())
        .collect();
    lines.extend(stated("runs", Some(sections.join(", ")).filter(|list| !list.is_empty())));
    lines.extend((pou.origin == Origin::Protected).then(|| fingerprint(sources, pou.span)));
    Item::new(Kind::Pou, &pou.name, pou.span, lines)
}

/// Stands for code that was not read, so that a change in its text still shows.
fn fingerprint(sources: &Sources, span: Span) -> String {
    let words: Vec<_> = sources.slice(span).split_whitespace().collect();
    format!("unread text, fingerprint {:016x}", FxBuildHasher.hash_one(words))
}

fn routine(pou: &Pou, member: Option<&Member>, body: Option<&Body>, sources: &Sources) -> Item {
    let mut lines: Vec<String> =
        member.into_iter().flat_map(|it| signature(&it.variables, it.result.as_ref(), it.role)).collect();
    let mut rungs = Vec::new();
    for stmt in body.map_or(&[][..], |body| &body.statements) {
        match &stmt.kind {
            StmtKind::Rung(rung) => {
                let edit = stated("online edit", rung.edit.map(|edit| format!("{edit:?}")));
                let code: Vec<_> = code_lines(&print::statements(&rung.body)).chain(edit).collect();
                rungs
                    .extend((!code.is_empty()).then(|| {
                        Item::new(Kind::Rung, ir::symbol(pou, member, Some(rung)), stmt.span, code)
                    }));
            }
            _ => lines.extend(code_lines(&print::statements(std::slice::from_ref::<Stmt>(stmt)))),
        }
    }
    if let Some(body) = body {
        lines
            .extend(body.chart.iter().flat_map(|chart| code_lines(&print::chart(chart)).collect::<Vec<_>>()));
        lines.extend(body.pending_edit.map(|span| format!("online edit: {}", fingerprint(sources, span))));
        lines.extend((body.state != BodyState::Read).then(|| fingerprint(sources, body.span)));
    }
    let span = member.map_or(pou.span, |member| member.span);
    Item { rungs, ..Item::new(Kind::Routine, ir::symbol(pou, member, None), span, lines) }
}
