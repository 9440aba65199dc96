//! `cordon repl`, which is also `cordon` alone.

use std::io::IsTerminal;

use super::flags::CheckFlags;
use super::model_flags::ModelFlags;
use super::{Exit, terminal};
use crate::config::Places;
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    checks: CheckFlags,
    #[command(flatten)]
    models: ModelFlags,
}

pub fn has_terminal() -> bool {
    terminal::is_interactive() && std::io::stdout().is_terminal()
}

pub fn run(Arguments { checks, models }: Arguments, places: &Places) -> Result<Exit> {
    if !has_terminal() {
        return Err(Error::Usage(
            "the REPL needs a terminal; `cordon audit -` reads standard input".to_owned(),
        ));
    }
    crate::repl::run(places, checks.into(), models.into()).map(|()| Exit::Clean)
}
