//! Runs the selected rules on a design, or on the two sides of a change.

use cordon_findings::{Finding, Selection, guard};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{CHECKS, Check, RULES};
use crate::analysis::{Design, View};
use crate::ledger::Ledger;
use crate::twins::Twins;

/// What the rules gave for one module, or for the hierarchy.
#[derive(Clone, Default)]
struct Yield {
    findings: Vec<Finding>,
    crashes: Vec<String>,
}

struct Yields {
    hierarchy: Yield,
    /// `None` for a module that is not checked yet.
    modules: Vec<Option<Yield>>,
}

pub fn run<'a>(design: &'a Design<'a>, selection: &Selection, ledger: &mut Ledger) -> Vec<Finding> {
    Yields::of(design, selection, |_| true).gather(design, ledger)
}

/// `twins` pairs the second's modules with the first's.
pub fn run_on_both<'a>(
    [first, second]: [&'a Design<'a>; 2],
    mut twins: Twins,
    selection: &Selection,
    [first_ledger, second_ledger]: &mut [Ledger; 2],
) -> [Vec<Finding>; 2] {
    let (known, mut rest) = rayon::join(
        || Yields::of(first, selection, |_| true),
        || Yields::of(second, selection, |module| twins.of(module).is_none()),
    );
    twins.part_at_limits(second, first);
    let modules = rest.modules.par_iter_mut().zip(Vec::from_iter(second.views())).enumerate();
    modules.filter(|(_, (own, _))| own.is_none()).for_each(|(module, (own, view))| {
        let shared = twins.of(module).and_then(|twin| known.modules[twin.0 as usize].clone());
        *own = Some(shared.unwrap_or_else(|| Yield::of(second, Some(view), selection)));
    });
    [known.gather(first, first_ledger), rest.gather(second, second_ledger)]
}

impl Yield {
    fn of<'a>(design: &'a Design<'a>, scope: Option<View<'a>>, selection: &Selection) -> Self {
        let applies = |group| group == "security" || !scope.is_some_and(|view| view.is_model);
        // A generated design is often one large module, so its rules run side by side too.
        let rules = RULES.par_iter().zip(CHECKS);
        let rules = rules.filter(|(rule, (_, group))| applies(*group) && selection.includes(rule));
        let yields = rules.map(|(rule, (check, _))| {
            let mut findings = Vec::new();
            let result = guard(|| match (check, scope) {
                (Check::Module(check), Some(view)) => check(view, &mut findings),
                (Check::Sized(check), Some(view)) if !view.has_placeholder_sizes => {
                    check(view, &mut findings)
                }
                (Check::Design(check), None) => check(design, &mut findings),
                _ => {}
            });
            let crash = result.err().map(|crash| format!("the rule {} did not finish: {crash}", rule.id));
            Self { findings, crashes: Vec::from_iter(crash) }
        });
        yields.reduce(Self::default, |mut all, more| {
            all.findings.extend(more.findings);
            all.crashes.extend(more.crashes);
            all
        })
    }
}

impl Yields {
    fn of<'a>(
        design: &'a Design<'a>,
        selection: &Selection,
        is_wanted: impl Fn(usize) -> bool + Sync,
    ) -> Self {
        let views = Vec::from_iter(design.views()).into_par_iter().enumerate().with_max_len(1);
        let check = |(module, view)| is_wanted(module).then(|| Yield::of(design, Some(view), selection));
        let (hierarchy, modules) =
            rayon::join(|| Yield::of(design, None, selection), || views.map(check).collect());
        Self { hierarchy, modules }
    }

    /// A place is reported once, however many instances or loop turns reach it.
    fn gather<'a>(self, design: &'a Design<'a>, ledger: &mut Ledger) -> Vec<Finding> {
        let Yield { findings: mut all, crashes } = self.hierarchy;
        for &top in &design.tops {
            crashes.iter().for_each(|crash| ledger.gap(design.view(top).definition.name.span, crash));
        }
        for (view, own) in design.views().zip(self.modules) {
            let Yield { findings, crashes } = own.expect("every module is checked");
            let limits = view.limits_reached().into_iter();
            let limits = limits.map(|reason| format!("`{}` was not fully checked: {reason}", view.name()));
            crashes.into_iter().chain(limits).for_each(|gap| ledger.gap(view.definition.name.span, gap));
            all.extend(findings);
        }
        all.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        let mut seen = FxHashSet::default();
        all.retain(|finding| seen.insert((finding.rule.id, finding.span)));
        all
    }
}
