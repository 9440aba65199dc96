//! Starts this program again as a broker.

use std::process::Command;

use cordon_airgap::{Broker, Policy};

use crate::error::{At, Result};

/// The hidden subcommand that runs the broker.
pub const COMMAND: &str = "broker";

/// It must come before the seal, which a child inherits.
pub fn start(policy: Policy) -> Result<Broker> {
    let mut program = Command::new(std::env::current_exe().at("this program")?);
    program.arg(COMMAND);
    // A broker is told its own credentials, and has no use for any others.
    for variable in crate::forge::TOKEN_VARIABLES {
        program.env_remove(variable);
    }
    Ok(Broker::start(program, policy)?)
}
