//! A user's profile folder is closed to others by its access list, so nothing here sets permissions.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
pub use std::net::{TcpListener as Listener, TcpStream as Stream};
use std::path::{Path, PathBuf};

pub const DEFAULT_EDITOR: &str = "notepad";

pub fn policy_file() -> PathBuf {
    PathBuf::from(r"C:\ProgramData\cordon\policy.toml")
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

pub fn private_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true);
    options
}

pub fn others_can_read(_: &Metadata) -> bool {
    false
}

pub fn change_stamp(metadata: &Metadata) -> String {
    format!("{:?}", metadata.modified().ok())
}

pub fn is_executable(_: &Metadata) -> bool {
    true
}

pub fn make_public(_: &File, _executable: bool) -> io::Result<()> {
    Ok(())
}

pub fn inherit(file: &File, from: &Metadata) -> io::Result<()> {
    file.set_permissions(from.permissions())
}

pub fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Windows has no exchange, so there is a moment with nothing at `old`.
pub fn swap_folders(new: &Path, old: &Path) -> io::Result<()> {
    let aside = new.with_extension("replaced");
    fs::rename(old, &aside)?;
    fs::rename(new, old)?;
    fs::rename(aside, new)
}

/// A program that is running can be renamed, but not replaced.
pub fn replace_program(new: tempfile::TempPath, old: &Path) -> io::Result<()> {
    new.persist(old).or_else(|refused| {
        fs::rename(old, old.with_extension("replaced"))?;
        Ok(refused.path.persist(old)?)
    })
}

pub fn keep_from_ctrl_c(child: &mut std::process::Command) {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    std::os::windows::process::CommandExt::creation_flags(child, CREATE_NEW_PROCESS_GROUP);
}

pub fn listen(_: &Path) -> io::Result<Listener> {
    Err(no_unix_sockets())
}

pub fn connect(_: &Path) -> io::Result<Stream> {
    Err(no_unix_sockets())
}

fn no_unix_sockets() -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, "the daemon needs Unix sockets, so it runs on Linux and macOS")
}
