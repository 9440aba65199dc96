//! `cordon completions`

use std::io;

use clap::ValueEnum;
use clap_complete::Shell;
use clap_mangen::Man;

use super::{Exit, terminal};
use crate::error::{At, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// A shell, or `man` for the manual page
    #[arg(value_name = "SHELL|man", value_parser = ["bash", "elvish", "fish", "powershell", "zsh", "man"])]
    kind: String,
}

pub fn run(arguments: Arguments, mut command: clap::Command) -> Result<Exit> {
    let mut text = Vec::new();
    match Shell::from_str(&arguments.kind, false) {
        Ok(shell) => clap_complete::generate(shell, &mut command, "cordon", &mut text),
        Err(_) => page(command.disable_help_subcommand(true), &mut text).at("the manual page")?,
    }
    terminal::print_exactly(&String::from_utf8_lossy(&text)).map(|()| Exit::Clean)
}

/// One page for all commands, so that it is one file to carry.
fn page(mut command: clap::Command, out: &mut Vec<u8>) -> io::Result<()> {
    command.build();
    let top = Man::new(command.clone());
    for render in [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_options_section,
    ] {
        render(&top, out)?;
    }
    command.get_subcommands().try_for_each(|below| sections(below, out))?;
    out.extend_from_slice(
        b".SH \"EXIT STATUS\"\n.TP\n0\nComplete, and nothing at or above \\-\\-fail\\-on.\n.TP\n1\nCould not run.\n.TP\n2\n\
          A finding at or above \\-\\-fail\\-on.\n.TP\n3\nNo such finding, but something was not audited.\n.TP\n130\nInterrupted.\n",
    );
    Ok(())
}

fn sections(command: &clap::Command, out: &mut Vec<u8>) -> io::Result<()> {
    if command.is_hide_set() {
        return Ok(());
    }
    let (page, mut body) = (Man::new(command.clone()), Vec::new());
    for render in [Man::render_description_section, Man::render_synopsis_section, Man::render_options_section]
    {
        render(&page, &mut body)?;
    }
    let name = command.get_bin_name().unwrap_or_default().to_uppercase();
    let body = String::from_utf8_lossy(&body).replace(".SH DESCRIPTION\n", "").replace("\n.SH ", "\n.SS ");
    out.extend(format!(".SH \"{name}\"\n{body}").bytes());
    command.get_subcommands().try_for_each(|below| sections(below, out))
}
