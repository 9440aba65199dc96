//! Works out what a line asks for, by its words alone. No model takes part.

mod code;
mod pasted;
mod sentence;
mod setting;
#[cfg(test)]
mod tests;
mod words;

use std::fmt;
use std::path::{Path, PathBuf};

pub use code::locate;
pub use pasted::is_unfinished;
use sentence::Sentence;

use super::command::{Command, Mode};
use super::reference;
use crate::report::FindingEntry;
use crate::worker::{Change, Scope};

#[derive(Debug, PartialEq)]
pub enum Intent {
    Run(Run),
    /// With all that follows its name.
    Command(Command, String),
    /// With the reason.
    Declined(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub scope: Scope,
    pub is_dedup: bool,
    /// For this run only.
    pub profile: Option<&'static str>,
    pub then_fix: bool,
}

pub struct Context<'a> {
    pub mode: Mode,
    /// Of the last report.
    pub findings: &'a [FindingEntry],
    pub exists: &'a dyn Fn(&Path) -> bool,
    /// The files and folders of a name, anywhere beneath the current folder.
    pub locate: &'a dyn Fn(&str) -> Vec<PathBuf>,
}

const OUT_OF_SCOPE: &str = "that is not something Cordon does. It audits code, reviews changes, finds clones, applies \
                            its own fixes and explains its findings; /help has examples";

const DECISIONS: &str = "a decision needs a reason: give the finding's id to `cordon findings waive` or `close`, or use \
                         `cordon tui`";

pub fn route(typed: &str, context: &Context) -> Intent {
    let line = typed.trim();
    let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let is_slashed = first.starts_with('/') && !first[1..].contains(['/', '*', '.']);
    match Command::named(first).filter(|_| is_slashed) {
        Some(Command::Audit) => code::exactly(Mode::Audit, rest, context),
        Some(Command::Review) => code::exactly(Mode::Review, rest, context),
        Some(Command::Dedup) => code::exactly(Mode::Dedup, rest, context),
        Some(command) => Intent::Command(command, rest.trim().to_owned()),
        None if is_slashed && !(context.exists)(Path::new(first)) => {
            Intent::Declined("there is no such command; /help lists them".to_owned())
        }
        None => pasted::run(if line.contains('\n') { typed } else { line }, context.mode)
            .unwrap_or_else(|| in_words(line, context)),
    }
}

fn in_words(line: &str, context: &Context) -> Intent {
    let sentence = Sentence::new(line, context.exists);
    if let Some((command, argument)) = setting::command(&sentence) {
        return Intent::Command(command, argument);
    }
    if sentence.has(words::DECIDES) {
        return Intent::Declined(DECISIONS.to_owned());
    }
    let names_code = !sentence.paths.is_empty() || code::change(&sentence).is_some();
    // With no report, "the problem with pump.st" is yet to be found.
    let may_be_known = !(names_code && context.findings.is_empty());
    let names_finding = (may_be_known && sentence.has(words::FINDING)) || sentence.names_a_rule();
    // By a word such as "latch", or by "it".
    let is_described = !names_code && !reference::described(line, context.findings).is_empty();
    let refers_back = !names_code && !context.findings.is_empty() && sentence.has(words::REFERS_BACK);
    let is_fix = sentence.has(words::FIX) && (names_finding || !names_code);
    let asks_why = may_be_known
        && sentence.has(words::WHY)
        && (names_code
            || sentence.has(r"\d")
            || sentence.is_all(&[words::PLAIN, words::PLAIN_FOR_QUESTIONS]));
    let is_meant = names_finding || refers_back || (is_described && !sentence.has(words::SEARCH));
    let is_question = asks_why || (sentence.has(words::ASKS) && is_meant);
    let whole = |command| Intent::Command(command, line.to_owned());
    let intent = if is_fix {
        let is_ours =
            names_finding || is_described || sentence.is_all(&[words::PLAIN, words::PLAIN_FOR_FIXES]);
        is_ours.then(|| whole(Command::Fix))
    } else if is_question || sentence.names_a_rule() || sentence.has(r"^(finding )?#?\d+\b") {
        Some(whole(Command::Explain))
    } else if sentence.has(words::OTHER_WORK) && !sentence.has(words::OUR_WORK) {
        None
    } else {
        code::run(&sentence, context)
    };
    intent.unwrap_or_else(|| Intent::Declined(OUT_OF_SCOPE.to_owned()))
}

/// Whether a line must be kept out of the history.
pub fn may_hold_a_secret(line: &str, intent: &Intent, context: &Context) -> bool {
    let sentence = Sentence::new(line, context.exists);
    let is_pasted =
        line.contains('\n') || matches!(intent, Intent::Run(Run { scope: Scope::Snippet { .. }, .. }));
    is_pasted
        || matches!(intent, Intent::Command(Command::Key, _))
        || sentence.has(words::KEY)
        || sentence.has_secret()
}

/// As the command that does the same, to show how the request was understood.
impl fmt::Display for Run {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let verb = if self.is_dedup { "dedup" } else { "audit" };
        match &self.scope {
            Scope::Paths(paths) => write!(
                out,
                "{verb} {}",
                Vec::from_iter(paths.iter().map(|path| path.to_string_lossy())).join(" ")
            )?,
            Scope::Snippet { name: Some(name), .. } if name.starts_with(pasted::FRAGMENT) => write!(
                out,
                "{verb} the pasted statements, without their declarations, which many rules need"
            )?,
            Scope::Snippet { .. } => write!(out, "{verb} the pasted code")?,
            Scope::Change(_, Change::Revision(revision)) => write!(out, "review {revision}")?,
            Scope::Change(_, Change::Branch { tip, base: None }) => write!(out, "review --branch {tip}")?,
            Scope::Change(_, Change::Branch { tip, base: Some(base) }) => {
                write!(out, "review --branch {tip} --base {base}")?
            }
            Scope::Change(_, Change::Staged) => out.write_str("review --staged")?,
            Scope::Change(_, Change::Dirty) => out.write_str("review --dirty")?,
            Scope::Change(_, Change::PatchFile(file)) => write!(out, "review --patch {}", file.display())?,
            Scope::Change(_, Change::PatchText(_)) => out.write_str("review the pasted diff")?,
        }
        self.profile.map(|profile| write!(out, " --profile {profile}")).transpose()?;
        out.write_str(if self.then_fix { " --fix" } else { "" })
    }
}
