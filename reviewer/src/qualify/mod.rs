//! Tests a model on the labelled suite. Each job is tested by doing that job, with the prompts and checks of an audit.

mod record;
mod score;
mod suite;

use cordon_findings::{Finding, Outcome, SourceId, Sources};
use cordon_models::{Progress, Unit};
pub use record::{Record, Records};
pub use score::Score;
use serde::Serialize;
use suite::{Pair, pairs};

use crate::find::{Depth, Plan, Search};
use crate::job::Job;
use crate::opinion::{Claim, Verdict};
use crate::patch::Patcher;
use crate::persona::{GENERAL, Persona};
use crate::session::{Halt, Session, answered};
use crate::tree::{Lines, Tree};

/// The one file of a pair's sources.
const FILE: SourceId = SourceId(0);

/// What counts as right, the rate of it that a model must be shown to exceed, and the question for one pair.
struct Test {
    job: Job,
    name: &'static str,
    bar: f64,
    ask: fn(&Trial, &Pair, &mut Session) -> Result<Option<Graded>, Halt>,
}

/// Whether it was right, and what the model said.
type Graded = (bool, String);

const TRIAGE: Test = Test { job: Job::Triage, name: "pairs are told apart", bar: 0.6, ask: triage };

/// A job's tests are taken in order, until one fails. A finder verifies its own claims, so it must be able to triage.
const TESTS: [Test; 6] = [
    Test { job: Job::Patch, name: "defects get a verified patch", bar: 0.35, ask: patch },
    Test { job: Job::Explain, name: "explanations name the cause or harm", bar: 0.7, ask: explain },
    TRIAGE,
    Test { job: Job::Find, ..TRIAGE },
    Test { job: Job::Find, name: "mended files get no finding", bar: 0.75, ask: stay_quiet },
    Test { job: Job::Find, name: "faults are found at their line", bar: 0.4, ask: find },
];

pub struct Trial<'a> {
    /// Runs the default rules.
    pub check: &'a dyn Fn(&Sources) -> Outcome,
    /// Whether to go on with a test that can no longer be passed.
    pub is_full: bool,
    pub progress: &'a dyn Progress,
}

/// One graded answer, for a person to read.
#[derive(Debug, Serialize)]
pub struct Answer {
    pub job: Job,
    pub test: &'static str,
    pub file: &'static str,
    pub right: bool,
    pub said: String,
}

impl Trial<'_> {
    pub fn run(&self, job: Job, session: &mut Session) -> Result<(Vec<Score>, Vec<Answer>), Halt> {
        let (mut scores, mut answers) = (Vec::<Score>::new(), Vec::new());
        let cases: Vec<&Pair> =
            pairs().iter().filter(|pair| job != Job::Patch || self.detected(pair).is_some()).collect();
        for test in TESTS.iter().filter(|test| test.job == job) {
            let mut score = Score::new(test.name, cases.len(), test.bar);
            if self.is_full || scores.iter().all(Score::passed) {
                self.progress.start(
                    &format!("testing {job}: {}", test.name),
                    cases.len() as u64,
                    Unit::Items,
                );
                for pair in &cases {
                    let (right, said) =
                        (test.ask)(self, pair, session)?.unwrap_or((false, "no usable answer".to_owned()));
                    score.count(right);
                    answers.push(Answer { job, test: test.name, file: &pair.file, right, said });
                    self.progress.advance(1);
                    if !self.is_full && score.is_hopeless() {
                        break;
                    }
                }
            }
            scores.push(score);
        }
        Ok((scores, answers))
    }

    /// The rules' outcome for the faulty file, and which of its findings the mend removes.
    fn detected(&self, pair: &Pair) -> Option<(Outcome, usize)> {
        let (faulty, mended) = ((self.check)(&pair.faulty()), (self.check)(&pair.mended()));
        let is_removed = |found: &Finding| mended.findings.iter().all(|other| other.rule != found.rule);
        let index = faulty.findings.iter().position(is_removed)?;
        Some((faulty, index))
    }
}

