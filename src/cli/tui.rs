//! `cordon tui`

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use super::Exit;
use crate::config::Config;
use crate::error::{At, Error, Result};
use crate::tui::{self, Theme};

#[derive(clap::Args)]
pub struct Arguments {
    /// Show the findings in this folder
    #[arg(value_name = "DIR", default_value = ".")]
    project: PathBuf,
    /// The terminal's background [default: from COLORFGBG, or else dark]
    #[arg(long, value_enum, env = "CORDON_THEME")]
    theme: Option<Theme>,
}

pub fn run(arguments: &Arguments, config: &Config) -> Result<Exit> {
    if !(io::stdin().is_terminal() && io::stdout().is_terminal()) {
        return Err(Error::Usage(
            "`cordon tui` needs a terminal; `cordon findings list` and `cordon daemon status` print the same"
                .to_owned(),
        ));
    }
    let folder = arguments.project.canonicalize().at(&arguments.project)?;
    super::delivery::mind_interrupted_fixes(config, &folder, true)?;
    super::seal_with(config, [folder.clone()]);
    tui::run(config, folder, arguments.theme.unwrap_or_else(Theme::of_terminal)).map(|()| Exit::Clean)
}
