//! A project as ST.

use cordon_findings::Sources;
use cordon_plc::model::{Member, Name, Pou, Project};
use cordon_plc::{ir, print};
use serde::Serialize;

use super::Place;

#[derive(Debug, Serialize)]
pub struct Listing {
    pub project: String,
    /// The types and globals.
    pub declarations: String,
    pub pous: Vec<PouEntry>,
    /// The functions that the printed edges call, if there are any.
    pub helpers: &'static str,
}

#[derive(Debug, Serialize)]
pub struct PouEntry {
    pub name: String,
    pub place: Place,
    pub st: String,
}

impl Listing {
    /// `only` names a POU or a member, alone or as a finding's symbol has it: `Line/Manual`. `None` if there is no such.
    pub fn of(project: &Project, only: Option<&str>, sources: &Sources) -> Option<Self> {
        let only = only.map(Name::new);
        let is_wanted = |pou: &Pou, member: Option<&Member>| {
            only.as_ref().is_none_or(|only| {
                pou.name == *only
                    || member.is_some_and(|it| {
                        it.name == *only || Name::from(ir::symbol(pou, member, None)) == *only
                    })
            })
        };
        let entry = |pou: &Pou| PouEntry {
            name: pou.name.to_string(),
            place: Place::of(pou.span, sources),
            st: print::pou(pou, project.dialect, |member| is_wanted(pou, member)),
        };
        let has_wanted = |pou: &&Pou| {
            is_wanted(pou, None) || pou.members.iter().any(|member| is_wanted(pou, Some(member)))
        };
        let pous: Vec<PouEntry> = project.pous.iter().filter(has_wanted).map(entry).collect();
        (only.is_none() || !pous.is_empty()).then(|| Self {
            project: project.name.clone(),
            declarations: if only.is_none() { print::declarations(project) } else { String::new() },
            helpers: if pous.iter().any(|pou| print::has_edges(&pou.st)) {
                print::EDGE_FUNCTIONS
            } else {
                ""
            },
            pous,
        })
    }

    pub fn text(&self) -> String {
        let pous = self
            .pous
            .iter()
            .map(|PouEntry { place, st, .. }| format!("// {}:{}\n{st}", place.path, place.line));
        let parts =
            [format!("// project {}\n", self.project), self.declarations.clone()].into_iter().chain(pous);
        parts.chain([self.helpers.to_owned()]).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }
}