fn patch(trial: &Trial, pair: &Pair, session: &mut Session) -> Result<Option<Graded>, Halt> {
    let (sources, Some((outcome, index))) = (pair.faulty(), trial.detected(pair)) else { return Ok(None) };
    let patcher = Patcher::new(&sources, &sources, &outcome, trial.check);
    let Some(task) = patcher.task(&outcome.findings[index]) else { return Ok(None) };
    Ok(patcher.propose(&task, session)?.map(|edit| {
        let marked =
            |mark: char, text: &str| text.lines().map(|line| format!("{mark} {line}\n")).collect::<String>();
        (true, marked('-', sources.slice(edit.span)) + &marked('+', &edit.replacement))
    }))
}

fn claim(pair: &Pair, sources: &Sources) -> Claim {
    let whole = Lines { source: FILE, first: 1, last: sources[FILE].line_count() };
    Claim { briefing: whole.shown(sources), statement: pair.fault.clone() }
}

fn explain(_: &Trial, pair: &Pair, session: &mut Session) -> Result<Option<Graded>, Halt> {
    Ok(answered(claim(pair, &pair.faulty()).explain(session, None))?.map(|answer| {
        let text = answer.explanation.to_lowercase();
        (pair.terms.iter().any(|term| text.contains(term)), answer.explanation)
    }))
}

fn triage(_: &Trial, pair: &Pair, session: &mut Session) -> Result<Option<Graded>, Halt> {
    let mut said = String::new();
    for (name, sources, truth) in
        [("mended", pair.mended(), Verdict::FalseAlarm), ("faulty", pair.faulty(), Verdict::Real)]
    {
        let Some(answer) = answered(claim(pair, &sources).triage(session, None))? else { return Ok(None) };
        said += &format!("{name}: {:?}. {}\n", answer.verdict, answer.reason);
        if answer.verdict != truth {
            return Ok(Some((false, said)));
        }
    }
    Ok(Some((true, said)))
}

fn stay_quiet(_: &Trial, pair: &Pair, session: &mut Session) -> Result<Option<Graded>, Halt> {
    Ok(review(&pair.mended(), session)?.map(|(lines, said)| (lines.is_empty(), said)))
}

fn find(_: &Trial, pair: &Pair, session: &mut Session) -> Result<Option<Graded>, Halt> {
    let is_at_fault = |place: &Lines| pair.code.touched_lines().range(place.numbers()).next().is_some();
    Ok(review(&pair.faulty(), session)?.map(|(lines, said)| (lines.iter().any(is_at_fault), said)))
}

/// The lines and messages of the findings, or `None` if the review has a gap.
fn review(sources: &Sources, session: &mut Session) -> Result<Option<(Vec<Lines>, String)>, Halt> {
    let personas = Persona::built_in().filter(|persona| persona.name == GENERAL).collect();
    let plan = Plan { files: vec![FILE], personas, depth: Depth::Context, language: None };
    let mut search = Search::new(Tree::of(sources), &plan);
    search.run(session, false, &())?;
    let found = search.finish();
    let placed =
        found.findings.iter().map(|one| (Lines::of(one.finding.span, sources), &one.finding.message));
    let (lines, said) =
        placed.map(|(place, message)| (place, format!("line {}: {message}\n", place.first))).unzip();
    Ok((found.gaps().count() == 0).then_some((lines, said)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Script, decides, reports};

    fn scores(job: Job, replies: impl IntoIterator<Item = cordon_models::Completion>) -> Vec<Score> {
        let trial = Trial { check: &|_| Outcome::default(), is_full: false, progress: &() };
        trial.run(job, &mut Script::new(replies).session("m")).unwrap().0
    }

    fn right_triage() -> impl Iterator<Item = cordon_models::Completion> {
        pairs().iter().flat_map(|_| [decides("false_alarm"), decides("real")])
    }

    #[test]
    fn a_model_that_always_gives_one_answer_fails_early() {
        for verdict in ["real", "false_alarm"] {
            let score = scores(Job::Triage, vec![decides(verdict); 200]).remove(0);
            assert!(score.right == 0 && score.asked < 10, "{score:?}");
        }
        let silent = scores(Job::Find, right_triage().chain(vec![reports(&[]); 200]));
        assert_eq!(Vec::from_iter(silent.iter().map(Score::passed)), [true, true, false]);
    }

    #[test]
    fn a_model_that_tells_every_pair_apart_passes() {
        let score = scores(Job::Triage, right_triage()).remove(0);
        assert!(score.passed() && score.right == pairs().len());
    }
}
