//! One suite for both databases: each test runs on SQLite and on PostgreSQL.

#[path = "../../../tests/cli/server/postgres.rs"]
mod postgres;

use serde_json::json;

use super::shared::{Delivery, Profile};
use super::{Address, Listed, Location, Store, decision};
use crate::report::{Report, Verdict, WaiverKind};

/// Makes `NAME::sqlite` and `NAME::postgres` of each function, which is given a database with nothing in it.
macro_rules! on_both_databases {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            fn sqlite() {
                crate::store::tests::on_sqlite(super::$name);
            }

            #[test]
            fn postgres() {
                crate::store::tests::on_postgres(super::$name);
            }
        }
    )*};
}

mod accounts;
mod formats;
mod history;
mod queue;

fn on_sqlite(test: fn(&Location)) {
    let folder = tempfile::tempdir().unwrap();
    test(&Location::File(folder.path().join("server.db")));
}

fn on_postgres(test: fn(&Location)) {
    if let Some(url) = postgres::new_database() {
        test(&Location::Postgres(Box::new(Address::parse(&url).unwrap())));
    }
}

fn with_projects(location: &Location, names: &[&str]) -> Store {
    let mut store = Store::open_shared(location).unwrap();
    names.iter().for_each(|name| store.add_project("ada", name, &Profile::default()).unwrap());
    store
}

fn delivery(whole: bool) -> Delivery {
    Delivery { sender: "ada".to_owned(), label: None, whole }
}

/// Each file has the divisor of its one finding, `""` for none, or `"?"` if it was not read.
fn report(files: &[(&str, &str)]) -> Report {
    let file = |&(path, divisor): &(&str, &str)| {
        let status = if divisor == "?" { "unread" } else { "read" };
        json!({"path": path, "sha256": divisor, "format": "st", "lines": 9, "status": status, "reason": null})
    };
    let finding = |&(path, divisor): &(&str, &str)| {
        json!({
            "id": crate::files::sha256(divisor.as_bytes())[..16], "rule": "plc/division-by-zero", "severity": "high",
            "confidence": 1, "origin": "rule", "state": "new", "message": format!("`{divisor}` can be zero"), "cwe": [],
            "location": {"path": path, "line": 4, "end_line": 4, "column": 1, "end_column": 2,
                         "excerpt": {"before": "x := 1 / ", "code": divisor, "after": ";"}},
            "related": [], "evidence": [], "citations": [],
        })
    };
    let faulty = files.iter().filter(|(_, divisor)| !["", "?"].contains(divisor));
    let mut report: Report = serde_json::from_value(json!({
        "schema": 1, "run": {"started": super::now(), "seconds": 0}, "tool": {"name": "cordon", "version": "0"},
        "network": "blocked", "confined": true, "complete": true, "verdict": "green", "problems": [],
        "settings": {"fail_on": "high", "select": [], "ignore": [], "rules_run": 1, "trusted": false, "project": []},
        "history": {"status": "off"}, "search": "none", "model": {"status": "off"},
        "files": Vec::from_iter(files.iter().map(file)), "findings": Vec::from_iter(faulty.map(finding)),
        "fixed": [], "idle_waivers": [], "rules": [], "tables": [],
    }))
    .unwrap();
    report.conclude();
    report
}

impl Store {
    /// Returns the project's light after it.
    fn receive(&mut self, project: &str, report: Report, whole: bool) -> Verdict {
        self.add_report(project, report, &delivery(whole), &super::random_text().unwrap(), 100).unwrap();
        self.project(project).unwrap().light
    }

    /// Each finding's path and standing.
    fn standings(&self, project: &str) -> Vec<String> {
        let line = |listed: Listed| format!("{} {}", listed.entry.location.path, listed.standing.name());
        self.project_findings(project).unwrap().into_iter().map(line).collect()
    }

    /// On the project's first finding. With no reason, it reopens that.
    fn waive_first(&mut self, project: &str, reason: Option<&str>) {
        let first = self.project_findings(project).unwrap().remove(0);
        let waiver = reason.map(|reason| decision(WaiverKind::Waived, reason, None).unwrap());
        self.triage("ada", project, &first, waiver).unwrap();
    }
}
