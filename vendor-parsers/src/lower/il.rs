//! IEC 61131-3 instruction list, lowered by following its current result.

use cordon_findings::Span;
use cordon_plc::model::{Argument, AssignKind, Body, Expr, ExprKind, Language, Name, Stmt, StmtKind};
use cordon_plc::st::Text;
use rustc_hash::FxHashMap;

use super::{Flow, Operator, Power};
use crate::file::File;
use crate::text::{blank_comments, find_outside, is_word_char, placed, range_in, split_list, whole_span};

/// The list of a `transition` ends with its condition as the current result.
pub fn body(text: &Text, transition: Option<&str>, file: &mut File) -> Body {
    let (code, comments) = blank_comments(text.as_str());
    file.lowered(Language::Il, whole_span(text), |file, flow| {
        file.comments(comments.into_iter().map(|range| text.span(range)));
        let labels = FxHashMap::default();
        let mut list = List { text, code: &code, file, flow, result: None, deferred: Vec::new(), labels };
        let mut rest = code.trim_start();
        while !rest.is_empty() {
            rest = list.instruction(rest).trim_start();
        }
        if let Some((name, condition)) = transition.zip(list.result.take()) {
            list.flow.assign(Expr::name(name, condition.span), condition);
        }
        if !list.deferred.is_empty() {
            list.file.gap(whole_span(text), "a parenthesis is never closed");
        }
    })
}

struct List<'a, 'f> {
    text: &'a Text<'a>,
    /// The text without its comments.
    code: &'a str,
    file: &'a mut File<'f>,
    flow: &'a mut Flow,
    result: Option<Expr>,
    /// For each open parenthesis: the result before it, the operator, and whether the operand is negated.
    deferred: Vec<(Expr, Operator, bool)>,
    /// Where the current result is kept on the way to each label.
    labels: FxHashMap<Name, Expr>,
}

impl List<'_, '_> {
    fn span(&self, part: &str) -> Span {
        self.text.span(range_in(self.code, part))
    }

    fn operand(&mut self, part: &str) -> Expr {
        self.file.expression(&placed(part, self.span(part)))
    }

    fn result(&self, span: Span) -> Expr {
        self.result.clone().unwrap_or_else(|| Expr::unknown("current result", span))
    }

    fn load(&mut self, value: Expr) {
        self.result = Some(self.flow.hold(value));
    }

    fn carry(&mut self, label: &str, span: Span) -> Expr {
        let register = self.labels.entry(label.into()).or_insert_with(|| self.flow.register(span)).clone();
        if let Some(result) = self.result.clone() {
            self.flow.assign(register.clone(), result);
        }
        register
    }

