//! `cordon doctor`

use cordon_models::{Backend, DeviceChoice, Installed};
use serde::Serialize;

use super::Exit;
use super::rules::self_test;
use super::terminal::Output;
use crate::config::{Config, Places};
use crate::error::{At, Result};
use crate::models::Models;
use crate::report::{Tool, columns};
use crate::store::Store;
use crate::{audit, platform};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    status: Status,
    detail: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    /// Cordon works, with less than it could.
    Note,
    Failed,
}

impl Check {
    fn new(name: &'static str, status: Status, detail: impl ToString) -> Self {
        Self { name, status, detail: detail.to_string() }
    }

    fn of(name: &'static str, result: Result<String>) -> Self {
        result.map_or_else(
            |cause| Self::new(name, Status::Failed, cause),
            |detail| Self::new(name, Status::Ok, detail),
        )
    }
}

pub fn run(arguments: Arguments, config: &Config, places: &Places) -> Result<Exit> {
    let mut models = Models::new(config, None);
    let endpoint = (!config.settings.endpoint.urls.is_empty()).then(|| {
        let names = models.reach_endpoint();
        Check::of(
            "endpoint",
            names.map(|names| {
                format!("{} offers {}", config.settings.endpoint.urls.join(", "), names.join(", "))
            }),
        )
    });
    let servers = crate::mcp::client::Servers::start(config)?;
    let kernels = kernels(&models);
    let (sealed, confined) = (cordon_airgap::seal(), audit::confine(config, []));
    let program = std::env::current_exe().at("this program")?;
    let tool = Tool { sha256: Some(cordon_models::sha256(&program)?), ..Tool::this() };
    let policy = platform::policy_file();
    let locked = config
        .layers
        .entries(&config.settings)?
        .into_iter()
        .filter(|entry| entry.locked)
        .map(|entry| entry.key)
        .collect::<Vec<_>>();

    let mut checks = vec![
        Check::new("program", Status::Ok, format!("{} {} at {}", tool.name, tool.version, program.display())),
        Check::new("sha256", Status::Ok, tool.sha256.clone().unwrap_or_default()),
        Check::new(
            "system",
            Status::Ok,
            format!(
                "{} on {}; threads: {}",
                std::env::consts::OS,
                std::env::consts::ARCH,
                rayon::current_num_threads()
            ),
        ),
        kernels,
        memory(),
        match sealed {
            Ok(()) => Check::new("network", Status::Ok, "blocked by seccomp; a socket was tried and refused"),
            Err(cause) => Check::new("network", Status::Note, format!("unenforced: {cause}")),
        },
        match confined {
            true => Check::new("writes", Status::Ok, "confined by Landlock"),
            false => Check::new("writes", Status::Note, "unenforced: this system has no Landlock"),
        },
        Check::new("settings", Status::Ok, places.settings_file.display()),
        match locked.as_slice() {
            [] => Check::new(
                "policy",
                Status::Ok,
                format!("nothing is locked; an administrator can write {}", policy.display()),
            ),
            keys => Check::new("policy", Status::Ok, format!("locks {}", keys.join(", "))),
        },
        Check::of(
            "history",
            Store::open(&config.data)
                .and_then(|store| store.check())
                .map(|()| format!("sound, in {}", config.data.display())),
        ),
    ];
    let installed = models.store.list();
    if installed.is_empty() {
        checks.push(Check::new("model", Status::Note, "none is installed"));
    }
    checks.extend(
        installed
            .into_iter()
            .map(|model| Check::of("model", model.map_err(Into::into).and_then(|model| rehash(&model)))),
    );
    checks.extend(endpoint);
    for server in servers.iter().flat_map(|servers| servers.offer()).flat_map(|offer| offer.entries()) {
        let status = if server.failure.is_some() { Status::Failed } else { Status::Ok };
        checks.push(Check::new("mcp", status, &server));
    }
    let (all_work, analyzers) = super::analyzers::summary(config);
    checks.push(Check::new("analyzers", if all_work { Status::Ok } else { Status::Note }, analyzers));
    let tested = self_test();
    checks.push(Check::new(
        "self-test",
        if tested.failures.is_empty() { Status::Ok } else { Status::Failed },
        &tested,
    ));
    checks.extend(tested.failures.iter().map(|failure| Check::new("self-test", Status::Failed, failure)));

    let healthy = checks.iter().all(|check| check.status != Status::Failed);
    let time = format!("{:.0}", jiff::Timestamp::now());
    let record = serde_json::json!({"time": time, "tool": tool, "healthy": healthy, "checks": checks, "self_test": tested});
    arguments.output.print(&record, || {
        let word = |status| match status {
            Status::Ok => "ok",
            Status::Note => "note",
            Status::Failed => "FAILED",
        };
        let rows = checks
            .iter()
            .map(|check| [word(check.status), check.name, &check.detail].map(str::to_owned).to_vec());
        format!("Cordon's check of itself, {time}\n{}", columns(rows, "  "))
    })?;
    Ok(Exit::of(!healthy, true))
}

/// `auto` takes the CPU when the build's GPU does not open, and here says why.
fn kernels(models: &Models) -> Check {
    let name = models.start_backend().map(|backend| backend.name());
    let gpus = DeviceChoice::GPUS.iter().filter(|_| models.config.settings.device == DeviceChoice::Auto);
    match (name, gpus.copied().find_map(|gpu| Backend::open(gpu).err())) {
        (Ok(name), Some(cause)) => Check::new("kernels", Status::Note, format!("{name}, since {cause}")),
        (name, _) => Check::of("kernels", name),
    }
}

fn memory() -> Check {
    match cordon_models::available_memory() {
        Some(bytes) => {
            Check::new("memory", Status::Ok, format!("{} available", indicatif::HumanBytes(bytes)))
        }
        None => Check::new("memory", Status::Note, "the system does not say"),
    }
}

fn rehash(model: &Installed) -> Result<String> {
    for (file, recorded) in &model.manifest.files {
        let path = model.folder.join(file);
        if cordon_models::sha256(&path)? != *recorded {
            return Err(std::io::Error::other("it has changed since it was installed")).at(path);
        }
    }
    Ok(format!(
        "{} is intact, {}, sha256 {}",
        model.name,
        indicatif::HumanBytes(model.manifest.bytes),
        model.sha256().unwrap_or_default()
    ))
}
