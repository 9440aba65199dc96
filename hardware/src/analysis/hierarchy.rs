//! The tree of instances, for following one signal through ports. Instances share their module's analyses.

use std::sync::OnceLock;

use super::{Design, Tap, View};
use crate::ir::{Bits, ModuleId, Op, Operator, ProcessKind};

/// Instances in the tree. Those past the limit are treated as unknown modules, and a gap says so.
pub const MAX_INSTANCES: usize = 500_000;
/// Ports and wires followed in a row.
const MAX_HOPS: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SiteId(u32);

#[derive(Default)]
pub struct Tree {
    places: Vec<Place>,
    pub is_cut: bool,
}

struct Place {
    module: Option<ModuleId>,
    /// With the instance's index there.
    parent: Option<(SiteId, usize)>,
    top: SiteId,
    children: Option<u32>,
}

/// One instance of a module.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub id: SiteId,
    pub view: View<'a>,
}

/// What a signal is, once wires, ports and inverters are looked through.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub site: Site<'a>,
    pub kind: OriginKind,
    pub inverted: bool,
    /// The last signal on the way, which lies in `site`.
    pub signal: Option<Bits>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OriginKind {
    /// An input of a top.
    Input,
    /// By the index of its drive.
    Register(usize),
    Latch,
    Constant(Tap),
    Logic(Tap),
    /// An output of an instance whose module is not known.
    Cell(usize),
    Unknown,
}

#[derive(Clone, Copy)]
enum Hop {
    Signal(Bits),
    Value(Tap),
}

impl Tree {
    pub fn new<'a>(design: &'a Design<'a>) -> Self {
        let top = |(&module, index)| Place {
            module: Some(module),
            parent: None,
            top: SiteId(index),
            children: None,
        };
        let mut tree = Tree { places: design.tops.iter().zip(0..).map(top).collect(), is_cut: false };
        let mut next = 0;
        while let Some(&Place { module, top, .. }) = tree.places.get(next) {
            let instances = module.map_or(&[][..], |module| &design.view(module).module.instances);
            if tree.places.len() + instances.len() > MAX_INSTANCES {
                tree.is_cut = true;
                break;
            }
            tree.places[next].children = Some(tree.places.len() as u32);
            let parent = SiteId(next as u32);
            let children = instances.iter().enumerate().map(|(index, instance)| Place {
                module: instance.module,
                parent: Some((parent, index)),
                top,
                children: None,
            });
            tree.places.extend(children);
            next += 1;
        }
        tree
    }
}

impl<'a> Design<'a> {
    pub fn tree(&'a self) -> &'a Tree {
        self.tree.get_or_init(|| Tree::new(self))
    }

    fn known_site(&'a self, id: SiteId) -> Option<Site<'a>> {
        self.tree().places[id.0 as usize].module.map(|module| Site { id, view: self.view(module) })
    }

    pub fn site(&'a self, id: SiteId) -> Site<'a> {
        self.known_site(id).expect("only sites of known modules are handed out")
    }

    /// Parents come before their children.
    pub fn sites(&'a self) -> impl Iterator<Item = Site<'a>> {
        (0..self.tree().places.len() as u32).filter_map(|id| self.known_site(SiteId(id)))
    }
}

impl<'a> Site<'a> {
    fn place(self) -> &'a Place {
        &self.view.design.tree().places[self.id.0 as usize]
    }

    pub fn top(self) -> SiteId {
        self.place().top
    }

    pub fn parent(self) -> Option<(Site<'a>, usize)> {
        self.place().parent.map(|(parent, instance)| (self.view.design.site(parent), instance))
    }

    pub fn child(self, instance: usize) -> Option<Site<'a>> {
        self.view.design.known_site(SiteId(self.place().children? + instance as u32))
    }

    /// Some bits by their path from the top, such as `uart.rx.busy`.
    pub fn path_to(self, bits: Bits) -> String {
        let (mut names, mut site) = (vec![self.view.spell(bits)], self);
        while let Some((parent, instance)) = site.parent() {
            names.push(parent.view.instances[instance].syntax.name.text.to_owned());
            site = parent;
        }
        names.reverse();
        names.join(".")
    }

    /// The parent's value on some bits of an input.
    pub fn outside(self, bits: Bits) -> Option<(Site<'a>, Tap)> {
        let (parent, instance) = self.parent().filter(|_| self.view[bits.signal].direction.is_some())?;
        Some((parent, parent.view.input_to(instance, bits)?))
    }

    /// The child's port behind a tap on an instance's output.
    pub fn inside(self, tap: Tap) -> Option<(Site<'a>, Bits)> {
        let Op::Output { instance, .. } = self.view.graph[tap.node].op else { return None };
        Some((self.child(instance as usize)?, self.view.output_behind(tap)?.1))
    }

    pub fn trace(self, tap: Tap) -> Origin<'a> {
        self.follow(Hop::Value(tap))
    }

    pub fn trace_bits(self, bits: Bits) -> Origin<'a> {
        self.follow(Hop::Signal(bits))
    }

