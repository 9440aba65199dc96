use cordon_findings::{Finding, Rule, Severity};

use crate::rules::Subject;
use cordon_findings::Span;

pub static RULE: Rule = Rule {
    id: "plc/hardcoded-credential",
    title: "A password or key is written in the code",
    explanation: "Anyone who has the export, or can upload the program, can read a password or key that stands in \
        the code, and it cannot be changed without a download. Keep it in protected, retained data that \
        is set at commissioning, and change this one. The report masks the value.",
    severity: Severity::High,
    cwe: &[798],
    standards: &[],
    default: true,
    hits: &[
        block!("VAR ftpPassword : STRING := 'plant2024'; END_VAR", ";"),
        block!(
            "VAR_INPUT enteredPin : INT; END_VAR VAR_OUTPUT unlocked : BOOL; END_VAR",
            "unlocked := enteredPin = 4711;"
        ),
        block!("VAR url : STRING; END_VAR", "url := 'ftp://service:plant2024@historian/logs';"),
        ladder!({Password: DINT, Unlocked: BOOL}, "EQU(Password,4711)OTE(Unlocked);"),
    ],
    misses: &[
        block!("VAR passwordPrompt : STRING := 'Enter the password:'; password : STRING := ''; END_VAR", ";"),
        ladder!({PasswordTries: DINT, Locked: BOOL}, "EQU(PasswordTries,100)OTE(Locked);"),
    ],
};

use crate::analysis::Site;
use crate::analysis::words::words;
use crate::ir::{Expr, ExprKind, Value, VarId};
use crate::model::{self, BinaryOp};

const SECRETS: &[&str] = &[
    "password",
    "passwd",
    "pwd",
    "pw",
    "passphrase",
    "passcode",
    "passwort",
    "kennwort",
    "secret",
    "apikey",
    "pincode",
    "psk",
];
const KEY_KINDS: &[&str] =
    &["api", "access", "auth", "private", "secret", "shared", "encryption", "aes", "bearer"];
/// Words that make a name one of something about the secret.
const ABOUT: &[&str] = &[
    "prompt", "label", "msg", "message", "text", "title", "hint", "len", "length", "size", "min", "max",
    "tries", "attempts", "count", "timeout", "time", "timer", "level", "state", "status", "error", "err",
    "file", "path", "mask", "id", "name", "screen",
];

pub fn check(subject: &Subject) -> Vec<Finding> {
    let mut findings: Vec<_> =
        subject.program.var_ids().flat_map(|var| initial_values(subject, var)).collect();
    let mut report = |site: Site, name: &dyn Fn() -> String, value: &Expr| {
        if let ExprKind::Const { value: constant, named: false } = &value.kind
            && is_secret(name, constant)
        {
            findings.push(masked(subject.finding(&RULE, site, value.span, message(&name())), value.span));
        }
    };
    let leaf_name = |expr: &Expr| {
        expr.place().map(|place| place.field().unwrap_or(&subject.program[place.leaf()].name).to_string())
    };
    for access in &subject.uses.accesses {
        access
            .value
            .into_iter()
            .for_each(|value| report(access.site, &|| leaf_name(access.expr).unwrap_or_default(), value));
    }
    subject.for_each_expression(|site, expr| match &expr.kind {
        ExprKind::Binary(BinaryOp::Eq | BinaryOp::Ne, left, right) => {
            report(site, &|| leaf_name(left).unwrap_or_default(), right);
            report(site, &|| leaf_name(right).unwrap_or_default(), left);
        }
        ExprKind::Call(call) => call.args.iter().for_each(|arg| {
            report(site, &|| arg.name.as_ref().unwrap_or(&call.name).to_string(), &arg.value)
        }),
        _ => {}
    });
    findings
}

fn initial_values(subject: &Subject, var: VarId) -> Vec<Finding> {
    let Some(decl) = subject.program.own_declaration(var) else { return Vec::new() };
    let (mut pending, mut findings): (Vec<_>, _) =
        (decl.initial.iter().map(|value| (&decl.name, value)).collect(), Vec::new());
    while let Some((name, value)) = pending.pop() {
        match &value.kind {
            model::ExprKind::Struct(fields) => {
                pending.extend(fields.iter().map(|(name, value)| (name, value)))
            }
            model::ExprKind::Array(items) => pending.extend(items.iter().map(|(_, item)| (name, item))),
            model::ExprKind::Literal(literal)
                if is_secret(&|| name.to_string(), &Value::of_literal(literal).0) =>
            {
                let finding = subject.finding_on(&RULE, var, message(name));
                findings.extend(
                    finding.map(|finding| masked(Finding { span: value.span, ..finding }, value.span)),
                );
            }
            _ => {}
        }
    }
    findings
}

fn message(name: &str) -> String {
    format!("a credential for `{name}` stands in the code")
}

fn masked(finding: Finding, secret: Span) -> Finding {
    finding.secret(secret).help("read it from protected data that is set at commissioning, and change it")
}

fn is_secret(name: &dyn Fn() -> String, value: &Value) -> bool {
    let is_code = match value {
        Value::Text(text) if holds_login(text) => return true,
        Value::Text(text)
            if text.len() >= 3
                && !text.ends_with([':', '?'])
                && text.split(' ').count() < 3
                && !text.chars().all(|c| c == '*' || c == ' ') =>
        {
            false
        }
        Value::Int(100..) => true,
        _ => return false,
    };
    let words = words(&name());
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    // `pw` is also a pulse width, and a `pin` a connector's.
    let named = if is_code {
        has(SECRETS) && !has(&["pw"]) || has(&["pin"]) && matches!(value, Value::Int(1000..))
    } else {
        has(SECRETS)
            || has(&["pin", "pass"])
            || has(&["key", "token"]) && has(KEY_KINDS)
            || words.ends_with(&["pass".into(), "word".into()])
    };
    named && !has(ABOUT)
}

/// `scheme://user:password@host`, or a connection string with `password=`.
fn holds_login(text: &str) -> bool {
    let authority = text.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.split_once('@'));
    let lower = text.to_ascii_lowercase();
    let assigned =
        |key| lower.split_once(key).is_some_and(|(_, rest)| rest.starts_with(char::is_alphanumeric));
    authority.is_some_and(|(login, _)| {
        login.split_once(':').is_some_and(|(_, password)| !password.is_empty() && !password.starts_with('%'))
    }) || assigned("password=")
        || assigned("pwd=")
}
