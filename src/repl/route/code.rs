//! Requests to audit, review or search for clones.

use std::path::{Path, PathBuf};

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
pub fn run(sentence: &Sentence, context: &Context) -> Option<Intent> {
    if sentence.has(words::PULL_REQUEST) {
        return Some(Intent::Declined("`cordon review --pr N` reviews a pull or merge request".to_owned()));
    }
    let mode = match () {
        () if sentence.has(words::DEDUP) => Mode::Dedup,
        () if sentence.has(words::AUDIT) => Mode::Audit,
        () => context.mode,
    };
    let profile = sentence.profile().filter(|_| sentence.paths.is_empty() || sentence.has(words::WITHIN));
    let then_fix = sentence.has(words::FIX) || sentence.has(words::THEN_FIX);
    is_asked(sentence).then(|| match scope(sentence, mode, context) {
        Ok(scope) => {
            let is_dedup = mode == Mode::Dedup && matches!(scope, Scope::Paths(_));
            Intent::Run(Run { scope, is_dedup, profile, then_fix })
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
        sentence.profile().is_some() || sentence.has(words::CODE) || !other_names(sentence).is_empty();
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
fn scope(sentence: &Sentence, mode: Mode, context: &Context) -> Result<Scope, String> {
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
    let mut paths = paths.clone();
    for name in other_names(sentence) {
        match (context.locate)(&name).as_slice() {
            [path] => paths.push(path.clone()),
            [] if is_review && !crate::input::may_be_code(&name) => return of_folder(Change::Revision(name)),
            [] => return Err(format!("there is no file or folder `{name}` here")),
            [one, other, ..] => {
                return Err(format!("`{name}` may be {} or {}", one.display(), other.display()));
            }
        }
    }
    if paths.is_empty() && is_review {
        of_folder(last_commit())
    } else if sentence.has(words::LEAVING_OUT) {
        Err("name what is to be audited, and not what is to be left out".to_owned())
    } else if names_more(sentence) {
        Err("that names paths and other code too; give only paths, or ask for each in turn".to_owned())
    } else if mode == Mode::Review && paths.iter().all(|path| path.is_dir()) {
        of_folder(Change::Dirty)
    } else {
        Ok(Scope::Paths(if paths.is_empty() { vec![here()] } else { paths }))
    }
}

/// As in "src and the Python code", where auditing the path alone would leave something out.
fn names_more(sentence: &Sentence) -> bool {
    let has_kind = sentence.profile().is_some() && !sentence.has(words::WITHIN);
    sentence.has(words::AND_MORE)
        || (has_kind && sentence.has(r"PATH (and|or|plus)\b|\b(and|or|plus) (the )?PATH"))
}

/// The words that are meant as paths, and are none in the current folder. To audit without them would hide a slip.
fn other_names(sentence: &Sentence) -> Vec<String> {
    let is_path = |word: &str| {
        let has_folder = pattern(r"^[\w.~-]*[/\\]([^/]|$)|\.zip$").is_match(word);
        crate::input::may_be_code(word)
            || (has_folder && !pattern(r"(?i)^(and/or|copy/\w+|i/o)$").is_match(word))
    };
    let unknown = sentence.others(&[words::PLAIN, words::NO_OBJECT, words::CODE, words::FAULT]);
    let is_a_profile = sentence.profile().is_some() && sentence.paths.is_empty();
    let objects: Vec<&str> = words::OBJECTS.iter().flat_map(|place| sentence.parts(place)).collect();
    let is_object = |word: &str| !is_a_profile && objects.contains(&word) && unknown.contains(&word);
    sentence.words.iter().filter(|word| is_path(word) || is_object(&word.to_lowercase())).cloned().collect()
}

/// The files and folders of this name beneath the current one. Only names are read, and not too many.
pub fn locate(name: &str) -> Vec<PathBuf> {
    const MOST_ENTRIES: usize = 200_000;
    let walk = walkdir::WalkDir::new(".").sort_by_file_name().into_iter();
    let entries =
        walk.filter_entry(|entry| !crate::input::is_tool_folder(entry.path())).flatten().take(MOST_ENTRIES);
    let is_named = |path: &Path| path.ends_with(name) || path.file_stem().is_some_and(|stem| stem == name);
    let named = entries.filter(|entry| is_named(entry.path()) && !entry.path_is_symlink());
    named.filter_map(|entry| Some(entry.path().strip_prefix(".").ok()?.to_owned())).collect()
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
