//! A drawing as elements and the wires between their pins, whichever vendor drew it.

use cordon_findings::Span;
use cordon_plc::model::{AssignKind, Expr, Name, RungKind, Stmt, StmtKind};

use super::evaluate::Evaluation;
use super::{Block, Flow};
use crate::file::File;

/// An output pin. The empty name stands for an element's only or main output.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Port {
    pub node: usize,
    pub pin: Name,
}

impl Port {
    pub fn new(node: usize, pin: impl Into<Name>) -> Self {
        Self { node, pin: pin.into() }
    }

    pub fn main(node: usize) -> Self {
        Self::new(node, Name::default())
    }
}

#[derive(Debug, Clone, Default)]
pub struct Input {
    /// Empty for a pin that goes by position. A block's `EN` is the input of that name.
    pub name: Name,
    /// Several wires into one pin are an OR.
    pub sources: Vec<Port>,
    pub negated: bool,
    /// Whether the pin senses a rising or a falling edge, after any negation, and the bit that remembers.
    pub edge: Option<(bool, Option<Expr>)>,
}

impl Input {
    pub fn new(name: impl Into<Name>, sources: impl IntoIterator<Item = Port>) -> Self {
        Self { name: name.into(), sources: sources.into_iter().collect(), ..Self::default() }
    }

    pub fn unnamed(sources: impl IntoIterator<Item = Port>) -> Self {
        Self::new(Name::default(), sources)
    }

    #[must_use]
    pub fn negated(self, negated: bool) -> Self {
        Self { negated, ..self }
    }

    #[must_use]
    pub fn edge(self, rising: Option<bool>) -> Self {
        Self { edge: rising.map(|rising| (rising, None)), ..self }
    }
}

/// What an element does. All but blocks and latches take their power or value from their first input.
#[derive(Debug, Clone)]
pub enum Kind {
    Rail,
    /// An operand, which is read at the moment that it is used.
    Read(Expr),
    /// A junction or connector. With a modified input it is an inverter or an edge detector.
    Wire,
    Contact(Expr),
    /// It passes its power on unchanged; negation and edge affect only what is written.
    Coil {
        target: Expr,
        kind: AssignKind,
        negated: bool,
        edge: Option<(bool, Option<Expr>)>,
    },
    /// An output variable. What is wired from it reads the variable.
    Write(Expr, AssignKind),
    /// A flip-flop on a variable. Its inputs, named `S` and `R`, act in their order, so the last one wins.
    Latch(Expr),
    Block(Block),
    /// Statements that run while it has power, which it passes on.
    Code(Vec<Stmt>),
    Label(Name),
}

impl Kind {
    pub fn coil(target: Expr, kind: AssignKind) -> Self {
        Self::Coil { target, kind, negated: false, edge: None }
    }

    /// A jump, a return or the like.
    pub fn leave(kind: StmtKind, span: Span) -> Self {
        Self::Code(vec![Stmt::new(kind, span)])
    }
}

#[derive(Debug, Clone)]
pub struct Node {
    pub kind: Kind,
    pub span: Span,
    pub inputs: Vec<Input>,
    /// An element that must run first, though no wire comes from it.
    pub after: Option<usize>,
    /// The elements that run straight after it.
    pub next: Vec<usize>,
}

impl Node {
    /// The elements that feed it.
    pub fn sources(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().flat_map(|input| &input.sources).map(|source| source.node)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Netlist {
    pub(super) nodes: Vec<Node>,
    /// The order in which elements run, where it is not the order in which they were added.
    order: Option<Vec<usize>>,
    /// A block runs in its turn and no sooner, so an earlier element sees its outputs of the last scan.
    /// Otherwise whatever feeds an element runs before it.
    pub strict_order: bool,
}

impl Netlist {
    pub fn add(&mut self, kind: Kind, span: Span, inputs: impl IntoIterator<Item = Input>) -> usize {
        self.nodes.push(Node {
            kind,
            span,
            inputs: inputs.into_iter().collect(),
            after: None,
            next: Vec::new(),
        });
        self.nodes.len() - 1
    }

    /// Takes a place for an element that others must be able to name before it is known.
    pub fn reserve(&mut self, span: Span) -> usize {
        self.add(Kind::Wire, span, [])
    }

    pub fn define(&mut self, node: usize, kind: Kind, inputs: impl IntoIterator<Item = Input>) {
        self.nodes[node].kind = kind;
        self.nodes[node].inputs = inputs.into_iter().collect();
    }

    /// Adds a wire into an element's first input.
    pub fn feed(&mut self, node: usize, source: Port) {
        match self.nodes[node].inputs.first_mut() {
            Some(input) => input.sources.push(source),
            None => self.nodes[node].inputs.push(Input::unnamed([source])),
        }
    }

    pub fn run_after(&mut self, node: usize, earlier: usize) {
        self.nodes[node].after = Some(earlier);
    }

    pub fn run_next(&mut self, node: usize, later: usize) {
        self.nodes[node].next.push(later);
    }

    pub fn rail(&mut self, span: Span) -> Port {
        Port::main(self.add(Kind::Rail, span, []))
    }

    pub fn read(&mut self, operand: Expr) -> Port {
        let span = operand.span;
        Port::main(self.add(Kind::Read(operand), span, []))
    }

    pub fn write(&mut self, target: Expr, kind: AssignKind, input: Input) -> usize {
        let span = target.span;
        self.add(Kind::Write(target, kind), span, [input])
    }

    /// A port that carries what `input` would see.
    pub fn through(&mut self, input: Input, span: Span) -> Port {
        match input.sources.as_slice() {
            [source] if !input.negated && input.edge.is_none() => source.clone(),
            _ => Port::main(self.add(Kind::Wire, span, [input])),
        }
    }

    /// Cuts the wires that come from a junction which nothing drives, so that their pins count as open.
    pub fn drop_loose_wires(&mut self) {
        let is_loose = |node: &Node| matches!(node.kind, Kind::Wire) && node.inputs.is_empty();
        let loose: Vec<bool> = self.nodes.iter().map(is_loose).collect();
        for input in self.nodes.iter_mut().flat_map(|node| &mut node.inputs) {
            input.sources.retain(|source| !loose[source.node]);
        }
    }

    /// Elements that `order` leaves out run when they are needed, or else last.
    pub fn set_order(&mut self, order: impl IntoIterator<Item = usize>) {
        self.order = Some(order.into_iter().collect());
    }

    /// Lets each element that feeds another run just when it is needed, as a compiler of expressions does.
    pub fn run_on_demand(&mut self) {
        let (turns, mut feeds) = (self.turns(), vec![false; self.nodes.len()]);
        let mut pending: Vec<usize> = turns.iter().flat_map(|&node| self.nodes[node].sources()).collect();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut feeds[node], true) {
                pending.extend(self.nodes[node].sources());
            }
        }
        self.set_order(turns.into_iter().filter(|&node| !feeds[node]));
    }

