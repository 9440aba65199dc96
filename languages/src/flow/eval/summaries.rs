//! Writes down what a function does, and applies that where it is called.

use std::mem::take;

use super::site::{Argument, Site};
use super::{Evaluator, THIS};
use crate::flow::ir::{Op, Sym};
use crate::flow::project::{UnitId, UnitKind};
use crate::flow::solve::{Dependency, Evidence, Followed, Sink, Summary, parameter_bit};
use crate::flow::state::State;
use crate::flow::taint::{Clearance, MAX_DISTANCE, Origin, Proof, Root, StepKind, Taint, marks};
use crate::flow::value::{Facts, HOLE, Known, Memory, Path, Target, Value};
use crate::rules::{Check, RuleSet};

/// Of the parameters of one function.
const MAX_OPEN_SINKS: usize = 48;
/// Of a result or a changed parameter.
const MAX_SUMMARY_PARTS: usize = 12;
const SUMMARY_DEPTH: usize = 2;

impl<'a> Evaluator<'a> {
    pub(super) fn leave(&mut self) {
        if self.state.reached && self.exits.value.is_some() {
            self.give(Known::Null.into(), self.unit.name);
        }
        self.state.join(take(&mut self.exits.returned));
        let mut names: Vec<Sym> = self.unit.declared.keys().copied().collect();
        names.extend((self.unit.kind == UnitKind::File).then_some(Sym::of("exports")));
        self.publish(&names);
        if self.unit.kind != UnitKind::Function {
            return;
        }
        let returns = essence(&self.exits.value.take().unwrap_or_default(), SUMMARY_DEPTH);
        self.check_secret_name(&returns, self.unit.name);
        let result_type = self.unit.code.parts::<6>()[5];
        let is_pointer = self.dialect.pointers && returns.memory.is_some();
        // A method's constant result may be overridden, and a dynamic language can replace any function.
        let returns = if self.unit.class.is_none() && self.dialect.typed || returns.proof.is_some() {
            returns
        } else {
            returns.loosened()
        };
        self.found.summary.returns = if is_pointer { returns } else { self.cast(returns, result_type) };
        let parameters = self.unit.parameters.iter().map(|parameter| parameter.last_name().sym());
        for (index, name) in std::iter::once(THIS).chain(parameters).enumerate() {
            let Some(value) = self.local(name).cloned() else { continue };
            if self.parameter_behind(&value) == Some(index) && value.memory().freed.is_some() {
                self.found.summary.frees |= parameter_bit(index);
            }
            let unchanged = |taint: &Taint| taint.origin == Taint::parameter(index).origin;
            let is_followed = self.knowledge.followed[self.id as usize].includes(index);
            let is_replaced = is_followed && !self.dialect.pointers && !value.taints.iter().any(unchanged);
            if self.mutated.contains(&name) && !is_replaced {
                let mut changes = essence(&value.clone().cleared(&self.state.clearances), SUMMARY_DEPTH);
                changes = changes.edit(|facts| facts.taints.retain(|taint| !unchanged(taint)));
                if changes.has_taint(&|_| true) || (is_followed && !changes.parts.is_empty()) {
                    self.found.summary.outputs.push((index, changes.loosened()));
                }
            }
        }
        let of_parameter = |clearance: &Clearance| matches!(clearance.origin.root, Root::Parameter(_));
        self.found.summary.clearances = self.state.clearances.iter().copied().filter(of_parameter).collect();
        self.found.summary.never_returns = !self.state.reached && self.unit.class.is_none();
    }

    /// Input that reaches a sink is a fault. A parameter that does is the callers' concern.
    pub(super) fn reach(&mut self, sink: Sink, taint: Taint) {
        if taint.is_harmless(sink.check) || !self.state.reached {
            return;
        }
        if taint.is_input() {
            if taint.marks & sink.needs == sink.needs {
                self.found.faults.push((sink, Evidence::Flow { taint }));
            }
            return;
        }
        let sinks = &mut self.found.summary.sinks;
        let is_known = sinks.iter().any(|(known, own)| *known == sink && *own == taint);
        if !is_known && sinks.len() < MAX_OPEN_SINKS && self.unit.kind == UnitKind::Function {
            sinks.push((sink, taint));
        }
    }

    /// Follows this function's own parameters, if they may be what some text for a sink is built from.
    pub(super) fn suspect_parameters(&mut self, check: &Check, value: &Value) {
        let is_variable = value.text().is_none_or(|text| text.contains(HOLE));
        if is_variable
            && self.unit.kind == UnitKind::Function
            && check.flow.as_ref().is_some_and(|flow| flow.built != 0)
        {
            self.found
                .wanted
                .entry(self.id)
                .or_default()
                .widen(Followed { parameters: !parameter_bit(0), range: 1 });
        }
    }

