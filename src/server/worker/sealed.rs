//! The sealed process: it unpacks and audits the trees of one project. It has no database and no token.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;

use cordon_guidelines::{Change, Input};
use serde::{Deserialize, Serialize};

use super::room;
use crate::audit::{Request, Session, model};
use crate::config::Config;
use crate::daemon::{orders, write_line};
use crate::error::{At, Result};
use crate::models::Models;
use crate::report::Report;
use crate::server::tree;
use crate::store::shared::{DocumentKind, Profile};
use crate::{files, shelves};

/// The parts of the data folder that an audit writes to: caches and guideline indexes.
const WRITABLE: [&str; 3] = ["cache", "projects", "guidelines"];

/// Says that a job's tree lies in the room. Every order to one process has the same profile.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub job: i64,
    pub profile: Profile,
}

pub type Reply = Result<Box<Report>, String>;

/// Answers each order on standard input with a line on standard output. `room` is canonical.
pub fn audit_orders(mut config: Config, room: &Path) -> Result<()> {
    let orders = orders::<Order>();
    let Ok(first) = orders.recv() else { return Ok(()) };
    let no_model = first.profile.no_model;
    apply(first.profile.clone(), &mut config, room);
    let prepared = prepare(&config, room, no_model).map_err(|cause| cause.to_string());
    for _ in std::iter::once(first).chain(orders) {
        let reply: Reply = prepared.as_ref().map_err(String::clone).and_then(|(session, problems)| {
            let mut report = audit(session, room).map_err(|cause| cause.to_string())?;
            report.problems.extend_from_slice(problems);
            report.conclude();
            Ok(Box::new(report))
        });
        let tree = room::tree(room);
        // The index of any guidelines that the tree brought goes with it.
        for leftover in [config.project_folder(&tree), tree].iter().filter(|folder| folder.exists()) {
            fs::remove_dir_all(leftover).at(leftover)?;
        }
        fs::remove_file(room::archive(room)).at(room)?;
        write_line(&mut io::stdout().lock(), &reply).at("standard output")?;
    }
    Ok(())
}

/// The project's profile wins over this machine's settings, and its site policy over both.
fn apply(profile: Profile, config: &mut Config, room: &Path) {
    fn listed<T>(list: Vec<T>) -> Option<Vec<T>> {
        Some(list).filter(|list| !list.is_empty())
    }
    let Config { settings, layers, .. } = config;
    macro_rules! set {
        ($($key:ident = $value:expr;)*) => {$(
            if let Some(value) = $value.filter(|_| !layers.locks(stringify!($key))) {
                settings.$key = value;
            }
        )*};
    }
    let own_personas = room::documents(room, DocumentKind::Personas);
    let persona = |name: String| {
        let mut own = own_personas.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let own = own.find(|file| file.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(&name)));
        own.map_or(name, |file| file.to_string_lossy().into_owned())
    };
    // A trusted folder may hold the data folder, and that says nothing of what others send.
    settings.trusted.clear();
    set! {
        trusted = profile.trust_tree.then(|| vec![room.to_owned()]);
        fail_on = profile.fail_on;
        select = listed(profile.select);
        ignore = listed(profile.ignore);
        model = profile.model.map(Some);
        panel = listed(profile.panel);
        judge = profile.judge.map(Some);
        personas = listed(profile.personas.into_iter().map(persona).collect());
        jobs = listed(profile.jobs);
        depth = profile.depth.map(Some);
        language = profile.language.map(Some);
        trust_model = profile.trust_model.then_some(true);
    }
}

/// Seals the process. Returns with it what is wrong with the project's guidelines, which every report must say.
fn prepare<'a>(config: &'a Config, room: &Path, no_model: bool) -> Result<(Session<'a>, Vec<String>)> {
    // So that no name in a profile or a tree is found in the folder that the worker was started in.
    std::env::set_current_dir(room).at(room)?;
    let mut session = Session::start(config, model::Options { no_model, ..Default::default() }, &())?;
    let mut writable = Vec::from(WRITABLE.map(|part| config.data.join(part)));
    writable.iter().try_for_each(|folder| fs::create_dir_all(folder).at(folder))?;
    writable.extend([room.to_owned(), std::env::temp_dir()]);
    session.confine([]);
    // A second, narrower layer keeps it from the server's database and the settings. The first says whether it holds.
    rayon::broadcast(|_| _ = cordon_airgap::confine_thread(&writable));
    Ok((session, shelve_guidelines(config, room, no_model)?))
}

/// They go on the shelf of the folder above the room, so they are indexed once for all of the project's rooms.
fn shelve_guidelines(config: &Config, room: &Path, no_model: bool) -> Result<Vec<String>> {
    let (folder, shelf) =
        (room::documents(room, DocumentKind::Guidelines), shelves::project(config, files::folder_of(room)));
    if !folder.exists() && !shelf.exists() {
        return Ok(Vec::new());
    }
    let mut inputs = Vec::new();
    for entry in folder.read_dir().into_iter().flatten() {
        let entry = entry.at(&folder)?;
        let name = entry.file_name().to_string_lossy().into_owned();
        inputs.push(Input { origin: name.clone(), name, bytes: fs::read(entry.path()).at(entry.path())? });
    }
    let embedder = if no_model { None } else { Models::new(config, None).embedder()? };
    let failed = shelf.update(Change::Mirror(inputs), embedder.as_ref(), &())?.failed;
    Ok(failed
        .iter()
        .map(|failure| format!("the guideline {} was not read: {}", failure.document, failure.cause))
        .collect())
}

fn audit(session: &Session, room: &Path) -> Result<Report> {
    let archive = File::open(room::archive(room)).at(room)?;
    let (target, request) = tree::unpack(BufReader::new(archive), &room::tree(room))?;
    session.audit(target, &Request { no_history: true, ..request }, &())
}
