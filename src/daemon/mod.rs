//! The background queue.
//!
//! The supervisor reads no audited file. It hands jobs to workers, which are sealed processes that keep their model
//! loaded, and runs the user's commands when a job ends. The queue itself is in the database, so a job can be added
//! while no daemon runs; the socket only carries `wake`, `status` and `stop`.

mod drops;
pub mod duty;
mod events;
mod supervisor;
mod worker;

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
pub use supervisor::supervise;
pub use worker::work;

use crate::config::Config;
use crate::error::{At, Result};
use crate::store::{Store, Work};
use crate::{files, platform};

/// The hidden subcommand that runs a worker.
pub const WORKER_COMMAND: &str = "worker";

const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Call {
    Wake,
    Status,
    Stop,
}

/// The answer to every call.
#[derive(Clone, Serialize, Deserialize)]
pub struct Running {
    pub pid: u32,
    pub since: String,
    pub workers: usize,
    pub watching: Vec<PathBuf>,
}

#[derive(Serialize)]
pub struct Enqueued {
    pub job: i64,
    pub daemon_is_running: bool,
}

/// `describe` may read a repository, so the socket is opened first and the process is then sealed.
pub fn enqueue(config: &Config, describe: impl FnOnce() -> Result<Work>) -> Result<Enqueued> {
    let daemon = platform::connect(&socket_path(config));
    let _ = cordon_airgap::seal();
    let job = Store::open(&config.data)?.enqueue(&describe()?)?;
    Ok(Enqueued {
        job,
        daemon_is_running: daemon.and_then(|mut daemon| write_line(&mut daemon, &Call::Wake)).is_ok(),
    })
}

pub fn status(config: &Config) -> Option<Running> {
    call(config, &Call::Status)
}

/// Returns once it has ended. A job that was running is taken up again by the next daemon.
pub fn stop(config: &Config) -> Result<Option<Running>> {
    let stopped = call(config, &Call::Stop);
    stopped.as_ref().map(|_| files::lock(&lock_path(config))).transpose()?;
    Ok(stopped)
}

/// For a sealed process, which cannot use the socket.
pub fn is_running(config: &Config) -> bool {
    files::lock_file(&lock_path(config)).is_ok_and(|file| file.try_lock_shared().is_err())
}

/// A systemd user unit that runs this program with this data folder.
pub fn systemd_unit(arguments: &[String]) -> Result<String> {
    let quoted = |text: &str| {
        format!(
            "\"{}\"",
            text.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%").replace('\n', "\\n")
        )
    };
    let program = std::env::current_exe().at("this program")?.to_string_lossy().into_owned();
    let words = [program, "daemon".to_owned()].into_iter().chain(arguments.iter().cloned());
    let command = words.map(|word| quoted(&word).replace('$', "$$")).collect::<Vec<_>>().join(" ");
    let home = std::env::var_os("CORDON_HOME")
        .filter(|home| !home.is_empty())
        .map(std::path::absolute)
        .transpose()
        .at("CORDON_HOME")?;
    let environment =
        home.map(|home| format!("Environment={}\n", quoted(&format!("CORDON_HOME={}", home.display()))));
    Ok(format!(
        "[Unit]\nDescription=Cordon review queue\n\n\
         [Service]\nExecStart={command}\n{}Restart=on-failure\nSuccessExitStatus=130\nNice=10\nNoNewPrivileges=yes\n\n\
         [Install]\nWantedBy=default.target\n",
        environment.unwrap_or_default()
    ))
}

fn call(config: &Config, call: &Call) -> Option<Running> {
    let mut stream = platform::connect(&socket_path(config)).ok()?;
    write_line(&mut stream, call).ok()?;
    stream.set_read_timeout(Some(PATIENCE)).ok()?;
    read_line(&mut BufReader::new(stream))
}

/// The socket and the workers' pipes both carry one JSON value a line.
fn write_line(to: &mut impl Write, value: &impl Serialize) -> std::io::Result<()> {
    to.write_all(format!("{}\n", serde_json::to_string(value)?).as_bytes()).and_then(|()| to.flush())
}

fn read_line<T: serde::de::DeserializeOwned>(from: &mut impl BufRead) -> Option<T> {
    let mut line = String::new();
    from.read_line(&mut line).ok().and_then(|_| serde_json::from_str(&line).ok())
}

fn folder(config: &Config) -> PathBuf {
    config.data.join("daemon")
}

fn socket_path(config: &Config) -> PathBuf {
    folder(config).join("socket")
}

fn lock_path(config: &Config) -> PathBuf {
    folder(config).join("lock")
}

/// Says what the daemon does, a line at a time.
pub type Log<'a> = &'a (dyn Fn(&str) + Sync);

fn canonical(folder: &Path) -> Result<PathBuf> {
    folder.canonicalize().at(folder)
}
