//! The default set, `plc/`: faults in the logic.

mod address_overlap;
mod case_overlap;
mod constant_condition;
mod constant_overflow;
mod date_trigger;
mod division_by_zero;
mod duplicate_write;
mod endless_loop;
mod float_equality;
mod force_active;
mod frozen_output;
mod hardcoded_credential;
mod ignored_error;
mod index_out_of_bounds;
mod instance_never_called;
mod instance_reuse;
mod latch_never_reset;
mod loop_counter_write;
mod multi_task_write;
mod narrowing_conversion;
mod never_called;
mod no_effect;
mod null_dereference;
mod opposed_outputs;
mod pending_edit;
mod read_never_written;
mod recursion;
mod sfc_unsafe;
mod standard_data_in_safety;
mod stateful_temporary;
mod temp_read_before_write;
mod trap_state;
mod unchecked_index;
mod unchecked_setpoint;
mod unreachable_code;
mod unreachable_state;
mod write_to_input;

pub(super) use hardcoded_credential::check as credentials;

rule_set! {
    address_overlap,
    case_overlap,
    constant_condition,
    constant_overflow,
    date_trigger,
    division_by_zero,
    duplicate_write,
    endless_loop,
    float_equality,
    force_active,
    frozen_output,
    hardcoded_credential,
    ignored_error,
    index_out_of_bounds,
    instance_never_called,
    instance_reuse,
    latch_never_reset,
    loop_counter_write,
    multi_task_write,
    narrowing_conversion,
    never_called,
    no_effect,
    null_dereference,
    opposed_outputs,
    pending_edit,
    read_never_written,
    recursion,
    sfc_unsafe,
    standard_data_in_safety,
    stateful_temporary,
    temp_read_before_write,
    trap_state,
    unchecked_index,
    unchecked_setpoint,
    unreachable_code,
    unreachable_state,
    write_to_input,
}
