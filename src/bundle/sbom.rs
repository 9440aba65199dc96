//! What the program is made of, from the lock file that it was built beside.

use cordon_models::Installed;
use serde_json::{Value, json};

use crate::report::Tool;

/// A line for each crate: name, version, checksum and licence.
const CRATES: &str = include_str!(concat!(env!("OUT_DIR"), "/crates.tsv"));
const NOTICES: &str = include_str!(concat!(env!("OUT_DIR"), "/notices.txt"));

const SCOPE: &str = "Every crate of the lock file is listed, so some serve only tests, the build or other systems. \
                     The versions are those in the program if it was built with --locked.";

/// CycloneDX 1.6.
pub fn cyclonedx(program_sha256: &str, models: &[Installed], created: &str) -> Value {
    let hashes = |hash: &str| json!([{"alg": "SHA-256", "content": hash}]);
    let crates = CRATES.lines().filter_map(|line| {
        let [name, version, checksum, licence] = line.split('\t').collect::<Vec<_>>().try_into().ok()?;
        let purl = format!("pkg:cargo/{name}@{}", version.replace('+', "%2B"));
        let mut component = json!({"type": "library", "bom-ref": purl, "name": name, "version": version, "purl": purl, "hashes": hashes(checksum)});
        if !licence.is_empty() {
            // Old crates write a choice of licences with a slash.
            component["licenses"] = json!([{"expression": licence.split('/').map(str::trim).collect::<Vec<_>>().join(" OR ")}]);
        }
        Some(component)
    });
    let sqlite = json!({
        "type": "library", "bom-ref": "sqlite", "name": "SQLite", "version": rusqlite::version(),
        "purl": format!("pkg:generic/sqlite@{}", rusqlite::version()), "licenses": [{"license": {"id": "blessing"}}],
    });
    let models = models.iter().map(|model| {
        json!({
            "type": "machine-learning-model", "bom-ref": format!("model:{}", model.name), "name": model.name,
            "description": format!("From {}", model.manifest.source), "hashes": hashes(model.sha256().unwrap_or_default()),
        })
    });
    let Tool { name, version, .. } = Tool::this();
    json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "timestamp": created,
            "component": {"type": "application", "bom-ref": name, "name": name, "version": version, "hashes": hashes(program_sha256)},
            "properties": [{"name": "cordon:scope", "value": SCOPE}],
        },
        "components": crates.chain([sqlite]).chain(models).collect::<Value>(),
    })
}

pub fn notices(models: &[Installed]) -> String {
    let models = models.iter().map(|model| {
        format!("The model {} is from {}, under the terms stated there.\n", model.name, model.manifest.source)
    });
    format!("The licence texts of the crates in Cordon. {SCOPE}\n{}{NOTICES}", models.collect::<String>())
}
