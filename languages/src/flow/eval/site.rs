//! One call, read or write, as the actions of a library model see it.

use crate::flow::ir::{Expr, Sym};
use crate::flow::library::action::{Action, Choice, Operand, Test};
use crate::flow::value::{Known, Value};

#[derive(Clone)]
pub(super) struct Argument<'a> {
    pub expr: Expr<'a>,
    pub value: Value,
    pub keyword: Option<Sym>,
}

impl<'a> Argument<'a> {
    pub fn new(expr: Expr<'a>, value: Value) -> Self {
        Self { expr, value, keyword: None }
    }
}

pub(super) struct Site<'a> {
    pub at: Expr<'a>,
    /// The name of the function or field.
    pub name: Expr<'a>,
    pub receiver: Option<Argument<'a>>,
    pub arguments: Vec<Argument<'a>>,
}

impl<'a> Site<'a> {
    pub fn new(
        at: Expr<'a>,
        name: Expr<'a>,
        receiver: Option<Argument<'a>>,
        arguments: Vec<Argument<'a>>,
    ) -> Self {
        Self { at, name, receiver, arguments }
    }

    pub fn positional(&self) -> impl DoubleEndedIterator<Item = &Argument<'a>> {
        self.arguments.iter().filter(|argument| argument.keyword.is_none())
    }

    pub fn select(&self, operand: &Operand) -> Vec<Argument<'a>> {
        let part = |argument: &Argument<'a>, key| {
            Some(Argument::new(argument.expr, argument.value.listed(key)?.clone()))
        };
        let choose = |choice: &Choice| -> Vec<Argument<'a>> {
            match *choice {
                Choice::Receiver => self.receiver.iter().cloned().collect(),
                Choice::Position(position) => self.positional().nth(position).into_iter().cloned().collect(),
                Choice::From(position) => self.arguments.iter().skip(position).cloned().collect(),
                Choice::Last => self.positional().next_back().into_iter().cloned().collect(),
                Choice::Keyword(key) => {
                    let named = self.arguments.iter().find(|argument| argument.keyword == Some(key)).cloned();
                    named
                        .or_else(|| self.positional().find_map(|options| part(options, key)))
                        .into_iter()
                        .collect()
                }
            }
        };
        let chosen = operand.choices.iter().map(choose).find(|found| !found.is_empty()).unwrap_or_default();
        match operand.part {
            Some(key) => chosen.iter().filter_map(|argument| part(argument, key)).collect(),
            None => chosen,
        }
    }

    pub fn argument(&self, action: &Action, position: usize) -> Option<Argument<'a>> {
        self.select(action.operands.get(position)?).into_iter().next()
    }

    pub fn value(&self, action: &Action, position: usize) -> Value {
        self.argument(action, position).map(|argument| argument.value).unwrap_or_default()
    }

    /// The values of an action's operands, from that one on.
    pub fn values(&self, action: &Action, from: usize) -> Vec<Value> {
        action
            .operands
            .iter()
            .skip(from)
            .flat_map(|operand| self.select(operand))
            .map(|found| found.value)
            .collect()
    }

    pub fn meets(&self, action: &Action) -> bool {
        action.conditions.iter().all(|(operand, test)| {
            let found = self.select(operand);
            let any = |test: &dyn Fn(&Value) -> bool| found.iter().any(|argument| test(&argument.value));
            match test {
                Test::Truth(wanted) => any(&|value| truth(value) == Some(*wanted)),
                Test::Not(unwanted) => found.iter().all(|argument| truth(&argument.value) == Some(!unwanted)),
                Test::Present(wanted) => found.is_empty() != *wanted,
                Test::Literal => any(&|value| {
                    value
                        .text()
                        .is_some_and(|text| !text.is_empty() && !text.contains(crate::flow::value::HOLE))
                }),
                Test::Below(limit) => any(&|value| value.int().is_some_and(|number| number < *limit)),
                Test::Matches(wanted, pattern) => {
                    any(&|value| value.text().is_some_and(|text| pattern.is_match(text))) == *wanted
                }
                Test::Named(wanted, names) => {
                    let is_written = |argument: &Argument| {
                        argument.expr.descendants().any(|node| names.contains(&node.sym()))
                    };
                    let is_resolved = any(&|value| value.path.0.iter().any(|name| names.contains(name)));
                    (is_resolved || found.iter().any(is_written)) == *wanted
                }
            }
        })
    }
}

fn truth(value: &Value) -> Option<bool> {
    match value.known {
        Known::Bool(truth) => Some(truth),
        Known::Int(number) => Some(number != 0),
        _ => None,
    }
}
