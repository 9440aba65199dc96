//! The one lowering of netlists: each element runs once, after whatever feeds it.

use cordon_findings::Span;
use cordon_plc::model::{Argument, AssignKind, BinaryOp, Expr, ExprKind, Name, Stmt, StmtKind};

use rustc_hash::FxHashSet;

use super::netlist::Node;
use super::{Block, Callee, Flow, Input, Kind, Netlist, Operator, Port, Power, Store, walk};
use crate::file::File;

/// The longest chain of elements that may wait on each other.
pub const MAX_CHAIN: usize = 1000;

#[derive(Clone)]
enum Value {
    Power(Power),
    /// An expression that may be copied, and is read where it is used.
    Data(Expr),
}

#[derive(Default)]
struct State {
    started: bool,
    done: bool,
    /// The pins that other elements are wired from.
    wanted: Vec<Name>,
    outputs: Vec<(Name, Value)>,
    /// The pins that were read before the element ran, with the variables that keep their last values.
    fed_back: Vec<(Name, Expr)>,
}

pub struct Evaluation<'a, 'f> {
    nodes: Vec<Node>,
    states: Vec<State>,
    strict_order: bool,
    /// Elements have no turns, so whatever is needed must run, even in a loop.
    pub on_demand: bool,
    depth: usize,
    file: &'a mut File<'f>,
    pub flow: &'a mut Flow,
}

fn is_enable(input: &Input) -> bool {
    input.name.is("EN")
}

impl<'a, 'f> Evaluation<'a, 'f> {
    pub fn new(netlist: Netlist, file: &'a mut File<'f>, flow: &'a mut Flow) -> Self {
        let Netlist { mut nodes, strict_order, .. } = netlist;
        (0..nodes.len()).for_each(|node| store_at_enabled_block(&mut nodes, node));
        let mut states: Vec<State> = nodes.iter().map(|_| State::default()).collect();
        for source in nodes.iter().flat_map(|node| &node.inputs).flat_map(|input| &input.sources) {
            let wanted = &mut states[source.node].wanted;
            if !wanted.contains(&source.pin) {
                wanted.push(source.pin.clone());
            }
        }
        Self { nodes, states, strict_order, on_demand: false, depth: 0, file, flow }
    }

    pub fn take_turn(&mut self, index: usize) {
        if std::mem::replace(&mut self.states[index].started, true) {
            return;
        }
        let node = self.nodes[index].clone();
        let span = node.span;
        self.depth += 1;
        let outputs = if self.depth > MAX_CHAIN {
            let lost = self.file.lost(span, format!("more than {MAX_CHAIN} elements are wired in a row"));
            self.flow.push(lost);
            Vec::new()
        } else {
            self.run(index, node)
        };
        self.depth -= 1;
        (self.states[index].outputs, self.states[index].done) = (outputs, true);
        for (pin, variable) in std::mem::take(&mut self.states[index].fed_back) {
            let value = self.port(&Port::new(index, pin));
            let value = self.data(value, span);
            self.flow.assign(variable, value);
        }
        std::mem::take(&mut self.nodes[index].next).into_iter().for_each(|next| self.take_turn(next));
    }

    fn port(&mut self, Port { node, pin }: &Port) -> Value {
        let Node { kind, span, .. } = &self.nodes[*node];
        let span = *span;
        let waits = self.strict_order && matches!(kind, Kind::Block(_) | Kind::Write(..) | Kind::Latch(_));
        // These outputs are variables, so a loop through them needs no more than that.
        let variable = match kind {
            Kind::Rail => return Value::Power(Power::RAIL),
            Kind::Read(operand) => return Value::Data(operand.clone()),
            Kind::Write(target, _) | Kind::Latch(target) => Some(target.clone()),
            Kind::Block(Block { callee: Callee::Instance(tag) | Callee::Backed { tag, .. }, .. })
                if !pin.is_empty() && !pin.is("ENO") =>
            {
                Some(tag.clone().member(pin))
            }
            _ => None,
        };
        if !(waits || (variable.is_some() && !self.on_demand && self.closes_loop(*node))) {
            self.take_turn(*node);
        }
        let state = &mut self.states[*node];
        let known = state.outputs.iter().find(|(name, _)| name == pin);
        if let Some((_, value)) = known {
            return value.clone();
        }
        if let Some(variable) = variable {
            return Value::Data(variable);
        }
        if state.done {
            let main = state.outputs.iter().find(|(name, _)| name.is_empty());
            return main.map_or_else(|| Value::Data(Expr::unknown(pin, span)), |(_, value)| value.clone());
        }
        let kept = state.fed_back.iter().find(|(name, _)| name == pin).map(|(_, variable)| variable.clone());
        Value::Data(
            kept.unwrap_or_else(|| state.fed_back.push_mut((pin.clone(), self.file.state(span))).1.clone()),
        )
    }

