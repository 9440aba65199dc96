//! Rules that a site or a project writes, with their tests.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use ast_grep_config::{GlobalRules, RuleConfig, SerializableRuleConfig};
use ast_grep_core::NodeMatch;
use cordon_findings::{Edit, Example, Finding, Fix, Rule, Severity, Source, guard};
use globset::{Glob, GlobSet};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::document::{Document, Grammar};
use crate::profile::Profile;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {cause}")]
pub struct RuleFileError {
    pub path: String,
    pub cause: String,
}

struct Custom {
    rule: &'static Rule,
    /// A TypeScript rule is compiled for TSX too.
    configs: Vec<RuleConfig<Grammar>>,
    files: Option<GlobSet>,
    ignores: Option<GlobSet>,
}

/// Cheap to clone.
#[derive(Clone, Default)]
pub struct CustomRules {
    rules: Arc<Vec<Custom>>,
    /// Of the files that it was loaded from.
    pub(crate) digest: [u8; 32],
}

/// The keys of a document that Cordon reads itself.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Header {
    id: String,
    valid: Vec<String>,
    invalid: Vec<String>,
    files: Option<Vec<String>>,
    ignores: Option<Vec<String>>,
    metadata: Metadata,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Metadata {
    cwe: Vec<u32>,
    severity: Option<Severity>,
}

impl std::fmt::Debug for CustomRules {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_list().entries(self.rules().map(|rule| rule.id)).finish()
    }
}

impl CustomRules {
    /// Reads YAML files, given by path and text. Each rule's id becomes `set/id`. A document with no `rule` holds
    /// the `valid` and `invalid` examples of the rule with its id, as ast-grep's own test files do.
    pub fn load(set: &str, files: &[(&str, &str)]) -> Result<Self, RuleFileError> {
        // Rules are leaked, so the same files must not be compiled twice in one process.
        static LOADED: LazyLock<Mutex<FxHashMap<[u8; 32], CustomRules>>> = LazyLock::new(Mutex::default);
        let hashed = files.iter().fold(Sha256::new_with_prefix(set), |hash, (_, text)| {
            hash.chain_update("\n---\n").chain_update(text)
        });
        let digest: [u8; 32] = hashed.finalize().into();
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = loaded.get(&digest) {
            return Ok(known.clone());
        }
        let rules = Self { rules: Arc::new(compile_all(set, files)?), digest };
        loaded.insert(digest, rules.clone());
        Ok(rules)
    }

    pub fn rules(&self) -> impl Iterator<Item = &'static Rule> + Clone {
        self.rules.iter().map(|custom| custom.rule)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    pub(super) fn applying_to(
        &self,
        profile: &Profile,
        path: &str,
    ) -> impl Iterator<Item = (&'static Rule, &RuleConfig<Grammar>)> {
        self.rules.iter().filter_map(move |custom| {
            let is_example =
                || custom.rule.hits.iter().chain(custom.rule.misses).any(|example| example.file == path);
            let is_included = custom.files.as_ref().is_none_or(|globs| globs.is_match(path))
                && !custom.ignores.as_ref().is_some_and(|globs| globs.is_match(path));
            let config = custom.configs.iter().find(|config| config.language.0 == profile)?;
            (is_included || is_example()).then_some((custom.rule, config))
        })
    }
}

fn compile_all(set: &str, files: &[(&str, &str)]) -> Result<Vec<Custom>, RuleFileError> {
    let failure = |path: &str, cause: String| RuleFileError { path: path.to_owned(), cause };
    let mut documents: Vec<(&str, Header, Value)> = Vec::new();
    for &(path, text) in files {
        for document in
            ast_grep_config::from_multiple::<Value>(text).map_err(|error| failure(path, causes(&error)))?
        {
            let header = Header::deserialize(&document).map_err(|error| failure(path, causes(&error)))?;
            documents.push((path, header, document));
        }
    }
    let is_rule = |document: &Value| document.get("rule").is_some();
    let mut rules = Vec::new();
    for (path, header, document) in &documents {
        let namesakes: Vec<_> = documents.iter().filter(|other| other.1.id == header.id).collect();
        let result = match namesakes.iter().filter(|other| is_rule(&other.2)).count() {
            _ if header.id.is_empty() => Err("a rule or test has no `id`".to_owned()),
            0 => Err(format!("`{}` has no `rule`", header.id)),
            1 if is_rule(document) => {
                let tests: Vec<_> = namesakes.iter().map(|other| &other.1).collect();
                let compiled =
                    guard(|| compile(set, header, document, &tests)).map_err(|crash| crash.to_string());
                compiled
                    .flatten()
                    .map(|rule| rules.extend(rule))
                    .map_err(|cause| format!("{}: {cause}", header.id))
            }
            1 => Ok(()),
            _ => Err(format!("two rules have the id `{}`", header.id)),
        };
        result.map_err(|cause| failure(path, cause))?;
    }
    Ok(rules)
}

