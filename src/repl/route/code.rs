//! Requests to audit, review or search for clones.

use std::path::PathBuf;

use super::sentence::{Sentence, path_of, pattern, split};
use super::{Context, Intent, Mode, Run, words};
use crate::worker::{Change, Scope};

/// What follows `/audit`, `/dedup` or `/review`.
pub fn exactly(mode: Mode, arguments: &str, context: &Context) -> Intent {
    let scope = match (mode, arguments.trim()) {
        (Mode::Review, "") => Scope::Change(here(), last_commit()),
        (Mode::Review, given) => {
            let named = change(&Sentence::new(given, context.exists));
            Scope::Change(here(), named.unwrap_or_else(|| Change::Revision(given.to_owned())))
        }
        (_, "") => Scope::Paths(vec![here()]),
        (_, given) => Scope::Paths(split(given).iter().map(|word| path_of(word)).collect()),
    };
    Intent::Run(Run { scope, is_dedup: mode == Mode::Dedup, profile: None, then_fix: false })
}

/// `None` if the sentence asks for nothing of the kind.
pub fn run(sentence: &Sentence, mode: Mode) -> Option<Intent> {
    if sentence.has(words::PULL_REQUEST) {
        return Some(Intent::Declined("`cordon review --pr N` reviews a pull or merge request".to_owned()));
    }
    let mode = match () {
        () if sentence.has(words::DEDUP) => Mode::Dedup,
        () if sentence.has(words::AUDIT) => Mode::Audit,
        () => mode,
    };
    let then_fix = sentence.has(words::FIX) || sentence.has(words::THEN_FIX);
    is_asked(sentence).then(|| match scope(sentence, mode) {
        Ok(scope) => {
            let is_dedup = mode == Mode::Dedup && matches!(scope, Scope::Paths(_));
            Intent::Run(Run { scope, is_dedup, profile: sentence.profile(), then_fix })
        }
        Err(reason) => Intent::Declined(reason),
    })
}

/// A verb such as "check" is not enough: there must be code to check, or nothing else that it could be.
fn is_asked(sentence: &Sentence) -> bool {
    let is_plain = sentence.is_all(&[words::PLAIN]);
    let has_verb =
        [words::AUDIT, words::CHECK, words::FIX, words::FAULT].iter().any(|verb| sentence.has(verb));
    let has_object =
        sentence.profile().is_some() || sentence.has(words::CODE) || missing_path(sentence).is_some();
    let names_a_fault =
        sentence.has(words::FAULT) || sentence.words.iter().any(|word| is_in_a_rules_id(word));
    let seeks_faults = names_a_fault && (sentence.has(words::SEARCH) || sentence.has(words::AUDIT));
    sentence.has(words::DEDUP)
        || change(sentence).is_some()
        || seeks_faults
        || (has_verb && (has_object || is_plain))
        || !sentence.paths.is_empty()
}

/// Such as "division" or "uninitialised", by its beginning.
fn is_in_a_rules_id(word: &str) -> bool {
    let Some(stem) = word.get(..6).map(str::to_lowercase) else { return false };
    crate::catalogue::rules().flat_map(|rule| rule.id.split(['/', '-'])).any(|part| part.starts_with(&stem))
}

