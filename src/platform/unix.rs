use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
pub use std::os::unix::net::{UnixListener as Listener, UnixStream as Stream};
use std::path::{Path, PathBuf};

pub const DEFAULT_EDITOR: &str = "vi";

/// A place that only an administrator can write to.
pub fn policy_file() -> PathBuf {
    PathBuf::from("/etc/cordon/policy.toml")
}

/// Makes the folder and its parents, and closes it to other users.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    folder.parent().map(fs::create_dir_all).transpose()?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    fs::set_permissions(folder, Permissions::from_mode(0o700))
}

/// A file that these options create is closed to other users.
pub fn private_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).mode(0o600);
    options
}

pub fn others_can_read(metadata: &Metadata) -> bool {
    metadata.mode() & 0o044 != 0
}

/// Differs after any write, even one that puts the old modification time back.
pub fn change_stamp(metadata: &Metadata) -> String {
    format!("{}.{} {}.{}", metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec())
}

pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.mode() & 0o111 != 0
}

/// Readable by all, as an installed program, hook or report is.
pub fn make_public(file: &File, executable: bool) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(if executable { 0o755 } else { 0o644 }))
}

/// Gives a new file the owner and permissions of the one that it will replace.
pub fn inherit(file: &File, from: &Metadata) -> io::Result<()> {
    // Only root may give a file away; anyone else keeps at least its group.
    if fchown(file, Some(from.uid()), Some(from.gid())).is_err() {
        let _ = fchown(file, None, Some(from.gid()));
    }
    file.set_permissions(from.permissions())
}

/// Makes the renames in a folder last through a power cut.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// Puts a folder in the place of another in one step. The old one is then at `new`.
pub fn swap_folders(new: &Path, old: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, new, CWD, old, RenameFlags::EXCHANGE)?)
}

/// The old one may be running.
pub fn replace_program(new: tempfile::TempPath, old: &Path) -> io::Result<()> {
    Ok(new.persist(old)?)
}

/// Ctrl-C at the terminal will not reach this child.
pub fn keep_from_ctrl_c(child: &mut std::process::Command) {
    std::os::unix::process::CommandExt::process_group(child, 0);
}

/// In place of any socket that a killed process left.
pub fn listen(socket: &Path) -> io::Result<Listener> {
    let _ = fs::remove_file(socket);
    let listener = Listener::bind(socket)?;
    fs::set_permissions(socket, Permissions::from_mode(0o600))?;
    Ok(listener)
}

pub fn connect(socket: &Path) -> io::Result<Stream> {
    Stream::connect(socket)
}
