//! A sealed process that runs one job after another.

use std::io;
use std::sync::mpsc;

use super::{read_line, write_line};
use crate::audit::{Request, Session, model};
use crate::config::Config;
use crate::error::{At, Error, Result};
use crate::git::{Subject, Workspace};
use crate::input::Target;
use crate::report::Report;
use crate::store::{Claim, Store, Work};

/// Takes claims from standard input, and answers each with the job's id once its result is stored.
pub fn work(config: &Config, options: model::Options) -> Result<()> {
    let mut session = Session::start(config, options, &())?;
    session.confine([]);
    let (claims, next) = mpsc::channel::<Claim>();
    std::thread::spawn(move || {
        while read_line(&mut io::stdin().lock()).is_some_and(|claim| claims.send(claim).is_ok()) {}
        // The supervisor is gone. The next one queues the job again.
        std::process::exit(0);
    });
    for claim in next {
        let result = run(&session, &claim.work);
        Store::open(&config.data)?.finish(&claim, result)?;
        write_line(&mut io::stdout(), &claim.job).at("standard output")?;
    }
    Ok(())
}

fn run(session: &Session, work: &Work) -> Result<Report> {
    let request = Request::default();
    match work {
        Work::Review { project, revision } => {
            session.review(&Workspace::around(project)?, &Subject::Revision(revision.clone()), &request, &())
        }
        Work::Audit { path } => session.audit(Target::new(std::slice::from_ref(path), None)?, &request, &()),
        Work::Submitted { .. } => Err(Error::Daemon("this is a server's job".to_owned())),
    }
}
