//! A kill or a full disk at every point of a fix, an undo and a queued review.

use std::fs;

use serde_json::json;

use crate::fix::mended;
use crate::site::{CORDON, DIVISION, EVENT_LIST, Run, Site, at_every_call, finish};

/// The calls by which a file or folder changes. Each `openat` that makes a file is followed by one of them.
const CHANGES: [&str; 12] = [
    "write",
    "fsync",
    "fchmod",
    "fchown",
    "chmod",
    "mkdir",
    "mkdirat",
    "rename",
    "renameat",
    "renameat2",
    "unlink",
    "unlinkat",
];

const FIX: &str = "audit --fix --yes --no-history --no-analyzers --threads 1";
const UNDO: &str = "fix undo --threads 1";
const FILES: [&str; 2] = ["a.v", "sub/b.v"];

fn originals() -> [String; 2] {
    ["a", "b"].map(|name| EVENT_LIST.replace("gate", name))
}

fn unfixed() -> Site {
    let [a, b] = originals();
    Site::with(&[(FILES[0], &a), (FILES[1], &b)])
}

fn fixed() -> Site {
    let site = unfixed();
    site.run(FIX);
    site
}

/// Whether the files are fixed. They must agree, and have nothing beside them.
#[track_caller]
fn is_fixed(site: &Site) -> bool {
    let texts = FILES.map(|name| String::from_utf8(site.read(name)).unwrap());
    assert!(texts == originals() || texts == originals().map(|text| mended(&text)), "{texts:?}");
    assert_eq!(["", "sub"].map(|folder| fs::read_dir(site.path(folder)).unwrap().count()), [2, 1]);
    texts != originals()
}

/// Each file is whole at once. After the next `fix` command they agree, and the original bytes can be had.
fn nothing_is_lost(site: &Site, _: &Run) {
    for (name, original) in FILES.iter().zip(originals()) {
        assert!([mended(&original), original].map(String::into_bytes).contains(&site.read(name)));
    }
    assert_eq!(site.run("fix history").code, 0);
    if is_fixed(site) {
        assert_eq!(site.run(UNDO).code, 0);
    }
    assert!(!is_fixed(site));
}

#[test]
fn a_kill_at_any_point_of_a_fix_loses_nothing() {
    let kills = at_every_call(&CHANGES, "signal=KILL", FIX, unfixed, nothing_is_lost);
    assert!(kills.is_none_or(|kills| kills > 20), "{kills:?}");
}

#[test]
fn a_kill_at_any_point_of_an_undo_loses_nothing() {
    let kills = at_every_call(&CHANGES, "signal=KILL", UNDO, fixed, nothing_is_lost);
    assert!(kills.is_none_or(|kills| kills > 20), "{kills:?}");
}

#[test]
fn a_kill_at_any_point_of_a_rollback_loses_nothing() {
    let half_fixed = || {
        let site = fixed();
        site.write(FILES[1], &originals()[1]);
        fs::rename(site.path("../home/snapshots/1"), site.path("../home/snapshots/1.pending")).unwrap();
        site
    };
    assert!(half_fixed().run("audit").err.contains("interrupted"));
    let kills =
        at_every_call(&CHANGES, "signal=KILL", "fix history --threads 1", half_fixed, nothing_is_lost);
    assert!(kills.is_none_or(|kills| kills > 5), "{kills:?}");
}

#[test]
fn no_space_at_any_point_of_a_fix_is_a_clear_error_with_the_files_intact() {
    let failures = at_every_call(
        &["write", "fsync", "rename", "renameat", "renameat2"],
        "error=ENOSPC",
        FIX,
        unfixed,
        |site, run| {
            // The last writes are those of the report, when the fix is done.
            let only_the_report_failed = run.code != 1 || run.err.contains("standard output");
            assert!(
                only_the_report_failed
                    || run.err.contains("No space left on device") && run.err.contains("nothing was changed"),
                "{}",
                run.err
            );
            assert_eq!(is_fixed(site), only_the_report_failed, "{}", run.err);
        },
    );
    assert!(failures.is_none_or(|failures| failures > 10), "{failures:?}");
}

#[test]
fn a_disk_that_is_really_full_leaves_the_files_and_the_history_intact() {
    let site = unfixed();
    let script = format!(
        "mkdir ../small && mount -t tmpfs -o size=1m none ../small && cp -r . ../small/tree && cd ../small
        export CORDON_HOME=$PWD/home
        {CORDON} audit tree > /dev/null || true
        cat /dev/zero > filler 2> /dev/null || true
        {CORDON} audit tree --fix --yes 2>&1 | grep 'No space left on device.*nothing was changed'
        CORDON_HOME=$PWD/../home {CORDON} audit tree --fix --yes 2>&1 | grep 'tree/a.v: No space left.*nothing was changed'
        {CORDON} audit tree | grep 'history.*not used'
        diff -r tree ../work
        rm filler
        {CORDON} findings list | grep -c incomplete-sensitivity"
    );
    let Some(mut unshare) = site.tool("unshare") else { return };
    let run = finish(unshare.args(["--map-root-user", "--mount", "sh", "-ec", &script]), "");
    assert!(run.code == 0 && run.out.ends_with("2\n"), "{}{}", run.out, run.err);
}

/// strace follows the supervisor's children, so the kill hits whichever process makes that call first.
#[test]
fn a_kill_at_any_point_of_a_queued_review_loses_no_job() {
    let queued = || {
        let site = Site::repository(&[("a.st", DIVISION)]);
        site.write(
            "../home/config.toml",
            format!("[[daemon.on]]\nevent = \"finished\"\nrun = {}", json!([CORDON, "daemon", "stop"])),
        );
        site.run("daemon enqueue");
        site
    };
    let kills = at_every_call(
        &["fsync", "fdatasync", "ftruncate"],
        "signal=KILL",
        "daemon --threads 1",
        queued,
        |site, _| {
            let _daemon = crate::daemon::Daemon::start(site, "");
            crate::site::wait_until("the job is done", || {
                site.json("daemon status")["jobs"][0]["state"] == "finished"
            });
            assert_eq!(site.json("daemon report 1")["findings"][0]["location"]["path"], "a.st");
            assert_eq!(site.json("findings list")["findings"].as_array().unwrap().len(), 1);
        },
    );
    assert!(kills.is_none_or(|kills| kills > 2), "{kills:?}");
}
