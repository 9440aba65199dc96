//! Resolve and check: runs every analysis on the sources.

use cordon_findings::{Coverage, Crash, Outcome, Sources, guard};
use cordon_plc::advisory::Advisory;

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
        let plc = || {
            let mut reading = cordon_vendor_parsers::read(sources);
            reading.outcome.merge(cordon_plc::check(&reading.projects, sources, &self.plc));
            reading.outcome
        };
        let selection = &self.plc.selection;
        let is_needed = !dedup::is_alone(selection);
        let rtl = || if is_needed { cordon_hardware::audit(sources, &self.rtl) } else { Outcome::default() };
        let software =
            || if is_needed { cordon_languages::audit(sources, &self.software) } else { Outcome::default() };
        let (software, (plc, rtl)) =
            rayon::join(|| guard(software), || rayon::join(|| guard(plc), || guard(rtl)));
        let [mut outcome, rtl, mut software] =
            [plc, rtl, software].map(|part| part.unwrap_or_else(|crash| lost(sources, &crash)));
        // A Verilog header may have the suffix of a C header, and is no damaged C for that.
        software.coverage.retain(|&id, _| sources[id].suffix() != "h" || !rtl.coverage.contains_key(&id));
        outcome.merge(rtl);
        outcome.merge(software);
        if dedup::is_selected(selection) {
            let found = guard(|| dedup::find(sources, selection));
            dedup::merge(&mut outcome, found.unwrap_or_else(|crash| lost(sources, &crash)));
        }
        outcome
    }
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
