//! Clock domains. Gated, inverted and divided forms of a clock belong to the domain of their root.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Design, Origin, OriginKind, Site, SiteId, Tap, roles};
use crate::ir::Bits;

/// Gates and dividers followed in a row.
const MAX_DEPTH: u8 = 32;

#[derive(Default)]
pub struct Domains {
    /// Each domain's root, which is a top's input or an unknown cell's output.
    pub roots: IndexSet<(SiteId, Bits), FxBuildHasher>,
    /// For each clocked process of each instance, unless its clock has no one root.
    blocks: FxHashMap<(SiteId, u32), usize>,
}

impl Domains {
    pub fn of(&self, site: SiteId, process: u32) -> Option<usize> {
        self.blocks.get(&(site, process)).copied()
    }

    pub fn name(&self, design: &Design, domain: usize) -> String {
        let (site, bits) = self.roots[domain];
        design.site(site).path_to(bits)
    }
}

type Root = Option<(SiteId, Bits)>;

impl<'a> Design<'a> {
    pub fn domains(&'a self) -> &'a Domains {
        self.domains.get_or_init(|| {
            let (mut domains, mut finder) = (Domains::default(), Finder::default());
            for site in self.sites() {
                for block in site.view.blocks() {
                    if let Some(root) = finder.root(site, site.view.tap(block.clock.node), 0) {
                        domains.blocks.insert((site.id, block.process), domains.roots.insert_full(root).0);
                    }
                }
            }
            domains
        })
    }
}

#[derive(Default)]
struct Finder(FxHashMap<(SiteId, Tap), Root>);

impl Finder {
    fn root(&mut self, site: Site, tap: Tap, depth: u8) -> Root {
        if let Some(&known) = self.0.get(&(site.id, tap)) {
            return known;
        }
        self.0.insert((site.id, tap), None);
        let root = self.root_of(
            site.trace(Tap { width: 1, ..tap }),
            depth.checked_add(1).filter(|&depth| depth < MAX_DEPTH)?,
        );
        self.0.insert((site.id, tap), root);
        root
    }

    fn root_of(&mut self, Origin { site, kind, signal, .. }: Origin, depth: u8) -> Root {
        let view = site.view;
        match kind {
            OriginKind::Input => Some((site.id, signal?)),
            OriginKind::Register(drive) => {
                self.root(site, view.tap(view.block_of(view.drives[drive].process)?.clock.node), depth)
            }
            OriginKind::Logic(tap) => self.only_root(site, site.clock_inputs(tap), depth),
            // A buffer or a PLL gives a clock that is related to its reference.
            OriginKind::Cell(instance) => {
                let inputs = view.instances[instance].connections.iter().filter_map(|connection| {
                    let tap = view.tap(connection.input?);
                    let is_named = roles::is_clock(connection.name)
                        || site.is_named_clock(tap)
                        || connection.name == "I";
                    (is_named && site.trace(tap).kind != kind).then_some(tap)
                });
                let inputs: Vec<_> = inputs.collect();
                if inputs.is_empty() { Some((site.id, signal?)) } else { self.only_root(site, inputs, depth) }
            }
            OriginKind::Latch | OriginKind::Constant(_) | OriginKind::Unknown => None,
        }
    }

    fn only_root(&mut self, site: Site, clocks: Vec<Tap>, depth: u8) -> Root {
        let first = self.root(site, *clocks.first()?, depth)?;
        clocks[1..].iter().all(|&other| self.root(site, other, depth) == Some(first)).then_some(first)
    }
}

impl<'a> Site<'a> {
    /// The names of a value where it is read and where it comes from.
    pub fn names(self, tap: Tap) -> impl Iterator<Item = &'a str> {
        let origin = self.trace(tap);
        let local = tap.bits(&self.view.graph).map(|bits| self.view[bits.signal].name);
        local.into_iter().chain(origin.signal.map(|bits| origin.site.view[bits.signal].name))
    }

    fn is_named_clock(self, tap: Tap) -> bool {
        tap.width == 1 && self.names(tap).any(roles::is_clock)
    }

    /// The clocks that go into a gate or a multiplexer, but for those used only in test.
    pub fn clock_inputs(self, logic: Tap) -> Vec<Tap> {
        let mut leaves = self.view.leaves(logic);
        leaves.retain(|&leaf| {
            leaf.width == 1
                && self.trace(leaf).kind != OriginKind::Latch
                && !self.names(leaf).any(roles::is_test)
        });
        let named: Vec<_> = leaves.iter().copied().filter(|&leaf| self.is_named_clock(leaf)).collect();
        leaves.retain(|&leaf| self.trace(leaf).kind == OriginKind::Input);
        if named.is_empty() && leaves.len() == 1 { leaves } else { named }
    }
}