    /// Whether an element that has yet to run depends on one that is waiting for its inputs.
    fn closes_loop(&self, start: usize) -> bool {
        let (mut pending, mut seen) = (vec![start], FxHashSet::default());
        while let Some(node) = pending.pop() {
            let State { started, done, .. } = self.states[node];
            if started && !done {
                return true;
            }
            if !started && seen.len() < MAX_CHAIN && seen.insert(node) {
                pending.extend(self.nodes[node].sources());
            }
        }
        false
    }

    fn data(&mut self, value: Value, span: Span) -> Expr {
        match value {
            Value::Power(power) => self.flow.value(power, span),
            Value::Data(data) => data,
        }
    }

    fn powered(&mut self, value: Value) -> Power {
        match value {
            Value::Power(power) => power,
            Value::Data(data) => self.flow.source(data),
        }
    }

    /// `None` if nothing is wired to the pin.
    fn input(&mut self, input: &Input, span: Span) -> Option<Value> {
        let mut value = match input.sources.as_slice() {
            [] => return None,
            [source] => self.port(source),
            sources => {
                let mut legs = Vec::new();
                for source in sources {
                    let leg = self.port(source);
                    legs.push(self.powered(leg));
                }
                Value::Power(self.flow.parallel(&legs, span))
            }
        };
        if input.negated {
            value = Value::Data(self.data(value, span).negated());
        }
        if let Some((rising, memory)) = input.edge.clone() {
            let power = self.powered(value);
            value = Value::Power(self.flow.edge(power, rising, memory, span));
        }
        Some(value)
    }

    pub fn operand(&mut self, input: &Input, span: Span) -> Expr {
        match self.input(input, span) {
            Some(value) => self.data(value, span),
            None => self.file.unfilled(span),
        }
    }

    fn first(&mut self, inputs: &[Input], span: Span) -> Value {
        let value = inputs.first().and_then(|input| self.input(input, span));
        value.unwrap_or_else(|| Value::Data(self.file.unfilled(span)))
    }

    fn power(&mut self, inputs: &[Input], span: Span) -> Power {
        let value = self.first(inputs, span);
        self.powered(value)
    }

    fn run(&mut self, index: usize, Node { kind, span, inputs, after, .. }: Node) -> Vec<(Name, Value)> {
        if let Some(block) = after.filter(|_| !self.strict_order) {
            self.take_turn(block);
        }
        let output = match kind {
            Kind::Rail | Kind::Read(_) => return Vec::new(),
            Kind::Block(block) => return self.block(index, block, &inputs, span),
            Kind::Wire => self.first(&inputs, span),
            Kind::Contact(condition) => {
                let power = self.power(&inputs, span);
                Value::Power(self.flow.series(power, condition))
            }
            Kind::Coil { target, kind, negated, edge } => {
                let power = self.power(&inputs, span);
                let mut written = if negated { self.flow.inverted(power, span) } else { power };
                if let Some((rising, memory)) = edge {
                    written = self.flow.edge(written, rising, memory, span);
                }
                self.flow.coil(written, kind, target);
                Value::Power(power)
            }
            Kind::Write(target, kind) => {
                if let Some(value) = inputs.first().and_then(|input| self.input(input, span)) {
                    let value = self.data(value, span);
                    self.flow.push(Stmt::assign(kind, target, value));
                }
                return Vec::new();
            }
            Kind::Latch(target) => {
                for input in &inputs {
                    let kind = if input.name.is("S") { AssignKind::Set } else { AssignKind::Reset };
                    if let Some(value) = self.input(input, span) {
                        let value = self.data(value, span);
                        self.flow.push(Stmt::assign(kind, target.clone(), value));
                    }
                }
                return Vec::new();
            }
            Kind::Code(statements) => {
                let value = inputs.first().and_then(|input| self.input(input, span));
                let power = value.map_or(Power::RAIL, |value| self.powered(value));
                self.flow.when(power, statements, span);
                Value::Power(power)
            }
            Kind::Label(name) => {
                self.flow.label(name, span);
                return Vec::new();
            }
        };
        vec![(Name::default(), output)]
    }

