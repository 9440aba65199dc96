//! Gathers what the files hold into projects, each with its own scope of names.

use std::collections::BTreeMap;

use cordon_findings::{SourceId, Sources};
use cordon_plc::model::{Dialect, Extent, Member, Name, Project, Unit};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::bandr;
use crate::tree::last_part;

/// What one file adds to a project.
#[derive(Clone)]
pub struct Part {
    pub source: SourceId,
    pub project: Project,
    /// Methods and actions whose POU is in another file.
    pub members: Vec<Member>,
    pub tie: Tie,
}

/// How a part finds its project.
#[derive(Clone)]
pub enum Tie {
    /// It is one.
    Alone,
    /// It joins the project file that lists it, or else its neighbours.
    Loose,
    /// A project file, with the files that it lists.
    Lists(Vec<SourceId>),
    /// Hardware, with the project files that run on it.
    Runs(Vec<SourceId>),
}

pub fn gather(parts: Vec<Part>, sources: &Sources) -> Vec<Project> {
    let (loose, rest): (Vec<_>, Vec<_>) = parts.into_iter().partition(|part| matches!(part.tie, Tie::Loose));
    let (mut projects, loose) = gather_listed(rest, loose);
    let mut families: BTreeMap<(u8, &str), Vec<Part>> = BTreeMap::new();
    for part in loose {
        let dialect = part.project.dialect;
        families
            .entry((dialect as u8, root_of(sources[part.source].path(), dialect)))
            .or_default()
            .push(part);
    }
    for ((_, root), mut parts) in families {
        parts.sort_by_key(|part| sources[part.source].path());
        if parts[0].project.dialect == Dialect::BAndR {
            parts = bandr::link_folders(parts, sources);
        }
        let groups = neighbours(parts, 0, sources);
        projects.extend(groups.into_iter().map(|group| join(group.parts, root, sources)));
    }
    projects.retain(|project| *project != Project::new(&project.name, project.dialect));
    projects
}

/// Makes a project of each part that is not loose, and returns the loose parts that none of them lists.
fn gather_listed(parts: Vec<Part>, loose: Vec<Part>) -> (Vec<Project>, Vec<Part>) {
    let mut claims: FxHashMap<SourceId, usize> = FxHashMap::default();
    for part in &parts {
        if let Tie::Lists(files) = &part.tie {
            files.iter().for_each(|&file| *claims.entry(file).or_default() += 1);
        }
    }
    let (listed, unlisted): (Vec<_>, Vec<_>) =
        loose.into_iter().partition(|part| claims.contains_key(&part.source));
    let mut listed: FxHashMap<SourceId, Part> = listed.into_iter().map(|part| (part.source, part)).collect();
    let (hardware, parts): (Vec<_>, Vec<_>) =
        parts.into_iter().partition(|part| matches!(part.tie, Tie::Runs(_)));
    let owners: Vec<SourceId> = parts.iter().map(|part| part.source).collect();
    let mut projects = Vec::new();
    for Part { mut project, tie, .. } in parts {
        for file in if let Tie::Lists(files) = tie { files } else { Vec::new() } {
            let left = claims.entry(file).and_modify(|left| *left -= 1).or_default();
            match if *left == 0 { listed.remove(&file) } else { listed.get(&file).cloned() } {
                Some(part) => absorb(&mut project, part.project),
                None => project.extent = Extent::Fragment,
            }
        }
        if project.tasks.is_empty() {
            project.extent = Extent::Fragment;
        }
        projects.push(project);
    }
    for part in hardware {
        let runs = |owner: &SourceId| matches!(&part.tie, Tie::Runs(files) if files.contains(owner));
        match owners.iter().position(runs) {
            Some(owner) => absorb(&mut projects[owner], part.project),
            None => projects.push(part.project),
        }
    }
    (projects, unlisted)
}

/// A project whose tasks find all their programs is taken to be whole.
pub fn extent(project: &Project) -> Extent {
    let mut calls = project.tasks.iter().flat_map(|task| &task.calls).peekable();
    let is_whole =
        calls.peek().is_some() && calls.all(|call| project.pous.iter().any(|pou| pou.name == call.pou));
    if is_whole { Extent::Whole } else { Extent::Fragment }
}

