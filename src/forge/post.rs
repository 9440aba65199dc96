//! Brings what Cordon has written on a request in line with a review. A run that is cut short is finished by the next.

use super::comments::{self, Overview};
use super::diff::Shown;
use super::marker::{Marker, is_same};
use super::threads::{self, Current, Earlier, Sight};
use super::{Comment, Error, NewThread, Proposal, Reach, Result, Step, Written};
use crate::git::{Files, short};
use crate::input::may_be_code;
use crate::report::{Exemption, FileEntry, FindingEntry, Report, Verdict};

#[derive(Clone, Copy)]
pub struct Wishes {
    pub approve: bool,
    pub draft: bool,
    pub dry_run: bool,
    /// The most threads that Cordon has open on a request.
    pub max_threads: usize,
}

/// A report, and the files of its new side.
pub type Review<'a> = (&'a Report, &'a Files);

/// What posting came to.
#[derive(Default)]
pub struct Posted {
    /// Each thing that was changed, or in a dry run would be, with the text that it then has.
    pub steps: Vec<(String, Vec<String>)>,
    /// What the forge refused, at no loss to the review.
    pub warnings: Vec<String>,
    /// What it refused that the user must see to.
    pub failures: Vec<String>,
    pub met_server_error: bool,
}

pub struct Poster<'a> {
    reach: &'a Reach,
    proposal: &'a Proposal,
    wishes: Wishes,
    written: &'a Written,
    posted: Posted,
}

