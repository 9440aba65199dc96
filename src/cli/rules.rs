//! `cordon rules`

use std::path::PathBuf;

use cordon_findings::{Example, Rule, Selection};
use cordon_languages::CustomRules;
use rayon::prelude::*;
use serde_json::json;

use super::Exit;
use super::terminal::Output;
use crate::audit::{Checks, file_entries};
use crate::catalogue;
use crate::config::{Config, Preferences};
use crate::error::{Error, Result};
use crate::input::Tree;
use crate::report::{RuleEntry, columns, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List every rule
    List(Output),
    /// Say what a rule finds and why, with examples
    Explain {
        /// Such as plc/duplicate-write
        id: String,
        #[command(flatten)]
        output: Output,
    },
    /// Run every rule on its own examples: a self-test of this binary on this machine
    Test {
        /// Test the ast-grep rules in these YAML files or folders instead
        paths: Vec<PathBuf>,
        #[command(flatten)]
        output: Output,
    },
}

pub fn run(command: Command, config: &Config) -> Result<Exit> {
    if !matches!(&command, Command::Test { paths, .. } if !paths.is_empty()) {
        catalogue::load_site_rules(config)?;
    }
    match command {
        Command::List(output) => list(output).map(|()| Exit::Clean),
        Command::Explain { id, output } => explain(catalogue::find(&id)?, output).map(|()| Exit::Clean),
        Command::Test { paths, output } => test(&paths, output),
    }
}

fn list(output: Output) -> Result<()> {
    let rules: Vec<RuleEntry> = catalogue::rules().map(RuleEntry::of).collect();
    let row = |rule: &RuleEntry| {
        let runs = if rule.default { "default" } else { "opt-in" };
        [&rule.id, rule.severity.name(), runs, &rule.title].map(str::to_owned).to_vec()
    };
    output.print(&json!({"rules": rules}), || columns(rules.iter().map(row), ""))
}

fn explain(rule: &Rule, output: Output) -> Result<()> {
    let mut described = json!(RuleEntry::of(rule));
    for (key, examples) in [("hits", rule.hits), ("misses", rule.misses)] {
        described[key] =
            examples.iter().map(|example| json!({"file": example.file, "text": example.text})).collect();
    }
    output.print(&described, || text::rule(rule))
}

/// What came of running every rule on its own examples.
#[derive(serde::Serialize)]
pub struct SelfTest {
    rules: usize,
    examples: usize,
    pub failures: Vec<String>,
}

impl std::fmt::Display for SelfTest {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { rules, examples, failures } = self;
        write!(out, "{} of {examples} examples passed, for {rules} rules", examples - failures.len())
    }
}

fn test(paths: &[PathBuf], output: Output) -> Result<Exit> {
    let tested = match catalogue::read_rules(paths)? {
        _ if paths.is_empty() => self_test(),
        given if given.rules().all(|rule| rule.hits.is_empty() && rule.misses.is_empty()) => {
            return Err(Error::Usage(
                "there is nothing to test: no rule there has `valid` or `invalid` examples".into(),
            ));
        }
        given => run_examples(&given.rules().collect::<Vec<_>>(), &given),
    };
    output.print(&tested, || {
        tested.failures.iter().map(|failure| format!("{failure}\n")).collect::<String>()
            + &format!("{tested}\n")
    })?;
    Ok(Exit::of(!tested.failures.is_empty(), true))
}

pub fn self_test() -> SelfTest {
    run_examples(&catalogue::rules().collect::<Vec<_>>(), &catalogue::site_rules())
}

fn run_examples(rules: &[&'static Rule], custom: &CustomRules) -> SelfTest {
    let cases = rules.iter().flat_map(|&rule| {
        let numbered =
            move |examples: &'static [Example], hit| (1..).zip(examples).map(move |case| (rule, hit, case));
        numbered(rule.hits, true).chain(numbered(rule.misses, false))
    });
    let cases: Vec<_> = cases.collect();
    let failures = cases.par_iter().filter_map(|&(rule, hit, (number, example))| {
        let kind = if hit { "hit" } else { "near miss" };
        failure(rule, example, hit, custom).map(|cause| format!("{}, {kind} {number}: {cause}", rule.id))
    });
    SelfTest { failures: failures.collect(), rules: rules.len(), examples: cases.len() }
}

fn failure(rule: &Rule, example: &Example, hit: bool, custom: &CustomRules) -> Option<String> {
    let mut tree = Tree::default();
    tree.add_bytes(example.file.to_owned(), example.text.as_bytes());
    let preferences = Preferences { selection: Selection::only(rule.id), ..Preferences::default() };
    let mut checks = Checks::new(&preferences, Vec::new());
    checks.software.site_rules = custom.clone();
    let outcome = checks.run(&tree.sources);
    let gap = file_entries(&tree, &outcome).into_iter().find_map(|file| file.reason);
    gap.or_else(|| match outcome.findings.iter().find(|finding| finding.rule == rule) {
        None if hit => Some("nothing was found".to_owned()),
        Some(finding) if !hit => Some(format!("it reports \"{}\"", finding.message)),
        _ => None,
    })
}
