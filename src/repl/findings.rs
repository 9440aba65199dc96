//! What can be done with the last report's findings: list, explain and fix them.

use std::path::{Path, PathBuf};

use super::orders::{Order, WORKER_COMMAND};
use super::running::ask;
use super::{Repl, reference, say};
use crate::audit::model::{self, Reply};
use crate::cli::terminal::{self, Bars};
use crate::error::{Error, Result};
use crate::report::{FindingEntry, Fixing, ModelUse, RuleEntry, Said, columns, summary, text};
use crate::worker::{Change, Job, Scope, Setup, Worker};

/// What a request to see a finding may hold beside its number. With any other word it is a question.
const NO_QUESTION: [&str; 14] = [
    "", "#", "show", "open", "see", "view", "me", "the", "finding", "number", "one", "and", "please",
    "details",
];

pub struct Last {
    pub job: Job,
    pub root: PathBuf,
    pub findings: Vec<FindingEntry>,
    pub rules: Vec<RuleEntry>,
    /// The place of the finding that "it" stands for.
    pub current: Option<usize>,
}

pub fn in_full((number, finding): (usize, &FindingEntry)) -> String {
    format!("#{number} {}", text::findings(std::slice::from_ref(finding)))
}

pub fn headings<'a>(numbered: impl Iterator<Item = (usize, &'a FindingEntry)>) -> String {
    let line = |(number, finding): (usize, &FindingEntry)| {
        let mark = match () {
            () if finding.is_waived() => " (waived)",
            () if finding.fix.is_some() => " (has a fix)",
            () => "",
        };
        format!("#{number:<3} {:<8} {}{mark}\n", finding.severity.name(), text::heading(finding))
    };
    numbered.map(line).collect()
}

fn last(last: &mut Option<Last>) -> Result<&mut Last> {
    match last {
        Some(last) if last.findings.is_empty() => {
            Err(Error::Usage("the last report has no finding".to_owned()))
        }
        Some(last) => Ok(last),
        None => Err(Error::Usage("there is no report yet; ask for an audit or a review first".to_owned())),
    }
}

