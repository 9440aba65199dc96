//! Checks what the server is sent before any of it is stored. The API and the UI both come through here.

use cordon_airgap::PublicKey;
use cordon_findings::{Origin, Selection, Status};
use serde::{Deserialize, Serialize};

use super::access::Scope;
use super::exchange::{self, Enclosure, Parcel};
use super::{tree, webhooks};
use crate::error::{Error, Result};
use crate::report::{Exemption, FileEntry, IdleCause, IdleWaiver, Report, State, WaiverKind};
use crate::store::shared::{Delivery, DocumentKind, Profile, Run};
use crate::store::{MAX_PATH_BYTES, Store};
use crate::{catalogue, files};

/// What a sender says of a tree or a report.
#[derive(Clone, Default, Serialize, Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Remarks {
    /// It is of the whole project, so a file that it lacks is gone. Only this can turn a project green.
    #[serde(default)]
    #[param(required = false)]
    pub whole: bool,
    /// Such as a branch or a commit.
    pub label: Option<String>,
}

impl Remarks {
    fn sent_by(self, scope: &Scope) -> Delivery {
        let label = self.label.filter(|label| !label.trim().is_empty());
        Delivery { sender: scope.actor.clone(), label, whole: self.whole }
    }
}

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Imported {
    pub runs: Vec<i64>,
    pub decisions_added: usize,
    pub decisions_withdrawn: usize,
}

pub fn submit(store: &mut Store, scope: &Scope, archive: &[u8], remarks: Remarks) -> Result<i64> {
    tree::check_frame(archive)?;
    let job =
        store.submit(&scope.project, remarks.sent_by(scope), archive, scope.app.settings.max_waiting)?;
    scope.app.new_job.ring();
    Ok(job)
}

pub fn upload(store: &mut Store, scope: &Scope, report: Report, remarks: Remarks) -> Result<Run> {
    let profile = store.project(&scope.project)?.profile;
    let mut delivery = remarks.sent_by(scope);
    delivery.whole &= report.change.is_none() && runs_every_rule(&report, &profile);
    let digest = files::sha256(&serde_json::to_vec(&(&report, delivery.whole))?);
    let report = without_foreign_waivers(checked(report)?, &profile);
    let run = store.add_report(&scope.project, report, &delivery, &digest, scope.app.settings.runs)?;
    store.run(&scope.project, run)
}

/// Importing the same export again changes nothing.
pub fn import(store: &mut Store, scope: &Scope, archive: &[u8]) -> Result<Imported> {
    let keys = store.project(&scope.project)?.profile.import_keys;
    let keys: Vec<PublicKey> = keys.iter().map(|key| PublicKey::parse(key)).collect::<Result<_, _>>()?;
    let Parcel { project, reports, decisions } = exchange::open(archive, &keys)?;
    if project != scope.project {
        return Err(Error::Usage("this export was made for another project".to_owned()));
    }
    reports.iter().try_for_each(|enclosure| checked(enclosure.report.clone()).map(drop))?;
    let merged = store.merge_into_project(&scope.caller, &project, decisions)?;
    let runs = reports
        .into_iter()
        .map(|Enclosure { report, remarks }| Ok(upload(store, scope, report, remarks)?.entry.id));
    Ok(Imported {
        runs: runs.collect::<Result<_>>()?,
        decisions_added: merged.added.len(),
        decisions_withdrawn: merged.withdrawn.len(),
    })
}

pub fn parse_report(bytes: &[u8]) -> Result<Report> {
    serde_json::from_str(&cordon_findings::decode(bytes))
        .map_err(|cause| Error::Usage(format!("this is no report written with `--format json`: {cause}")))
}

/// A report is believed only as far as its own contents bear it out.
pub fn checked(mut report: Report) -> Result<Report> {
    let claimed = (report.verdict, report.complete);
    report.conclude();
    let hides_a_gap = |file: &FileEntry| {
        !file.has_gap()
            && (!file.gaps.is_empty() || file.bodies.is_some_and(|bodies| bodies.read < bodies.total))
    };
    let is_unfit = |text: &str, most| text.len() > most || text.contains('\0');
    let started = report.run.started.parse::<jiff::Timestamp>();
    let fault = if report.schema != Report::SCHEMA {
        "its schema is not this release's"
    } else if claimed != (report.verdict, report.complete) {
        "its verdict does not follow from its findings and gaps"
    } else if report.files.iter().any(hides_a_gap) {
        "a file with a gap is given as read"
    } else if report.complete
        && report.change.is_none()
        && report.files.iter().all(|file| file.status != Status::Read)
    {
        "it is given as complete, and no file was read"
    } else if report.findings.iter().any(|finding| finding.is_waived() != finding.waiver.is_some()) {
        "a finding is waived with no waiver"
    } else if report
        .findings
        .iter()
        .any(|it| it.exempt == Some(Exemption::Model) && it.origin != Origin::Model)
    {
        "a rule's finding is given the weight of a model's"
    } else if report.findings.iter().any(|finding| {
        let is_id = !finding.id.is_empty()
            && finding.id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        !is_id || is_unfit(&finding.id, 128) || is_unfit(&finding.location.path, MAX_PATH_BYTES)
    }) {
        "a finding's id or path is unfit"
    } else if let Ok(started) = started {
        report.run.started = format!("{started:.0}");
        return Ok(report);
    } else {
        "its time cannot be read"
    };
    Err(Error::Usage(format!("the report is refused: {fault}")))
}

