//! Faults of drivers, widths and processes.

pub mod blocking_in_sequential;
pub mod case_pragma_mismatch;
pub mod comb_loop;
pub mod constant_condition;
pub mod duplicate_condition;
pub mod identical_branches;
pub mod implicit_net;
pub mod incomplete_sensitivity;
pub mod index_out_of_range;
pub mod inferred_latch;
pub mod literal_overflow;
pub mod multiple_drivers;
pub mod nonblocking_in_comb;
pub mod overwritten_assignment;
pub mod read_before_write;
pub mod sign_mismatch;
pub mod stuck_register;
pub mod suspicious_operator;
pub mod truncate_before_shift;
pub mod unconnected_input;
pub mod undriven_signal;
pub mod unused_control_input;
pub mod width_truncation;
