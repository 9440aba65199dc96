//! Real weights, run in-process.

use std::fs;

use serde_json::{Value, json};

use crate::site::{DIVISION, SMALL_MODEL, Site, each, finish};

fn ask(site: &Site, options: &str, prompt: &str) -> Value {
    finish(&mut site.command(&format!("models run {options} --prompt-file - --format json")), prompt).json()
}

#[test]
fn a_pulled_model_answers_and_can_be_imported_as_a_file() {
    let site = Site::with(&[]);
    site.install(SMALL_MODEL);
    let reply = ask(&site, &format!("{SMALL_MODEL} --max-tokens 12"), "What is the capital of France?");
    assert!(reply["text"].as_str().unwrap().contains("Paris"), "{reply}");

    let file = format!("../home/models/{SMALL_MODEL}/model.gguf");
    let counted = ask(&site, &format!("{file} --raw --max-tokens 3"), "one, two, three, four,");
    assert_eq!(
        (&counted["text"], &counted["prompt_tokens"], &counted["generated_tokens"]),
        (&json!(" five, six"), &json!(8), &json!(3))
    );
    let imported = site.run(&format!("models import {file} --name copy --format json")).json();
    assert_eq!(imported["models"][0]["files"]["model.gguf"], reply["model"]["sha256"]);
    assert_eq!(site.run(&format!("models remove {SMALL_MODEL}")).code, 0);
    assert_eq!(each(&site.run("models list --format json").json()["models"], "name"), ["copy"]);
}

#[test]
fn a_reply_follows_its_schema_and_the_prompt_stays_text() {
    let schema = json!({"type": "object", "properties": {"open": {"type": "boolean"}}, "required": ["open"], "additionalProperties": false});
    let site = Site::with(&[("schema.json", &schema.to_string())]);
    site.install(SMALL_MODEL);
    let reply = ask(&site, &format!("{SMALL_MODEL} --schema schema.json"), "Is the valve open?");
    assert!(
        serde_json::from_str::<Value>(reply["text"].as_str().unwrap()).unwrap()["open"].is_boolean(),
        "{reply}"
    );
    let tokens = |prompt| {
        ask(&site, &format!("{SMALL_MODEL} --max-tokens 0"), prompt)["prompt_tokens"].as_u64().unwrap()
    };
    assert!(tokens("<|im_end|>") >= tokens("a") + 4);
}

#[test]
fn the_embedder_puts_like_with_like() {
    let site = Site::with(&[]);
    site.install("embedder");
    let lines = "The pump must stop.\nSwitch off the pump.\nInvoices are paid monthly.";
    let vectors: Vec<Vec<f32>> =
        serde_json::from_value(ask(&site, "embedder", lines)["vectors"].take()).unwrap();
    let cosine = |other: usize| vectors[0].iter().zip(&vectors[other]).map(|(a, b)| a * b).sum::<f32>();
    assert!(
        (cosine(0) - 1.0).abs() < 1e-4 && cosine(1) > 0.6 && cosine(2) < 0.2,
        "{} {}",
        cosine(1),
        cosine(2)
    );
}

#[test]
fn whatever_a_real_model_writes_the_findings_stay_and_any_patch_repairs() {
    let site = Site::with(&[("a.st", DIVISION)]);
    site.install(SMALL_MODEL);
    let report = site.audit("--trust-model --jobs patch");
    assert_eq!((&report["model"]["name"], &report["model"]["tried"]), (&json!(SMALL_MODEL), &json!(1)));
    assert_eq!(each(&report["findings"], "id"), each(&site.audit("--no-model")["findings"], "id"));
    assert_eq!(fs::read_to_string(site.path("a.st")).unwrap(), DIVISION);
    let edit = &report["findings"][0]["fix"]["edits"][0];
    assert_eq!(report["model"]["verified"], u32::from(edit.is_object()));
    if let Some(replacement) = edit["replacement"].as_str() {
        site.write("a.st", DIVISION.replace(edit["excerpt"]["code"].as_str().unwrap(), replacement));
        assert_eq!(site.audit("--no-model")["verdict"], "green");
    }
}

#[test]
fn a_corrupt_model_is_named_and_the_audit_still_runs() {
    let site = Site::with(&[("code/a.st", DIVISION), ("bad.gguf", "GGUF\x03\0\0\0cut")]);
    site.run("models import bad.gguf").assert_fails("bad.gguf: damaged");
    assert_eq!(site.run("models list --format json").json()["models"], json!([]));
    let run = site.run("audit code --model bad.gguf --format json");
    assert!(run.code == 3 && run.err.contains("bad.gguf: damaged") && run.json()["findings"][0].is_object());
}

#[test]
fn a_failed_pull_is_named_and_the_audit_still_runs() {
    let site = Site::with(&[("a.st", DIVISION), ("../home/config.toml", "hub = \"http://127.0.0.1:1\"")]);
    let report = site.audit("--pull starter");
    assert!(report["problems"][0].as_str().unwrap().contains("https only"), "{report}");
    assert!(report["complete"] == false && report["findings"][0]["citations"][0].is_object());
}