/// The error says why the request is declined.
fn scope(sentence: &Sentence, mode: Mode) -> Result<Scope, String> {
    let (paths, is_dedup) = (&sentence.paths, sentence.has(words::DEDUP));
    let of_folder = |change| {
        Ok(Scope::Change(paths.iter().find(|path| path.is_dir()).cloned().unwrap_or_else(here), change))
    };
    if let Some(change) = change(sentence).filter(|_| !is_dedup) {
        return of_folder(change);
    }
    // One reviews a commit, but "review the code" means all of it.
    let is_review = sentence.has("^(do a )?code review$")
        || sentence.has(r"^review\b")
            && !(is_dedup || sentence.has(words::CODE) || sentence.profile().is_some() || !paths.is_empty());
    match missing_path(sentence) {
        Some(name) if is_review && !crate::input::may_be_code(&name) => of_folder(Change::Revision(name)),
        Some(name) => Err(format!("there is no file or folder `{name}` here")),
        None if is_review => of_folder(last_commit()),
        None if sentence.has(words::LEAVING_OUT) => {
            Err("name what is to be audited, and not what is to be left out".to_owned())
        }
        None if mode == Mode::Review && paths.iter().all(|path| path.is_dir()) => of_folder(Change::Dirty),
        None if paths.is_empty() => Ok(Scope::Paths(vec![here()])),
        None => Ok(Scope::Paths(paths.clone())),
    }
}

/// A word that is meant as a path, and names nothing. Auditing the whole folder in its place would hide the slip.
fn missing_path(sentence: &Sentence) -> Option<String> {
    let is_path = |word: &&String| {
        let has_folder = pattern(r"^[\w.~-]*[/\\]([^/]|$)|\.zip$").is_match(word);
        crate::input::may_be_code(word)
            || (has_folder && !pattern(r"(?i)^(and/or|copy/\w+|i/o)$").is_match(word))
    };
    let object =
        sentence.typed(r"^(?:audit|review|dedup|scan|lint) (\S+)$|\bthe (\S+) (?:folder|directory)\b");
    let is_unknown = |word: &String| {
        sentence.profile().is_none()
            && sentence.others(&[words::PLAIN]).contains(&word.to_lowercase().as_str())
    };
    sentence.words.iter().find(is_path).cloned().or(object.filter(is_unknown))
}

/// The change that a sentence names.
pub fn change(sentence: &Sentence) -> Option<Change> {
    let is_patch =
        |path: &&PathBuf| path.extension().is_some_and(|suffix| suffix == "patch" || suffix == "diff");
    let commits = |count| Change::Revision(format!("HEAD~{count}..HEAD"));
    // A finding's id looks like a commit's.
    let revision = sentence.words.iter().find(|word| pattern(words::REVISION).is_match(word));
    let revision =
        revision.filter(|_| !sentence.has(words::FIX)).map(|word| match word.strip_prefix("head") {
            Some(rest) => Change::Revision(format!("HEAD{rest}")),
            None => Change::Revision(word.clone()),
        });
    let is_uncommitted = sentence.has(words::UNCOMMITTED) && !sentence.has(r"^(apply|accept)\b|allow-dirty");
    let found = [
        sentence.paths.iter().find(is_patch).cloned().map(Change::PatchFile),
        sentence.has(words::STAGED).then_some(Change::Staged),
        sentence.part(words::SOME_COMMITS).and_then(number).map(commits),
        branch(sentence),
        revision,
        (sentence.has(words::LAST_COMMIT) && !sentence.has(r"\bsince\b")).then(last_commit),
        is_uncommitted.then_some(Change::Dirty),
    ];
    found.into_iter().flatten().next()
}

fn branch(sentence: &Sentence) -> Option<Change> {
    let name = |source| sentence.typed(source).filter(|name| !pattern(words::NO_BRANCH).is_match(name));
    let base = name(words::BASE);
    let tip = name(words::TIP).filter(|tip| Some(tip) != base.as_ref()).unwrap_or_else(|| "HEAD".to_owned());
    (sentence.has(r"\bbranch\b") || (base.is_some() && sentence.has(words::COMPARES)))
        .then_some(Change::Branch { tip, base })
}

fn number(word: &str) -> Option<usize> {
    const NAMES: [&str; 10] = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    word.parse().ok().or_else(|| Some(NAMES.iter().position(|name| *name == word)? + 1))
}

fn last_commit() -> Change {
    Change::Revision("HEAD".to_owned())
}

fn here() -> PathBuf {
    PathBuf::from(".")
}
