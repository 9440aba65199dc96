//! Reads a SARIF 2.1 log. Tools differ in where they put things, so each is looked for wherever the standard allows.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::Value;

use super::adapter::Grade;
use super::output::{Diagnostic, Place};

/// The most places of a result's route that are kept.
const MAX_RELATED: usize = 12;

#[derive(Debug, thiserror::Error)]
pub enum SarifError {
    #[error("it is not JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("it is not a SARIF 2.1 log with at least one run")]
    NotSarif,
}

#[derive(Debug)]
pub(super) struct ToolRun {
    pub tool: String,
    pub version: Option<String>,
    /// Set if the log says that the tool did not finish.
    pub failure: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
}

pub(super) fn read(text: &str) -> Result<Vec<ToolRun>, SarifError> {
    let log: Value = serde_json::from_str(text)?;
    let is_known = log["version"].as_str().is_some_and(|version| version.starts_with("2.1"));
    let runs: Vec<_> = list(&log["runs"]).map(tool_run).collect();
    if is_known && !runs.is_empty() { Ok(runs) } else { Err(SarifError::NotSarif) }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn first_text<'a>(values: impl IntoIterator<Item = &'a Value>) -> Option<&'a str> {
    values.into_iter().find_map(Value::as_str)
}

fn at<'a>(array: &'a Value, index: &Value) -> Option<&'a Value> {
    array.get(usize::try_from(index.as_u64()?).ok()?)
}

fn tool_run(run: &Value) -> ToolRun {
    let driver = &run["tool"]["driver"];
    let failed = list(&run["invocations"]).find(|invocation| invocation["executionSuccessful"] == false);
    let failure = failed.map(|invocation| {
        let notices =
            list(&invocation["toolExecutionNotifications"]).map(|notice| &notice["message"]["text"]);
        format!("the log says that the tool failed: {}", first_text(notices).unwrap_or("it gives no cause"))
    });
    let is_fault = |result: &&Value| {
        !matches!(result["kind"].as_str(), Some("pass" | "notApplicable" | "informational"))
            && result["baselineState"] != "absent"
    };
    ToolRun {
        tool: driver["name"].as_str().unwrap_or("unnamed").to_owned(),
        version: first_text([&driver["semanticVersion"], &driver["version"]]).map(str::to_owned),
        failure: failure
            .or_else(|| run["results"].is_null().then(|| "the log has no list of results".to_owned())),
        diagnostics: list(&run["results"]).filter(is_fault).map(|result| diagnostic(run, result)).collect(),
    }
}

fn rule_of<'a>(run: &'a Value, result: &Value, id: Option<&str>) -> &'a Value {
    let tool = &run["tool"];
    let component =
        at(&tool["extensions"], &result["rule"]["toolComponent"]["index"]).unwrap_or(&tool["driver"]);
    let by_index =
        [&result["ruleIndex"], &result["rule"]["index"]].map(|index| at(&component["rules"], index));
    let by_id = || {
        let components = [&tool["driver"]].into_iter().chain(list(&tool["extensions"]));
        components.flat_map(|component| list(&component["rules"])).find(|rule| rule["id"].as_str() == id)
    };
    by_index.into_iter().flatten().next().or_else(by_id).unwrap_or(&Value::Null)
}

fn diagnostic(run: &Value, result: &Value) -> Diagnostic {
    let id = first_text([&result["ruleId"], &result["rule"]["id"]]);
    let rule = rule_of(run, result, id);
    let level = first_text([&result["level"], &rule["defaultConfiguration"]["level"]]).unwrap_or("warning");
    let steps = list(&result["codeFlows"][0]["threadFlows"][0]["locations"]).map(|step| &step["location"]);
    let related = steps.chain(list(&result["relatedLocations"])).take(MAX_RELATED).map(|location| {
        (place(run, location), location["message"]["text"].as_str().unwrap_or("related").to_owned())
    });
    Diagnostic {
        place: place(run, &result["locations"][0]),
        check: id.or(rule["id"].as_str()).unwrap_or("unnamed").to_owned(),
        title: first_text([&rule["shortDescription"]["text"], &rule["name"]]).map(str::to_owned),
        level: level.to_owned(),
        grade: grade(rule, level),
        cwe: weaknesses(rule),
        same_as: None,
        message: message(rule, &result["message"]),
        related: related.collect(),
        suppressed: list(&result["suppressions"])
            .any(|suppression| suppression["status"].as_str().is_none_or(|status| status == "accepted")),
    }
}

fn grade(rule: &Value, level: &str) -> Grade {
    let score = &rule["properties"]["security-severity"];
    match (score.as_f64().or_else(|| score.as_str()?.parse().ok()), level) {
        (Some(9.0..), _) => Grade::Critical,
        (Some(7.0..), _) | (None, "error") => Grade::High,
        (Some(4.0..), _) | (None, "warning") => Grade::Medium,
        _ => Grade::Low,
    }
}

fn weaknesses(rule: &Value) -> Vec<u32> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)\bcwe-(\d+)").expect("a valid pattern"));
    let tags = list(&rule["properties"]["tags"])
        .filter_map(|tag| Some(TAG.captures(tag.as_str()?)?.get(1)?.as_str()));
    let targets = list(&rule["relationships"]).map(|relationship| &relationship["target"]);
    let taxa = targets.filter(|target| target["toolComponent"]["name"] == "CWE");
    let ids = tags.chain(taxa.filter_map(|target| Some(target["id"].as_str()?.trim_start_matches("CWE-"))));
    let mut numbers: Vec<u32> = ids.filter_map(|id| id.parse().ok()).collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

fn message(rule: &Value, message: &Value) -> String {
    let template = &rule["messageStrings"][message["id"].as_str().unwrap_or_default()]["text"];
    let texts = [&message["text"], template, &message["markdown"], &rule["shortDescription"]["text"]];
    let text = first_text(texts).unwrap_or("the tool gives no message").to_owned();
    let arguments = list(&message["arguments"]).filter_map(Value::as_str).enumerate();
    arguments.fold(text, |text, (index, argument)| text.replace(&format!("{{{index}}}"), argument))
}

fn place(run: &Value, location: &Value) -> Place {
    let (artifact, region) =
        (&location["physicalLocation"]["artifactLocation"], &location["physicalLocation"]["region"]);
    let listed = at(&run["artifacts"], &artifact["index"]).map(|listed| &listed["location"]["uri"]);
    let uri = first_text([&artifact["uri"]].into_iter().chain(listed)).unwrap_or_default();
    let base = run["originalUriBaseIds"][artifact["uriBaseId"].as_str().unwrap_or_default()]["uri"].as_str();
    let whole = match base {
        Some(base) if !uri.starts_with('/') && !uri.starts_with("file:") => format!("{base}/{uri}"),
        _ => uri.to_owned(),
    };
    let number = |key: &str| region[key].as_u64().and_then(|number| number.try_into().ok()).unwrap_or(0);
    Place {
        path: percent_decode_str(whole.trim_start_matches("file:")).decode_utf8_lossy().into_owned(),
        line: number("startLine"),
        column: number("startColumn"),
        end_line: number("endLine"),
        end_column: number("endColumn"),
    }
}