/// An error's message, and those of its causes.
fn causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    let lines = chain
        .map(|error| error.to_string().lines().next().unwrap_or_default().trim_end_matches('.').to_owned());
    lines.collect::<Vec<_>>().join(": ")
}

/// `None` for a rule that is switched off.
fn compile(
    set: &str,
    header: &Header,
    document: &Value,
    tests: &[&Header],
) -> Result<Option<Custom>, String> {
    let mut document = document.clone();
    document
        .as_object_mut()
        .into_iter()
        .for_each(|keys| keys.retain(|key, _| key != "valid" && key != "invalid"));
    let written =
        SerializableRuleConfig::<Grammar>::deserialize(&document).map_err(|error| causes(&error))?;
    let profile = written.language.0;
    let severity = match written.severity {
        ast_grep_config::Severity::Off => return Ok(None),
        ast_grep_config::Severity::Error => Severity::High,
        ast_grep_config::Severity::Warning => Severity::Medium,
        _ => Severity::Low,
    };
    let languages = [Some(profile), Profile::named("tsx").filter(|_| profile.name == "typescript")];
    let configs = languages.into_iter().flatten().map(|profile| {
        let config = SerializableRuleConfig { language: Grammar(profile), ..written.clone() };
        RuleConfig::try_from(config, &GlobalRules::default()).map_err(|error| causes(&error))
    });
    let globs = |patterns: &Option<Vec<String>>| {
        let compile = |patterns: &Vec<String>| {
            GlobSet::new(
                patterns
                    .iter()
                    .map(|own| Glob::new(own.trim_start_matches("./")))
                    .collect::<Result<Vec<_>, _>>()?,
            )
        };
        patterns.as_ref().map(compile).transpose().map_err(|error| causes(&error))
    };
    let (configs, files, ignores) =
        (configs.collect::<Result<_, _>>()?, globs(&header.files)?, globs(&header.ignores)?);
    let file: &str = format!("example.{}", profile.suffixes[0]).leak();
    let examples = |texts: Vec<&String>| {
        let tag = |text: &str| if profile.name == "php" && !text.contains("<?") { "<?php " } else { "" };
        &*texts
            .into_iter()
            .map(|text| Example::new(file, format!("{}{text}\n", tag(text)).leak()))
            .collect::<Vec<_>>()
            .leak()
    };
    let title = written.message.lines().next().unwrap_or(&header.id).trim_end_matches('.');
    let rule = Rule {
        id: format!("{set}/{}", header.id).leak(),
        title: title.to_owned().leak(),
        explanation: written.note.clone().unwrap_or(title.to_owned()).leak(),
        severity: header.metadata.severity.unwrap_or(severity),
        cwe: header.metadata.cwe.clone().leak(),
        standards: &[],
        default: true,
        hits: examples(tests.iter().flat_map(|test| &test.invalid).collect()),
        misses: examples(tests.iter().flat_map(|test| &test.valid).collect()),
    };
    Ok(Some(Custom { rule: Box::leak(Box::new(rule)), configs, files, ignores }))
}

pub(super) fn finding(
    rule: &'static Rule,
    config: &RuleConfig<Grammar>,
    found: &NodeMatch<Document>,
    source: &Source,
) -> Finding {
    let message = config.get_message(found).split_whitespace().collect::<Vec<_>>().join(" ");
    let finding = Finding::new(
        rule,
        source.span(found.range()),
        if message.is_empty() { rule.title } else { &message },
    );
    let Some(fixer) = config.fixer.first() else { return finding };
    let edit = found.make_edit(&config.matcher, fixer);
    let span = source.span(edit.position..edit.position + edit.deleted_length);
    let replacement = String::from_utf8_lossy(&edit.inserted_text).into_owned();
    finding.fix(Fix { edits: vec![Edit { span, replacement }], safe: false })
}