    /// Lowers the label or instruction at the start of `rest`, and returns what follows it.
    fn instruction<'t>(&mut self, rest: &'t str) -> &'t str {
        let word_end = rest.find(|letter| !is_word_char(letter) && !matches!(letter, '&' | '.'));
        let (word, after) = rest.split_at(word_end.unwrap_or(rest.len()));
        if let Some(after) = after.trim_start_matches([' ', '\t']).strip_prefix(':')
            && !after.starts_with('=')
        {
            let span = self.span(word);
            let register = self.carry(word, span);
            self.flow.label(word.into(), span);
            self.result = Some(self.flow.hold_implied(register));
            return after;
        }
        let name = word.to_ascii_uppercase();
        let operator = Operator::named(&name).map(|operator| (operator, false));
        let operator = operator.or_else(|| Some((Operator::named(name.strip_suffix('N')?)?, true)));
        // The arguments of a call may run over several lines; a deferred operand does not.
        let end = if operator.is_some() { after.find(['\n', '\r']) } else { find_outside(after, b"\n\r") };
        let (operand, next) = after.split_at(end.unwrap_or(after.len()));
        let line = rest[..rest.len() - next.len()].trim_end();
        let (operand, span) = (operand.trim().trim_end_matches(';').trim_end(), self.span(line));
        match operator {
            Some((operator, negated)) => self.operate(operator, negated, operand, span),
            None if word.is_empty() && operand == ")" => self.close(span),
            None if word.is_empty() => {
                let lost = self.file.lost(span, "expected an instruction");
                self.flow.push(lost);
            }
            None => self.command(&name, word, operand, line),
        }
        next
    }

    fn operate(&mut self, operator: Operator, negated: bool, operand: &str, span: Span) {
        let left = self.result(span);
        if let Some(inner) = operand.strip_prefix('(') {
            self.deferred.push((left, operator, negated));
            if !inner.trim().is_empty() {
                let value = self.operand(inner);
                self.load(value);
            }
            return;
        }
        let mut operands = vec![left];
        for part in split_list(operand) {
            let value = self.operand(part);
            operands.push(if negated { value.negated() } else { value });
        }
        self.load(operator.apply(operands, span));
    }

    fn close(&mut self, span: Span) {
        let Some((left, operator, negated)) = self.deferred.pop() else {
            return self.file.gap(span, "a parenthesis is closed that was never opened");
        };
        let right = if negated { self.result(span).negated() } else { self.result(span) };
        self.load(operator.apply(vec![left, right], span));
    }

    /// The power for an instruction that ends in nothing, `C` or `CN`.
    fn condition(&mut self, suffix: &str, span: Span) -> Power {
        match suffix {
            "" => Power::RAIL,
            "C" => self.flow.source(self.result(span)),
            _ => self.flow.source(self.result(span).negated()),
        }
    }

    fn command(&mut self, name: &str, word: &str, operand: &str, line: &str) {
        let span = self.span(line);
        match name {
            "LD" | "LDN" => {
                let value = self.operand(operand);
                self.load(if name == "LDN" { value.negated() } else { value });
            }
            "ST" | "STN" | "S" | "R" => {
                let (kind, value) = match name {
                    "S" => (AssignKind::Set, self.result(span)),
                    "R" => (AssignKind::Reset, self.result(span)),
                    "STN" => (AssignKind::Plain, self.result(span).negated()),
                    _ => (AssignKind::Plain, self.result(span)),
                };
                let target = self.operand(operand);
                self.flow.push(Stmt::assign(kind, target, value));
            }
            "JMP" | "JMPC" | "JMPCN" | "JMPN" => {
                self.carry(operand, span);
                let power = self.condition(&name[3..], span);
                self.flow.leave(power, StmtKind::Jump(operand.into()), span);
                self.result.take_if(|_| name == "JMP");
            }
            "RET" | "RETC" | "RETCN" | "RETN" => {
                let power = self.condition(&name[3..], span);
                self.flow.leave(power, StmtKind::Return, span);
            }
            "CAL" | "CALC" | "CALCN" | "CALN" => {
                let (power, callee) = (self.condition(&name[3..], span), self.operand(operand));
                let is_call = matches!(callee.kind, ExprKind::Call(_));
                let call = if is_call { callee } else { Expr::call(callee, Vec::new(), span) };
                self.flow.when(power, vec![Stmt::new(StmtKind::Expr(call), span)], span);
            }
            "S1" | "R1" | "CLK" | "CU" | "CD" | "PV" | "IN" | "PT" => {
                let (instance, input) = (self.operand(operand), Argument::input(word, self.result(span)));
                self.flow.push(Stmt::call(instance, vec![input], span));
            }
            _ if operand.starts_with('(') => {
                let call = self.operand(line);
                self.load(call);
            }
            _ => {
                let mut operands = vec![self.result(span)];
                operands.extend(split_list(operand).into_iter().map(|part| self.operand(part)));
                let arguments = operands.into_iter().map(Argument::positional).collect();
                self.load(Expr::call(Expr::name(word, self.span(word)), arguments, span));
            }
        }
    }
}
