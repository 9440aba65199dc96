//! The recommended models, and fetching them from a hub.

use std::fs::{self, File};
use std::path::Path;

use cordon_airgap::Downloader;

use crate::convert::{Quantization, SHARD_INDEX, SINGLE_FILE, weight_files};
use crate::error::{At, Error, Result};
use crate::store::{Installed, Store, check_name, sha256};
use crate::{Progress, Unit};

pub const DEFAULT_HUB: &str = "https://huggingface.co";

pub struct Preset {
    pub name: &'static str,
    pub repository: &'static str,
    /// Of `model.safetensors`, for the presets that we have fetched and measured.
    sha256: Option<&'static str>,
}

/// Every preset comes with the first, the embedder.
pub const PRESETS: [Preset; 4] = [
    Preset {
        name: "embedder",
        repository: "sentence-transformers/all-MiniLM-L6-v2",
        sha256: Some("53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"),
    },
    Preset {
        name: "starter",
        repository: "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        sha256: Some("f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8"),
    },
    Preset { name: "workstation", repository: "Qwen/Qwen3-4B-Instruct-2507", sha256: None },
    Preset { name: "gpu", repository: "Qwen/Qwen3-Coder-30B-A3B-Instruct", sha256: None },
];

/// Installs a preset, or a hub repository `owner/model` under its last name. What is installed already is kept with
/// no connection, and what an earlier pull fetched is not fetched again.
pub fn pull(store: &Store, hub: &str, wanted: &str, progress: &dyn Progress) -> Result<Vec<Installed>> {
    let pull = Pull { store, hub: hub.trim_end_matches('/'), downloader: Downloader::new(), progress };
    if let Some(preset) = PRESETS.iter().find(|preset| preset.name == wanted) {
        let mut both = vec![&PRESETS[0], preset];
        both.dedup_by_key(|preset| preset.name);
        return both
            .iter()
            .map(|preset| pull.install(preset.name, preset.repository, preset.sha256))
            .collect();
    }
    match wanted.split_once('/') {
        Some((owner, name)) if check_name(owner).and(check_name(name)).is_ok() => {
            Ok(vec![pull.install(name, wanted, None)?])
        }
        _ => Err(Error::UnknownPreset(wanted.to_owned())),
    }
}

struct Pull<'a> {
    store: &'a Store,
    hub: &'a str,
    downloader: Downloader,
    progress: &'a dyn Progress,
}

impl Pull<'_> {
    fn install(&self, name: &str, repository: &str, pinned: Option<&'static str>) -> Result<Installed> {
        let folder = self.store.downloads(name)?;
        // A second pull of the same model waits here, and then finds it installed.
        let lock_path = folder.with_file_name(format!(".{name}.lock"));
        let _lock = File::create(&lock_path).and_then(|file| file.lock().map(|()| file)).at(&lock_path)?;
        if let Ok(installed) = self.store.get(name) {
            return Ok(installed);
        }

        let url = |file: &str| format!("{}/{repository}/resolve/main/{file}", self.hub);
        let fetch =
            |file: &str| self.fetch(&url(file), &folder.join(file), &format!("fetching {name}: {file}"));
        let found = |file: &str| match fetch(file) {
            Err(Error::Network(cordon_airgap::Error::Status { status: 404, .. })) => Ok(false),
            fetched => fetched.map(|()| true),
        };
        ["config.json", "tokenizer.json", "tokenizer_config.json"].into_iter().try_for_each(fetch)?;
        if pinned.is_none() {
            found("chat_template.jinja")?;
        }
        if !found(SINGLE_FILE)? {
            fetch(SHARD_INDEX)?;
            weight_files(&folder)?.iter().try_for_each(|shard| fetch(shard))?;
        }
        if let Some(expected) = pinned {
            let weights = folder.join(SINGLE_FILE);
            let found = sha256(&weights)?;
            if found != expected {
                fs::remove_file(&weights).at(&weights)?;
                return Err(Error::HashMismatch { url: url(SINGLE_FILE), expected, found });
            }
        }
        let installed =
            self.store.import(&folder, name, repository, Quantization::default(), self.progress)?;
        fs::remove_dir_all(&folder).at(&folder)?;
        Ok(installed)
    }

    fn fetch(&self, url: &str, target: &Path, stage: &str) -> Result<()> {
        let mut shown = None;
        Ok(self.downloader.fetch(url, target, &mut |done, total| {
            if shown.is_none() {
                self.progress.start(stage, total, Unit::Bytes);
            }
            self.progress.advance(done.saturating_sub(shown.replace(done).unwrap_or(0)));
        })?)
    }
}
