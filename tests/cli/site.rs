//! A scratch machine: a data folder and a working folder of its own.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use serde_json::Value;
use tempfile::TempDir;

/// One finding, at medium severity.
pub const DIVISION: &str = "FUNCTION_BLOCK Flow\nVAR_INPUT litres : DINT; seconds : DINT; END_VAR\nVAR_OUTPUT rate : DINT; END_VAR\n\
     rate := litres / seconds;\nEND_FUNCTION_BLOCK\n";

/// No finding.
pub const CLEAN: &str = "module pass(input wire a, output wire b);\n  assign b = a;\nendmodule\n";

pub const SMALL_MODEL: &str = "SmolLM2-135M-Instruct";

pub struct Site(TempDir);

pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|_| panic!("exit {}: {}{}", self.code, self.out, self.err))
    }

    #[track_caller]
    pub fn assert_fails(&self, cause: &str) {
        assert!(self.code == 1 && self.err.contains(cause), "exit {}: {}", self.code, self.err);
    }
}

impl Site {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        fs::create_dir(site.path("")).unwrap();
        files.iter().for_each(|(name, text)| site.write(name, text));
        site
    }

    /// Below the working folder. `../home` is the data folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("work").join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// The arguments are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cordon"));
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("CORDON_"))
        {
            command.env_remove(name);
        }
        command
            .args(arguments.split(' '))
            .current_dir(self.path(""))
            .env("CORDON_HOME", self.0.path().join("home"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        finish(&mut self.command(arguments), "")
    }

    pub fn audit(&self, arguments: &str) -> Value {
        self.run(format!("audit --format json {arguments}").trim_end()).json()
    }

    /// Installs `embedder` or [`SMALL_MODEL`]. They are pulled once, and kept in Cargo's target folder.
    pub fn install(&self, name: &str) {
        static PULLED: OnceLock<PathBuf> = OnceLock::new();
        let home = PULLED.get_or_init(|| {
            let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("home");
            for wanted in ["embedder".to_owned(), format!("HuggingFaceTB/{SMALL_MODEL}")] {
                let pull =
                    finish(self.command(&format!("models pull {wanted}")).env("CORDON_HOME", &home), "");
                assert_eq!(
                    pull.code,
                    0,
                    "these tests need real weights, in {}: {}",
                    home.display(),
                    pull.err
                );
            }
            home
        });
        let folder = self.path(&format!("../home/models/{name}"));
        fs::create_dir_all(&folder).unwrap();
        for file in fs::read_dir(home.join("models").join(name)).unwrap().flatten() {
            fs::copy(file.path(), folder.join(file.file_name())).unwrap();
        }
    }
}

pub fn finish(command: &mut Command, input: &str) -> Run {
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

pub fn examples() -> &'static str {
    concat!(env!("CARGO_MANIFEST_DIR"), "/examples")
}

/// One text field of each object in a list.
pub fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}

#[track_caller]
pub fn find<'a>(list: &'a Value, key: &str, wanted: &str) -> &'a Value {
    list.as_array()
        .unwrap()
        .iter()
        .find(|item| item[key] == wanted)
        .unwrap_or_else(|| panic!("no {wanted} in {list:#}"))
}