    fn summary(&mut self, function: UnitId) -> &'a Summary {
        self.found.dependencies.insert(Dependency::Summary(function));
        &self.knowledge.analyses[function as usize].summary
    }

    /// The arguments in the order of the function's parameters, the receiver first.
    fn actuals(
        &self,
        function: UnitId,
        site: &Site<'a>,
        receiver: Option<Argument<'a>>,
    ) -> Vec<Option<Argument<'a>>> {
        let unit = self.project.unit(function);
        let mut positional = site.positional().cloned();
        // `Base.method(self, ...)`
        let is_through_class =
            receiver.as_ref().is_some_and(|own| matches!(own.value.target, Some(Target::Unit(_))));
        let takes_self =
            is_through_class && unit.receiver.is_some() && site.arguments.len() > unit.parameters.len();
        let mut actuals = vec![if takes_self { positional.next() } else { receiver }];
        let spread = site.arguments.iter().find(|argument| argument.expr.op() == Op::Spread);
        for parameter in &unit.parameters {
            let name = parameter.last_name().sym();
            actuals.push(match parameter.first().op() {
                Op::Spread => {
                    let rest = positional
                        .by_ref()
                        .fold(Value::default().with_items(Vec::new()), |rest, own| rest.pushed(own.value));
                    let is_taken = |key| unit.parameters.iter().any(|own| own.last_name().sym() == key);
                    let named = site.arguments.iter().filter_map(|own| {
                        Some((own.keyword.filter(|&key| !is_taken(key))?, own.value.clone()))
                    });
                    Some(Argument::new(
                        site.at,
                        named.fold(rest, |rest, (key, value)| rest.with_part(key, value)),
                    ))
                }
                _ => {
                    let named = site.arguments.iter().find(|argument| argument.keyword == Some(name));
                    named.cloned().or_else(|| positional.next()).or_else(|| spread.cloned())
                }
            });
        }
        actuals
    }

    pub(super) fn apply_summary(&mut self, function: UnitId, site: &Site<'a>, is_certain: bool) -> Value {
        let summary = self.summary(function);
        let actuals = self.actuals(function, site, site.receiver.clone());
        self.pass_to_sinks(function, if is_certain { 1 } else { 2 }, summary, site, &actuals);
        for (index, changes) in &summary.outputs {
            if let Some(Some(actual)) = actuals.get(*index) {
                let changes =
                    substitute(&changes.clone().map_taints(&|_| true, &|taint| taint.further(1)), &actuals);
                self.mutate(actual, |old| merge(old, &changes, is_certain));
            }
        }
        for (index, actual) in actuals.iter().enumerate().filter(|_| self.dialect.pointers) {
            match actual {
                Some(actual) if is_certain && summary.frees & parameter_bit(index) != 0 => {
                    self.free(actual, site)
                }
                Some(actual) if summary.follows & parameter_bit(index) != 0 => {
                    self.follow(&actual.value, actual.expr)
                }
                _ => {}
            }
        }
        if is_certain {
            self.state.clear(&substitute_clearances(&summary.clearances, &actuals));
            // A stub that only throws must not hide the rest of its caller.
            if summary.never_returns
                && self.branch_depth > 0
                && !self.project.unit(function).code.text().contains("mplemented")
            {
                self.state = State::default();
            }
        }
        let step = |taint: Taint| {
            Taint { route: taint.route.then(StepKind::Returned, site.at.span()), ..taint }.further(1)
        };
        let result = substitute(&summary.returns.clone().map_taints(&Taint::is_input, &step), &actuals);
        match result.memory() {
            memory if memory.made.is_some() => self.fresh(result, memory, site.at),
            _ => result,
        }
    }

    pub(super) fn apply_constructor(&mut self, function: UnitId, site: &Site<'a>, object: Value) -> Value {
        let summary = self.summary(function);
        let actuals = self.actuals(function, site, None);
        self.pass_to_sinks(function, 1, summary, site, &actuals);
        let own = summary.outputs.iter().filter(|(index, _)| *index == 0);
        own.fold(object, |object, (_, changes)| merge(object, &substitute(changes, &actuals), true))
    }

    fn pass_to_sinks(
        &mut self,
        function: UnitId,
        steps: u8,
        summary: &Summary,
        site: &Site<'a>,
        actuals: &[Option<Argument<'a>>],
    ) {
        for (index, actual) in actuals.iter().enumerate() {
            let Some(actual) = actual.as_ref().filter(|actual| actual.value.has_taint(&Taint::can_matter))
            else {
                continue;
            };
            let own_range = self.knowledge.followed[self.id as usize].range;
            let left = |taint: &Taint| {
                if taint.is_input() { MAX_DISTANCE } else { own_range }.checked_sub(taint.distance + steps)
            };
            if let Some(range) =
                actual.value.all_taints().iter().filter(|taint| taint.can_matter()).filter_map(left).max()
            {
                self.found
                    .wanted
                    .entry(function)
                    .or_default()
                    .widen(Followed { parameters: parameter_bit(index), range });
            }
        }
        for (sink, inner) in &summary.sinks {
            let passed = resolve(inner.origin, actuals);
            if passed.text().is_some() {
                self.suspect_parameters(sink.check, &passed);
            }
            for outer in passed.all_taints() {
                // Behind a plain wrapper, the place to repair is the one that builds the text.
                let is_built_here =
                    outer.marks & marks::JOINED != 0 && inner.marks & marks::JOINED == 0 && !sink.is_settled;
                let Some(mut taint) = outer.through(inner).further(steps) else { continue };
                let sink = match is_built_here {
                    true => Sink {
                        span: site.at.span(),
                        name: site.name.span(),
                        unit: self.id,
                        is_settled: true,
                        ..*sink
                    },
                    false => {
                        taint.route =
                            outer.route.then(StepKind::Passed, site.at.span()).followed_by(&inner.route);
                        *sink
                    }
                };
                self.reach(sink, taint);
            }
        }
    }
}

