//! Starts a server that speaks over its standard input and output.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::process::{Child, Command};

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
