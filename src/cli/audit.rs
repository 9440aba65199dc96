//! `cordon audit`

use std::fs;
use std::path::{Path, PathBuf};

use cordon_models::DeviceChoice;

use super::Exit;
use super::terminal::{self, Bars};
use crate::audit::{self, Request};
use crate::config::{Config, FailOn, parse_word};
use crate::error::{At, Error, Result};
use crate::report::Format;

#[derive(clap::Args)]
pub struct Arguments {
    /// Folders, files or archives; `-` reads standard input [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How to write the report
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
    /// Write the report to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Exit with 2 on a finding this severe: low, medium, high, critical or none [default: high]
    #[arg(long, env = "CORDON_FAIL_ON", value_name = "SEVERITY")]
    fail_on: Option<FailOn>,
    /// Run these rules or sets in place of the default ones: an id, a set such as `plcopen`, `default` or `all`
    #[arg(long, env = "CORDON_SELECT", value_name = "RULE", value_delimiter = ',')]
    select: Vec<String>,
    /// Leave these rules or sets out
    #[arg(long, env = "CORDON_IGNORE", value_name = "RULE", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Let the tree's own settings and waivers remove checks
    #[arg(long)]
    trust_tree: bool,
    /// The file name that standard input stands for
    #[arg(long, value_name = "NAME")]
    stdin_name: Option<String>,
    /// Run no outside analyzer (this release runs none)
    #[arg(long)]
    no_analyzers: bool,

    /// Install this preset first, if it is missing: starter, workstation, gpu or embedder
    #[arg(long, value_name = "PRESET", help_heading = "Models")]
    pull: Option<String>,
    /// An installed model, a GGUF file or `endpoint` [default: the largest installed]
    #[arg(long, env = "CORDON_MODEL", value_name = "NAME|FILE", help_heading = "Models")]
    model: Option<String>,
    /// Use the rules and keyword citations alone
    #[arg(long, help_heading = "Models")]
    no_model: bool,
    /// Where the model runs: auto, cpu, cuda or metal [default: auto]
    #[arg(long, env = "CORDON_DEVICE", value_parser = parse_word::<DeviceChoice>, help_heading = "Models")]
    device: Option<DeviceChoice>,
    /// How many findings, worst first, the model tries to patch [default: 5]
    #[arg(long, env = "CORDON_PATCHES", value_name = "N", help_heading = "Models")]
    patches: Option<usize>,

    /// Elaborate from this module [default: each that nothing instantiates]
    #[arg(long, value_name = "MODULE", help_heading = "Verilog")]
    top: Vec<String>,
    /// Search this folder first for included files
    #[arg(short = 'I', value_name = "DIR", help_heading = "Verilog")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]", help_heading = "Verilog")]
    defines: Vec<String>,
}

pub fn run(arguments: Arguments, config: &Config) -> Result<Exit> {
    let Arguments { format, output, .. } = &arguments;
    let (format, output) = (*format, output.clone());
    output.as_deref().map(check_output).transpose()?;
    let report = audit::run(&arguments.into(), config, &Bars)?;
    let rendered = report.render(format)?;
    if format != Format::Text || output.is_some() {
        report.problems.iter().for_each(|problem| terminal::warn(problem));
    }
    Bars.clear();
    match (output, format) {
        (Some(file), Format::Text) => {
            fs::write(&file, anstream::adapter::strip_str(&rendered).to_string()).at(file)?
        }
        (Some(file), _) => fs::write(&file, rendered).at(file)?,
        (None, Format::Text) => terminal::print(&rendered)?,
        (None, _) => terminal::print_exactly(&rendered)?,
    }
    Ok(Exit::of(report.fails(), report.complete))
}

/// Before the audit, so that a slip costs neither its work nor a source file.
fn check_output(file: &Path) -> Result<()> {
    let refuse = |cause: &str| {
        Err(Error::Usage(format!("the report cannot be written to {}: {cause}", file.display())))
    };
    if file.is_dir() {
        refuse("it is a folder")
    } else if file.parent().is_some_and(|folder| folder != Path::new("") && !folder.is_dir()) {
        refuse("its folder does not exist")
    } else if file.exists() && crate::input::may_be_code(&file.to_string_lossy()) {
        refuse("it is a source file")
    } else {
        Ok(())
    }
}

impl From<Arguments> for Request {
    fn from(arguments: Arguments) -> Self {
        Self {
            paths: arguments.paths,
            snippet_name: arguments.stdin_name,
            select: arguments.select,
            ignore: arguments.ignore,
            fail_on: arguments.fail_on,
            trust_tree: arguments.trust_tree,
            tops: arguments.top,
            include_dirs: arguments.include_dirs,
            defines: arguments.defines,
            pull: arguments.pull,
            model: arguments.model,
            no_model: arguments.no_model,
            device: arguments.device,
            patches: arguments.patches,
        }
    }
}
