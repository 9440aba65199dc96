//! Runs one unit on abstract values, down every path at once.

mod calls;
mod conditions;
mod control;
mod declarations;
mod memory;
mod models;
mod operators;
mod places;
mod site;
mod summaries;
mod text;

use rustc_hash::FxHashMap;

use self::declarations::Declared;
use super::ir::{Expr, Op, Sym};
use super::library::action::Action;
use super::library::{Dialect, Library};
use super::project::{Project, Unit, UnitId, UnitKind};
use super::solve::{Analysis, Knowledge};
use super::state::State;
use super::value::{Known, Value};

/// Nodes evaluated and variables copied, for one unit.
const MAX_STEPS: usize = 30_000_000;

/// The variable that holds a method's object.
const THIS: Sym = Sym::of("<this>");

/// The ways out of the function or closure that is being run.
#[derive(Default)]
struct Exits {
    value: Option<Value>,
    returned: State,
    /// One for each loop or switch around the current place.
    breaks: Vec<State>,
    continues: Vec<State>,
    jumps: FxHashMap<Sym, State>,
    /// What a web framework does with the result.
    sinks: Vec<&'static Action>,
}

struct Evaluator<'a> {
    project: &'a Project<'a>,
    knowledge: &'a Knowledge<'a>,
    library: &'static Library,
    dialect: &'static Dialect,
    id: UnitId,
    unit: &'a Unit<'a>,
    slots: FxHashMap<Sym, usize>,
    declared: FxHashMap<Sym, Declared<'a>>,
    /// The variables whose contents, not only their bindings, were changed.
    mutated: Vec<Sym>,
    state: State,
    exits: Exits,
    branch_depth: usize,
    loop_depth: usize,
    steps: usize,
    found: Analysis,
}

pub fn analyse<'a>(project: &'a Project<'a>, knowledge: &'a Knowledge<'a>, id: UnitId) -> Analysis {
    let unit = project.unit(id);
    let mut evaluator = Evaluator {
        project,
        knowledge,
        library: project.library,
        dialect: &project.library.dialect,
        id,
        unit,
        slots: FxHashMap::default(),
        declared: FxHashMap::default(),
        mutated: Vec::new(),
        state: State { reached: true, ..State::default() },
        exits: Exits::default(),
        branch_depth: 0,
        loop_depth: 0,
        steps: 0,
        found: Analysis::default(),
    };
    evaluator.enter();
    evaluator.eval(if unit.kind == UnitKind::File { unit.code } else { unit.code.parts::<3>()[2] });
    evaluator.leave();
    if evaluator.steps > MAX_STEPS {
        evaluator.found.gap =
            Some("it has too many branches and variables to follow its data to the end".into());
    }
    evaluator.found
}

impl<'a> Evaluator<'a> {
    fn eval(&mut self, expr: Expr<'a>) -> Value {
        self.steps += 1;
        if self.steps > MAX_STEPS || !(self.state.reached || matches!(expr.op(), Op::Block | Op::Label)) {
            return Value::default();
        }
        let first = || expr.first();
        let second = || expr.second();
        let third = || expr.parts::<3>()[2];
        match expr.op() {
            Op::Nothing | Op::Case | Op::Arm => Value::default(),
            Op::Text => Known::Text(expr.text().into()).into(),
            Op::Number => operators::parse_number(expr.text()).map_or(Known::Nothing, Known::Int).into(),
            Op::True => Known::Bool(true).into(),
            Op::False => Known::Bool(false).into(),
            Op::Null => Known::Null.into(),
            Op::Name | Op::This | Op::Super | Op::Field | Op::Index => {
                self.read(expr).cleared(&self.state.clearances)
            }
            Op::Call | Op::New => self.call(expr).cleared(&self.state.clearances),
            Op::Pair | Op::List => self.collection(expr),
            Op::Spread | Op::Pointer | Op::Array => self.eval(first()),
            Op::Loose => self.eval(first()).loosened(),
            Op::Concat => {
                let parts: Vec<_> = expr.children().map(|part| self.eval(part)).collect();
                text::concat(&parts)
            }
            Op::Binary => self.binary(expr),
            Op::Unary => self.unary(first(), second()),
            Op::Cast => {
                let value = self.eval(second());
                self.cast(value, first())
            }
            Op::Address => self.address(first()),
            Op::Deref => self.deref(first()),
            Op::SizeOf => self.size_of(first()).map_or(Known::Nothing, Known::from).into(),
            Op::Mix => {
                let values: Vec<_> = expr.children().map(|part| self.eval(part)).collect();
                values.iter().flat_map(|value| value.derive(Sym::NONE).taints.clone()).collect()
            }
            Op::Assign => {
                let value = self.eval(second());
                self.assign(first(), value.clone());
                value
            }
            Op::Update => self.update(first(), second(), third()),
            Op::Declare => {
                let value = self.eval(third());
                self.declare(expr, value.clone());
                value
            }
            Op::Global => Value::default(),
            Op::Import => self.import(first(), second()),
            Op::Function | Op::Class => self.definition(expr),
            Op::Block => expr.children().fold(Value::default(), |_, statement| self.eval(statement)),
            Op::If => self.choose(first(), second(), third()),
            Op::Switch => self.switch(expr),
            _ => {
                self.control(expr);
                Value::default()
            }
        }
    }

    fn snapshot(&mut self) -> State {
        self.steps += self.state.values.len();
        self.state.clone()
    }

    fn local(&self, name: Sym) -> Option<&Value> {
        self.state.get(*self.slots.get(&name)?)
    }

    fn set_local(&mut self, name: Sym, value: Value) {
        let next = self.slots.len();
        self.state.set(*self.slots.entry(name).or_insert(next), value);
    }

    fn change_local(&mut self, name: Sym, change: impl FnOnce(Value) -> Value) {
        if let Some(value) = self.local(name).cloned() {
            self.set_local(name, change(value));
        }
    }
}
