//! A worker's handle on its sealed process.

use std::fs;
use std::io::{self, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use super::AUDITOR_COMMAND;
use super::room::{self, Room};
use super::sealed::{Order, Reply};
use crate::config::Config;
use crate::daemon::{read_line, write_line};
use crate::error::{At, Result};
use crate::store::Store;
use crate::store::shared::{Profile, Project};

/// What the worker may have been given, and the process that reads audited code must not have.
const SECRET_VARIABLES: [&str; 4] =
    ["CORDON_DATABASE", "PGPASSWORD", "CORDON_SERVER_TOKEN", "CORDON_KEY_PASSWORD"];

pub struct Auditor {
    child: Child,
    replies: Receiver<Reply>,
    room: Room,
    /// The project, as it was when this started.
    serves: (String, i64),
    profile: Profile,
}

pub enum Progress {
    Working,
    Answered(Reply),
    Ended(String),
}

impl Auditor {
    pub fn start(config: &Config, workers: usize, store: &Store, project: &Project) -> Result<Self> {
        let room = Room::new(config, &project.uid)?;
        for document in store.documents(&project.name)? {
            let folder = room::documents(room.path(), document.kind);
            let content = store.document(&project.name, document.kind, &document.name)?;
            fs::create_dir_all(&folder)
                .and_then(|()| fs::write(folder.join(&document.name), content))
                .at(&folder)?;
        }
        let mut command = Command::new(std::env::current_exe().at("this program")?);
        command
            .args(["serve", AUDITOR_COMMAND])
            .arg(room.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        if !config.layers.locks("threads") {
            // Workers that each took every core would slow one another down.
            command.arg(format!("--threads={}", rayon::current_num_threads().div_ceil(workers)));
        }
        SECRET_VARIABLES
            .iter()
            .chain(&crate::forge::TOKEN_VARIABLES)
            .for_each(|name| _ = command.env_remove(name));
        let mut child = command.spawn().at("this program")?;
        let (mut output, (send, replies)) = (child.stdout.take().map(BufReader::new), mpsc::channel());
        std::thread::spawn(move || {
            while output.as_mut().and_then(read_line).is_some_and(|reply| send.send(reply).is_ok()) {}
        });
        let (serves, profile) = ((project.uid.clone(), project.revision), project.profile.clone());
        Ok(Self { child, replies, room, serves, profile })
    }

    /// One that died while idle is no job's fault.
    pub fn can_serve(&mut self, project: &Project) -> bool {
        (&self.serves.0, self.serves.1) == (&project.uid, project.revision)
            && matches!(self.child.try_wait(), Ok(None))
    }

    pub fn begin(&mut self, job: i64, tree: &[u8]) -> Result<()> {
        let archive = room::archive(self.room.path());
        // The sealed process may write here, so nothing that is here already is written through.
        let written =
            fs::File::create_new(&archive).and_then(|mut file| io::Write::write_all(&mut file, tree));
        written.at(&archive)?;
        let order = Order { job, profile: self.profile.clone() };
        self.child.stdin.iter_mut().try_for_each(|input| write_line(input, &order)).at("the sealed process")
    }

    pub fn wait(&mut self, patience: Duration) -> Progress {
        match self.replies.recv_timeout(patience) {
            Ok(reply) => Progress::Answered(reply),
            Err(RecvTimeoutError::Timeout) => Progress::Working,
            Err(RecvTimeoutError::Disconnected) => {
                let status = self.child.kill().and_then(|()| self.child.wait());
                Progress::Ended(status.map_or_else(|cause| cause.to_string(), |status| status.to_string()))
            }
        }
    }
}

impl Drop for Auditor {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
