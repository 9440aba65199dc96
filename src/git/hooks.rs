//! Installs Cordon in git's hooks, beside whatever is there.
//!
//! A hook that is in the way is renamed, and ours runs it first. Husky's hooks are shell files that a team commits, so
//! there a marked block is added to the file instead.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Workspace;
use crate::error::{At, Error, Result};
use crate::files::{self, Access};
use crate::platform;

const BEGIN: &str = "# >>> cordon: `cordon hooks uninstall` removes this";
const END: &str = "# <<< cordon";
const KEPT_SUFFIX: &str = "before-cordon";

/// How a program asks what it is called. One that does may serve several hooks. A NUL marks a binary, which may too.
const OWN_NAME: [&str; 6] = ["basename", "${0#", "$PROGRAM_NAME", "argv[0]", "__FILE__", "\0"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Hook {
    /// Reviews what is staged, with the rules alone, and stops the commit on a finding
    PreCommit,
    /// Reviews the commits that no remote has, and stops the push on a finding
    PrePush,
    /// Queues the commit for the daemon, and returns at once
    PostCommit,
}

impl Hook {
    pub const ALL: [Self; 3] = [Self::PreCommit, Self::PrePush, Self::PostCommit];

    pub fn name(self) -> &'static str {
        match self {
            Self::PreCommit => "pre-commit",
            Self::PrePush => "pre-push",
            Self::PostCommit => "post-commit",
        }
    }
}

pub struct Hooks {
    folder: PathBuf,
    is_husky: bool,
}

impl Hooks {
    pub fn of(workspace: &Workspace) -> Result<Self> {
        let folder = workspace.hooks_folder()?;
        // Husky 9 points git at `.husky/_`, which it rewrites, and runs the user's files from the folder above.
        let husky = folder.ancestors().take(2).find(|above| above.ends_with(".husky"));
        Ok(Self { is_husky: husky.is_some(), folder: husky.unwrap_or(&folder).to_owned() })
    }

    pub fn path(&self, hook: Hook) -> PathBuf {
        self.folder.join(hook.name())
    }

    pub fn is_installed(&self, hook: Hook) -> Result<bool> {
        Ok(self.text(hook)?.is_some_and(|text| text.contains(BEGIN)))
    }

    /// Installing twice is the same as once.
    pub fn install(&self, hook: Hook, program: &Path) -> Result<()> {
        let path = self.path(hook);
        let text = if self.is_husky {
            let present = self.text(hook)?.map(|text| without_block(&text)).unwrap_or_default();
            // First, since the rest may end in `exit`. The program is not named by a path, which others would not have.
            let after_shebang = if present.starts_with("#!") {
                present.find('\n').map_or(present.len(), |end| end + 1)
            } else {
                0
            };
            let (shebang, rest) = present.split_at(after_shebang);
            format!("{shebang}{}{rest}", husky_block(hook))
        } else {
            let kept = path.with_extension(KEPT_SUFFIX);
            if path.symlink_metadata().is_ok() && !self.is_installed(hook)? {
                if kept.symlink_metadata().is_ok() {
                    return Err(Error::Usage(format!(
                        "both {} and {} exist; merge or remove one",
                        path.display(),
                        kept.display()
                    )));
                }
                if self.text(hook)?.is_some_and(|text| OWN_NAME.iter().any(|sign| text.contains(sign))) {
                    return Err(Error::Usage(format!(
                        "{} looks at its own name, and would stop working under another; add `cordon hooks run {}` to it yourself",
                        path.display(),
                        hook.name()
                    )));
                }
                fs::rename(&path, &kept).at(&path)?;
            }
            script(hook, program)?
        };
        files::replace(&path, text.as_bytes(), Access::Program)
    }

    /// Puts back what was there before.
    pub fn uninstall(&self, hook: Hook) -> Result<()> {
        let Some(text) = self.text(hook)?.filter(|text| text.contains(BEGIN)) else { return Ok(()) };
        let (path, rest) = (self.path(hook), without_block(&text));
        let kept = path.with_extension(KEPT_SUFFIX);
        if rest.lines().any(|line| !line.trim().is_empty() && !line.starts_with("#!")) {
            let is_executable = platform::is_executable(&path.metadata().at(&path)?);
            files::replace(
                &path,
                rest.as_bytes(),
                if is_executable { Access::Program } else { Access::Everyone },
            )
        } else if kept.symlink_metadata().is_ok() {
            fs::rename(kept, &path).at(&path)
        } else {
            fs::remove_file(&path).at(&path)
        }
    }

    fn text(&self, hook: Hook) -> Result<Option<String>> {
        Ok(files::read_if_present(&self.path(hook))?
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }
}

fn without_block(text: &str) -> String {
    let parts = text.split_once(BEGIN).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    parts.map_or(text.to_owned(), |(before, after)| {
        format!("{before}{}", after.strip_prefix('\n').unwrap_or(after))
    })
}

/// git gives a pre-push hook the references on standard input, and both hooks need them.
fn script(hook: Hook, program: &Path) -> Result<String> {
    let program = program.to_string_lossy();
    let program = shlex::try_quote(&program).map_err(|cause| Error::Usage(cause.to_string()))?;
    let (name, kept) = (hook.name(), format!("\"$0.{KEPT_SUFFIX}\""));
    let (keep_input, give_input) =
        if hook == Hook::PrePush { ("refs=$(cat)\n", "printf '%s\\n' \"$refs\" | ") } else { ("", "") };
    let on_failure = if hook == Hook::PostCommit { "" } else { " || exit" };
    Ok(format!(
        "#!/bin/sh\n{BEGIN}\n{keep_input}\
         if [ -x {kept} ]; then {give_input}{kept} \"$@\"{on_failure}; fi\n\
         cordon={program}\n\
         [ -x \"$cordon\" ] || cordon=cordon\n\
         {give_input}\"$cordon\" hooks run {name}{on_failure}\n{END}\n"
    ))
}

fn husky_block(hook: Hook) -> String {
    let lines = match hook {
        Hook::PreCommit => "cordon hooks run pre-commit || exit\n",
        Hook::PostCommit => "cordon hooks run post-commit || true\n",
        Hook::PrePush => {
            "refs=$(cat)\nprintf '%s\\n' \"$refs\" | cordon hooks run pre-push || exit\nexec <<REFS\n$refs\nREFS\n"
        }
    };
    format!("{BEGIN}\n{lines}{END}\n")
}
