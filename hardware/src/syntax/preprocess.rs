//! Macros, conditionals and includes, as a synthesis tool sees them.

use std::rc::Rc;

use astli_syntax::SyntaxKind::*;
use cordon_findings::{Remark, SourceId, Span};
use rustc_hash::FxHashMap;

use super::{Arena, Marks, Token, lex};

/// Nested macro calls and includes.
const MAX_DEPTH: usize = 128;
/// Tokens that the macros and includes of one file may add to it.
const MAX_ADDED_TOKENS: usize = 8_000_000;
/// Bytes in one pasted name or quoted string.
const MAX_BUILT_TEXT: usize = 1 << 16;
/// Macros by which code tells simulation from synthesis.
const TOOL_MACROS: [&str; 7] =
    ["SYNTHESIS", "SYNTH", "SIMULATION", "SIM", "VERILATOR", "MODEL_TECH", "__ICARUS__"];

/// Finds included files.
pub trait Includes<'a> {
    fn find(&self, name: &str, from: SourceId) -> Option<SourceId>;
    fn tokens(&self, file: SourceId) -> &[Token<'a>];
}

#[derive(Clone, Default)]
pub struct Preprocessed<'a> {
    /// A `TICK_IDENT` among them is a macro or an include that could not be found.
    pub tokens: Vec<Token<'a>>,
    pub included: Vec<SourceId>,
    pub undefined: Vec<&'a str>,
    /// The macros that the preludes' conditionals tested, and found undefined.
    pub switches: Vec<&'a str>,
    /// Names assigned in code that only one of simulation and synthesis sees.
    pub one_sided: Vec<Token<'a>>,
    /// The places of the gaps that are a macro or a file that was not found.
    pub missing: Vec<Option<Span>>,
    /// Untaken arms, and code that a pragma hides from synthesis.
    pub left_out: Vec<Span>,
    pub gaps: Vec<Remark>,
    pub notes: Vec<Remark>,
}

struct Macro<'a> {
    formals: Option<Vec<(&'a str, Vec<Token<'a>>)>>,
    body: Vec<Token<'a>>,
}

struct Conditional<'a> {
    name: &'a str,
    /// Index of the first token of the current arm.
    arm: usize,
    taken: bool,
    decided: bool,
}

pub struct Preprocessor<'a, 'p> {
    arena: &'p Arena<'a>,
    includes: &'p dyn Includes<'a>,
    macros: FxHashMap<&'a str, Rc<Macro<'a>>>,
    /// Where the open `translate_off` region began: its comment, and the output's length then.
    translate_off: Option<(Span, usize)>,
    open_files: Vec<SourceId>,
    added: usize,
    out: Preprocessed<'a>,
}

impl<'a, 'p> Preprocessor<'a, 'p> {
    pub fn new(arena: &'p Arena<'a>, includes: &'p dyn Includes<'a>) -> Self {
        let (macros, out) = Default::default();
        Self { arena, includes, macros, translate_off: None, open_files: Vec::new(), added: 0, out }
    }

    /// Takes `NAME` or `NAME=VALUE`.
    pub fn define(&mut self, definition: &'a str) {
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        let body = lex(value, Span::new(SourceId(0), 0..0));
        self.macros.insert(name, Rc::new(Macro { formals: None, body }));
    }

    /// Takes only the macros of a file, as if it had been compiled first.
    pub fn prelude(&mut self, file: SourceId) {
        let tokens = self.includes.tokens(file);
        self.run(tokens, 0);
        self.translate_off = None;
        let mut switches = std::mem::take(&mut self.out).switches;
        let tested = tokens.windows(2).filter(|pair| matches!(pair[0].text, "`ifdef" | "`elsif"));
        switches.extend(tested.map(|pair| pair[1].text).filter(|name| !self.macros.contains_key(name)));
        self.out.switches = switches;
    }

