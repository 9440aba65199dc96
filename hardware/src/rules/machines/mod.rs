//! Faults of state machines.

pub mod fsm_duplicate_encoding;
pub mod fsm_no_recovery;
pub mod fsm_trap_state;
pub mod fsm_unreachable_state;
