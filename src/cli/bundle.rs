//! `cordon bundle`

use std::io::Write;
use std::path::{Path, PathBuf};

use cordon_airgap::bundle::Manifest;
use cordon_airgap::{PublicKey, SecretKey};
use serde_json::json;

use super::Exit;
use super::terminal::{self, Bars, Output};
use crate::bundle::{self, Contents};
use crate::config::{Config, Places};
use crate::error::{At, Error, Result};
use crate::files::{self, Access};
use crate::models::Models;
use crate::platform;
use crate::report::printable;

const PASSWORD_VARIABLE: &str = "CORDON_KEY_PASSWORD";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a minisign key pair
    Keygen {
        /// Writes NAME.key and NAME.pub
        #[arg(default_value = "cordon")]
        name: PathBuf,
        /// Leave the secret key unencrypted
        #[arg(long)]
        no_password: bool,
        #[command(flatten)]
        output: Output,
    },
    /// Write this program, with models and packs, as one signed archive
    Create(Box<Create>),
    /// Check every byte of a bundle
    Verify(Given),
    /// Check a bundle, and install it for this user
    Install {
        #[command(flatten)]
        given: Given,
        /// Where the program goes [default: ~/.local/bin, or bin in CORDON_HOME]
        #[arg(long, value_name = "DIR")]
        bin_dir: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
pub struct Create {
    /// The archive to write
    #[arg(short = 'o', long = "output", value_name = "FILE", default_value = "cordon-bundle.tar")]
    archive: PathBuf,
    /// The secret key to sign with
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// An installed model, or a preset or hub name to pull first
    #[arg(long = "model", value_name = "NAME")]
    models: Vec<String>,
    /// Guideline documents, as files or folders
    #[arg(long, value_name = "PATH")]
    guidelines: Vec<PathBuf>,
    /// The site's YAML rules
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
    /// A skill's folder, or a folder of them
    #[arg(long, value_name = "DIR")]
    skills: Vec<PathBuf>,
    /// Personas, as Markdown files
    #[arg(long, value_name = "PATH")]
    personas: Vec<PathBuf>,
    /// CSAF advisories
    #[arg(long, value_name = "PATH")]
    advisories: Vec<PathBuf>,
    /// Further licence texts, such as a model's
    #[arg(long, value_name = "PATH")]
    licences: Vec<PathBuf>,
    /// Another build of this release, such as one for Windows or with CUDA [default: this program]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Cut it into parts of at most this size: fat32, dvd, cd, or such as 2G
    #[arg(long, value_name = "SIZE", value_parser = bundle::parse_size, num_args = 0..=1, default_missing_value = "dvd")]
    split: Option<u64>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Given {
    /// The archive, or its first part
    #[arg(value_name = "BUNDLE")]
    archive: PathBuf,
    /// The public key that you were given apart from the bundle: its file, or its one line
    #[arg(long, visible_alias = "public-key", value_name = "FILE|KEY")]
    key: String,
    #[command(flatten)]
    output: Output,
}

pub fn run(command: Command, config: &Config, places: &Places) -> Result<Exit> {
    match command {
        Command::Keygen { name, no_password, output } => keygen(&name, no_password, output)?,
        Command::Create(arguments) => create(*arguments, config)?,
        Command::Verify(given) => {
            let _ = cordon_airgap::seal();
            let manifest = bundle::verify(&given.archive, &public_key(&given.key)?, None, &Bars)?;
            given.output.print(&json!({"verified": true, "manifest": manifest}), || {
                format!("Every byte is as it was signed: {}.\n", described(&manifest))
            })?;
        }
        Command::Install { given, bin_dir } => {
            let (programs, key) =
                (bin_dir.unwrap_or_else(|| places.programs.clone()), public_key(&given.key)?);
            super::seal_with(config, [files::nearest_existing(&programs)]);
            let installed = bundle::install(&given.archive, &key, &programs, config, &Bars)?;
            installed.problems.iter().for_each(|problem| terminal::warn(problem));
            given.output.print(&installed, || {
                let program = printable(&installed.program.to_string_lossy());
                format!(
                    "Installed {}.\nThe program is {program}; `cordon doctor` tests it.\n",
                    described(&installed.manifest)
                )
            })?;
            return Ok(Exit::of(false, installed.problems.is_empty()));
        }
    }
    Ok(Exit::Clean)
}

/// From its one line, or from the file of that name.
pub fn public_key(given: &str) -> Result<PublicKey> {
    PublicKey::parse(given).or_else(|_| {
        let text = cordon_findings::decode(&std::fs::read(given).at(given)?);
        PublicKey::parse(&text)
            .map_err(|cause| Error::Settings { path: given.into(), cause: cause.to_string() })
    })
}

fn described(manifest: &Manifest) -> String {
    let size = indicatif::HumanBytes(manifest.files.iter().map(|member| member.bytes).sum());
    printable(&format!(
        "Cordon {}, bundled {}, {} files, {size}",
        manifest.version,
        manifest.created,
        manifest.files.len()
    ))
}

/// Reads a secret key, with its password from the variable or the terminal.
pub fn unlock(key: &Path) -> Result<SecretKey> {
    SecretKey::read(key, || password(false, "this key has a password"))
}

fn password(is_new: bool, why: &str) -> Result<String> {
    if let Some(given) = std::env::var(PASSWORD_VARIABLE).ok().filter(|given| !given.is_empty()) {
        return Ok(given);
    }
    if !terminal::is_interactive() {
        return Err(Error::Usage(format!(
            "{why}, and there is no terminal to ask on; set {PASSWORD_VARIABLE}"
        )));
    }
    let typed = terminal::ask_secret("Password for the key: ")?;
    if typed.is_empty() || (is_new && terminal::ask_secret("Once more: ")? != typed) {
        return Err(Error::Usage("the password was empty, or the two differed".to_owned()));
    }
    Ok(typed)
}

fn keygen(name: &Path, no_password: bool, output: Output) -> Result<()> {
    let [secret, public] = ["key", "pub"].map(|suffix| name.with_added_extension(suffix));
    if let Some(taken) = [&secret, &public].into_iter().find(|path| path.exists()) {
        return Err(Error::Usage(format!("{} exists already, and a key is never replaced", taken.display())));
    }
    let password = (!no_password)
        .then(|| password(true, "a key gets a password unless you pass `--no-password`"))
        .transpose()?;
    let key = cordon_airgap::generate_key(password)?;
    let mut file = platform::private_options().create_new(true).open(&secret).at(&secret)?;
    file.write_all(key.secret.as_bytes()).and_then(|()| file.sync_all()).at(&secret)?;
    files::replace(&public, key.public.as_bytes(), Access::Everyone)?;
    output.print(&json!({"secret_key": secret, "public_key": public, "key": key.base64}), || {
        let (secret, public) = (secret.display(), public.display());
        format!("Keep {secret} on this side of the gap.\nGive {public}, or this line, to the other side by another route than the bundle:\n{}\n", key.base64)
    })
}

fn create(arguments: Create, config: &Config) -> Result<()> {
    let Create {
        archive,
        key,
        models: names,
        guidelines,
        rules,
        skills,
        personas,
        advisories,
        licences,
        binary,
        split,
        output,
    } = arguments;
    let (key, store, mut models) = (unlock(&key)?, Models::new(config, None), Vec::new());
    for name in &names {
        // A preset may stand for several models, of which one has its name.
        let is_preset = cordon_models::PRESETS.iter().any(|preset| preset.name == name);
        models.extend(if is_preset || name.contains('/') {
            store.pull(name, &Bars)?
        } else {
            vec![store.store.get(name)?]
        });
    }
    models.sort_by(|a, b| a.name.cmp(&b.name));
    models.dedup_by(|a, b| a.name == b.name);
    super::seal_with(config, [files::folder_of(&archive).to_owned()]);
    let program = binary.map_or_else(|| std::env::current_exe().at("this program"), Ok)?;
    let records = crate::audit::model::records(config);
    let qualifications = models
        .iter()
        .filter_map(|model| Some(records.file(model.sha256()?)))
        .filter(|file| file.exists())
        .collect();
    let contents = Contents {
        program,
        models,
        qualifications,
        guidelines,
        rules,
        skills,
        personas,
        advisories,
        licences,
    };
    let created = bundle::create(&contents, &key, &archive, split, &Bars)?;
    output.print(&created, || {
        let files = created
            .parts
            .iter()
            .chain([&created.signature])
            .map(|path| format!("  {}\n", printable(&path.to_string_lossy())));
        format!("Wrote {}:\n{}", described(&created.manifest), files.collect::<String>())
    })
}