    /// Runs each connected part whole, at the turn of its first element.
    pub fn keep_parts_together(&mut self) {
        let (mut turns, parts) = (self.turns(), self.parts());
        let mut first_turn = vec![0; self.nodes.len()];
        turns.iter().enumerate().rev().for_each(|(turn, &node)| first_turn[parts[node]] = turn);
        turns.sort_by_key(|&node| first_turn[parts[node]]);
        self.set_order(turns);
    }

    fn turns(&self) -> Vec<usize> {
        let mut seen = vec![false; self.nodes.len()];
        let all = self.order.iter().flatten().copied().chain(0..self.nodes.len());
        let acts = |&node: &usize| !matches!(self.nodes[node].kind, Kind::Rail | Kind::Read(_) | Kind::Wire);
        let senses_edge = |&node: &usize| self.nodes[node].inputs.iter().any(|input| input.edge.is_some());
        all.filter(|node| (acts(node) || senses_edge(node)) && !std::mem::replace(&mut seen[*node], true))
            .collect()
    }

    /// Writes the whole drawing on the flow's open rung.
    pub fn lower(self, file: &mut File, flow: &mut Flow) {
        let turns = self.turns();
        let mut evaluation = Evaluation::new(self, file, flow);
        turns.into_iter().for_each(|node| evaluation.take_turn(node));
    }

    /// Writes one sheet after another, each given by the element that follows its last, and its span.
    pub fn lower_as_sheets(self, sheets: &[(usize, Span)], file: &mut File, flow: &mut Flow) {
        let mut turns = self.turns().into_iter().peekable();
        let mut evaluation = Evaluation::new(self, file, flow);
        for (&(end, span), number) in sheets.iter().zip(1..) {
            while let Some(node) = turns.next_if(|&node| node < end) {
                evaluation.take_turn(node);
            }
            evaluation.flow.end_rung(RungKind::Sheet, number, None, span);
        }
    }

    /// The number that the next element will get.
    pub fn next_node(&self) -> usize {
        self.nodes.len()
    }

    /// Writes what feeds `input`, and gives its value.
    pub fn lower_input(self, input: &Input, span: Span, file: &mut File, flow: &mut Flow) -> Expr {
        let mut evaluation = Evaluation::new(self, file, flow);
        evaluation.on_demand = true;
        evaluation.operand(input, span)
    }

    /// Writes a drawing that has no networks of its own as one for each connected part, numbered from 1.
    pub fn lower_as_networks(self, file: &mut File, flow: &mut Flow) {
        let (turns, parts) = (self.turns(), self.parts());
        let spans: Vec<Span> = self.nodes.iter().map(|node| node.span).collect();
        let mut last_turn = vec![0; self.nodes.len()];
        turns.iter().enumerate().for_each(|(turn, &node)| last_turn[parts[node]] = turn);
        let mut evaluation = Evaluation::new(self, file, flow);
        let (mut number, mut end, mut first) = (0, 0, None);
        for (turn, &node) in turns.iter().enumerate() {
            evaluation.take_turn(node);
            let span = *first.get_or_insert(spans[node]);
            end = end.max(last_turn[parts[node]]);
            if turn == end {
                (number, first) = (number + 1, None);
                evaluation.flow.end_rung(RungKind::Network, number, None, span);
            }
        }
    }

    /// For each element, one element of the connected part that it belongs to. A rail connects nothing.
    fn parts(&self) -> Vec<usize> {
        fn root(parents: &mut [usize], mut node: usize) -> usize {
            while parents[node] != node {
                parents[node] = parents[parents[node]];
                node = parents[node];
            }
            node
        }
        let mut parents: Vec<usize> = (0..self.nodes.len()).collect();
        for (index, node) in self.nodes.iter().enumerate() {
            for source in node.sources().filter(|&source| !matches!(self.nodes[source].kind, Kind::Rail)) {
                let (own, other) = (root(&mut parents, index), root(&mut parents, source));
                parents[own] = other;
            }
        }
        (0..self.nodes.len()).map(|node| root(&mut parents, node)).collect()
    }
}
