//! The rules, one to a file.

mod clocks;
mod functional;
mod machines;
mod running;
mod security;

use std::hash::Hash;

use cordon_findings::{Example, Finding, Related, Rule, Severity};
pub use running::{run, run_on_both};
use rustc_hash::FxHashMap;

use crate::analysis::{Design, View};

#[derive(Clone, Copy)]
enum Check {
    /// Runs on each module under each of its parameter sets.
    Module(fn(View, &mut Vec<Finding>)),
    /// The same, but for modules whose sizes are placeholders.
    Sized(fn(View, &mut Vec<Finding>)),
    /// Follows signals across the hierarchy.
    Design(for<'a> fn(&'a Design<'a>, &mut Vec<Finding>)),
}

macro_rules! catalogue {
    ($($group:ident { $($name:ident: $reach:ident,)* })*) => {
        pub static RULES: &[&Rule] = &[$($(&$group::$name::RULE,)*)*];
        /// Each with its rule's group.
        static CHECKS: &[(Check, &str)] =
            &[$($((Check::$reach($group::$name::check), stringify!($group)),)*)*];
    };
}

catalogue! {
    functional {
        inferred_latch: Module,
        multiple_drivers: Module,
        undriven_signal: Sized,
        unconnected_input: Module,
        implicit_net: Module,
        width_truncation: Sized,
        literal_overflow: Module,
        truncate_before_shift: Module,
        index_out_of_range: Sized,
        sign_mismatch: Module,
        constant_condition: Sized,
        suspicious_operator: Module,
        blocking_in_sequential: Module,
        nonblocking_in_comb: Module,
        read_before_write: Module,
        incomplete_sensitivity: Module,
        comb_loop: Sized,
        duplicate_condition: Module,
        identical_branches: Module,
        overwritten_assignment: Module,
        stuck_register: Module,
        case_pragma_mismatch: Module,
        unused_control_input: Module,
    }
    clocks {
        missing_reset: Module,
        async_reset_malformed: Design,
        reset_polarity: Design,
        reset_inconsistent: Module,
        constant_clock_or_reset: Module,
        glitchy_clock_or_reset: Design,
        cdc_unsynchronized: Design,
        cdc_multibit: Design,
        cdc_logic_before_sync: Design,
        reset_release_unsynchronized: Design,
    }
    machines {
        fsm_unreachable_state: Module,
        fsm_trap_state: Module,
        fsm_no_recovery: Module,
        fsm_duplicate_encoding: Module,
    }
    security {
        hardcoded_key: Module,
        debug_overrides_lock: Module,
        lock_bit_clearable: Module,
        lock_reset_mismatch: Module,
        security_reg_no_reset: Module,
        inconsistent_guard: Module,
        check_after_use: Module,
        secret_to_output: Module,
        secret_not_cleared: Module,
        weak_secret_width: Module,
        address_overlap: Module,
        writable_rom: Module,
        rare_trigger: Module,
        synthesis_only_logic: Module,
    }
}

/// What most rules have in common.
const BASE: Rule = Rule {
    id: "",
    title: "",
    explanation: "",
    severity: Severity::Medium,
    cwe: &[],
    standards: &[],
    default: true,
    hits: &[],
    misses: &[],
};

const fn example(text: &'static str) -> Example {
    Example::new("example.sv", text)
}

/// Folds findings that share a cause into the first of them, as further places.
struct Groups<K>(FxHashMap<K, usize>);

impl<K> Default for Groups<K> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<K: Copy + Eq + Hash> Groups<K> {
    fn add(&mut self, findings: &mut Vec<Finding>, causes: &[K], finding: Finding) {
        let index = causes.iter().find_map(|cause| self.0.get(cause).copied()).unwrap_or(findings.len());
        self.0.extend(causes.iter().map(|&cause| (cause, index)));
        match findings.get_mut(index) {
            None => findings.push(finding),
            Some(first)
                if first.span == finding.span
                    || first.related.iter().any(|known| known.span == finding.span) => {}
            Some(first) => first.related.push(Related { span: finding.span, label: finding.message }),
        }
    }
}
