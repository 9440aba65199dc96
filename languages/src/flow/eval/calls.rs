//! Decides what a call runs: a function of the project, one that a library model describes, or an unknown one.

use super::conditions::shows;
use super::control::root_variable;
use super::places::referent;
use super::site::{Argument, Site};
use super::{Evaluator, THIS};
use crate::flow::ir::{Expr, Op, Sym};
use crate::flow::library::Access;
use crate::flow::library::action::{Action, Verb};
use crate::flow::project::{UnitId, UnitKind};
use crate::flow::taint::{Taint, marks};
use crate::flow::value::{Path, Target, Value};
use crate::rules::{RuleSet, xss};
use crate::words::{names_digest, words};

/// What stands before the brackets.
struct Callee<'a> {
    receiver: Option<Argument<'a>>,
    value: Value,
    paths: [Path; 2],
}

impl<'a> Evaluator<'a> {
    pub(super) fn call(&mut self, expr: Expr<'a>) -> Value {
        let head = expr.first();
        let is_closure = |code: Expr| code.op() == Op::Function && self.project.unit_of(code).is_none();
        let runs_closure = is_closure(head);
        let closures: Vec<_> = expr.children().skip(1).filter(|&argument| is_closure(argument)).collect();
        let callee = (!runs_closure).then(|| self.callee(expr));
        let arguments = expr.children().skip(1).map(|argument| match argument.op() {
            Op::Function => Argument::new(argument, Value::default()),
            Op::Pair => Argument {
                keyword: Some(argument.first().sym()),
                ..Argument::new(argument.second(), self.eval(argument.second()))
            },
            _ => Argument::new(argument, self.eval(argument)),
        });
        let arguments: Vec<_> = arguments.collect();
        let Some(Callee { receiver, value, paths }) = callee else {
            closures.into_iter().for_each(|closure| drop(self.definition(closure)));
            return self.run_closure(head, &|position| {
                arguments.get(position).map(|own| own.value.clone()).unwrap_or_default()
            });
        };
        let site = Site::new(expr, head.last_name(), receiver, arguments);
        if expr.op() == Op::New {
            self.check_initialisers(&site, paths[0]);
        }
        let entries = self.library.lookup(Access::Call, paths);
        let (result, entries) = match self.call_project(&site, &value, !entries.is_empty()) {
            Some(result) => (result, Vec::new()),
            None => (self.call_library(&entries, &site, paths[0]), entries),
        };
        let result = closures.into_iter().fold(result, |result, closure| {
            let returned = self.run_callback(closure, &site, &entries, &result);
            result.tainted(returned.all_taints())
        });
        if self.state.reached { result } else { Value::default() }
    }

