//! Code Quality, and the templates: each is taken from a bundle, and its steps are run as a runner would run them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::hub::{Kind, PROJECT, TOKEN};
use super::{Stage, assert_has, division, guarded};
use crate::site::{CORDON, Run, Site, each, find};

type Variables = BTreeMap<String, String>;

fn variables(pairs: &[(&str, &str)]) -> Variables {
    pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// Makes a bundle, and returns a template of it, the bundle's path and its key.
fn bundled(site: &Site, template: &str) -> (Value, String, String) {
    // The program itself is too large to be packed and unpacked many times.
    site.write("../program", format!("#!/bin/sh\nexec '{CORDON}' \"$@\"\n"));
    let text = site.sh(&format!(
        "cd ..; (cordon bundle keygen --no-password; cordon bundle create --key cordon.key -o b.tar --binary program) >&2
         tar xOf b.tar ci/{template}"
    ));
    let key = site.sh("tail -n 1 ../cordon.pub").trim().to_owned();
    (serde_saphyr::from_str(&text).unwrap(), site.path("../b.tar").display().to_string(), key)
}

/// With nothing of this process's variables, and no `cordon` on its path.
fn bash(stage: &Stage, folder: &str, script: &str, variables: &Variables) -> Run {
    let mut bash = stage.site.program("bash");
    bash.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", stage.site.path("..")).envs(variables);
    stage.finish(bash.current_dir(stage.site.path(folder)).args(["-eo", "pipefail", "-c", script]))
}

#[test]
fn code_quality_lists_findings_and_gaps_with_lasting_fingerprints() {
    let waived = division("C").replace("seconds;", "seconds; // cordon-waive plc/division-by-zero: checked");
    let files = [
        ("x/a.st", &division("A")[..]),
        ("y/b.st", &division("B")),
        ("c.st", &waived),
        ("d.vhd", "entity d is end;"),
    ];
    let site = Site::with(&files);
    let run = site.run("audit --trust-tree --format codequality");
    let entries = run.json();
    let location = |path: &str, line: u32| json!({"path": path, "lines": {"begin": line}});
    let locations = Vec::from_iter(entries.as_array().unwrap().iter().map(|entry| entry["location"].clone()));
    assert_eq!(
        (run.code, locations),
        (3, vec![location("d.vhd", 1), location("x/a.st", 4), location("y/b.st", 4)])
    );
    assert_eq!(
        each(&entries, "check_name"),
        ["cordon/not-audited", "plc/division-by-zero", "plc/division-by-zero"]
    );
    assert_eq!(
        (each(&entries, "severity"), BTreeSet::from_iter(each(&entries, "fingerprint")).len()),
        (vec!["major"; 3], 3)
    );
    site.write("x/a.st", format!("\n\n{}", division("A")));
    assert_eq!(
        each(&site.run("audit --trust-tree --format codequality").json(), "fingerprint"),
        each(&entries, "fingerprint")
    );

    let empty = Site::with(&[]).run("audit --format codequality").json();
    assert_has(each(&empty, "description")[0], "nothing was audited");
}

#[test]
fn the_gitlab_template_runs_from_a_bundle() {
    let stage = Stage::new(Kind::GitLab, &[("b.vhd", "entity b is end;")], &[("a.st", &division("A"))]);
    let (template, bundle, key) = bundled(&stage.site, "gitlab-ci.yml");
    let (base, head) = {
        let hub = stage.hub();
        (hub.base(1), hub.head(1))
    };
    let mut set = variables(&[
        ("GITLAB_CI", "true"),
        ("CI_SERVER_URL", &stage.url),
        ("CI_MERGE_REQUEST_PROJECT_PATH", PROJECT),
        ("CI_MERGE_REQUEST_IID", "1"),
        ("CI_MERGE_REQUEST_EVENT_TYPE", "detached"),
        ("CI_MERGE_REQUEST_DIFF_BASE_SHA", &base),
        ("CI_COMMIT_SHA", &head),
        ("CORDON_BUNDLE", &bundle),
        ("CORDON_PUBLIC_KEY", &key),
        ("CORDON_FLAGS", "--fail-on medium"),
    ]);
    let job = |name: &str, set: &Variables| {
        let [before, script] = [&template[".cordon"]["before_script"], &template[name]["script"]]
            .map(|it| it[0].as_str().unwrap());
        bash(&stage, "", &format!("{before}{script}"), set)
    };
    let unposted = job("cordon-review", &set);
    assert_has(&unposted.out, "plc/division-by-zero");
    assert_eq!((unposted.code, stage.hub().calls.len()), (2, 0), "{}", unposted.err);
    set.insert("CORDON_FORGE_TOKEN".into(), TOKEN.into());
    assert_eq!((job("cordon-review", &set).code, stage.threads()), (2, vec!["a.st:4".to_owned()]));

    // The runner knows the server by another name than its users do.
    let renamed = variables(&[("CI_SERVER_URL", "https://forge.invalid"), ("CORDON_FORGE_URL", &stage.url)]);
    assert_has(&job("cordon-review", &set.clone().into_iter().chain(renamed).collect()).err, "is up to date");

    assert_eq!(job("cordon-code-quality", &set).code, 0);
    let artifact = template["cordon-code-quality"]["artifacts"]["reports"]["codequality"].as_str().unwrap();
    let entries: Value = serde_json::from_slice(&stage.site.read(artifact)).unwrap();
    assert_eq!(find(&entries, "check_name", "cordon/not-audited")["location"]["path"], "b.vhd");

    // A job for a commit that is no longer the request's must not pass on the strength of a later one.
    stage.site.commit(&[("a.st", &guarded("A"))]);
    job("cordon-review", &set).assert_fails("is no longer at commit");
    stage.site.sh("echo >> ../b.tar");
    assert_eq!(job("cordon-code-quality", &set).code, 1);
}

#[test]
fn the_github_template_runs_from_a_bundle_with_no_checkout() {
    let base =
        [(".cordon.toml", "guidelines = [\"rules.md\"]"), ("rules.md", "# Rules\n\nTest each divisor.\n")];
    let stage = Stage::new(Kind::GitHub, &base, &[("a.st", &division("A"))]);
    let (template, bundle, key) = bundled(&stage.site, "github-workflow.yml");
    let path = |name: &str| stage.site.path(name).display().to_string();
    stage.site.write(
        "../event.json",
        json!({"pull_request": {"number": 1, "head": {"sha": stage.hub().head(1)}}}).to_string(),
    );
    stage.site.write(
        "../.gitconfig",
        format!("[url \"file://{}\"]\ninsteadOf = {}/{PROJECT}\n", path(""), stage.url),
    );
    stage.site.sh("mkdir ../temp; touch ../env ../path");
    let mut set = variables(&[
        ("GITHUB_ACTIONS", "true"),
        ("GITHUB_SERVER_URL", &stage.url),
        ("GITHUB_REPOSITORY", PROJECT),
        ("GITHUB_BASE_REF", "main"),
        ("GITHUB_EVENT_PATH", &path("../event.json")),
        ("GITHUB_ENV", &path("../env")),
        ("GITHUB_PATH", &path("../path")),
        ("RUNNER_TEMP", &path("../temp")),
    ]);
    let expression = |text: &str| match text.trim_matches(['$', '{', '}', ' ']) {
        "vars.CORDON_BUNDLE" => bundle.clone(),
        "vars.CORDON_PUBLIC_KEY" => key.clone(),
        "vars.CORDON_CA_FILE" | "vars.CORDON_FLAGS" => String::new(),
        "github.token" | "secrets.CORDON_FORGE_TOKEN || github.token" => TOKEN.to_owned(),
        other => panic!("{other}"),
    };
    for step in template["jobs"]["review"]["steps"].as_array().unwrap() {
        let own = step["env"].as_object().unwrap().iter();
        let own = own.map(|(name, value)| (name.clone(), expression(value.as_str().unwrap())));
        let run = bash(
            &stage,
            "../elsewhere",
            step["run"].as_str().unwrap(),
            &set.clone().into_iter().chain(own).collect(),
        );
        assert_eq!(run.code, 0, "{}", run.err);
        let [added, folder] =
            ["../env", "../path"].map(|name| String::from_utf8(stage.site.read(name)).unwrap());
        set.extend(variables(&Vec::from_iter(added.lines().filter_map(|line| line.split_once('=')))));
        set.insert("PATH".into(), format!("{}:/usr/bin:/bin", folder.trim()));
    }
    let fetched = stage.hub().calls.iter().filter(|call| call.contains("/blobs/")).count();
    assert_eq!((stage.threads(), fetched), (vec!["a.st:4".to_owned()], 1));
    assert!(stage.site.path("../temp/cordon/bundle/ci/gitlab-ci.yml").is_file());
}
