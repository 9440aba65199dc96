//! Starts a server that speaks over its standard input and output.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::ServerSettings;
use crate::platform;

/// Where in the data folder a server's standard error goes.
pub fn log(server: &ServerSettings) -> String {
    format!("mcp/{}.log", server.name)
}

/// It starts in a folder of Cordon's own: the current one may be the audited tree, from which `python -m` or `npx`
/// would load code. It needs a runtime to have been entered.
pub fn start(server: &ServerSettings, data: &Path) -> Result<Child, String> {
    let start = || {
        let folder = data.join("mcp");
        platform::create_private_folder(&folder)?;
        let passed = server.env.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        let mut command = Command::new(locate(&server.command[0])?);
        command.args(&server.command[1..]).current_dir(folder).env_clear().envs(passed).kill_on_drop(true);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(data.join(log(server)))?)
            .spawn()
    };
    start().map_err(|cause: io::Error| format!("{} could not be started: {cause}", server.command[0]))
}

type Lines = AsyncRwTransport<RoleClient, ChildStdout, ChildStdin>;

/// A program's pipes. They outlast an attempt to connect, as the program cannot always be started again.
pub struct Pipes(Arc<Mutex<Lines>>);

pub struct Lent(OwnedMutexGuard<Lines>);

impl Pipes {
    pub fn of(child: &mut Child) -> Option<Self> {
        Some(Self(Arc::new(Mutex::new(Lines::new(child.stdout.take()?, child.stdin.take()?)))))
    }

    pub async fn lend(&self) -> Lent {
        Lent(self.0.clone().lock_owned().await)
    }
}

impl Transport<RoleClient> for Lent {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.0.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.0.receive().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.0.close().await
    }
}

/// By the user's own `PATH`, which the program may not be given.
fn locate(program: &str) -> io::Result<PathBuf> {
    let program = Path::new(program);
    if program.is_absolute() {
        return Ok(program.to_owned());
    }
    if program.components().count() > 1 {
        return Err(io::Error::other("its path must be absolute"));
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let places =
        std::env::split_paths(&path).filter(|folder| folder.is_absolute()).map(|folder| folder.join(program));
    let mut files =
        places.flat_map(|file| [file.with_added_extension(std::env::consts::EXE_EXTENSION), file]);
    files.find(|file| file.is_file()).ok_or_else(|| io::Error::other("it is not on the PATH"))
}