pub fn absorb(project: &mut Project, part: Project) {
    let Project { pous, types, globals, tasks, mut devices, libraries, namespaces, .. } = part;
    let known = project.devices.len();
    devices.iter_mut().flat_map(|device| &mut device.parent).for_each(|parent| *parent += known);
    project.add(Unit { pous, types, globals, tasks, namespaces, members: Vec::new() });
    project.devices.extend(devices);
    project.libraries.extend(libraries);
}

/// The folder of the controller that a path belongs to, where the tool's own folder names show it.
fn root_of(path: &str, dialect: Dialect) -> &str {
    let marks: &[&str] = match dialect {
        Dialect::Siemens => &[
            "/Program blocks/",
            "/PLC data types/",
            "/PLC tags/",
            "/Programmbausteine/",
            "/PLC-Datentypen/",
            "/PLC-Variablen/",
        ],
        Dialect::BAndR => &["/Logical/", "/Physical/"],
        _ => &[],
    };
    &path[..marks.iter().filter_map(|mark| path.find(mark)).min().unwrap_or(0)]
}

/// Files that share a scope.
struct Group {
    parts: Vec<Part>,
    names: FxHashSet<Name>,
}

impl Group {
    fn of(part: Part) -> Self {
        let Project { pous, types, globals, dialect, .. } = &part.project;
        // A B&R program has types of its own, and each configuration maps the same variables.
        let types = types.iter().filter(|_| *dialect != Dialect::BAndR);
        let globals = globals.iter().filter(|global| !global.generated).map(|global| match &global.list {
            Some(list) if *dialect != Dialect::Siemens => format!("{list}.{}", global.name).into(),
            _ => global.name.clone(),
        });
        let names = pous.iter().map(|pou| pou.name.clone()).chain(types.map(|ty| ty.name.clone()));
        Self { names: names.chain(globals).collect(), parts: vec![part] }
    }
}

/// Folder by folder from the deepest, files share a scope unless they declare the same name. The parts are in the
/// order of their paths, which agree in their first `depth` folders.
fn neighbours(parts: Vec<Part>, depth: usize, sources: &Sources) -> Vec<Group> {
    let (mut open, mut closed) = (Vec::new(), Vec::new());
    let mut folders: BTreeMap<&str, Vec<Part>> = BTreeMap::new();
    for part in parts {
        match sources[part.source].folder().split_terminator('/').nth(depth) {
            Some(folder) => folders.entry(folder).or_default().push(part),
            None => open.push(Group::of(part)),
        }
    }
    for parts in folders.into_values() {
        // What a folder holds a second time stays out of the scopes around it.
        let mut groups = neighbours(parts, depth + 1, sources).into_iter();
        open.extend(groups.next());
        closed.extend(groups);
    }
    let mut merged: Vec<Group> = Vec::new();
    for group in open {
        match merged.iter_mut().find(|known| known.names.is_disjoint(&group.names)) {
            Some(known) => {
                known.parts.extend(group.parts);
                known.names.extend(group.names);
            }
            None => merged.push(group),
        }
    }
    merged.extend(closed);
    merged
}

fn join(mut parts: Vec<Part>, root: &str, sources: &Sources) -> Project {
    parts.sort_by_key(|part| !part.members.is_empty());
    let first = &parts[0];
    let mut folder = sources[first.source].folder();
    while !parts.iter().all(|part| crate::tree::is_within(sources[part.source].folder(), folder)) {
        folder = folder.rsplit_once('/').map_or("", |(parent, _)| parent);
    }
    let name = [root, folder].into_iter().map(last_part).find(|name| !name.is_empty() && parts.len() > 1);
    let mut project = Project::new(name.unwrap_or(&first.project.name), first.project.dialect);
    for mut part in parts {
        crate::plain::house_members(&mut part, &mut project, sources);
        absorb(&mut project, part.project);
    }
    match project.dialect {
        Dialect::BAndR => bandr::map_io(&mut project),
        Dialect::Iec => project.extent = extent(&project),
        _ => {}
    }
    project
}
