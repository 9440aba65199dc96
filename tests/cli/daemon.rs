//! The background queue.

use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::site::{CLEAN, DIVISION, EVENT_LIST, Site, each, wait_until};

/// Killed when dropped.
pub struct Daemon(Child);

impl Daemon {
    pub fn start(site: &Site, flags: &str) -> Self {
        Self(
            site.command(format!("daemon {flags}").trim_end())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    #[cfg(target_os = "linux")]
    fn kill_workers(&self, site: &Site) {
        site.try_sh(&format!("kill -9 $(cat /proc/{}/task/*/children)", self.0.id()));
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn finished(site: &Site, count: usize) -> Value {
    wait_until("the jobs are done", || {
        each(&site.json("daemon status")["jobs"], "state") == vec!["finished"; count]
    });
    site.json("daemon status")["jobs"].clone()
}

#[test]
fn jobs_wait_for_a_daemon_which_runs_the_user_s_commands() {
    let site = Site::repository(&[("gate.v", EVENT_LIST)]);
    let on = |event: &str| {
        format!(
            "[[daemon.on]]\nevent = \"{event}\"\nrun = [\"sh\", \"-c\", \"cat > ../{event}-$CORDON_JOB\"]\n"
        )
    };
    site.write("../home/config.toml", format!("fail_on = \"low\"\n{}{}", on("findings"), on("failed")));
    assert_eq!(site.json("daemon enqueue"), json!({"job": 1, "daemon_is_running": false}));
    site.commit(&[("gate.v", CLEAN)]);
    site.write("gone.st", DIVISION);
    site.sh("cordon daemon enqueue && cordon daemon enqueue --audit gone.st && rm gone.st");
    site.run("daemon report 1").assert_fails("queued");

    let _daemon = Daemon::start(&site, "");
    let jobs = finished(&site, 3);
    assert!(jobs[0]["outcome"]["failed"]["cause"].as_str().unwrap().contains("gone.st"));
    let run = site.run("daemon report 1 --format json");
    assert_eq!((run.code, &run.json()["network"]), (2, &site.json("review")["network"]));
    assert_eq!(each(&site.json("findings list --all")["findings"], "standing"), ["fixed"]);
    wait_until("the commands have run", || site.path("../failed-3").exists());
    assert_eq!(serde_json::from_slice::<Value>(&site.read("../findings-1")).unwrap(), run.json());
    assert!(!site.path("../findings-2").exists());

    let mode = |name: &str| site.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        ["../home/daemon", "../home/daemon/socket", "../home/history.db"].map(mode),
        [0o700, 0o600, 0o600]
    );
    site.run("daemon").assert_fails("running already");
    site.run("daemon stop");
    assert_eq!(site.json("daemon status")["running"], false);
}

#[test]
fn a_dropped_export_is_audited_once_for_each_state() {
    let site = Site::with(&[("drop/a.st", DIVISION), ("drop/copying.part", DIVISION)]);
    let daemon = Daemon::start(&site, "--watch drop");
    assert_eq!(finished(&site, 1)[0]["outcome"]["reported"]["findings"], 1);
    drop(daemon);
    site.write("drop/line/gate.v", EVENT_LIST);
    let _daemon = Daemon::start(&site, "--watch drop");
    assert!(finished(&site, 2)[0]["work"]["path"].as_str().unwrap().ends_with("drop/line"));
}

#[cfg(target_os = "linux")]
#[test]
fn every_job_finishes_though_workers_and_daemons_are_killed() {
    const JOBS: usize = 24;
    let site = Site::repository(&[("a.st", DIVISION)]);
    site.sh(&format!("for job in $(seq {JOBS}); do cordon daemon enqueue; done"));
    for round in 0..12 {
        let daemon = Daemon::start(&site, "--workers 2");
        std::thread::sleep(std::time::Duration::from_millis(10 + round * 13));
        if round % 6 == 5 {
            daemon.kill_workers(&site);
        }
    }
    let _daemon = Daemon::start(&site, "--workers 2");
    assert!(
        finished(&site, JOBS)
            .as_array()
            .unwrap()
            .iter()
            .all(|job| job["outcome"]["reported"]["findings"] == 1)
    );
    assert_eq!(site.json("findings list")["findings"].as_array().unwrap().len(), 1);
}

#[test]
fn the_unit_runs_this_program_with_these_flags() {
    let site = Site::with(&[("100%$drop/a.st", "")]);
    let unit = site.run("daemon unit --workers 2 --watch 100%$drop").out;
    assert!(
        unit.contains(&format!(
            "ExecStart=\"{}\" \"daemon\" \"--workers=2\" \"--watch=/",
            crate::site::CORDON
        )),
        "{unit}"
    );
    assert!(unit.contains("100%%$$drop\"") && unit.contains("Environment=\"CORDON_HOME="));
}