/// The server's own decisions take the place of the sender's, and its own history gives the states.
fn without_foreign_waivers(mut report: Report, profile: &Profile) -> Report {
    let is_in_code = |kind| matches!(kind, WaiverKind::Comment | WaiverKind::Pragma);
    report.idle_waivers.retain(|idle| is_in_code(idle.waiver.kind));
    for finding in &mut report.findings {
        finding.state = State::New;
        match finding.waiver.take().filter(|waiver| is_in_code(waiver.kind)) {
            Some(waiver) if profile.trust_tree => finding.waive(waiver),
            Some(waiver) => {
                let (path, line, rule) =
                    (finding.location.path.clone(), finding.location.line, finding.rule.clone());
                report.idle_waivers.push(IdleWaiver {
                    path,
                    line,
                    rule,
                    waiver,
                    cause: IdleCause::Untrusted,
                });
            }
            None => {}
        }
    }
    report
}

/// An audit with fewer rules than the project asks for, or that left files out, is not of the whole.
fn runs_every_rule(report: &Report, profile: &Profile) -> bool {
    let wanted = Selection { select: profile.select.clone(), ignore: profile.ignore.clone() };
    let ran = Selection { select: report.settings.select.clone(), ignore: report.settings.ignore.clone() };
    let excludes = report.settings.project.iter().any(|asked| asked.key == "exclude" && asked.honoured);
    (profile.trust_tree || !excludes)
        && report.settings.profiles.is_empty()
        && catalogue::rules().filter(|rule| wanted.includes(rule)).all(|rule| ran.includes(rule))
}

/// A name must not be one that a worker would take for a path of its own.
pub fn check_profile(profile: &Profile) -> Result<()> {
    let Profile { select, ignore, model, panel, judge, personas, import_keys, .. } = profile;
    catalogue::check_patterns(select.iter().chain(ignore))?;
    let is_remote = |name: &&String| name.starts_with("endpoint:");
    let names = model.iter().chain(panel).chain(judge).filter(|name| !is_remote(name)).chain(personas);
    let is_file = |name: &&String| !is_plain_name(name) || cordon_findings::suffix(name) == "md";
    if let Some(path) = names.into_iter().find(is_file) {
        return Err(Error::Usage(format!("models and personas are given by name, and `{path}` is none")));
    }
    let unfit = |key: &String| {
        PublicKey::parse(key).map(drop).map_err(|cause| Error::Usage(format!("{key}: {cause}")))
    };
    import_keys.iter().try_for_each(unfit)
}

pub fn put_document(
    store: &mut Store,
    scope: &Scope,
    kind: DocumentKind,
    name: &str,
    content: &[u8],
) -> Result<()> {
    let fault = match kind {
        _ if !is_plain_name(name) => "a document's name is that of a file that is not hidden, with no folder",
        _ if content.is_empty() => "this document is empty",
        DocumentKind::Guidelines if !cordon_guidelines::is_document(name) => {
            "a guideline is a .md, .txt, .rst, .adoc, .pdf or .docx file"
        }
        DocumentKind::Personas if cordon_findings::suffix(name) != "md" => "a persona is a .md file",
        _ => return store.put_document(&scope.actor, &scope.project, kind, name, content),
    };
    Err(Error::Usage(fault.to_owned()))
}

pub fn set_webhook(store: &mut Store, scope: &Scope, url: Option<&str>) -> Result<()> {
    url.map(webhooks::parse).transpose()?;
    store.set_webhook(&scope.actor, &scope.project, url)
}

/// One part of a path, on every system.
pub fn is_plain_name(name: &str) -> bool {
    (1..=200).contains(&name.len())
        && !crate::shelves::is_hidden(name)
        && !name.contains(|letter: char| letter.is_control() || "/\\:".contains(letter))
}