/// A value with only the parts that a caller may need: those with taints, and a few that say what they are.
fn essence(value: &Value, depth: usize) -> Value {
    if value.parts.is_empty() || depth == 0 {
        return value.clone().cut(0);
    }
    let (tainted, clean): (Vec<_>, Vec<_>) =
        value.parts.iter().partition(|(_, part)| part.has_taint(&|_| true));
    let kept = tainted
        .iter()
        .chain(&clean)
        .take(MAX_SUMMARY_PARTS)
        .map(|(key, part)| (*key, essence(part, depth - 1)));
    let parts: Vec<_> = kept.collect();
    let length = value.length.filter(|_| parts.len() == value.parts.len());
    let inputs = tainted
        .iter()
        .skip(MAX_SUMMARY_PARTS)
        .flat_map(|(_, part)| part.all_taints())
        .filter(Taint::is_input);
    Value::from(Facts { parts, length, ..Facts::clone(value) }).tainted(inputs)
}

/// The caller's value for an origin in the callee.
fn resolve(origin: Origin, actuals: &[Option<Argument>]) -> Value {
    let Root::Parameter(index) = origin.root else { return Value::default() };
    let Some(Some(actual)) = actuals.get(usize::from(index)) else { return Value::default() };
    let step = |value: Value, &key: &Sym| match key.is_derived() {
        // What an unknown method makes of an object is not taken from the fields that are known.
        true if matches!(value.target, Some(Target::Instance(_))) => value.part(key),
        true => value.element(key).cut(0),
        false => value.part(key),
    };
    origin.keys().iter().fold(actual.value.clone(), step)
}

fn substitute(value: &Value, actuals: &[Option<Argument>]) -> Value {
    if value.proof.is_none() && !value.has_taint(&|taint| !taint.is_input()) {
        return value.clone();
    }
    let parts = value.parts.iter().map(|(key, part)| (*key, substitute(part, actuals))).collect();
    let taints = value.taints.iter().filter(|taint| taint.is_input()).cloned().collect();
    // The name of a parameter means nothing to the caller.
    let path = if value.exact { value.path } else { Path::NONE };
    let mut result = Value::from(Facts { taints, parts, path, proof: None, ..Facts::clone(value) });
    for inner in value.taints.iter().filter(|taint| !taint.is_input()) {
        let actual = resolve(inner.origin, actuals);
        if value.taints.len() == 1 && inner.marks == 0 && value.parts.is_empty() && value.text().is_none() {
            // It is the caller's own object, with all its parts.
            let known = actual.text().filter(|_| inner.origin.keys().iter().all(|key| !key.is_derived()));
            let known = known.map_or(Known::Nothing, |text| Known::Template(text.into()));
            let own = if result.exact { result.clone() } else { actual.clone() };
            let actual = actual.map_taints(&|_| inner.distance > 0, &|taint| taint.further(inner.distance));
            let same = actual.loosened().cleaned(inner.cleaned).named(own.path, own.exact).knowing(known);
            result =
                same.with_memory(value.memory()).edit(|facts| facts.target = facts.target.or(value.target));
        } else {
            result = result.tainted(actual.all_taints().iter().map(|outer| outer.through(inner)));
        }
    }
    let proof = value.proof();
    result.proving(Proof {
        if_true: substitute_clearances(&proof.if_true, actuals),
        if_false: substitute_clearances(&proof.if_false, actuals),
    })
}

fn substitute_clearances(clearances: &[Clearance], actuals: &[Option<Argument>]) -> Vec<Clearance> {
    let outer = |inner: &Clearance| match inner.origin.root {
        Root::Input(_) => vec![*inner],
        Root::Parameter(_) => resolve(inner.origin, actuals).clearances(inner.rules & RuleSet::injections()),
    };
    clearances.iter().flat_map(outer).take(16).collect()
}

/// An object after a callee has changed it.
fn merge(object: Value, changes: &Value, is_certain: bool) -> Value {
    let memory = Memory { length: None, ..object.memory() };
    let object = changes.parts.iter().fold(object, |object, (key, part)| {
        let part = if is_certain { part.clone() } else { object.part(*key).join(part) };
        object.with_part(*key, part)
    });
    let added: Value = changes.taints.iter().cloned().collect();
    let known = changes.text().map_or(Known::Nothing, |text| Known::Template(text.into()));
    object.holding(&added).knowing(known).with_memory(memory)
}
