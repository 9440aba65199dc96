//! Interfaces. An instance becomes a group of signals in its module; a port becomes a like group of ports.

use std::ops::Range;
use std::rc::Rc;

use super::assignment::Manner;
use super::place::{Place, Root};
use super::scope::{ScopeId, Symbol};
use super::{Elaborator, MAX_RECURSION, Settings};
use crate::ir::{ProcessKind, Setting, SignalTraits};
use crate::syntax::ast::{Declaration, Dimension, Direction, Instance, Item, Name, TypeKind};

/// Interfaces in one array.
const MAX_ELEMENTS: usize = 4096;

/// One interface, or an array of them.
#[derive(Clone)]
pub struct Bundle<'a> {
    pub definition: usize,
    pub settings: Settings<'a>,
    dimensions: Vec<(i32, i32)>,
    /// One for each element, left first.
    pub scopes: Vec<ScopeId>,
    /// The signals of all elements, in the same order.
    pub signals: Range<u32>,
}

impl<'a> Bundle<'a> {
    pub fn element(&self, index: i64) -> Option<Bundle<'a>> {
        let mut element = self.range(index, index)?;
        element.dimensions.remove(0);
        Some(element)
    }

    pub fn range(&self, from: i64, to: i64) -> Option<Bundle<'a>> {
        let &(left, right) = self.dimensions.first()?;
        let position = |index: i64| {
            let index = i32::try_from(index)
                .ok()
                .filter(|index| (left.min(right)..=left.max(right)).contains(index))?;
            Some(index.abs_diff(left) as usize)
        };
        let (first, end, length) = (position(from)?, position(to)? + 1, left.abs_diff(right) as usize + 1);
        let (scopes, signals) = (self.scopes.len() / length, self.signals.len() / length);
        let signal = |position: usize| self.signals.start + (position * signals) as u32;
        (first < end).then(|| Bundle {
            dimensions: [&[(from as i32, to as i32)], &self.dimensions[1..]].concat(),
            scopes: self.scopes[first * scopes..end * scopes].to_vec(),
            signals: signal(first)..signal(end),
            settings: self.settings.clone(),
            definition: self.definition,
        })
    }
}

impl<'a> Elaborator<'a, '_> {
    pub(super) fn interface_instance(&mut self, syntax: &'a Instance<'a>) -> Symbol<'a> {
        let Some(index) = self.library.find_interface(syntax.module) else { return Symbol::Other };
        let settings = self.settings(index, &Self::given_parameters(syntax));
        self.bundle(index, Some(settings), syntax.name.text, syntax.dimensions)
    }

    /// The meaning of a port whose type is an interface.
    pub(super) fn interface_port(&mut self, port: &'a Declaration<'a>) -> Option<Symbol<'a>> {
        let named: Option<Name> = match port.ty.kind {
            TypeKind::Interface(name) => name,
            TypeKind::Named { package: None, name } if self.library.find_interface(name).is_some() => {
                Some(name)
            }
            _ => return None,
        };
        let given = self.module.settings.iter().find_map(|(name, setting)| match setting {
            Setting::Interface(index, settings) if *name == port.name.text => {
                Some((*index, Some(settings.clone())))
            }
            _ => None,
        });
        let Some((index, settings)) = given.or_else(|| Some((self.library.find_interface(named?)?, None)))
        else {
            if let Some(name) = named {
                self.ledger.gap(name.span, format!("the interface `{}` was not found", name.text));
            }
            return Some(Symbol::Other);
        };
        Some(self.bundle(index, settings, port.name.text, port.unpacked))
    }

    /// With no settings, as for a port of a top, the interface's parameters keep their defaults.
    fn bundle(
        &mut self,
        definition: usize,
        settings: Option<Settings<'a>>,
        name: &str,
        dimensions: &'a [Dimension<'a>],
    ) -> Symbol<'a> {
        let Some(dimensions) =
            dimensions.iter().map(|dimension| self.bounds(dimension)).collect::<Option<Vec<_>>>()
        else {
            return Symbol::Other;
        };
        let mut prefixes = vec![name.to_owned()];
        for &(left, right) in &dimensions {
            let length = left.abs_diff(right) as usize + 1;
            if length.saturating_mul(prefixes.len()) > MAX_ELEMENTS {
                return Symbol::Other;
            }
            let indices = (0..length as i32).map(|step| if left > right { left - step } else { left + step });
            prefixes = prefixes
                .iter()
                .flat_map(|prefix| indices.clone().map(move |index| format!("{prefix}[{index}]")))
                .collect();
        }
        let (is_unbound, settings) = (settings.is_none(), settings.unwrap_or_default());
        let (first, items) =
            (self.module.signals.len() as u32, self.library.definitions[definition].syntax.items);
        let mut scopes = Vec::new();
        for prefix in prefixes {
            if self.depth >= MAX_RECURSION || !self.spend() {
                return Symbol::Other;
            }
            let scope =
                self.definition_scope(definition, &settings, self.arena.alloc_str(&format!("{prefix}.")));

            self.depth += 1;
            for item in items {
                match item {
                    Item::Declaration(d) if d.is_data() => drop(self.member(scope, d.name.text)),
                    Item::Instance(inner) => drop(self.member(scope, inner.name.text)),
                    _ => {}
                }
            }
            self.depth -= 1;
            scopes.push(scope);
        }
        self.module.signals[first as usize..].iter_mut().for_each(|signal| {
            signal.direction = None;
            signal.traits.set(SignalTraits::UNBOUND, is_unbound);
        });
        let signals = first..self.module.signals.len() as u32;
        Symbol::Bundle(Rc::new(Bundle { definition, settings, dimensions, scopes, signals }))
    }

    /// Connects an interface instance's own ports, and runs its own logic.
    pub(super) fn connect_interface(&mut self, syntax: &'a Instance<'a>) {
        let Some(Symbol::Bundle(bundle)) = self.member(self.run.scope, syntax.name.text) else { return };
        let definition = self.library.definitions[bundle.definition].syntax;
        for &scope in &bundle.scopes {
            for (position, port) in definition.ports.iter().enumerate() {
                let Some(Symbol::Signal(id)) = self.member(scope, port.text) else { continue };
                let mut declarations = definition.items.iter().filter_map(Item::declaration);
                let is_input =
                    declarations.any(|declared| declared.name.text == port.text && declared.is_input());
                let target = Place::whole(Root::Signal(id), self.module[id].ty).into();
                match self.actual(syntax, port.text, position) {
                    Some(actual) if is_input => {
                        let connect = |this: &mut Self| {
                            this.assign_to(&target, port.span, actual, Manner::at(actual.span))
                        };
                        self.as_process(ProcessKind::Continuous, actual.span, connect);
                    }
                    Some(actual) => {
                        self.blur(Root::Signal(id));
                        self.as_process(ProcessKind::Foreign, actual.span, |this| {
                            this.touch(actual, |this, width| this.module.graph.opaque(width, &[]));
                        });
                    }
                    None => self.blur(Root::Signal(id)),
                }
            }
            self.in_scope(scope, |this| this.body(definition.items));
        }
    }

    /// A member of an interface port is an output when the module drives it.
    pub(super) fn settle_interface_directions(&mut self) {
        let module = &mut self.module;
        let driven: rustc_hash::FxHashSet<_> =
            module.drives.iter().map(|drive| drive.bits.signal.0).collect();
        for signal in
            module.ports.iter().filter(|port| port.is_interface).flat_map(|port| port.signals.clone())
        {
            let direction = if driven.contains(&signal) { Direction::Output } else { Direction::Input };
            module.signals[signal as usize].direction = Some(direction);
        }
    }
}
