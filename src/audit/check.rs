//! Resolve and check: runs every analysis on the sources.

use cordon_findings::{Coverage, Crash, Outcome, Sources, guard};
use cordon_languages::Side;
use cordon_plc::advisory::Advisory;
use rayon::prelude::*;

use super::dedup;
use crate::config::Preferences;

pub struct Checks {
    plc: cordon_plc::Options,
    rtl: cordon_hardware::Options,
    pub software: cordon_languages::Options,
}

impl Checks {
    pub fn new(preferences: &Preferences, advisories: Vec<Advisory>) -> Self {
        let Preferences { selection, properties, tops, include_dirs, defines, .. } = preferences.clone();
        Self {
            software: cordon_languages::Options {
                selection: selection.clone(),
                site_rules: crate::catalogue::site_rules(),
                cache: cordon_languages::Cache::default(),
            },
            plc: cordon_plc::Options { selection: selection.clone(), properties, advisories },
            rtl: cordon_hardware::Options {
                selection,
                tops,
                include_dirs,
                defines,
                secrets: preferences.secret_signals.clone(),
                locks: preferences.lock_signals.clone(),
            },
        }
    }

    pub fn run(&self, sources: &Sources) -> Outcome {
        self.run_on_sides(&[sources]).remove(0)
    }

    /// Each gets the outcome that it would get alone, but the two sides of a change share what work they can.
    pub fn run_on_sides(&self, sides: &[&Sources]) -> Vec<Outcome> {
        let selection = &self.plc.selection;
        let plc = |sources: &Sources| {
            let mut reading = cordon_vendor_parsers::read(sources);
            reading.outcome.merge(cordon_plc::check(&reading.projects, sources, &self.plc));
            reading.outcome
        };
        let others = || if dedup::is_alone(selection) { Vec::new() } else { self.rtl_and_software(sides) };
        let (mut outcomes, others) = rayon::join(|| on_each(sides, plc), others);
        outcomes.iter_mut().zip(others).for_each(|(outcome, more)| outcome.merge(more));
        if dedup::is_selected(selection) {
            let found = on_each(sides, |sources| dedup::find(sources, selection));
            outcomes.iter_mut().zip(found).for_each(|(outcome, found)| dedup::merge(outcome, found));
        }
        outcomes
    }

    /// Verilog goes first, since a header with the suffix of C belongs to the Verilog that includes it.
    fn rtl_and_software(&self, sides: &[&Sources]) -> Vec<Outcome> {
        let mut outcomes = on_all(sides, || match *sides {
            [one, other] => cordon_hardware::audit_both([one, other], &self.rtl).into(),
            _ => on_each(sides, |sources| cordon_hardware::audit(sources, &self.rtl)),
        });
        let rest = sides.iter().zip(&outcomes).map(|(&sources, rtl)| {
            let read = rtl.coverage.iter().filter(|(_, coverage)| coverage.format.ends_with("verilog"));
            Side {
                sources,
                foreign: read.map(|(&id, _)| id).filter(|&id| sources[id].suffix() == "h").collect(),
            }
        });
        let software = on_all(sides, || cordon_languages::audit_sides(&Vec::from_iter(rest), &self.software));
        outcomes.iter_mut().zip(software).for_each(|(outcome, more)| outcome.merge(more));
        outcomes
    }
}

fn on_each(sides: &[&Sources], analyse: impl Fn(&Sources) -> Outcome + Sync) -> Vec<Outcome> {
    sides
        .par_iter()
        .map(|sources| guard(|| analyse(sources)).unwrap_or_else(|crash| lost(sources, &crash)))
        .collect()
}

fn on_all(sides: &[&Sources], analyse: impl FnOnce() -> Vec<Outcome>) -> Vec<Outcome> {
    guard(analyse).unwrap_or_else(|crash| sides.iter().map(|sources| lost(sources, &crash)).collect())
}

/// Each analysis guards its own files and rules. If one fails as a whole, any file may have been its own.
fn lost(sources: &Sources, crash: &Crash) -> Outcome {
    let mut outcome = Outcome::default();
    for source in sources.iter() {
        let format = crate::input::promised_format(source.path()).unwrap_or("unknown");
        outcome.cover(source.id(), Coverage::unread(format, None, crash.to_string()));
    }
    outcome
}

#[cfg(test)]
mod tests {
    use cordon_findings::Status;

    use super::*;

    #[test]
    fn an_analysis_that_panics_leaves_no_file_read() {
        let sources = Sources::from_iter([("a.v", "module a; endmodule"), ("b.xml", "<project/>")]);
        let crash = guard(|| panic!("out of range")).unwrap_err();
        let outcome = lost(&sources, &crash);
        assert_eq!(outcome.coverage.len(), 2);
        for coverage in outcome.coverage.values() {
            assert_eq!(coverage.status(), Status::Unread);
            assert_eq!(coverage.gaps[0].message, "internal error: out of range");
        }
    }
}
