use cordon_findings::{Edit, Example, Finding, Fix, Rule, Severity, Span};

use crate::DefinitionKind;
use crate::dedup::function::Function;
use crate::dedup::mentions::{Mentions, words};

pub static RULE: Rule = Rule {
    id: "dedup/unused-function",
    title: "Nothing uses a function",
    explanation: "The name of the function stands nowhere else in the audited files, outside comments: not in code, a \
        string, a template or a document. Unused code is read and maintained for nothing, and may be a step \
        that somebody forgot to call. Functions that are marked public, and those that a runtime or \
        framework may call, are not reported.",
    severity: Severity::Low,
    cwe: &[561],
    standards: &[],
    default: false,
    hits: &[
        Example::new(
            "scale.c",
            "
static int twice(int a) { return a * 2; }
int main(void) { return 0; }
",
        ),
        Example::new(
            "old.py",
            "
# _retry was used before
def _retry(n):
    return n and _retry(n - 1)
",
        ),
    ],
    misses: &[
        Example::new(
            "api.rs",
            "
pub fn twice(a: u8) -> u8 { a * 2 }
fn _assert_send() {}
impl Drop for Tank { fn drop(&mut self) {} }
",
        ),
        Example::new(
            "mixin.py",
            "class Logged:\n    def _send(self): pass\n    def __init__(self): super().__init__()\n",
        ),
        Example::new(
            "events.py",
            "
class Pump:
    def _on_start(self): pass
    def handle(self, event): getattr(self, \"_on_\" + event)()
",
        ),
    ],
};

/// Languages in which a function is public unless it is marked, so that being public shows no intent.
const PUBLIC_BY_DEFAULT: [&str; 5] = ["python", "c", "cpp", "shell", "php"];

/// Words by which a program reaches a function without naming it.
const REFLECTION: [&str; 7] =
    ["getattr", "globals", "locals", "eval", "getDeclaredMethods", "GetMethods", "call_user_func"];

/// A function that is unused if its name stands only in itself.
pub struct Suspect {
    name: String,
    own_mentions: usize,
    span: Span,
    symbol: String,
    is_public: bool,
    is_free: bool,
    fix: Option<Fix>,
}

pub fn suspect(function: &Function) -> Option<Suspect> {
    let Function { definition, source, language, .. } = *function;
    let is_free = definition.kind == DefinitionKind::Function;
    let is_header = source.suffix().starts_with('h') || source.suffix() == "pyi";
    let is_offered = definition.exported && !(is_free && PUBLIC_BY_DEFAULT.contains(&language));
    // Python's hooks end with an underscore, and in Rust one in front says that no use is meant.
    let is_marked =
        definition.name.ends_with('_') || (language == "rust" && definition.name.starts_with('_'));
    if is_offered || is_header || is_marked || function.is_called_unseen() {
        return None;
    }
    let removal = function.removal().map(|span| Edit { span, replacement: String::new() });
    let code = function.node.descendants().filter(|node| node.is_leaf() && node.is_named());
    let inner =
        code.filter(|node| node.text() == definition.name && node.range() != definition.name_span.range());
    Some(Suspect {
        name: definition.name.clone(),
        own_mentions: 1 + inner.count(),
        span: definition.name_span,
        symbol: definition.qualified.clone(),
        is_public: definition.exported,
        is_free,
        // Reflection, a macro or the runtime may call it under a name that stands nowhere.
        fix: removal.map(|edit| Fix { edits: vec![edit], safe: false }),
    })
}

impl Suspect {
    pub fn confirm(self, mentions: &Mentions, text: &str) -> Option<Finding> {
        if !mentions.is_only(&self.name, self.own_mentions) {
            return None;
        }
        let is_reflective = words(text).any(|(_, word)| REFLECTION.contains(&word));
        if is_reflective && !self.is_free {
            return None;
        }
        let finding =
            Finding::new(&RULE, self.span, format!("nothing in the audited files uses `{}`", self.symbol))
                .confidence(if self.is_public || is_reflective { 0.6 } else { 0.9 })
                .help(if self.is_public {
                    "remove it, unless other projects call it"
                } else {
                    "remove it, or call it"
                })
                .symbol(self.symbol);
        Some(Finding { fix: self.fix, ..finding })
    }
}