    fn block(&mut self, index: usize, block: Block, inputs: &[Input], span: Span) -> Vec<(Name, Value)> {
        let enable = inputs.iter().find(|input| is_enable(input)).and_then(|input| self.input(input, span));
        let enable = enable.map_or(Power::RAIL, |value| self.powered(value));
        let by_position = matches!(block.callee, Callee::Operator(_) | Callee::Formula(_) | Callee::Select);
        let mut values = Vec::new();
        for input in inputs.iter().filter(|input| !is_enable(input)) {
            let value = self.input(input, span);
            let missing =
                || (by_position || input.name.is_empty()).then(|| Value::Data(self.file.unfilled(span)));
            values.extend(value.or_else(missing).map(|value| (input.name.clone(), value)));
        }
        let plain = enable == Power::RAIL && block.stores.is_empty();
        if plain && matches!(block.callee, Callee::Operator(Operator::Binary(BinaryOp::And))) {
            return self.conjunction(values, span);
        }
        let arguments = values.into_iter().map(|(name, value)| (name, self.data(value, span))).collect();
        let wanted = self.states[index].wanted.clone();
        let guard = if block.passes_power { Power::RAIL } else { enable };
        // `ENO` is written whether or not the block runs.
        let (reports, stores): (Vec<_>, Vec<_>) =
            block.stores.into_iter().partition(|store| store.pin.is("ENO"));
        let mut call = Invocation {
            guard,
            span,
            method: block.method,
            wanted,
            stores,
            body: Vec::new(),
            outputs: Vec::new(),
        };
        let failed =
            (block.may_fail && (call.wants("ENO") || !reports.is_empty())).then(|| self.flow.register(span));
        let result = self.invoke(block.callee, arguments, failed.clone(), &mut call);
        if let Some(success) = &failed {
            self.flow.assign(success.clone(), Expr::bool(true, span));
        }
        match result {
            Some(result) if block.passes_power => {
                let power = self.flow.series(enable, result);
                call.stores
                    .drain(..)
                    .for_each(|store| self.flow.coil(power, AssignKind::Plain, store.target));
                call.outputs.push((Name::default(), Value::Power(power)));
            }
            Some(result) => self.deliver(result, &mut call),
            None => {}
        }
        self.flow.when(call.guard, call.body, span);
        let enabled = failed.map_or(enable, |success| self.flow.series_implied(enable, success));
        for report in reports {
            let value = self.flow.value(enabled, span);
            self.flow.push(report.into_statement(value));
        }
        call.outputs.push(("ENO".into(), Value::Power(enabled)));
        call.outputs
    }

    /// An `AND` box is contacts in series, which lets parallel legs share what comes before them.
    fn conjunction(&mut self, values: Vec<(Name, Value)>, span: Span) -> Vec<(Name, Value)> {
        let mut power = Power::RAIL;
        for (_, value) in values {
            power = match value {
                Value::Power(Power::RAIL) => power,
                Value::Power(first) if power == Power::RAIL => first,
                value => {
                    let condition = self.data(value, span);
                    self.flow.series(power, condition)
                }
            };
        }
        vec![(Name::default(), Value::Power(power)), ("ENO".into(), Value::Power(Power::RAIL))]
    }

    /// Adds the call to the invocation's body, or else gives the expression of its result.
    fn invoke(
        &mut self,
        callee: Callee,
        inputs: Vec<(Name, Expr)>,
        success: Option<Expr>,
        call: &mut Invocation,
    ) -> Option<Expr> {
        let span = call.span;
        let success = success.map(|register| Argument::output("ENO", register));
        match callee {
            Callee::Operator(operator) => {
                Some(operator.apply(inputs.into_iter().map(|(_, value)| value).collect(), span))
            }
            Callee::Formula(mut formula) => {
                substitute(&mut formula, &inputs);
                Some(formula)
            }
            Callee::Compose => Some(Expr::new(ExprKind::Struct(inputs), span)),
            Callee::Select => {
                let (_, whole) = inputs.into_iter().next()?;
                let fields =
                    call.wanted.iter().map(|pin| (pin.clone(), Value::Data(whole.clone().member(pin))));
                call.outputs.extend(fields);
                None
            }
            Callee::Instance(instance) => {
                let mut arguments = call.pass(inputs);
                arguments.extend(call.stores.drain(..).map(Store::into_argument).chain(success));
                let callee = call.method.take().into_iter().fold(instance, Expr::member);
                call.body.push(Stmt::call(callee, arguments, span));
                None
            }
            Callee::Backed { name, tag, extra } => {
                let copy = |target, value| Stmt::assign(AssignKind::Plain, target, value);
                let (enable, inputs): (Vec<_>, Vec<_>) =
                    inputs.into_iter().partition(|(pin, _)| pin.is("EnableIn"));
                call.body.extend(inputs.into_iter().map(|(pin, value)| copy(tag.clone().member(pin), value)));
                let enable = enable.into_iter().map(|(pin, value)| Argument::input(pin, value));
                let operands = std::iter::once(Argument::positional(tag.clone())).chain(extra).chain(enable);
                call.body.push(Stmt::call(name, operands.collect(), span));
                let outputs = call.stores.drain(..).map(|store| (tag.clone().member(&store.pin), store));
                call.body.extend(outputs.map(|(value, store)| store.into_statement(value)));
                None
            }
            Callee::Function { name, result } => {
                let mut arguments = call.pass(inputs);
                let is_extra = |pin: &Name| !pin.is_empty() && *pin != result && !pin.is("ENO");
                arguments.extend(
                    call.stores.extract_if(.., |store| is_extra(&store.pin)).map(Store::into_argument),
                );
                for pin in call.wanted.extract_if(.., |pin| is_extra(pin)).collect::<Vec<_>>() {
                    let wire = self.wire(call);
                    arguments.push(Argument::output(&pin, wire.clone()));
                    call.outputs.push((pin, Value::Data(wire)));
                }
                arguments.extend(success);
                Some(Expr::call(name, arguments, span))
            }
        }
    }

