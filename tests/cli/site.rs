//! A scratch machine: a data folder and a working folder of its own.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use serde_json::Value;
use tempfile::TempDir;

pub const CORDON: &str = env!("CARGO_BIN_EXE_cordon");

/// One finding, which has a safe fix.
pub const EVENT_LIST: &str = "module gate(input a, b, output reg y);\n  always @(a) y = a & b;\nendmodule\n";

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

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The arguments are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(CORDON);
        command.args(arguments.split(' '));
        command
    }

    /// Any program, in the working folder, with no settings of the machine's user.
    pub fn program(&self, name: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(name);
        let starts = ["CORDON_", "GIT_", "GITLAB_", "GITHUB_", "GH_", "CI_"];
        let is_inherited =
            |name: &OsStr| starts.iter().any(|start| name.to_string_lossy().starts_with(start));
        for (name, _) in std::env::vars_os().filter(|(name, _)| is_inherited(name)) {
            command.env_remove(name);
        }
        command.current_dir(self.path("")).env("CORDON_HOME", self.0.path().join("home"));
        command.env("GIT_CONFIG_GLOBAL", self.0.path().join("gitconfig")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// A program that not every machine has. `.ci/run` installs them all, and sets the variable that insists on it.
    pub fn tool(&self, name: &str) -> Option<Command> {
        let is_installed = Command::new(name).arg("--help").output().is_ok();
        assert!(is_installed || std::env::var_os("REQUIRE_TEST_TOOLS").is_none(), "{name} is not installed");
        is_installed.then(|| self.program(name))
    }

    /// Runs a shell script, which must succeed, with `cordon` on its path. Returns what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let run = self.try_sh(script);
        assert_eq!(run.code, 0, "{script}: {}{}", run.out, run.err);
        run.out
    }

    pub fn try_sh(&self, script: &str) -> Run {
        let path =
            format!("{}:{}", Path::new(CORDON).parent().unwrap().display(), std::env::var("PATH").unwrap());
        finish(self.program("sh").args(["-ec", script]).env("PATH", path), "")
    }

    /// A git repository with these files in its first commit, on `main`.
    pub fn repository(files: &[(&str, &str)]) -> Self {
        let site = Self::with(files);
        site.write(
            "../gitconfig",
            "[user]\nname = Test\nemail = test@example.org\n[protocol \"file\"]\nallow = always\n",
        );
        site.sh("git init -q -b main");
        site.commit(&[]);
        site
    }

    pub fn commit(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(name, text)| self.write(name, text));
        self.sh("git add -A && git commit -q --allow-empty -m change");
    }

    pub fn json(&self, arguments: &str) -> Value {
        self.run(&format!("{} --format json", arguments.trim_end())).json()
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

/// Polls for up to a minute.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !holds() {
        assert!(start.elapsed().as_secs() < 60, "gave up waiting until {what}");
        std::thread::sleep(std::time::Duration::from_millis(30));
    }
}

/// Runs `cordon` once for each time that it makes each of these system calls, with strace putting `fault` in that
/// call's place. `check` is given the site after each run. Returns how many faults were injected.
pub fn at_every_call(
    calls: &[&str],
    fault: &str,
    arguments: &str,
    prepare: impl Fn() -> Site,
    check: impl Fn(&Site, &Run),
) -> Option<usize> {
    let mut injected = 0;
    for call in calls {
        for turn in 1.. {
            let site = prepare();
            let mut strace = site.tool("strace")?;
            strace.args([
                "-f",
                "-o",
                "../trace",
                "-e",
                &format!("trace=?{call}"),
                "-e",
                &format!("inject=?{call}:{fault}:when={turn}"),
            ]);
            let output = strace.arg(CORDON).args(arguments.split(' ')).stdin(Stdio::null()).output().unwrap();
            let trace = String::from_utf8_lossy(&site.read("../trace")).into_owned();
            if !trace.contains("(INJECTED)") && !trace.contains("killed by") {
                break;
            }
            let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
            check(
                &site,
                &Run {
                    code: output.status.code().unwrap_or(-1),
                    out: text(&output.stdout),
                    err: text(&output.stderr),
                },
            );
            injected += 1;
        }
    }
    Some(injected)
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