    fn callee(&mut self, call: Expr<'a>) -> Callee<'a> {
        let head = call.first();
        if call.op() == Op::New {
            let object = self.resolve_type(head);
            let value = match object.target {
                Some(Target::Instance(class)) => Target::Unit(class).into(),
                _ => Value::default(),
            };
            return Callee {
                receiver: None,
                value,
                paths: [object.path, crate::flow::project::written_path(head)],
            };
        }
        if head.op() == Op::Field {
            let owner = self.eval(head.first());
            self.follow(&owner, head.first());
            let (value, name) = (self.member(&owner, head.second().sym()), head.second().sym());
            let mut paths = self.member_paths(&owner, head.first(), name);
            // A field may hold a library's function.
            if value.exact && value.target.is_none() && owner.target.is_some() {
                paths[0] = value.path;
            }
            return Callee {
                receiver: Some(Argument::new(head.first(), owner)),
                value: self.callable(value),
                paths,
            };
        }
        let is_method = head.op() == Op::Super || head.op() == Op::This || self.is_member(head.sym());
        let this = self.local(THIS).cloned().unwrap_or_default();
        let receiver = is_method.then(|| Argument::new(Expr::root(&[], head.source), this.clone()));
        let value = if head.op() == Op::Name { self.peek(head).unwrap_or_default() } else { self.eval(head) };
        let is_unknown_local = self.unit.parameters.iter().any(|own| own.last_name().sym() == head.sym());
        let inherited =
            if self.dialect.implicit_this && this.exact { this.path.then(head.sym()) } else { Path::NONE };
        let paths = if is_unknown_local { [Path::NONE; 2] } else { [value.path, inherited] };
        Callee { receiver, value: self.callable(value), paths }
    }

    /// A module stands for what it exports.
    pub(super) fn callable(&mut self, value: Value) -> Value {
        if let Some(Target::Module(module)) = value.target { self.exports(module) } else { value }
    }

    fn call_project(&mut self, site: &Site<'a>, callee: &Value, is_modelled: bool) -> Option<Value> {
        let project = self.project;
        let owner = site.receiver.as_ref().map(|receiver| &receiver.value);
        let mut is_guess = false;
        let candidates: Vec<UnitId> = match (callee.target, owner.and_then(|owner| owner.target)) {
            // A project's own copy of a library function does what the library's does.
            _ if is_modelled && site.receiver.is_none() && self.dialect.pointers => return None,
            (Some(Target::Unit(class)), _) if project.unit(class).kind == UnitKind::Class => {
                return (!is_modelled).then(|| self.construct(class, site));
            }
            // `super(...)` or `this(...)` in a constructor.
            (Some(Target::Instance(class)), _) if matches!(site.name.op(), Op::Super | Op::This) => {
                project.constructors(class).to_vec()
            }
            (Some(Target::Unit(unit)), Some(Target::Instance(class)))
                if project.unit(unit).class.is_some() =>
            {
                project.methods(class, site.name.sym())
            }
            (Some(Target::Unit(unit)), _) => {
                let unit_ref = project.unit(unit);
                let namesakes = unit_ref
                    .class
                    .or(unit_ref.parent)
                    .and_then(|scope| project.unit(scope).declared.get(&unit_ref.name.sym()));
                namesakes.filter(|all| all.contains(&unit)).cloned().unwrap_or(vec![unit])
            }
            // In Go any type with the right methods is of an interface.
            (None, Some(Target::Instance(class)))
                if project.unit(class).declared.is_empty()
                    && !self.dialect.implicit_this
                    && self.dialect.typed
                    && !is_modelled =>
            {
                project.methods_named(site.name.sym()).to_vec()
            }
            (None, Some(Target::Instance(class))) => project.methods(class, site.name.sym()),
            (None, None)
                if owner.is_some_and(|owner| !owner.exact) && !self.library.knows_method(site.name.sym()) =>
            {
                is_guess = true;
                project.methods_named(site.name.sym()).to_vec()
            }
            _ => return None,
        };
        let result = self.call_any(&candidates, site, is_guess)?;
        let guessed = if is_guess { owner.map(|owner| owner.derive(site.name.sym())) } else { None };
        Some(self.by_name(site, result.tainted(guessed.unwrap_or_default().taints.clone())))
    }

    /// Joins the results of those functions that take these arguments. `None` if there are none.
    fn call_any(&mut self, candidates: &[UnitId], site: &Site<'a>, must_fit: bool) -> Option<Value> {
        let project = self.project;
        let arity = |id: &&UnitId| project.unit(**id).arity.as_ref();
        let fits = |id: &&UnitId| arity(id).is_some_and(|arity| arity.contains(&site.arguments.len()));
        let mut chosen: Vec<_> = candidates.iter().filter(fits).copied().collect();
        if chosen.is_empty() && !must_fit {
            chosen.extend(candidates.iter().find(|id| arity(id).is_some()));
        }
        let is_certain = chosen.len() == 1 && !must_fit;
        if !chosen.is_empty() {
            self.loosen_arguments(site);
        }
        chosen
            .into_iter()
            .map(|id| self.apply_summary(id, site, is_certain))
            .reduce(|all, result| all.join(&result))
    }

    fn construct(&mut self, class: UnitId, site: &Site<'a>) -> Value {
        let object = self.instance(class);
        let constructors = self.project.constructors(class);
        let fitting =
            constructors.iter().find(|&&id| self.project.unit(id).parameters.len() == site.arguments.len());
        let chosen =
            fitting.or(constructors.first()).filter(|&&id| self.project.unit(id).kind == UnitKind::Function);
        let object = match chosen {
            Some(&constructor) => self.apply_constructor(constructor, site, object),
            None => site.positional().fold(object, |object, argument| object.holding(&argument.value)),
        };
        self.loosen_arguments(site);
        if chosen.is_none() || self.dialect.typed { with_named_parts(object, site) } else { object }
    }

    /// `Config{Insecure: true}` writes to a field, as an assignment does.
    fn check_initialisers(&mut self, site: &Site<'a>, type_: Path) {
        for pair in site.at.children().filter(|child| child.op() == Op::Pair) {
            let key = pair.first().sym();
            if let Some(argument) = site.arguments.iter().find(|argument| argument.keyword == Some(key)) {
                self.apply_to_write(
                    pair,
                    [type_.then(key); 2],
                    pair.second(),
                    &argument.value,
                    &Value::default(),
                );
            }
        }
    }

    fn call_library(&mut self, entries: &[&'static [Action]], site: &Site<'a>, path: Path) -> Value {
        let result = self.apply_to_call(entries, site);
        let result = if site.at.op() == Op::New { with_named_parts(result, site) } else { result };
        match result.path {
            _ if result.exact || result.target.is_some() => result,
            _ if site.at.op() == Op::New => result.named(path, true),
            Path::NONE => result.named(path, false),
            _ => result,
        }
    }

    /// A function with no model passes on what it is given, unless its name says otherwise.
    pub(super) fn call_unknown(&mut self, site: &Site<'a>, judge_name: bool) -> Value {
        let name = site.name.text();
        let owner = site.receiver.as_ref().map(|receiver| receiver.value.clone()).unwrap_or_default();
        let first_word = words(name).next().unwrap_or_default();
        let is = |list: &[&str]| {
            site.at.op() == Op::Call && list.iter().any(|word| word.eq_ignore_ascii_case(first_word))
        };
        let property = || Sym::of(&(name[3..4].to_lowercase() + &name[4..]));
        let is_accessor = |verb| {
            site.receiver.is_some()
                && is(&[verb])
                && name.as_bytes().get(3).is_some_and(u8::is_ascii_uppercase)
        };
        match (site.receiver.as_ref(), site.arguments.as_slice()) {
            (_, []) if is_accessor("get") && owner.length.is_none() && !names_digest(name) => {
                return owner.part(property()).loosened();
            }
            (Some(receiver), [argument]) if is_accessor("set") => {
                let value = self.stored(argument.value.clone(), site.name);
                self.mutate(receiver, |object| object.with_part(property(), value.clone()));
                return owner.with_part(property(), value);
            }
            _ => {}
        }
        self.follow_arguments(site);
        self.loosen_arguments(site);
        let how = site
            .arguments
            .iter()
            .filter_map(|own| own.value.key())
            .fold(site.name.sym(), |how, key| how.with(key.0));
        let has_taint = |argument: &Argument| argument.value.has_taint(&|_| true);
        if !(owner.has_taint(&|_| true) || site.arguments.iter().any(has_taint))
            || is(&self.library.words.predicate)
        {
            return if judge_name { self.by_name(site, Value::default()) } else { Value::default() };
        }
        let mut result = owner.derive(how);
        if !is(&self.library.words.lookup) {
            let passed = site
                .arguments
                .iter()
                .flat_map(|argument| argument.value.derive(how).marked(marks::GUESSED).taints.clone());
            result = result.tainted(passed);
        }
        // A library's templates escape their values.
        if is(&["render"]) && words(name).last().is_some_and(|last| last.eq_ignore_ascii_case("template")) {
            result = result.cleaned(RuleSet::of(&[&xss::CHECK]));
        }
        if judge_name { self.by_name(site, result) } else { result }
    }

    /// Takes a function whose name says that it validates or escapes at its word.
    fn by_name(&mut self, site: &Site<'a>, result: Value) -> Value {
        if result.has_taint(&|_| true) && names_digest(site.name.text()) {
            return result.cleaned(RuleSet::injections());
        }
        if site.arguments.iter().all(|argument| !argument.value.has_taint(&|_| true)) {
            return result;
        }
        let says = |list: &[&str]| {
            words(site.name.text()).any(|word| list.iter().any(|own| own.eq_ignore_ascii_case(word)))
        };
        if says(&self.library.words.sanitiser) || (says(&["encode"]) && says(&self.library.words.encoding)) {
            return match RuleSet::cleaned_by(&says) {
                Some(rules) => result.cleaned(rules),
                None => {
                    result.cleaned(RuleSet::injections() & !RuleSet::grave()).marked(marks::DOUBTFULLY_CLEAN)
                }
            };
        }
        if !says(&self.library.words.validator) {
            return result;
        }
        let tested = site.arguments.iter().filter(|argument| argument.value.parts.is_empty());
        let rules = RuleSet::cleaned_by(&says).unwrap_or_else(RuleSet::injections);
        let cleared: Vec<_> = tested.flat_map(|argument| argument.value.clearances(rules)).collect();
        if says(&self.library.words.predicate) {
            let is_negative = says(&["not", "no"]);
            return result.proving(shows(!is_negative, cleared).proof());
        }
        self.state.clear(&cleared);
        result
    }

    /// The callee may have changed what it was given.
    pub(super) fn loosen_arguments(&mut self, site: &Site<'a>) {
        for argument in site.receiver.iter().chain(&site.arguments) {
            let value = &argument.value;
            let is_reference = !value.parts.is_empty() || value.memory.is_some();
            // What is not local is loose already, unless it is a constant.
            let root = root_variable(referent(argument.expr));
            let is_place = matches!(root.op(), Op::This | Op::Nothing)
                || self.local(root.sym()).is_some()
                || self.unit.receiver == Some(root.sym());
            if is_place
                && !value.is_loose()
                && (is_reference || (self.dialect.hidden_references && argument.expr.op() == Op::Name))
            {
                self.mutate(argument, Value::lent);
            }
        }
    }

    /// A closure that is passed to a function gets the items of its receiver, or what the function reads.
    fn run_callback(
        &mut self,
        closure: Expr<'a>,
        site: &Site<'a>,
        entries: &[&[Action]],
        result: &Value,
    ) -> Value {
        let actions =
            || entries.iter().flat_map(|actions| actions.iter()).filter(|action| site.meets(action));
        if let Some(action) = actions().find(|action| action.verb == Verb::Callback) {
            let typed = |position: usize| {
                action.words.get(position).map(|name| Value::default().named(Path::of(Sym::of(name)), false))
            };
            self.run_closure(closure, &|position| typed(position).unwrap_or_default());
            return Value::default();
        }
        if actions().any(|action| action.verb == Verb::Handler) {
            let read = |parameter: Expr<'a>| {
                self.is_filled_from_request(parameter, closure)
                    .then(|| self.named_input(Verb::Input, parameter.last_name()))
            };
            let inputs: Vec<_> = closure.second().children().map(read).collect();
            self.run_closure(closure, &|position| inputs[position].iter().cloned().collect());
            return Value::default();
        }
        let item =
            site.receiver.as_ref().map(|receiver| receiver.value.element(Sym::NONE)).unwrap_or_default();
        let read = result
            .all_taints()
            .into_iter()
            .filter(|taint| Taint::is_input(taint) && actions().any(|action| action.verb == Verb::Input));
        let item = item.tainted(read);
        self.run_closure(closure, &|position| if position == 0 { item.clone() } else { Value::default() })
    }
}

fn with_named_parts(object: Value, site: &Site) -> Value {
    let named =
        site.arguments.iter().filter_map(|argument| Some((argument.keyword?, argument.value.clone())));
    named.fold(object, |object, (key, value)| object.with_part(key, value))
}