    /// Somewhere to put an output. That of a block that may be skipped keeps its last value.
    fn wire(&mut self, call: &Invocation) -> Expr {
        if call.guard == Power::RAIL { self.flow.register(call.span) } else { self.file.state(call.span) }
    }

    /// Hands the result of an operator or function to its variables and wires.
    fn deliver(&mut self, result: Expr, call: &mut Invocation) {
        let wired = call.wanted.iter().any(|pin| !pin.is("ENO"));
        let is_operand = matches!(result.kind, ExprKind::Literal(_) | ExprKind::Typed(..));
        let value = if !wired && (call.stores.len() == 1 || is_operand) {
            result
        } else if !wired && call.stores.is_empty() && matches!(result.kind, ExprKind::Call(_)) {
            return call.body.push(Stmt::new(StmtKind::Expr(result), call.span));
        } else if call.guard == Power::RAIL {
            self.flow.hold(result)
        } else {
            let wire = if wired { self.wire(call) } else { self.flow.register(call.span) };
            call.body.push(Stmt::assign(AssignKind::Plain, wire.clone(), result));
            wire
        };
        call.body.extend(call.stores.drain(..).map(|store| store.into_statement(value.clone())));
        call.outputs.push((Name::default(), Value::Data(value)));
    }
}

/// One run of a block, as it is put together.
struct Invocation {
    guard: Power,
    span: Span,
    method: Option<Name>,
    wanted: Vec<Name>,
    stores: Vec<Store>,
    body: Vec<Stmt>,
    outputs: Vec<(Name, Value)>,
}

impl Invocation {
    fn wants(&self, pin: &str) -> bool {
        self.wanted.iter().any(|wanted| wanted.is(pin))
    }

    /// The inputs as arguments. An output with an input's name is the far side of an in-out pin.
    fn pass(&mut self, inputs: Vec<(Name, Expr)>) -> Vec<Argument> {
        let argument = |(name, value): (Name, Expr)| {
            if name.is_empty() {
                return Argument::positional(value);
            }
            self.stores.retain(|store| store.pin != name);
            let passed = self.wanted.extract_if(.., |pin| *pin == name);
            self.outputs.extend(passed.map(|pin| (pin, Value::Data(value.clone()))));
            Argument::input(name, value)
        };
        inputs.into_iter().map(argument).collect()
    }
}

impl Store {
    fn into_argument(self) -> Argument {
        Argument::output(self.pin, if self.negated { self.target.negated() } else { self.target })
    }

    fn into_statement(self, value: Expr) -> Stmt {
        Stmt::assign(AssignKind::Plain, self.target, if self.negated { value.negated() } else { value })
    }
}

fn substitute(formula: &mut Expr, inputs: &[(Name, Expr)]) {
    match &formula.kind {
        ExprKind::Name(name, _) => {
            if let Some((_, value)) = inputs.iter().find(|(pin, _)| pin == name) {
                *formula = value.clone();
            }
        }
        _ => walk::operands(formula, &mut |operand| substitute(operand, inputs)),
    }
}

/// A variable that is wired straight to an output of a block with `EN` is written only when the block runs.
fn store_at_enabled_block(nodes: &mut [Node], index: usize) {
    let Node { kind: Kind::Write(target, AssignKind::Plain), inputs, .. } = &nodes[index] else { return };
    let [Input { sources, negated, edge: None, .. }] = inputs.as_slice() else { return };
    let [Port { node, pin }] = sources.as_slice() else { return };
    let (node, store) = (*node, Store { pin: pin.clone(), target: target.clone(), negated: *negated });
    let enabled = nodes[node].inputs.iter().any(|input| is_enable(input) && !input.sources.is_empty());
    let in_out = !store.pin.is_empty() && nodes[node].inputs.iter().any(|input| input.name == store.pin);
    if let Kind::Block(block) = &mut nodes[node].kind
        && enabled
        && !(in_out || block.passes_power || store.pin.is("ENO"))
    {
        block.stores.push(store);
        // It keeps its place in the order, where it makes the block run.
        nodes[index].inputs = vec![Input::default()];
        nodes[index].after = Some(node);
    }
}