impl Poster<'_> {
    /// With no review, none could be made, and the request is told so.
    pub fn post(
        reach: &Reach,
        proposal: &Proposal,
        review: Option<Review>,
        wishes: Wishes,
    ) -> Result<Posted> {
        let (written, mut posted) = (reach.forge.written(&proposal.address)?, Posted::default());
        // A forge may give up on a large diff.
        let diffs = match reach.forge.diffs(&proposal.address) {
            Err(cause) if !cause.is_fatal() => {
                posted.warnings.push(format!("no line can take a comment: {cause}"));
                Vec::new()
            }
            diffs => diffs?,
        };
        let now = reach.proposal(&proposal.address)?;
        if (now.head, &now.target_branch) != (proposal.head, &proposal.target_branch) {
            return Err(Error::Moved(now.address, short(proposal.head)));
        }
        if !now.is_open {
            return Err(Error::Unusable(format!(
                "{} is closed or merged, so nothing was posted",
                now.address
            )));
        }
        let mut poster = Poster { reach, proposal: &now, wishes, written: &written, posted };
        match review {
            Some((report, files)) => poster.review(report, &Shown::new(diffs, files))?,
            None => {
                let has_approved = !poster.withdraw()?;
                if !wishes.draft {
                    poster.summarise(&comments::failure(&now, has_approved))?;
                }
            }
        }
        Ok(poster.posted)
    }

    fn review(&mut self, report: &Report, shown: &Shown) -> Result<()> {
        let (written, sight) = (self.written, Sight::of(report));
        let current = |finding| Current::new(finding, shown, &sight);
        let mut findings: Vec<Current> = report.findings.iter().map(current).collect();
        let left = threads::pair(&mut findings, written.threads.iter().filter_map(Earlier::of).collect());
        let (gone, unchecked): (Vec<_>, Vec<_>) = left
            .into_iter()
            .filter(|earlier| !earlier.recorded.is_gone)
            .partition(|earlier| sight.would_find(&earlier.recorded));
        let unchecked = unchecked.into_iter().filter(|earlier| !earlier.thread.is_resolved);
        let mut overview =
            Overview { unchecked: unchecked.map(|it| it.recorded).collect(), ..Overview::default() };

        // First, so that no later failure leaves it standing.
        let objection = objection(report, self.proposal, &overview);
        overview.has_approved = if objection.is_some() { !self.withdraw()? } else { self.is_approved() };
        for draft in
            written.drafts.iter().filter(|draft| draft.bodies.iter().all(|it| Marker::of(it).is_some()))
        {
            self.attempt(Step::Discard(draft))?.unwrap_or_else(|cause| self.posted.failures.push(cause));
        }

        let is_open = |now: &Current| now.earlier.is_some() && !now.finding.is_waived();
        let room = self.wishes.max_threads.saturating_sub(findings.iter().filter(|now| is_open(now)).count());
        let new =
            findings.iter().enumerate().filter(|(_, now)| now.earlier.is_none() && is_news(now.finding));
        let new = new.filter_map(|(index, now)| {
            let anchor = now.anchor.clone()?;
            Some((index, NewThread { anchor, body: comments::thread(now.finding, &now.recorded, report) }))
        });
        let (indexes, new): (Vec<usize>, Vec<NewThread>) = new.take(room).unzip();
        let opened = if self.wishes.draft { vec![true; new.len()] } else { self.open(&new)? };
        for (index, now) in findings.iter().enumerate() {
            let is_inline = is_open(now) || indexes.binary_search(&index).is_ok_and(|at| opened[at]);
            match (is_inline, is_news(now.finding)) {
                (true, _) => overview.inline.push(now.finding),
                (false, true) => overview.elsewhere.push(now.finding),
                (false, false) => overview.known.push(now.finding),
            }
        }
        if self.wishes.draft {
            return self.run(Step::Draft(&new, &comments::summary(report, self.proposal, &overview)));
        }

        for now in &findings {
            self.update(now, report)?;
        }
        for earlier in &gone {
            self.close(earlier, None)?;
        }
        if self.wishes.approve {
            overview.has_approved |= objection.is_none() && self.approve()?;
            overview.approval = Some(match objection {
                Some(reason) => format!("Not approved, as {reason}."),
                None if overview.has_approved => "Approved.".to_owned(),
                None => "Not approved, as the forge refused it.".to_owned(),
            });
        }
        self.summarise(&comments::summary(report, self.proposal, &overview))
    }

    /// Says of each thread whether it was opened. A finding whose line is refused goes to the summary.
    fn open(&mut self, threads: &[NewThread]) -> Result<Vec<bool>> {
        if threads.len() > 1 && self.reach.forge.opens_together() {
            match self.run(Step::Open(threads)) {
                Err(cause) if cause.status() == Some(422) => {}
                // After any other failure they may exist all the same.
                outcome => {
                    let outcome = survive(outcome, Step::Open(threads))?;
                    let opened = outcome.map_err(|cause| self.posted.warnings.push(cause)).is_ok();
                    return Ok(vec![opened; threads.len()]);
                }
            }
        }
        threads.chunks(1).map(|thread| self.tolerate(Step::Open(thread))).collect()
    }

    /// A thread that a person has resolved stays so. Its finding is still in the summary, and prevents an approval.
    fn update(&mut self, now: &Current, report: &Report) -> Result<()> {
        let Some(earlier @ Earlier { thread, recorded, .. }) = &now.earlier else { return Ok(()) };
        if now.finding.is_waived() {
            return if recorded.is_gone { Ok(()) } else { self.close(earlier, Some(now.finding)) };
        }
        if recorded.is_gone && thread.is_resolved {
            self.tolerate(Step::Reopen(thread))?;
        }
        let body = comments::thread(now.finding, &now.recorded, report);
        if !is_same(&body, &thread.first.body) {
            self.tolerate(Step::Rewrite(thread, &body))?;
        }
        Ok(())
    }

    /// Some tokens may edit a comment and not resolve it. The text then tells a person that they can.
    fn close(
        &mut self,
        Earlier { thread, recorded, text }: &Earlier,
        waived: Option<&FindingEntry>,
    ) -> Result<()> {
        if !thread.is_resolved {
            match self.run(Step::Resolve(thread)) {
                // The next run tries again.
                Err(cause) if cause.is_server_error() => {
                    self.posted.warnings.push(format!("could not resolve a thread: {cause}"));
                    return Ok(());
                }
                outcome => survive(outcome, Step::Resolve(thread))?
                    .unwrap_or_else(|it| self.posted.warnings.push(it)),
            }
        }
        self.tolerate(Step::Rewrite(thread, &comments::closed(text, recorded, self.proposal, waived)))
            .map(drop)
    }

    fn summarise(&mut self, body: &str) -> Result<()> {
        match self.written.summary() {
            Some((comment, _)) if is_same(&comment.body, body) => Ok(()),
            found => self.run(Step::Summarise(found.map(|(comment, _)| comment), body)),
        }
    }

    /// Says whether the request is now approved.
    fn approve(&mut self) -> Result<bool> {
        let head = self.proposal.head.to_string();
        if self.written.approval.as_ref().is_some_and(|it| it.commit.as_ref().is_none_or(|of| *of == head)) {
            return Ok(true);
        }
        Ok(self.attempt(Step::Approve)?.map_err(|cause| self.posted.failures.push(cause)).is_ok())
    }

    /// Says whether no approval of Cordon's is left.
    fn withdraw(&mut self) -> Result<bool> {
        let Some(approval) = self.written.approval.as_ref().filter(|_| self.is_approved()) else {
            return Ok(true);
        };
        Ok(self.attempt(Step::Withdraw(approval))?.map_err(|cause| self.posted.failures.push(cause)).is_ok())
    }

    /// What the user approved by hand is theirs, unless they leave approval to Cordon.
    fn is_approved(&self) -> bool {
        self.written.approval.as_ref().is_some_and(|approval| {
            let is_recorded = match approval.commit {
                Some(_) => matches!(Marker::of(&approval.body), Some((Marker::Approval, _))),
                None => self.written.summary().is_some_and(|(_, has_approved)| has_approved),
            };
            is_recorded || self.wishes.approve
        })
    }

    /// `Ok(false)` if the forge refused.
    fn tolerate(&mut self, step: Step) -> Result<bool> {
        Ok(self.attempt(step)?.map_err(|cause| self.posted.warnings.push(cause)).is_ok())
    }

    fn attempt(&mut self, step: Step) -> Result<Result<(), String>> {
        survive(self.run(step), step)
    }

    fn run(&mut self, step: Step) -> Result<()> {
        if !self.wishes.dry_run {
            let applied = self.reach.forge.apply(self.proposal, step);
            applied.inspect_err(|cause| self.posted.met_server_error |= cause.is_server_error())?;
        }
        self.posted.steps.push((describe(step), texts(step)));
        Ok(())
    }
}

