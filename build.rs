//! Records the locked crates and their licences in the program, for the SBOM and the notices of a bundle.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

const NOTICE_NAMES: [&str; 6] = ["license", "licence", "copying", "copyright", "notice", "unlicense"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=Cargo.lock");
    let (mut crates, mut notices) = (String::new(), BTreeMap::<String, Vec<String>>::new());
    let shelves = source_folders();
    for package in fs::read_to_string("Cargo.lock")?.split("[[package]]") {
        let [Some(name), Some(version), Some(checksum)] =
            ["name", "version", "checksum"].map(|key| field(package, key))
        else {
            continue;
        };
        let mut candidates = shelves.iter().map(|shelf| shelf.join(format!("{name}-{version}")));
        let folder =
            candidates.find(|folder| folder.is_dir()).unwrap_or_else(|| Path::new("vendor").join(name));
        let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default();
        writeln!(
            crates,
            "{name}\t{version}\t{checksum}\t{}",
            field(&manifest, "license").unwrap_or_default()
        )?;
        for file in fs::read_dir(folder).into_iter().flatten().flatten() {
            let file_name = file.file_name().to_string_lossy().to_lowercase();
            if let Some(Ok(text)) = NOTICE_NAMES
                .iter()
                .any(|start| file_name.starts_with(start))
                .then(|| fs::read_to_string(file.path()))
            {
                notices.entry(text.trim().to_owned()).or_default().push(format!("{name} {version}"));
            }
        }
    }
    let notices = notices.iter().map(|(text, users)| format!("\n==== {} ====\n\n{text}\n", users.join(", ")));
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("crates.tsv"), crates)?;
    Ok(fs::write(out.join("notices.txt"), notices.collect::<String>())?)
}

/// Cargo writes both the lock file and a published manifest with one key to a line.
fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(" = \"")?.strip_suffix('"'))
}

/// The folders in which Cargo unpacks crates.
fn source_folders() -> Vec<PathBuf> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).unwrap_or_default();
    let registries = fs::read_dir(home.join("registry/src")).into_iter().flatten().flatten();
    registries.map(|entry| entry.path()).chain([PathBuf::from("vendor")]).collect()
}
