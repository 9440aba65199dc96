//! The manual agrees with the program.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::Value;

use crate::site::{CORDON, Site, finish};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let all = docs.chain(["README.md", "CHANGELOG.md"].map(|name| Path::new(ROOT).join(name)));
    let pages = all.filter(|path| path.extension().is_some_and(|suffix| suffix == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn rule_reference() -> String {
    let mut page = String::from(
        "# Rules\n\n`cordon rules explain ID` gives a rule's reasons and examples. One that is marked *opt-in* runs only \
         when selected.\n\nThis page is generated from the rules: `UPDATE_DOCS=1 cargo test --test cli docs` rewrites it.\n",
    );
    let listed = Site::with(&[]).json("rules list");
    let text = |value: &Value| value.as_str().unwrap().replace('|', "\\|");
    let set = |rule: &Value| text(&rule["id"]).split('/').next().unwrap().to_owned();
    let mut rules = listed["rules"].as_array().unwrap().clone();
    rules.sort_by_key(set);
    for rules in rules.chunk_by(|one, other| set(one) == set(other)) {
        page += &format!(
            "\n## {}\n\n| Rule | Finds | Severity | Standards |\n|---|---|---|---|\n",
            set(&rules[0])
        );
        for rule in rules {
            let weaknesses = rule["cwe"].as_array().unwrap().iter().map(|number| format!("CWE-{number}"));
            let standards =
                Vec::from_iter(weaknesses.chain(rule["standards"].as_array().unwrap().iter().map(text)));
            let [id, title, severity] = ["id", "title", "severity"].map(|key| text(&rule[key]));
            let runs = if rule["default"] == true { "" } else { ", *opt-in*" };
            page += &format!("| `{id}` | {title} | {severity}{runs} | {} |\n", standards.join(", "));
        }
    }
    page
}

#[test]
fn the_rule_reference_is_current() {
    let (path, page) = (Path::new(ROOT).join("docs/rules.md"), rule_reference());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "run `UPDATE_DOCS=1 cargo test --test cli docs`");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    let mut broken = Vec::new();
    for (path, text) in pages() {
        for found in link.captures_iter(&text) {
            let target = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            let has_heading = |wanted: regex::Match| {
                let page = fs::read_to_string(&target).unwrap_or_default();
                page.lines().any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            if !target.exists() || !found.get(2).is_none_or(has_heading) {
                broken.push(format!("{}: {}", path.display(), &found[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

/// With `--help` after it, a command is parsed and not run.
#[test]
fn every_command_that_is_shown_is_understood() {
    let command = Regex::new(r"(?m)^(?:\$ )?cordon (.*?)(?:$| +[#|<>&\\])").unwrap();
    let (site, mut count) = (Site::with(&[]), 0);
    for (path, text) in pages() {
        for found in command.captures_iter(&text) {
            let run = finish(site.program(CORDON).args(shlex::split(&found[1]).unwrap()).arg("--help"), "");
            assert_eq!(run.code, 0, "{}: {}: {}", path.display(), &found[0], run.err);
            count += 1;
        }
    }
    assert!(count > 50, "only {count} commands were found");
}