    pub fn finish(mut self, tokens: &[Token<'a>]) -> Preprocessed<'a> {
        self.out.tokens.reserve(tokens.len());
        self.open_files.extend(tokens.first().map(|token| token.span.source));
        self.run(tokens, 0);
        fold_attributes(&mut self.out.tokens);
        self.out
    }

    fn gap(&mut self, span: Span, message: String) {
        if self.out.gaps.len() < 1000 {
            self.out.gaps.push(Remark { span: Some(span), message });
        }
    }

    fn leave_out(&mut self, span: Span, message: String) {
        self.out.left_out.push(span);
        self.out.notes.push(Remark { span: Some(span), message });
    }

    fn run(&mut self, tokens: &[Token<'a>], depth: usize) {
        let mut open: Vec<Conditional> = Vec::new();
        let mut active = true;
        let mut at = 0;
        while let Some(&token) = tokens.get(at) {
            at += 1;
            match (token.kind, token.text) {
                (TICK_IDENT, "`ifdef" | "`ifndef" | "`elsif" | "`else" | "`endif") => {
                    at = self.conditional(&mut open, tokens, at);
                    active = open.last().is_none_or(|conditional| conditional.taken);
                }
                (TICK_IDENT, "`define") if !active => at = line_end(tokens, at),
                _ if !active => {}
                (TICK_IDENT, _) => at = self.directive(tokens, at, depth),
                (DIRECTIVE_TRIVIA, _) => self.pragma(token),
                _ => self.out.tokens.push(token),
            }
        }
        if let Some(Conditional { name, arm, .. }) = open.first() {
            self.gap(tokens[arm - 1].span, format!("the conditional on `{name}` has no `endif"));
        }
    }

    /// Handles the conditional directive before `at`, and returns where the text goes on.
    fn conditional(&mut self, open: &mut Vec<Conditional<'a>>, tokens: &[Token<'a>], mut at: usize) -> usize {
        let directive = tokens[at - 1];
        let mut current = if matches!(directive.text, "`ifdef" | "`ifndef") {
            let decided = open.last().is_some_and(|outer| !outer.taken);
            Conditional { name: "", arm: at, taken: false, decided }
        } else if let Some(ended) = open.pop() {
            if open.last().is_none_or(|outer| outer.taken) {
                self.end_arm(&ended, &tokens[ended.arm..at - 1]);
            }
            ended
        } else {
            self.gap(directive.span, format!("{} has no `ifdef", directive.text));
            return at;
        };
        let holds = match directive.text {
            "`endif" => return at,
            "`else" => true,
            _ => {
                current.name = tokens.get(at).map_or("", |name| name.text);
                self.is_defined(tokens, &mut at) != (directive.text == "`ifndef")
            }
        };
        let taken = holds && !current.decided;
        open.push(Conditional { arm: at, taken, decided: current.decided || taken, ..current });
        at
    }

    /// A macro name, or names joined by `!`, `&&` and `||` in parentheses.
    fn is_defined(&self, tokens: &[Token<'a>], at: &mut usize) -> bool {
        let Some(first) = tokens.get(*at) else { return false };
        *at += 1;
        match first.kind {
            BANG => !self.is_defined(tokens, at),
            L_PAREN if tokens[*at..].iter().take(MAX_DEPTH).any(|token| token.kind == R_PAREN) => {
                let (mut any, mut all) = (false, self.is_defined(tokens, at));
                while let Some(operator) = tokens.get(*at) {
                    *at += 1;
                    match operator.kind {
                        AMP_AMP => all &= self.is_defined(tokens, at),
                        PIPE_PIPE => (any, all) = (any || all, self.is_defined(tokens, at)),
                        _ => break,
                    }
                }
                any || all
            }
            _ => self.macros.contains_key(first.text.trim_start_matches('`')),
        }
    }

    fn end_arm(&mut self, conditional: &Conditional, arm: &[Token<'a>]) {
        let [first, .., last] = arm else { return };
        if first.marks.contains(Marks::EXPANDED) {
            return;
        }
        if TOOL_MACROS.contains(&conditional.name) {
            self.out.one_sided.extend(assigned_names(arm));
        }
        let is_include_guard = first.text == "`define" && arm[1].text == conditional.name;
        if !conditional.taken && !is_include_guard {
            let message = format!("an arm of the conditional on `{}` is not taken", conditional.name);
            self.leave_out(first.span.to(last.span), message);
        }
    }

    fn pragma(&mut self, comment: Token<'a>) {
        let text = comment.text.to_ascii_lowercase().replace("synthesis_o", "translate_o");
        if text.contains("translate_off") || text.contains("translate off") {
            self.translate_off.get_or_insert((comment.span, self.out.tokens.len()));
        } else if text.contains("translate_on") || text.contains("translate on") {
            let Some((span, start)) = self.translate_off.take() else { return };
            let hidden = self.out.tokens.split_off(start.min(self.out.tokens.len()));
            self.out.one_sided.extend(assigned_names(&hidden));
            if !hidden.is_empty() {
                let message = "code that `translate_off` hides from synthesis is left out".to_owned();
                self.leave_out(span.to(comment.span), message);
            }
        } else if let Some(last) = self.out.tokens.last_mut() {
            last.marks |= Marks::named_in(comment.text);
        }
    }

    /// Handles the directive or macro call before `at`, and returns where the text goes on.
    fn directive(&mut self, tokens: &[Token<'a>], at: usize, depth: usize) -> usize {
        let token = tokens[at - 1];
        match &token.text[1..] {
            "define" => {
                let end = line_end(tokens, at);
                self.define_from(&tokens[at..end]);
                end
            }
            "undef" => {
                self.macros.remove(tokens.get(at).map_or("", |name| name.text));
                at + 1
            }
            "undefineall" => {
                self.macros.clear();
                at
            }
            "include" => self.include(tokens, at, depth),
            "__FILE__" | "__LINE__" => {
                let (kind, text) =
                    if token.text == "`__FILE__" { (STRING_LITERAL, "\"\"") } else { (INT_LITERAL, "1") };
                self.out.tokens.push(Token { kind, text, ..token });
                at
            }
            "pragma" if tokens[at..line_end(tokens, at)].iter().any(|t| t.text == "begin_protected") => {
                self.encrypted(tokens, at, "end_protected")
            }
            "protected" | "protected128" => self.encrypted(tokens, at, "`endprotected"),
            "timescale" | "pragma" | "line" | "uselib" | "default_decay_time" | "default_trireg_strength" => {
                line_end(tokens, at)
            }
            "default_nettype" | "unconnected_drive" | "begin_keywords" => at + 1,
            "resetall"
            | "celldefine"
            | "endcelldefine"
            | "nounconnected_drive"
            | "end_keywords"
            | "protect"
            | "endprotect"
            | "suppress_faults"
            | "nosuppress_faults"
            | "enable_portfaults"
            | "disable_portfaults" => at,
            name if name.starts_with("delay_mode_") => at,
            _ => self.call(tokens, at, depth),
        }
    }

    fn encrypted(&mut self, tokens: &[Token<'a>], at: usize, closer: &str) -> usize {
        self.unknown(tokens[at - 1], "the file holds encrypted code".to_owned());
        tokens[at..].iter().position(|t| t.text.starts_with(closer)).map_or(tokens.len(), |end| at + end + 1)
    }

    /// Leaves a token that stands for text which could not be had.
    fn unknown(&mut self, token: Token<'a>, cause: String) {
        if self.translate_off.is_none() {
            self.gap(token.span, cause);
        }
        self.out.tokens.push(token);
    }

    fn define_from(&mut self, line: &[Token<'a>]) {
        let Some((name, mut body)) = line.split_first() else { return };
        let mut formals = None;
        if body.first().is_some_and(|next| next.kind == L_PAREN && !next.marks.contains(Marks::SPACED))
            && let Some((list, end)) = arguments(body, 0)
        {
            let formal =
                |tokens: &[Token<'a>]| Some((tokens.first()?.text, tokens.iter().skip(2).copied().collect()));
            formals = Some(list.into_iter().filter_map(formal).collect());
            body = &body[end..];
        }
        self.macros.insert(name.text, Rc::new(Macro { formals, body: body.to_vec() }));
    }

    fn include(&mut self, tokens: &[Token<'a>], at: usize, depth: usize) -> usize {
        let directive = tokens[at - 1];
        let start = self.out.tokens.len();
        let end = match tokens.get(at).map(|token| token.kind) {
            Some(TICK_IDENT) => self.call(tokens, at + 1, depth),
            kind => {
                let end = if kind == Some(LT) { line_end(tokens, at) } else { tokens.len().min(at + 1) };
                self.out.tokens.extend(&tokens[at..end]);
                end
            }
        };
        let name: String = self.out.tokens.drain(start..).map(|token| token.text).collect();
        let name = name.trim_matches(['"', '<', '>', ' ']);
        match self.includes.find(name, directive.span.source) {
            // A guard ends a cycle on its second turn.
            Some(file) if self.open_files.iter().filter(|&&open| open == file).count() > 1 => {
                self.unknown(directive, format!("`{name}` includes itself"));
            }
            Some(file) => {
                self.out.included.push(file);
                self.open_files.push(file);
                self.nested(directive, self.includes.tokens(file), depth);
                self.open_files.pop();
            }
            None => {
                self.out.missing.push(Some(directive.span));
                self.unknown(directive, format!("the included file `{name}` was not found"));
            }
        }
        end
    }

    fn nested(&mut self, site: Token<'a>, tokens: &[Token<'a>], depth: usize) {
        if self.added > MAX_ADDED_TOKENS {
            return;
        }
        self.added += tokens.len() + 1;
        if depth >= MAX_DEPTH {
            self.added = MAX_ADDED_TOKENS + 1;
            self.gap(site.span, format!("macros and includes nest more than {MAX_DEPTH} deep"));
            self.out.tokens.push(site);
        } else if self.added > MAX_ADDED_TOKENS {
            self.gap(site.span, format!("macros and includes add more than {MAX_ADDED_TOKENS} tokens"));
            self.out.tokens.push(site);
        } else {
            self.run(tokens, depth + 1);
        }
    }

    fn call(&mut self, tokens: &[Token<'a>], at: usize, depth: usize) -> usize {
        let mut site = tokens[at - 1];
        let name = &site.text[1..];
        let Some(called) = self.macros.get(name).cloned() else {
            if self.translate_off.is_none() && !self.out.undefined.contains(&name) {
                self.out.undefined.push(name);
                self.out.missing.push(Some(site.span));
                self.gap(site.span, format!("the macro `{name}` is not defined"));
            }
            self.out.tokens.push(site);
            let on_same_line = tokens.get(at).is_some_and(|next| !next.marks.contains(Marks::STARTS_LINE));
            return arguments(tokens, at).filter(|_| on_same_line).map_or(at, |(_, end)| end);
        };
        let (actuals, end) = match called.formals.as_ref().map(|_| arguments(tokens, at)) {
            None => (Vec::new(), at),
            Some(Some(list)) => list,
            Some(None) => {
                self.unknown(site, format!("the macro `{name}` is used without its arguments"));
                return at;
            }
        };
        site.span = site.span.to(tokens[end - 1].span);
        let body = self.substitute(&called, &actuals, site);
        self.nested(site, &body, depth);
        end
    }

    fn substitute(&self, called: &Macro<'a>, actuals: &[&[Token<'a>]], site: Token<'a>) -> Vec<Token<'a>> {
        let formals = called.formals.as_deref().unwrap_or_default();
        let placed =
            |token: &Token<'a>| Token { span: site.span, marks: token.marks | Marks::EXPANDED, ..*token };
        let mut out: Vec<Token> = Vec::with_capacity(called.body.len());
        let is_paste = |index: usize| called.body.get(index).is_some_and(|token| token.kind == MACRO_PASTE);
        let (mut quote, mut comment, mut pasting) = (None, None, false);
        for (index, token) in called.body.iter().enumerate() {
            let start = out.len();
            if start > MAX_ADDED_TOKENS {
                break;
            }
            match (token.kind, formals.iter().position(|(name, _)| *name == token.text)) {
                (MACRO_PASTE, _) => {
                    pasting = !token.marks.contains(Marks::SPACED);
                    continue;
                }
                (MACRO_QUOTE, _) => match quote.take() {
                    None => quote = Some(start),
                    Some(from) => {
                        let quoted = out.split_off(from.min(start));
                        let text = self.arena.alloc_str(&format!("\"{}\"", self.spelled(&quoted)));
                        out.push(Token { kind: STRING_LITERAL, text, ..placed(token) });
                    }
                },
                (_, Some(formal)) => {
                    match actuals.get(formal).filter(|actual| !actual.is_empty()) {
                        // An argument is expanded before it is pasted.
                        Some([only])
                            if let Some(body) = self.plain_body(only)
                                && (pasting || is_paste(index + 1)) =>
                        {
                            out.extend(body.iter().map(placed));
                        }
                        Some(actual) => out.extend(*actual),
                        None => out.extend(formals[formal].1.iter().map(placed)),
                    }
                    if let Some(first) = out.get_mut(start) {
                        first.marks.set(Marks::SPACED, token.marks.contains(Marks::SPACED));
                    }
                }
                (_, None) => out.push(placed(token)),
            }
            if std::mem::take(&mut pasting)
                && !token.marks.contains(Marks::SPACED)
                && let Some([left, right]) = out.get(start.wrapping_sub(1)..=start)
                && left.text.len() + right.text.len() < MAX_BUILT_TEXT
            {
                let (text, marks) = (self.arena.alloc_str(&[left.text, right.text].concat()), left.marks);
                match (&*text, comment) {
                    // Pasting is the only way to put a comment, such as a synthesis pragma, into a macro's
                    // text.
                    ("/*", _) => comment = Some(start - 1),
                    ("*/", Some(from)) => {
                        out.truncate(from);
                        comment = None;
                    }
                    _ => {
                        let glued =
                            lex(text, site.span).into_iter().map(|token| placed(&Token { marks, ..token }));
                        out.splice(start - 1..=start, glued);
                    }
                }
            }
        }
        out
    }

    /// The text of the macro that a token calls, if it takes no arguments.
    fn plain_body(&self, call: &Token<'a>) -> Option<&[Token<'a>]> {
        let called = self.macros.get(call.text.strip_prefix('`')?)?;
        called.formals.is_none().then_some(&called.body)
    }

    /// The text of quoted tokens, with simple macros replaced, as in a path built from macros.
    fn spelled(&self, tokens: &[Token<'a>]) -> String {
        let mut text = String::new();
        for token in tokens {
            if text.len() > MAX_BUILT_TEXT {
                break;
            }
            if token.marks.contains(Marks::SPACED) && !text.is_empty() {
                text.push(' ');
            }
            match self.plain_body(token) {
                Some(body) => text.extend(body.iter().map(|token| token.text)),
                None => text.push_str(token.text),
            }
        }
        text
    }
}

fn line_end(tokens: &[Token], at: usize) -> usize {
    let rest = tokens.get(at..).unwrap_or_default();
    at + rest.iter().take_while(|token| !token.marks.contains(Marks::STARTS_LINE)).count()
}

/// The comma-separated lists between the parenthesis at `at` and its partner, and the index after that.
fn arguments<'t, 'a>(tokens: &'t [Token<'a>], at: usize) -> Option<(Vec<&'t [Token<'a>]>, usize)> {
    if tokens.get(at)?.kind != L_PAREN {
        return None;
    }
    let (mut list, mut start, mut depth) = (Vec::new(), at + 1, 0_u32);
    for (index, token) in tokens.iter().enumerate().skip(start) {
        match token.kind {
            L_PAREN | L_BRACK | L_BRACE | APOSTROPHE_L_BRACE => depth += 1,
            COMMA | R_PAREN if depth == 0 => {
                list.push(&tokens[start..index]);
                start = index + 1;
                if token.kind == R_PAREN {
                    return Some((list, start));
                }
            }
            R_PAREN | R_BRACK | R_BRACE => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

/// The targets of the assignments in a stretch of code, but for those that give a power-up value.
fn assigned_names<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut names = Vec::new();
    let (mut depth, mut in_initial, mut target) = (0_i32, false, None);
    let mut previous = SEMICOLON;
    for token in tokens {
        match token.kind {
            INITIAL_KW | FINAL_KW | FUNCTION_KW | TASK_KW | PROPERTY_KW => in_initial = true,
            ALWAYS_KW | ALWAYS_FF_KW | ALWAYS_COMB_KW | ASSIGN_KW => in_initial = false,
            L_PAREN | L_BRACK => depth += 1,
            R_PAREN | R_BRACK => depth -= 1,
            IDENT if depth == 0 => {
                let starts =
                    matches!(previous, SEMICOLON | BEGIN_KW | END_KW | ELSE_KW | R_PAREN | COLON | ASSIGN_KW);
                target = Some(*token).filter(|_| starts);
            }
            EQ | LT_EQ if depth == 0 && !in_initial => names.extend(target.take()),
            SEMICOLON => target = None,
            _ => {}
        }
        previous = token.kind;
    }
    names
}

/// Removes each `(* ... *)`, and leaves what it asks for as marks on the token after it.
fn fold_attributes(tokens: &mut Vec<Token>) {
    let (mut kept, mut at, mut marks) = (0, 0, Marks::empty());
    while at < tokens.len() {
        if let [open, star, next, ..] = &tokens[at..]
            && (open.kind, star.kind) == (L_PAREN, STAR)
            && next.kind != R_PAREN
            && let Some(length) = tokens[at..]
                .windows(2)
                .take(1000)
                .position(|pair| (pair[0].kind, pair[1].kind) == (STAR, R_PAREN))
        {
            marks.extend(tokens[at..at + length].iter().map(|token| Marks::named_in(token.text)));
            at += length + 2;
            continue;
        }
        tokens[kept] = Token { marks: tokens[at].marks | std::mem::take(&mut marks), ..tokens[at] };
        (kept, at) = (kept + 1, at + 1);
    }
    tokens.truncate(kept);
}
