//! The pipeline that every face calls: discover, read, resolve, check, cite, model, report.

mod check;
mod cite;
mod coverage;
mod describe;
mod patch;

use std::path::{Path, PathBuf};
use std::time::Instant;

pub use check::Checks;
pub use cite::mirror_tree;
use cordon_findings::{Outcome, Status, decode};
use cordon_models::{DeviceChoice, Progress};
pub use coverage::file_entries;

use crate::catalogue;
use crate::config::{Config, FailOn, PROJECT_FILE, Preferences, ProjectRequest};
use crate::error::Result;
use crate::input::{Target, Tree, inside, read_limited};
use crate::models::Models;
use crate::report::{Network, Report, RuleEntry, Run, Settings, Tool, Verdict};

const DEFAULT_PATCHES: usize = 5;

/// What the user asked for. What is left unset comes from the settings.
#[derive(Debug, Clone, Default)]
pub struct Request {
    pub paths: Vec<PathBuf>,
    pub snippet_name: Option<String>,
    pub select: Vec<String>,
    pub ignore: Vec<String>,
    pub fail_on: Option<FailOn>,
    pub trust_tree: bool,
    pub tops: Vec<String>,
    pub include_dirs: Vec<PathBuf>,
    pub defines: Vec<String>,
    pub pull: Option<String>,
    pub model: Option<String>,
    pub no_model: bool,
    pub device: Option<DeviceChoice>,
    pub patches: Option<usize>,
}

/// Seals the process for good, so it runs one audit.
pub fn run(request: &Request, config: &Config, progress: &dyn Progress) -> Result<Report> {
    let (started, clock) = (jiff::Timestamp::now(), Instant::now());
    let own = &config.settings;
    catalogue::check_patterns(
        [&request.select, &request.ignore, &own.select, &own.ignore].into_iter().flatten(),
    )?;
    let mut target = Target::new(&request.paths, request.snippet_name.clone())?;
    let mut problems = Vec::new();

    let mut models = Models::new(config, request.device);
    if let Some(Err(cause)) = request.pull.as_ref().map(|name| models.pull(name, progress)) {
        problems.push(format!("the pull failed: {cause}"));
    }
    let choice = request.model.as_deref().or(own.model.as_deref());
    if !request.no_model {
        models.start_broker(choice)?;
        choice.filter(|_| problems.is_empty()).map(|choice| models.check_choice(choice)).transpose()?;
    }
    let network = match cordon_airgap::seal() {
        Ok(()) if models.has_broker() => Network::Allowlist,
        Ok(()) => Network::Blocked,
        Err(_) => Network::Unenforced,
    };

    let trusted = request.trust_tree || config.trusts(&target.root);
    let (preferences, asked) = preferences(request, config, &mut target, trusted, &mut problems)?;
    target.follow_file_lists();
    let tree = Tree::read(&target, &preferences.exclude)?;
    let checks = Checks::new(&preferences, crate::advisories::Store::open(config)?.advisories);
    let mut outcome = checks.run(&tree.sources);
    describe::sort(&mut outcome.findings, &tree.sources);

    let shown = describe::mask_secrets(&tree.sources, &outcome.findings);
    let mut files = file_entries(&tree, &outcome);
    coverage::exclude_unchecked(&mut files, &preferences.selection);
    let mut findings = describe::entries(&outcome.findings, &shown);
    let models = Some(&models).filter(|_| !request.no_model);
    let citing = cite::Citing { config, models, target: &target, folders: &preferences.guidelines, progress };
    let search = citing.cite(&outcome.findings, &mut findings, &mut problems);
    let limit = request.patches.or(own.patches).unwrap_or(DEFAULT_PATCHES);
    let patching = patch::Patching {
        models,
        choice,
        limit,
        checks: &checks,
        sources: &tree.sources,
        shown: &shown,
        progress,
    };
    let model = patching.patch(&outcome, &mut findings, &mut problems);

    if files
        .iter()
        .all(|file| file.status == Status::Skipped || (file.status == Status::Read && file.lines == 0))
    {
        problems
            .push("nothing was audited: there is no code here that a selected rule applies to".to_owned());
    }
    let complete = problems.is_empty() && files.iter().all(|file| !file.has_gap());
    let selected = catalogue::rules().filter(|rule| preferences.selection.includes(rule));
    let Outcome { tables, .. } = outcome;
    Ok(Report {
        schema: Report::SCHEMA,
        run: Run { started: format!("{started:.0}"), seconds: clock.elapsed().as_millis() as f64 / 1000.0 },
        tool: Tool::THIS,
        network,
        complete,
        verdict: Verdict::of(&findings, complete),
        problems,
        settings: Settings {
            fail_on: preferences.fail_on,
            select: preferences.selection.select.clone(),
            ignore: preferences.selection.ignore.clone(),
            rules_run: selected.clone().count(),
            trusted,
            project: asked,
        },
        search,
        model,
        rules: selected
            .filter(|rule| findings.iter().any(|found| found.rule == rule.id))
            .map(RuleEntry::of)
            .collect(),
        files,
        findings,
        tables,
    })
}

/// The user's settings, then the project's file, then the request.
fn preferences(
    request: &Request,
    config: &Config,
    target: &mut Target,
    trusted: bool,
    problems: &mut Vec<String>,
) -> Result<(Preferences, Vec<ProjectRequest>)> {
    let mut preferences = Preferences { fail_on: config.settings.fail_on, ..Preferences::default() };
    preferences.selection.select.clone_from(&config.settings.select);
    preferences.selection.ignore.clone_from(&config.settings.ignore);
    let asked = apply_project_file(&mut preferences, &target.root, trusted).unwrap_or_else(|cause| {
        problems.push(format!("{PROJECT_FILE} was not used: {cause}"));
        Vec::new()
    });

    let replace = |list: &mut Vec<String>, given: &[String]| {
        if !given.is_empty() {
            *list = given.to_vec();
        }
    };
    let include_dirs: Vec<_> =
        request.include_dirs.iter().map(|folder| target.also(folder)).collect::<Result<_>>()?;
    replace(&mut preferences.selection.select, &request.select);
    replace(&mut preferences.tops, &request.tops);
    preferences.include_dirs.splice(..0, include_dirs);
    preferences.defines.extend_from_slice(&request.defines);
    preferences.selection.ignore.extend_from_slice(&request.ignore);
    preferences.fail_on = request.fail_on.unwrap_or(preferences.fail_on);
    Ok((preferences, asked))
}

/// Applies the `.cordon.toml` of a canonical folder, if it has one.
pub fn apply_project_file(
    preferences: &mut Preferences,
    root: &Path,
    trusted: bool,
) -> Result<Vec<ProjectRequest>, String> {
    if !root.join(PROJECT_FILE).is_file() {
        return Ok(Vec::new());
    }
    let read = inside(root, PROJECT_FILE).and_then(std::fs::File::open).and_then(read_limited);
    preferences.apply_project_file(&decode(&read.map_err(|cause| cause.to_string())?), trusted)
}