impl Written {
    /// The latest, and whether it records an approval.
    pub(super) fn summary(&self) -> Option<(&Comment, bool)> {
        self.comments.iter().rev().find_map(|comment| match Marker::of(&comment.body)? {
            (Marker::Summary { has_approved }, _) => Some((comment, has_approved)),
            _ => None,
        })
    }
}

/// A refusal that leaves the other steps possible becomes a sentence.
fn survive(outcome: Result<()>, step: Step) -> Result<Result<(), String>> {
    match outcome {
        Err(cause) if !cause.is_fatal() => Ok(Err(format!("could not {}: {cause}", describe(step)))),
        outcome => outcome.map(Ok),
    }
}

/// What was there before, or is waived, is only listed.
fn is_news(finding: &FindingEntry) -> bool {
    !finding.is_waived() && matches!(finding.exempt, None | Some(Exemption::Model))
}

/// Why a request cannot be approved.
fn objection(report: &Report, proposal: &Proposal, overview: &Overview) -> Option<&'static str> {
    let may_hide_code =
        |file: &FileEntry| file.is_left_out() && (file.path.ends_with('/') || may_be_code(&file.path));
    let reasons = [
        (!report.complete, "the review is incomplete"),
        (report.verdict != Verdict::Green, "there are findings"),
        (!overview.unchecked.is_empty(), "earlier findings could not be checked"),
        (report.files.iter().any(may_hide_code), "some of the change was left out of the review"),
        (!report.has_read_code(), "the change has no code that Cordon reads"),
        (proposal.is_draft, "the request is a draft"),
    ];
    reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
}

fn describe(step: Step) -> String {
    let places = |threads: &[NewThread]| {
        Vec::from_iter(threads.iter().map(|it| format!("{}:{}", it.anchor.path, it.anchor.line))).join(", ")
    };
    let about =
        |thread| Earlier::of(thread).map(|it| format!("{} in {}", it.recorded.rule, it.recorded.path));
    match step {
        Step::Open(threads) => format!("comment on {}", places(threads)),
        Step::Rewrite(thread, _) => format!("update the comment on {}", about(thread).unwrap_or_default()),
        Step::Resolve(thread) => format!("resolve the thread on {}", about(thread).unwrap_or_default()),
        Step::Reopen(thread) => format!("reopen the thread on {}", about(thread).unwrap_or_default()),
        Step::Summarise(Some(_), _) => "update the summary".to_owned(),
        Step::Summarise(None, _) => "post the summary".to_owned(),
        Step::Approve => "approve".to_owned(),
        Step::Withdraw(_) => "withdraw the approval".to_owned(),
        Step::Draft([], _) => "draft the summary".to_owned(),
        Step::Draft(threads, _) => format!("draft the summary, and comments on {}", places(threads)),
        Step::Discard(_) => "discard an earlier draft".to_owned(),
    }
}

/// Without their markers.
fn texts(step: Step) -> Vec<String> {
    let (threads, text) = match step {
        Step::Open(threads) => (threads, None),
        Step::Draft(threads, text) => (threads, Some(text)),
        Step::Rewrite(_, text) | Step::Summarise(_, text) => (&[][..], Some(text)),
        _ => (&[][..], None),
    };
    let bodies = threads.iter().map(|thread| thread.body.as_str()).chain(text);
    bodies.filter_map(Marker::of).map(|(_, text)| text.to_owned()).collect()
}
