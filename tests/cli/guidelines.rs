//! Adding, searching and citing the site's documents.

use std::fs;

use serde_json::{Value, json};

use crate::site::{DIVISION, Site, each, find};

const STANDARD: &str = "# Lab standard\n\n## 4 Arithmetic\n\n4.1 Tag names shall be short.\n\n\
    4.2 Each divisor shall be tested for zero\nbefore the division is done. Record the test.\n\n\
    4.21 See clause 4.2 and clause 4.2 again.\n\n## 5 Access\n\n5.1 Visitors shall be escorted in the building.\n";
const UNRELATED: &str = "# Canteen\n\n## Waste\n\nThe catering division shall aim for zero waste.\n\n\
    ## Tests\n\nFood is tested before every service.\n";

fn search(site: &Site, query: &str) -> Value {
    site.run(&format!("guidelines search --format json {query}")).json()
}

fn names(site: &Site) -> Vec<String> {
    let listed = site.run("guidelines list --format json").json();
    each(&listed["documents"], "name").into_iter().map(str::to_owned).collect()
}

#[test]
fn documents_are_added_updated_and_removed() {
    let site = Site::with(&[
        ("docs/lab.md", STANDARD),
        ("docs/sub/food.txt", "Soup is served hot."),
        ("docs/logo.png", "\0"),
    ]);
    assert_eq!(site.run("guidelines add docs").code, 0);
    assert_eq!(names(&site), ["lab.md", "sub/food.txt"]);
    site.write("docs/sub/food.txt", "Salad is served cold.");
    let updated = site.run("guidelines add docs --format json").json();
    assert_eq!(
        (each(&updated["indexed"], "name"), &updated["unchanged"]),
        (vec!["sub/food.txt"], &json!(["lab.md"]))
    );
    assert_eq!(each(&search(&site, "served")["results"], "text"), ["Salad is served cold."]);

    fs::remove_dir_all(site.path("docs")).unwrap();
    assert_eq!(site.run("guidelines reindex").code, 0);
    assert_eq!(site.run("guidelines remove sub/food.txt").code, 0);
    site.run("guidelines remove sub/food.txt").assert_fails("no such document");
    assert_eq!(search(&site, "served")["results"], json!([]));
    assert_eq!(search(&site, "visitors")["results"][0]["section"], "5 Access > 5.1");
    assert_eq!(site.run("guidelines clear").code, 0);
    assert!(
        names(&site).is_empty()
            && fs::read_dir(site.path("../home/guidelines/site/originals")).unwrap().count() == 0
    );
    assert_eq!(search(&site, "inferred latch")["results"][0]["document"], "built-in/rtl.md");
}

#[test]
fn a_bad_document_is_named_and_the_others_are_added() {
    let site = Site::with(&[
        ("docs/lab.md", STANDARD),
        ("docs/cut.pdf", "%PDF-1.7\n1 0 obj"),
        ("docs/cut.docx", "PK\x03\x04"),
    ]);
    let run = site.run("guidelines add docs absent.md");
    assert_eq!((run.code, names(&site)), (3, vec!["lab.md".to_owned()]));
    for named in ["cut.pdf: it is corrupt", "cut.docx: it is corrupt", "absent.md: "] {
        assert!(run.err.contains(named), "{}", run.err);
    }
}

#[test]
fn a_clause_id_matches_exactly_and_keywords_alone_say_so() {
    let site = Site::with(&[("lab.md", STANDARD)]);
    site.run("guidelines add lab.md");
    assert_eq!(search(&site, "clause 4.2")["results"][0]["section"], "4 Arithmetic > 4.2");
    assert_eq!(search(&site, "4.21")["results"][0]["section"], "4 Arithmetic > 4.21");
    assert!(site.run("guidelines search zero").err.contains("keywords alone"));
}

#[test]
fn a_new_embedder_is_noticed_and_finds_by_meaning() {
    let site = Site::with(&[("lab.md", STANDARD)]);
    site.run("guidelines add lab.md");
    let query = "a guest walks around alone";
    assert_eq!(search(&site, query)["results"], json!([]));
    site.install("embedder");
    let found = search(&site, query);
    assert_eq!(
        (&found["method"], &found["results"][0]["section"]),
        (&json!("hybrid"), &json!("5 Access > 5.1"))
    );
    assert_eq!(site.run("guidelines search zero").err, "");

    let manifest = site.path("../home/models/embedder/manifest.json");
    fs::write(&manifest, fs::read_to_string(&manifest).unwrap().replace("53aa", "0000")).unwrap();
    assert!(site.run("guidelines search zero").err.contains("indexing"));
}

#[test]
fn a_citation_is_the_sentence_itself_and_a_poor_match_is_not_cited() {
    for with_embedder in [false, true] {
        let site = Site::with(&[
            ("lab.md", STANDARD),
            ("food.md", UNRELATED),
            ("line/a.st", DIVISION),
            ("other/a.st", DIVISION),
        ]);
        with_embedder.then(|| site.install("embedder"));
        site.run("guidelines add food.md");
        let added = site.run("guidelines add lab.md --project line --format json").json();
        let cited = |folder: &str| site.audit(folder)["findings"][0]["citations"].clone();
        assert_eq!(each(&cited("other"), "document"), ["built-in/plc.md"]);
        let citation = find(&cited("line"), "document", "lab.md").clone();
        assert_eq!(
            citation["quote"],
            "4.2 Each divisor shall be tested for zero before the division is done."
        );
        assert_eq!(citation["sha256"], added["indexed"][0]["sha256"]);
    }
}

#[test]
fn a_killed_or_second_writer_leaves_the_index_usable() {
    let long = |word: &str| {
        (0..3000).map(|number| format!("1.{} {word} rule {number}.\n\n", number % 999)).collect::<String>()
    };
    let site = Site::with(&[("lab.md", STANDARD), ("a.md", &long("Alpha")), ("b.md", &long("Beta"))]);
    site.run("guidelines add lab.md");
    for milliseconds in [5, 20, 50, 100, 200] {
        let mut writer = site.command("guidelines add a.md").spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(milliseconds));
        assert_eq!(search(&site, "visitors")["results"][0]["document"], "lab.md");
        writer.kill().and_then(|()| writer.wait()).unwrap();
        assert_eq!(search(&site, "visitors")["results"][0]["document"], "lab.md");
    }
    let writers =
        ["a.md", "b.md"].map(|name| site.command(&format!("guidelines add {name}")).spawn().unwrap());
    assert!(writers.map(|writer| writer.wait_with_output().unwrap().status.success()) == [true; 2]);
    assert_eq!(names(&site), ["a.md", "b.md", "lab.md"]);
}

#[test]
fn a_damaged_index_is_rebuilt_and_a_later_format_is_left_alone() {
    let site = Site::with(&[("lab.md", STANDARD), ("code/a.st", DIVISION)]);
    site.run("guidelines add lab.md");
    fs::remove_dir_all(site.path("../home/guidelines/site/segments")).unwrap();
    assert_eq!(search(&site, "zero")["results"][0]["document"], "lab.md");
    site.write("../home/guidelines/site/catalogue.json", "{\"format\": 2}");
    site.run("guidelines add lab.md").assert_fails("later release");
    let report = site.audit("code");
    assert!(report["complete"] == false && report["findings"][0].is_object());
}
