//! Weaknesses round secrets, locks, address maps and hidden behaviour.

pub mod address_overlap;
pub mod check_after_use;
pub mod debug_overrides_lock;
pub mod hardcoded_key;
pub mod inconsistent_guard;
pub mod lock_bit_clearable;
pub mod lock_reset_mismatch;
pub mod rare_trigger;
pub mod secret_not_cleared;
pub mod secret_to_output;
pub mod security_reg_no_reset;
pub mod synthesis_only_logic;
pub mod weak_secret_width;
pub mod writable_rom;
