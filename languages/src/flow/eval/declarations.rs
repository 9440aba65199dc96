//! Variables, parameters and their declared types.

use super::site::Site;
use super::{Evaluator, THIS};
use crate::flow::ir::{Expr, Op, Sym};
use crate::flow::library::Access;
use crate::flow::library::action::{Action, Verb};
use crate::flow::project::{UnitId, UnitKind, written_path};
use crate::flow::taint::Taint;
use crate::flow::value::{Memory, Path, Target, Value};
use crate::rules::RuleSet;

#[derive(Clone, Copy)]
pub(super) struct Declared<'a> {
    pub type_: Expr<'a>,
    /// The whole target, which in C shows whether it is a pointer or an array.
    pub target: Expr<'a>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn enter(&mut self) {
        let this = self.project.class_around(self.id).map(|class| self.instance(class)).unwrap_or_default();
        self.set_local(THIS, this.tainted(self.parameter_taint(0)));
        if self.unit.kind != UnitKind::Function {
            return;
        }
        let marks = self.unit.code.parts::<4>()[3];
        let actions = self.function_actions(marks);
        let is_handler = actions.iter().any(|action| action.verb == Verb::Handler);
        self.exits.sinks = actions.into_iter().filter(|action| action.verb == Verb::Sink).collect();
        for (position, &parameter) in self.unit.parameters.iter().enumerate() {
            let mut value = Value::from_iter(self.parameter_taint(position + 1));
            let is_argv = position == usize::from(self.dialect.pointers)
                && self.unit.name.text().eq_ignore_ascii_case("main");
            if is_handler && self.is_filled_from_request(parameter, marks) {
                value = value.tainted([self.named_input(Verb::Input, parameter.last_name())]);
            } else if is_handler {
                // The framework supplies it, or has checked its type.
                value = Value::default();
            } else if is_argv && self.dialect.typed {
                value = value.tainted([self.named_input(Verb::LocalInput, parameter.last_name())]);
            }
            self.declare_parameter(parameter, value);
        }
    }

    fn parameter_taint(&self, index: usize) -> Option<Taint> {
        (self.knowledge.followed[self.id as usize].includes(index)).then(|| Taint::parameter(index))
    }

    fn mark_actions(&mut self, marks: impl Iterator<Item = Expr<'a>>) -> Vec<&'static Action> {
        let paths = marks.map(|mark| [written_path(mark), Path::NONE]);
        paths.flat_map(|paths| self.library.lookup(Access::Mark, paths)).flatten().collect()
    }

    /// What the function's marks say, and for a public method those of its class too.
    fn function_actions(&mut self, marks: Expr<'a>) -> Vec<&'static Action> {
        let mut actions = self.mark_actions(marks.children());
        let is_public = marks.children().any(|mark| mark.sym() == Sym::of("public"));
        let class = self.unit.class.map(|class| self.project.unit(class));
        if let Some(class) = class.filter(|class| is_public && class.name.sym() != self.unit.name.sym()) {
            actions.extend(
                self.mark_actions(class.code.parts::<4>()[3].children())
                    .into_iter()
                    .filter(|action| action.words == ["methods"]),
            );
            let inherited =
                class.library_bases.iter().flat_map(|&base| self.library.lookup(Access::Mark, [base; 2]));
            actions.extend(inherited.flatten());
        }
        if actions.iter().any(|action| action.verb == Verb::Trusted) { Vec::new() } else { actions }
    }

    pub(super) fn is_filled_from_request(&mut self, parameter: Expr<'a>, function_marks: Expr<'a>) -> bool {
        let (name, type_) = (parameter.last_name().text(), written_path(parameter.second()).last());
        let own_marks = self.mark_actions(parameter.children().skip(2));
        let is_converted = |kind: &&str| {
            function_marks.children().any(|mark| mark.text().contains(&format!("<{kind}:{name}>")))
        };
        let is_data = type_ == Sym::NONE
            || self.library.carriers.contains(&type_)
            || self.resolve_type(parameter.second()).target.is_some();
        is_data
            && !["request", "self", "cls"].contains(&name)
            && !own_marks.iter().any(|action| action.verb == Verb::Trusted)
            && !["int", "float", "uuid"].iter().any(is_converted)
    }

    pub(super) fn declare_parameter(&mut self, parameter: Expr<'a>, value: Value) {
        let name = parameter.last_name();
        self.declare(parameter, value);
        let made = matches!(parameter.first().op(), Op::Pointer | Op::Array).then(|| name.span());
        // An array parameter is only a pointer. An untyped one is known by its name.
        self.change_local(name.sym(), |value| {
            let memory = Memory { element: value.memory().element, made, ..Memory::default() };
            let (path, exact) = (value.path.or(Path::of(name.sym())), value.exact);
            value.with_memory(memory).named(path, exact)
        });
        if parameter.first().op() == Op::Array {
            self.declared.remove(&name.sym());
        }
    }

    pub(super) fn declare(&mut self, declaration: Expr<'a>, mut value: Value) {
        let [target, type_] = declaration.parts();
        if self.mark_actions(declaration.children().skip(3)).iter().any(|action| action.verb == Verb::Input) {
            value = value.tainted([self.named_input(Verb::Input, target.last_name())]);
        }
        let name = target.last_name();
        if name.op() != Op::Name || matches!(target.op(), Op::List | Op::Field | Op::Index) {
            let value = self.cast(value, type_);
            return self.bind(target, value);
        }
        if type_.exists() {
            self.declared.insert(name.sym(), Declared { type_, target });
        } else {
            self.declared.remove(&name.sym());
        }
        let value = self.as_array(value, target, type_);
        let value = self.retyped(name.sym(), value);
        let value = self.stored(value, name);
        let is_scalar_field = self.unit.kind == UnitKind::Class
            && target.op() == Op::Name
            && self.library.scalars.contains(&type_.sym());
        let value = if is_scalar_field && !self.dialect.pointers {
            value.named(Path::of(type_.sym()), true)
        } else {
            value
        };
        self.set_local(name.sym(), value);
    }

    /// Assigns to a pattern, such as the target of a loop or `a, b`.
    pub(super) fn bind(&mut self, pattern: Expr<'a>, value: Value) {
        match pattern.op() {
            Op::Declare => self.declare(pattern, value),
            Op::Spread => self.bind(pattern.first(), value.derive(Sym::NONE)),
            Op::List => {
                let count = pattern.children().count();
                for (position, item) in pattern.children().enumerate() {
                    let (item, part) = match item.op() {
                        Op::Pair => (item.second(), self.destructured(&value, item)),
                        Op::Spread => (item, value.clone()),
                        _ if value.length.is_some() => (item, value.part(Sym::position(position as i64))),
                        // Go returns a value first, and last whether that worked.
                        _ if self.dialect.typed && position == 0 => (item, value.clone()),
                        _ if self.dialect.typed && position + 1 == count => (item, value.proof().into()),
                        _ => (item, value.element(Sym::position(position as i64))),
                    };
                    self.bind(item, part);
                }
            }
            _ => self.assign(pattern, value),
        }
    }

    /// `{ query } = request` reads `request.query`.
    fn destructured(&mut self, owner: &Value, pair: Expr<'a>) -> Value {
        let key = pair.first();
        let entries = self.library.lookup(Access::Read, [owner.path.or(Path::UNNAMED).then(key.sym()); 2]);
        let value = self.member(owner, key.sym());
        self.apply_to_read(&entries, &Site::new(key, key, None, Vec::new()), value)
    }

    /// The value as a variable of its declared type holds it.
    pub(super) fn retyped(&mut self, name: Sym, value: Value) -> Value {
        match self.declared.get(&name).copied() {
            Some(Declared { type_, target }) if matches!(target.op(), Op::Pointer | Op::Array) => {
                let value = if target.op() == Op::Pointer {
                    self.pointing_to(value, type_, target.first())
                } else {
                    value
                };
                self.with_type(value, type_)
            }
            Some(Declared { type_, .. }) => self.cast(value, type_),
            None => value,
        }
    }

    pub(super) fn cast(&mut self, value: Value, type_: Expr<'a>) -> Value {
        match type_.op() {
            Op::Pointer if self.dialect.pointers => {
                let value = self.pointing_to(value, type_.first(), type_.first());
                self.with_type(value, type_.first())
            }
            Op::Name if self.library.scalars.contains(&type_.sym()) => {
                // Narrowing and a change of sign can turn a constant into another.
                let fits = value.int().is_none_or(|number| {
                    (0..=i64::from(i16::MAX)).contains(&number) || type_.text() == "int"
                });
                let value = if fits { value } else { value.loosened() };
                value.cleaned(RuleSet::textual()).with_memory(Memory::default())
            }
            _ => self.with_type(value, type_),
        }
    }

    fn with_type(&mut self, value: Value, type_: Expr<'a>) -> Value {
        let name = written_path(type_).last();
        let is_settled = value.target.is_some() || value.exact;
        if name == Sym::NONE || is_settled || self.library.untyped.contains(&name) {
            return value;
        }
        let found = self.resolve_type(type_);
        let value = if self.is_scalar(&found) { value.cleaned(RuleSet::textual()) } else { value };
        value.named(found.path, true).edit(|facts| facts.target = found.target)
    }

    /// Whether it is a number or a member of an enumeration.
    pub(super) fn is_scalar(&self, value: &Value) -> bool {
        match value.target {
            Some(Target::Instance(class)) => {
                self.project.unit(class).code.parts::<4>()[3].first().sym() == Sym::of("enum")
            }
            _ => value.exact && !self.dialect.pointers && self.library.scalars.contains(&value.path.last()),
        }
    }

    /// An object of a type.
    pub(super) fn resolve_type(&mut self, type_: Expr<'a>) -> Value {
        if matches!(type_.op(), Op::Pointer | Op::Index) {
            return self.resolve_type(type_.first());
        }
        let named = match self.project.class_named(type_.sym(), self.id) {
            Some(class) => Target::Unit(class).into(),
            None if self.dialect.typed && type_.op() == Op::Name => Value::default(),
            None => self.peek(type_).unwrap_or_default(),
        };
        match self.callable(named.clone()).target {
            Some(Target::Unit(class)) if self.project.unit(class).kind == UnitKind::Class => {
                self.instance(class)
            }
            _ => Value::default().named(named.path.or(written_path(type_)), true),
        }
    }

    pub(super) fn instance(&self, class: UnitId) -> Value {
        let unit = self.project.unit(class);
        let path = unit.library_bases.first().copied().unwrap_or(Path::of(unit.name.sym()));
        Value::from(Target::Instance(class)).named(path, true)
    }
}
