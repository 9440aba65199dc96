//! `cordon review --pr`, against a GitLab and a GitHub on loopback. Nearly every test runs on both.

mod access;
#[cfg(target_os = "linux")]
mod ci;
mod github;
mod gitlab;
mod hub;
mod posting;
mod watch;

use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use hub::{BOT, Hub, Kind, Note, PROJECT, Request, TOKEN};

use crate::site::{Run, Site, finish};

const KINDS: [Kind; 2] = [Kind::GitLab, Kind::GitHub];

/// A clone whose branch `change` is request 1 on a forge. The forge serves that same repository.
struct Stage {
    kind: Kind,
    site: Site,
    hub: Arc<Mutex<Hub>>,
    url: String,
}

impl Stage {
    fn new(kind: Kind, base: &[(&str, &str)], change: &[(&str, &str)]) -> Self {
        Self::secured(kind, base, change, None)
    }

    fn secured(
        kind: Kind,
        base: &[(&str, &str)],
        change: &[(&str, &str)],
        identity: Option<(String, String)>,
    ) -> Self {
        let site = Site::repository(base);
        let (hub, url) = Hub::start(kind, site.path(""), identity);
        // The target moves on, so that its tip is not where the change left it.
        site.sh(&format!(
            "git remote add origin git@127.0.0.1:{PROJECT}.git; git branch change; mkdir ../elsewhere
             echo 'entity a is end;' > later.vhd; git add -A; git commit -qm later; git checkout -q change"
        ));
        site.commit(change);
        hub.lock().unwrap().requests.insert(1, Request { branch: "change", ..Request::default() });
        Self { kind, site, hub, url }
    }

    fn hub(&self) -> MutexGuard<'_, Hub> {
        self.hub.lock().unwrap()
    }

    fn change_request(&self, change: impl FnOnce(&mut Request)) {
        change(self.hub().requests.get_mut(&1).unwrap());
    }

    fn token_variable(&self) -> &'static str {
        if self.kind == Kind::GitLab { "GITLAB_TOKEN" } else { "GH_ENTERPRISE_TOKEN" }
    }

    /// With the token, and with no forge named.
    fn bare_command(&self, flags: &str) -> Command {
        let mut command = self.site.command(format!("review --no-analyzers {flags}").trim_end());
        command.env(self.token_variable(), TOKEN);
        command
    }

    fn command(&self, flags: &str) -> Command {
        let mut command = self.bare_command(flags);
        command.env("CORDON_FORGE_URL", &self.url);
        command
    }

    fn run(&self, flags: &str) -> Run {
        self.finish(&mut self.command(flags))
    }

    /// Whatever the run, the token must not show, and nothing that Cordon wrote may have an effect.
    #[track_caller]
    fn finish(&self, command: &mut Command) -> Run {
        let run = finish(command, "");
        assert!(!run.out.contains(TOKEN) && !run.err.contains(TOKEN), "{}{}", run.out, run.err);
        for request in self.hub().requests.values() {
            let notes = request.notes.iter().filter(|note| note.author == BOT).map(|note| &note.body);
            for body in notes.chain(request.reviews.iter().map(|review| &review.body)) {
                assert!(hub::effects(body).is_empty(), "{:?} in {body}", hub::effects(body));
            }
        }
        run
    }

    /// Posts the review of request 1, and returns how many writes that took.
    #[track_caller]
    fn post(&self, flags: &str, code: i32) -> usize {
        let before = self.hub().writes;
        let run = self.run(&format!("--pr 1 --post {flags}"));
        assert_eq!(run.code, code, "{:?}: {}{}", self.kind, run.out, run.err);
        self.hub().writes - before
    }

    fn notes(&self) -> Vec<Note> {
        self.hub().requests[&1].notes.clone()
    }

    /// The bot's published threads, as `PATH:LINE` when they were opened, with a `+` if resolved.
    fn threads(&self) -> Vec<String> {
        let own = self.notes().into_iter().filter(|note| note.author == BOT && !note.is_pending);
        let shown = |note: Note| {
            let (path, line, _) = note.place?;
            Some(format!("{path}:{line}{}", if note.is_resolved { "+" } else { "" }))
        };
        own.filter_map(shown).collect()
    }

    /// There must be just one.
    #[track_caller]
    fn summary(&self) -> String {
        let is_summary = |note: &Note| note.author == BOT && note.place.is_none() && !note.is_pending;
        let [summary] = &Vec::from_iter(self.notes().into_iter().filter(is_summary))[..] else {
            panic!("{:#?}", self.notes())
        };
        summary.body.clone()
    }

    fn is_approved(&self) -> bool {
        let reviews = self.hub().requests[&1].reviews.clone();
        let last = reviews.iter().rfind(|review| !["COMMENTED", "PENDING"].contains(&review.state));
        last.is_some_and(|review| review.state == "APPROVED")
    }
}

/// A function block with one finding, on line 4.
fn division(name: &str) -> String {
    crate::site::DIVISION.replace("Flow", name)
}

fn guarded(name: &str) -> String {
    division(name)
        .replace("rate := litres / seconds;", "IF seconds <> 0 THEN rate := litres / seconds; END_IF;")
}

/// The items below a heading of a summary.
fn section<'a>(summary: &'a str, title: &str) -> &'a str {
    let below = summary.split_once(&format!("### {title}")).unwrap_or_default().1;
    below.split("###").next().unwrap()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
