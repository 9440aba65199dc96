//! What changed in logic, tags, tasks and devices between two exports.
//!
//! Both sides are written as canonical ST, so layout, comments, letter case, timestamps and numbering make no
//! difference, and two formats of one controller can be compared.

mod items;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use cordon_findings::{Sources, Span};
use serde::Serialize;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use self::items::{Item, Line};
use crate::model::{Name, Project};

/// The projects of one export, with their text.
#[derive(Clone, Copy)]
pub struct Export<'a> {
    pub projects: &'a [Project],
    pub sources: &'a Sources,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Device,
    Task,
    Type,
    Tag,
    /// What a tag held when it was saved, which running logic changes all the time.
    Value,
    Pou,
    Routine,
    Rung,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Added,
    Removed,
    Changed,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Change {
    pub kind: Kind,
    pub action: Action,
    /// As the engineering tool names it in the new export, or for a removal in the old.
    pub symbol: String,
    pub old: Option<Place>,
    pub new: Option<Place>,
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Place {
    pub path: String,
    pub line: u32,
    pub symbol: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Difference {
    pub changes: Vec<Change>,
    /// Saved tag values that differ. They are no change of logic; constants and presets are among the changes.
    pub values: Vec<Change>,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["device", "task", "type", "tag", "value", "POU", "routine", "rung"][self as usize]
    }
}

impl Action {
    pub fn name(self) -> &'static str {
        ["added", "removed", "changed"][self as usize]
    }
}

pub fn diff(old: Export, new: Export) -> Difference {
    let mut comparison = Comparison { old: old.sources, new: new.sources, changes: Vec::new() };
    for (before, after) in pair_projects(old.projects, new.projects) {
        // Two items may share a name, as unnamed modules do, so each also has its rank among those.
        let mut pairs = BTreeMap::<(Kind, Name, usize), [Option<Item>; 2]>::new();
        for (side, (project, sources)) in
            [(before, old.sources), (after, new.sources)].into_iter().enumerate()
        {
            let mut ranks = BTreeMap::<(Kind, Name), usize>::new();
            for item in project.map(|project| items::of(project, sources)).unwrap_or_default() {
                let rank = ranks
                    .entry((item.kind, Name::new(&item.symbol)))
                    .and_modify(|rank| *rank += 1)
                    .or_default();
                let key = (item.kind, Name::new(&item.symbol), *rank);
                pairs.entry(key).or_default()[side] = Some(item);
            }
        }
        pairs.into_values().for_each(|[before, after]| comparison.compare(before.as_ref(), after.as_ref()));
    }
    let (values, changes) = comparison.changes.into_iter().partition(|change| change.kind == Kind::Value);
    Difference { changes, values }
}

/// By name, and those that are left over in order, since a project may be named after its file or folder.
fn pair_projects<'a>(
    old: &'a [Project],
    new: &'a [Project],
) -> Vec<(Option<&'a Project>, Option<&'a Project>)> {
    let mut unpaired: Vec<&Project> = new.iter().collect();
    let namesake = |project: &'a Project| {
        (Some(project), unpaired.iter().position(|it| it.name == project.name).map(|at| unpaired.remove(at)))
    };
    let mut pairs: Vec<_> = old.iter().map(namesake).collect();
    let mut rest = unpaired.into_iter();
    pairs.iter_mut().for_each(|(_, after)| *after = after.or_else(|| rest.next()));
    pairs.extend(rest.map(|project| (None, Some(project))));
    pairs
}

struct Comparison<'a> {
    old: &'a Sources,
    new: &'a Sources,
    changes: Vec<Change>,
}

impl Comparison<'_> {
    fn compare(&mut self, old: Option<&Item>, new: Option<&Item>) {
        let Some((before, after)) = old.zip(new) else {
            // A tag that comes or goes is one change, whatever it holds.
            return if old.or(new).is_some_and(|item| item.kind != Kind::Value) {
                self.record(old, new)
            };
        };
        self.record(old, new);
        let [old_keys, new_keys] =
            [before, after].map(|item| item.rungs.iter().map(|rung| keys(&rung.lines)).collect::<Vec<_>>());
        for (tag, gone, come) in
            capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys).iter().map(|step| step.as_tag_tuple())
        {
            let (gone, come) = (&before.rungs[gone], &after.rungs[come]);
            for at in (0..gone.len().max(come.len())).filter(|_| tag != DiffTag::Equal) {
                self.record(gone.get(at), come.get(at));
            }
        }
    }

    /// Adds a change if the two differ in their own lines, or one is missing.
    fn record(&mut self, old: Option<&Item>, new: Option<&Item>) {
        let whole = |item: Option<&Item>| -> Vec<String> {
            let parts = item.into_iter().flat_map(|item| std::iter::once(item).chain(&item.rungs));
            parts.flat_map(|part| &part.lines).map(|line| line.text.clone()).collect()
        };
        let (action, item, (removed, added)) = match (old, new) {
            (Some(old), Some(new)) if keys(&old.lines) != keys(&new.lines) => {
                (Action::Changed, new, changed_lines(&old.lines, &new.lines))
            }
            (None, Some(item)) => (Action::Added, item, (Vec::new(), whole(new))),
            (Some(item), None) => (Action::Removed, item, (whole(old), Vec::new())),
            _ => return,
        };
        let place = |sources: &Sources, item: &Item| {
            let Span { source, start, .. } = item.span;
            Place {
                path: sources[source].path().to_owned(),
                line: sources[source].line_of(start),
                symbol: item.symbol.clone(),
            }
        };
        let (old, new) = (old.map(|item| place(self.old, item)), new.map(|item| place(self.new, item)));
        self.changes.push(Change {
            kind: item.kind,
            action,
            symbol: item.symbol.clone(),
            old,
            new,
            removed,
            added,
        });
    }
}

fn keys(lines: &[Line]) -> Vec<&str> {
    lines.iter().map(|line| line.key.as_str()).collect()
}

fn changed_lines(old: &[Line], new: &[Line]) -> (Vec<String>, Vec<String>) {
    let (mut removed, mut added) = (Vec::new(), Vec::new());
    for (tag, gone, come) in
        capture_diff_slices(Algorithm::Myers, &keys(old), &keys(new)).iter().map(|step| step.as_tag_tuple())
    {
        if tag != DiffTag::Equal {
            removed.extend(old[gone].iter().map(|line| line.text.clone()));
            added.extend(new[come].iter().map(|line| line.text.clone()));
        }
    }
    (removed, added)
}
