//! What this machine offers: the programs that may be run, and the environment that they get.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::adapter::Adapter;

/// Where version managers and per-user installations keep programs, with the usual place in the home folder.
const INSTALLATIONS: [(&str, &str); 6] = [
    ("PYTHONUSERBASE", ".local"),
    ("XDG_DATA_HOME", ".local/share"),
    ("PYENV_ROOT", ""),
    ("RBENV_ROOT", ""),
    ("LD_LIBRARY_PATH", ""),
    ("SYSTEMROOT", ""),
];

pub struct Host {
    /// Canonical. Nothing in it is run or loaded.
    tree: Option<PathBuf>,
    path: OsString,
}

impl Host {
    /// `tree` is the audited folder, and canonical.
    pub fn new(tree: Option<&Path>) -> Self {
        Self::with_path(tree, env::var_os("PATH").unwrap_or_default())
    }

    pub fn with_path(tree: Option<&Path>, path: OsString) -> Self {
        let mut host = Self { tree: tree.map(Path::to_owned), path: OsString::new() };
        let folders =
            env::split_paths(&path).filter(|folder| folder.is_absolute() && !host.is_audited(folder));
        host.path = env::join_paths(folders).unwrap_or_default();
        host
    }

    fn is_audited(&self, path: &Path) -> bool {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        self.tree.as_ref().is_some_and(|tree| real.starts_with(tree))
    }

    pub fn find(&self, adapter: &Adapter) -> Option<PathBuf> {
        let names = match adapter.programs.as_slice() {
            [] => std::slice::from_ref(&adapter.name),
            programs => programs,
        };
        let found = names.iter().filter_map(|name| which::which_in_global(name, Some(&self.path)).ok());
        found.flatten().find(|program| program.is_absolute() && !self.is_audited(program))
    }

    /// It has none of this process's variables but those that say where the analyzer is installed.
    pub(super) fn command(&self, adapter: &Adapter, program: &Path, home: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(home).env("PATH", &self.path);
        command.envs(["HOME", "USERPROFILE", "TMPDIR", "TEMP"].map(|name| (name, home)));
        command.envs([("LC_ALL", "C.UTF-8"), ("NO_COLOR", "1"), ("PYTHONSAFEPATH", "1")]);
        let own = adapter.inherit.iter().map(|(name, usual)| (name.as_str(), usual.as_str()));
        for (name, usual) in INSTALLATIONS.into_iter().chain(own) {
            let usual = env::home_dir().filter(|_| !usual.is_empty()).map(|home| home.join(usual).into());
            let is_outside = |value: &OsString| {
                env::split_paths(value).all(|part| part.is_relative() || !self.is_audited(&part))
            };
            command.envs(env::var_os(name).or(usual).filter(is_outside).map(|value| (name, value)));
        }
        command
    }
}
