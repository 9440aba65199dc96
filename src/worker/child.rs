//! The worker's own side.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError, mpsc};

use cordon_findings::Sources;
use cordon_models::{Progress, Unit};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Event, Setup};
use crate::audit::{Session, Watcher};
use crate::config::{Config, Places};
use crate::error::Result;
use crate::interrupt;
use crate::report::FindingEntry;

/// Starts each event's line, to tell it from whatever a library prints.
pub(super) const MARK: &str = "\u{1e}";

/// Passes progress on to the face.
pub struct Relay {
    /// Whether findings are passed on too, ahead of the report.
    streams: bool,
    shown: Mutex<Sources>,
}

impl Relay {
    /// The code of the last report, with its secrets masked.
    pub fn sources(&self) -> Sources {
        self.shown.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// Reads a [`Setup`], seals the process, and answers one order after another until standard input closes.
pub fn serve<Order: DeserializeOwned, Answer: Serialize>(
    streams: bool,
    mut answer: impl FnMut(Order, &mut Session, &Relay) -> Result<Answer> + Send,
) -> Result<()> {
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        let _ = io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line));
        let _idle = interrupt::defer();
        cordon_languages::analyzers::abandon();
        std::process::exit(0);
    });
    let (Setup { options, settings, writable }, threads) =
        serde_json::from_str(&lines.recv().unwrap_or_default())?;
    crate::audit::start_threads(threads)?;
    let relay = Relay { streams, shown: Mutex::default() };
    let worked = rayon::scope(move |_| {
        let config = Config::load_with(&Places::find()?, &settings)?;
        let mut session = Session::start(&config, options, &relay)?;
        session.confine(writable);
        finish(Ok(()));
        for line in lines {
            finish(answer(serde_json::from_str(&line)?, &mut session, &relay));
        }
        Ok(())
    });
    if worked.is_err() {
        finish(worked);
    }
    Ok(())
}

fn finish<T: Serialize>(result: Result<T>) {
    tell(&Event::Done(result.map_err(|cause| cause.to_string())));
}

fn tell<T: Serialize>(event: &Event<T>) {
    match serde_json::to_string(event) {
        // With the face gone, standard input closes too.
        Ok(json) => drop(io::stdout().write_all(format!("\n{MARK}{json}\n").as_bytes())),
        Err(cause) => finish::<()>(Err(cause.into())),
    }
}

impl Progress for Relay {
    fn start(&self, stage: &str, total: u64, unit: Unit) {
        tell::<()>(&Event::Stage { name: stage.to_owned(), total, in_bytes: unit == Unit::Bytes });
    }

    fn advance(&self, amount: u64) {
        tell::<()>(&Event::Advance(amount));
    }
}

impl Watcher for Relay {
    fn shown(&self, sources: &Sources) {
        *self.shown.lock().unwrap_or_else(PoisonError::into_inner) = sources.clone();
    }

    fn ruled(&self, findings: &[FindingEntry]) {
        if self.streams {
            tell::<()>(&Event::Ruled(findings.to_vec()));
        }
    }

    fn advised(&self, finding: &FindingEntry) {
        if self.streams {
            tell::<()>(&Event::Advised(Box::new(finding.clone())));
        }
    }
}