    fn follow(self, start: Hop) -> Origin<'a> {
        let mut origin = Origin { site: self, kind: OriginKind::Unknown, inverted: false, signal: None };
        let mut at = start;
        for _ in 0..MAX_HOPS {
            let next = match at {
                Hop::Signal(bits) => origin.behind_signal(bits).map(Hop::Value),
                Hop::Value(tap) => origin.behind_value(tap),
            };
            let Some(next) = next else { break };
            at = next;
        }
        origin
    }
}

impl Origin<'_> {
    /// Steps from a signal to its value, or settles what the signal is.
    fn behind_signal(&mut self, bits: Bits) -> Option<Tap> {
        let view = self.site.view;
        self.signal = Some(bits);
        let built =
            view.drives_over(bits).filter(|(_, drive)| view.kind_of(drive.process) != ProcessKind::Initial);
        // A connection to an unknown module counts as the driver only when nothing else does.
        let driver = built.min_by_key(|(_, drive)| view.kind_of(drive.process) == ProcessKind::Foreign);
        if let Some((index, drive)) = driver.filter(|_| !view[bits.signal].is_input()) {
            if view.is_clocked(drive) {
                self.kind = OriginKind::Register(index);
            } else if view.kind_of(drive.process) == ProcessKind::Latch || view.is_latch(index) {
                self.kind = OriginKind::Latch;
            } else if drive.bits.contains(bits) {
                return Some(Tap::of_drive(drive, bits));
            }
            return None;
        }
        let Some((parent, tap)) = self.site.outside(bits) else {
            if self.site.parent().is_none() && view[bits.signal].direction.is_some() {
                self.kind = OriginKind::Input;
            }
            return None;
        };
        (self.site, self.signal) = (parent, None);
        Some(tap)
    }

    /// Steps from a value to what it passes on, or settles what the value is.
    fn behind_value(&mut self, tap: Tap) -> Option<Hop> {
        let graph = &self.site.view.module.graph;
        if let Some((child, port)) = self.site.inside(tap) {
            self.site = child;
            return Some(Hop::Signal(port));
        }
        self.kind = match (graph[tap.node].op, &tap.rearranged(graph)[..]) {
            (Op::Signal { .. }, _) => return tap.bits(graph).map(Hop::Signal),
            (_, &[only]) if only.width == tap.width => return Some(Hop::Value(only)),
            (Op::Apply(Operator::Invert), _) => {
                self.inverted = !self.inverted;
                return Some(Hop::Value(tap.on(graph[tap.node].args[0])));
            }
            (Op::Constant(_), _) => OriginKind::Constant(tap),
            (Op::Output { instance, .. }, _) => OriginKind::Cell(instance as usize),
            (Op::Opaque(_), _) => OriginKind::Unknown,
            _ => OriginKind::Logic(tap),
        };
        None
    }
}

impl<'a> View<'a> {
    pub fn leaves_of_drive(self, drive: usize) -> &'a [Tap] {
        let all = self.answers.leaves.get_or_init(|| self.drives.iter().map(|_| OnceLock::new()).collect());
        all[drive].get_or_init(|| self.leaves(self.tap(self.drives[drive].value)))
    }

    /// The signal reads and instance outputs that a value is made from.
    pub fn leaves(self, tap: Tap) -> Vec<Tap> {
        let is_leaf = |tap: &Tap| matches!(self.graph[tap.node].op, Op::Signal { .. } | Op::Output { .. });
        if is_leaf(&tap) {
            return vec![tap];
        }
        let mut leaves = Vec::new();
        tap.walk(&self.graph, &mut Tap::few_seen(), |tap| {
            leaves.extend(Some(tap).filter(is_leaf));
            true
        });
        leaves
    }
}
