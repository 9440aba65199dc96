//! Hands jobs to workers, watches the drop folders and answers the socket.

use std::io::BufReader;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use super::drops::Drops;
use super::duty::{Bell, repeat};
use super::{Call, Log, PATIENCE, Running, WORKER_COMMAND, events, read_line, write_line};
use crate::config::Config;
use crate::error::{At, Error, Result};
use crate::store::{Claim, Store};
use crate::{files, platform};

/// Runs until it is told to stop, and then ends the process. `worker_flags` go to each worker's command line.
pub fn supervise(
    config: &Config,
    workers: usize,
    watch: &[PathBuf],
    worker_flags: &[&str],
    log: Log,
) -> Result<()> {
    let (folder, socket) = (super::folder(config), super::socket_path(config));
    platform::create_private_folder(&folder).at(&folder)?;
    let lock = files::lock_file(&super::lock_path(config))?;
    // Whoever asks whether a daemon runs holds the lock for a moment.
    let mut tries = (0..10).map(|number| thread::sleep(Duration::from_millis(number * 10)));
    if !tries.any(|()| lock.try_lock().is_ok()) {
        return Err(Error::Daemon("a daemon is running already; `cordon daemon stop` ends it".to_owned()));
    }
    let watching: Vec<PathBuf> =
        watch.iter().map(|folder| super::canonical(folder)).collect::<Result<_>>()?;
    let mut drops = Drops::new(&watching, &config.data)?;
    Store::open(&config.data)?.requeue_running()?;
    let listener = platform::listen(&socket).at(&socket)?;
    let running = Running {
        pid: std::process::id(),
        since: format!("{:.0}", jiff::Timestamp::now()),
        workers,
        watching,
    };
    log(&format!("listening on {}; workers: {workers}", socket.display()));

    let (bell, (stop, stopped)) = (&Bell::default(), mpsc::channel());
    let open = &|| Store::open(&config.data);
    thread::scope(|threads| {
        for _ in 0..workers {
            let mut seat = Seat { flags: worker_flags, worker: None, unsettled: None, bell, log };
            threads.spawn(move || repeat(open, bell, log, |store| seat.drain(store)));
        }
        threads.spawn(|| repeat(open, bell, log, |store| events::announce(store, config, log)));
        threads.spawn(|| {
            repeat(open, bell, log, |store| {
                drops.look(store).map(|queued| queued.then(|| bell.ring())).map(drop)
            })
        });
        threads.spawn(|| answer(&listener, &running, bell, stop));
        let _ = stopped.recv();
        let _ = std::fs::remove_file(&socket);
        // Each worker ends when its input closes.
        std::process::exit(0)
    })
}

fn answer(listener: &platform::Listener, running: &Running, bell: &Bell, stop: Sender<()>) {
    for mut stream in listener.incoming().flatten() {
        let call = stream
            .set_read_timeout(Some(PATIENCE))
            .ok()
            .and_then(|()| read_line(&mut BufReader::new(&stream)));
        // The caller of `wake` does not wait for an answer.
        let _ = write_line(&mut stream, running);
        match call {
            Some(Call::Wake) => bell.ring(),
            Some(Call::Stop) => drop(stop.send(())),
            Some(Call::Status) | None => {}
        }
    }
}

/// One worker's place. The process is started for the first job, and again after a crash.
struct Seat<'a> {
    flags: &'a [&'a str],
    worker: Option<(Child, BufReader<ChildStdout>)>,
    /// A job that its worker did not finish, until the queue has been told.
    unsettled: Option<(Claim, String)>,
    bell: &'a Bell,
    log: Log<'a>,
}

impl Seat<'_> {
    fn drain(&mut self, store: &mut Store) -> Result<()> {
        loop {
            if let Some((claim, cause)) = &self.unsettled {
                store.crashed(claim, cause)?;
                (self.log)(&format!("the worker on job {} ended: {cause}", claim.job));
                self.unsettled = None;
            }
            let Some(claim) = store.claim(None)? else { return Ok(()) };
            self.unsettled = self.run(&claim).err().map(|cause| (claim, cause.to_string()));
            self.bell.ring();
        }
    }

    fn run(&mut self, claim: &Claim) -> std::io::Result<()> {
        // One that died while idle is no job's fault.
        let alive = self
            .worker
            .take()
            .and_then(|(mut child, out)| matches!(child.try_wait(), Ok(None)).then_some((child, out)));
        let (mut child, mut replies) = alive.map_or_else(|| self.start(), Ok)?;
        let sent = child.stdin.as_mut().is_some_and(|input| write_line(input, claim).is_ok());
        if sent && read_line(&mut replies) == Some(claim.job) {
            self.worker = Some((child, replies));
            return Ok(());
        }
        Err(std::io::Error::other(child.wait()?.to_string()))
    }

    fn start(&self) -> std::io::Result<(Child, BufReader<ChildStdout>)> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(["daemon", WORKER_COMMAND])
            .args(self.flags)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        // A daemon that a hook started would otherwise read every repository through that commit's variables.
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(variable);
        }
        let mut child = command.spawn()?;
        let replies = child.stdout.take().ok_or(std::io::ErrorKind::BrokenPipe)?;
        Ok((child, BufReader::new(replies)))
    }
}