impl Repl<'_> {
    pub(super) fn list(&mut self) -> Result<()> {
        terminal::print(&headings((1..).zip(&last(&mut self.last)?.findings)))
    }

    /// The finding and its rule speak first. A model that may explain then answers the question itself.
    pub(super) fn explain(&mut self, request: &str) -> Result<()> {
        let bare = |word| str::trim_matches(word, ['?', '.', ',', '`']);
        if let Some(rule) = request.split(' ').find_map(|word| crate::catalogue::find(bare(word)).ok()) {
            return terminal::print(&text::rule(rule));
        }
        let last = last(&mut self.last)?;
        let only = (last.findings.len() == 1).then_some(0);
        let implied = reference::implied(request, &last.findings, last.current);
        let place = match reference::named(request, &last.findings)?.or(implied).as_deref() {
            Some(&[place]) => place,
            Some(several) => {
                terminal::print(&headings(several.iter().map(|&place| (place + 1, &last.findings[place]))))?;
                return say("Which of these? Give one number.");
            }
            None => last.current.or(only).ok_or_else(|| {
                Error::Usage("which finding? Give its number; /findings lists them".to_owned())
            })?,
        };
        let finding = last.findings[place].clone();
        last.current = Some(place);
        let rule = last.rules.iter().find(|rule| rule.id == finding.rule);
        let why = rule
            .map(|rule| format!("{}\n", text::code(&format!("{}. {}", rule.title, rule.explanation.trim()))));
        terminal::print(&(in_full((place + 1, &finding)) + &why.unwrap_or_default()))?;
        if request.to_lowercase().split(' ').all(|word| NO_QUESTION.contains(&bare_number(word))) {
            return Ok(());
        }
        let order =
            Order::Ask { question: request.to_owned(), finding: Box::new(finding), options: self.options()? };
        match ask::<Option<(Said<Reply>, ModelUse)>>(&mut self.worker, &order, &Bars) {
            Ok(Some((said, used))) => {
                self.count(used);
                say(&format!("{} says: {}", said.author(), said.answer.text))?;
            }
            Ok(None) => {}
            Err(cause) => terminal::note(&cause),
        }
        Ok(())
    }

    /// The findings that a request to fix means, each with its number, if they have a fix or a model can write one.
    fn with_fixes(&mut self, request: &str) -> Result<Vec<(usize, FindingEntry)>> {
        let known = last(&mut self.last)?;
        let implied = reference::implied(request, &known.findings, known.current);
        let places = match reference::named(request, &known.findings)?.or(implied) {
            Some(places) => self.have_patched(&places).map(|()| places)?,
            None => (0..known.findings.len()).collect(),
        };
        let findings = &last(&mut self.last)?.findings;
        let numbered = places.into_iter().map(|place| (place + 1, findings[place].clone()));
        Ok(numbered.filter(|(_, finding)| finding.fix.is_some() && !finding.is_waived()).collect())
    }

    /// An audit patches only its worst findings. For others it is made again, as the rules must verify a patch.
    fn have_patched(&mut self, places: &[usize]) -> Result<()> {
        let (options, known) = (self.options()?, last(&mut self.last)?);
        let unfixed =
            places.iter().map(|&place| &known.findings[place]).filter(|finding| finding.fix.is_none());
        let patched: Vec<String> = unfixed.map(|finding| finding.id.clone()).collect();
        if patched.is_empty()
            || options.no_model
            || known.job.no_model
            || !options.allows(cordon_reviewer::Job::Patch)
        {
            return Ok(());
        }
        let mut job = known.job.clone();
        (job.request.no_history, job.request.no_analyzers) = (true, true);
        let (jobs, patches) = (vec![cordon_reviewer::Job::Patch], Some(patched.len()));
        let (_, report) = self.run(&job, model::Options { jobs, patches, patched, ..options }, &Bars)?;
        let tried = report.model.work().into_iter().flat_map(|work| &work.jobs).take(1);
        tried.for_each(|job| terminal::note(&format!("{}: {}", job.model, job.detail)));
        for finding in last(&mut self.last)?.findings.iter_mut().filter(|finding| finding.fix.is_none()) {
            finding.fix = report
                .findings
                .iter()
                .find(|again| again.id == finding.id)
                .and_then(|again| again.fix.clone());
        }
        Ok(())
    }

    /// Nothing is changed without a yes to its own diff.
    pub(super) fn fix(&mut self, request: &str) -> Result<()> {
        let offered = self.with_fixes(request)?;
        if offered.is_empty() {
            return say("There is no fix for that. A finding's `help` says what to change.");
        }
        let Last { job, root, .. } = last(&mut self.last)?;
        // Uncommitted work is what was asked about.
        let is_uncommitted = matches!(job.scope, Scope::Change(_, Change::Staged | Change::Dirty));
        let (root, allow_dirty) = (root.clone(), is_uncommitted || request.contains("allow-dirty"));
        let order = |findings, dry_run| Order::Fix { root: root.clone(), findings, dry_run, allow_dirty };
        let mut writer = self.writer(&root);
        let possible: Fixing =
            ask(&mut writer, &order(offered.iter().map(|(_, one)| one.clone()).collect(), true), &Bars)?;
        let mut accepted = Vec::new();
        for (number, finding) in
            offered.into_iter().filter(|(_, finding)| possible.applied.contains(&finding.id))
        {
            let diff = finding.fix.as_ref().map(text::fix).unwrap_or_default();
            terminal::print(&format!("#{number} {}{diff}\n", text::heading(&finding)))?;
            match self.editor.ask("Apply it? [y/N/q] ")?.as_str() {
                "y" | "yes" => accepted.push(finding),
                "q" | "quit" => break,
                _ => {}
            }
        }
        let mut fixing: Fixing = ask(&mut writer, &order(accepted, false), &Bars)?;
        fixing.left.extend(possible.left);
        self.fixes.extend(fixing.snapshot.map(|snapshot| (root, snapshot)));
        let mended = self
            .last
            .iter_mut()
            .flat_map(|last| &mut last.findings)
            .filter(|one| fixing.applied.contains(&one.id));
        mended.for_each(|finding| {
            (finding.fix, finding.exempt) = (None, Some(crate::report::Exemption::Mended))
        });
        terminal::print(&columns(
            summary::fixing(&fixing).into_iter().map(|line| vec!["fixes".to_owned(), line]),
            "",
        ))
    }

    pub(super) fn undo(&mut self) -> Result<()> {
        let nothing = || {
            Error::Usage(
                "no fix was made in this session; `cordon fix undo` takes back earlier ones".to_owned(),
            )
        };
        let (root, snapshot) = self.fixes.last().cloned().ok_or_else(nothing)?;
        let made: u64 = ask(&mut self.writer(&root), &Order::Undo { root, snapshot }, &Bars)?;
        self.fixes.pop();
        // It may say that the finding is mended.
        self.last = None;
        say(&format!("The fix is undone. `cordon fix undo {made}` takes that back."))
    }

    /// The worker that holds the model can write to no tree. This one can, for one request.
    fn writer(&self, root: &Path) -> Worker {
        let options = model::Options { no_model: true, ..model::Options::default() };
        Worker::new(WORKER_COMMAND, Setup { options, writable: vec![root.to_owned()], ..Setup::default() })
    }
}

fn bare_number(word: &str) -> &str {
    word.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.')
}
