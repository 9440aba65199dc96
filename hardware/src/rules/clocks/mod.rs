//! Faults of resets, clocks and the crossings between clock domains.

pub mod async_reset_malformed;
pub mod cdc_logic_before_sync;
pub mod cdc_multibit;
pub mod cdc_unsynchronized;
pub mod constant_clock_or_reset;
pub mod glitchy_clock_or_reset;
pub mod missing_reset;
pub mod reset_inconsistent;
pub mod reset_polarity;
pub mod reset_release_unsynchronized;
