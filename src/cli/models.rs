//! `cordon models`

use std::fs::File;
use std::path::{Path, PathBuf};

use cordon_findings::decode;
use cordon_models::{
    Backend, Constraint, DeviceChoice, Embedder, Installed, Kind, Message, Progress, Prompt, Quantization,
    Request, Role, Unit, bench,
};
use cordon_reviewer::{Job, Record};
use serde_json::json;

use super::Exit;
use super::terminal::{self, Bars, Output};
use crate::audit::model::{Adviser, records};
use crate::config::{Config, parse_word};
use crate::error::{At, Error, Result};
use crate::input::read_limited;
use crate::models::Models;
use crate::report::columns;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Download and quantize a preset (starter, workstation, gpu, embedder) or a hub model `owner/model`
    Pull {
        name: String,
        #[command(flatten)]
        output: Output,
    },
    /// Install a GGUF file or a safetensors folder, with no network
    Import {
        path: PathBuf,
        /// [default: the file's or folder's own name]
        #[arg(long)]
        name: Option<String>,
        /// For a folder: Q4_K_M, Q6_K or Q8_0 [default: Q4_K_M]
        #[arg(long, value_name = "Q")]
        quantize: Option<Quantization>,
        #[command(flatten)]
        output: Output,
    },
    /// List the installed models
    List(Output),
    /// Delete an installed model
    Remove { name: String },
    /// Test which jobs a model can be trusted with, and keep the result
    Qualify(Qualify),
    /// Answer one prompt, or with an embedder, print the vector of each of its lines
    Run(Run),
    /// Time a model on this machine
    Bench(Bench),
}

#[derive(clap::Args)]
pub struct Choice {
    /// An installed model, a GGUF file or, but for `bench`, `endpoint` or `endpoint:NAME`
    #[arg(value_name = "NAME|FILE")]
    model: String,
    /// auto, cpu, cuda or metal [default: auto]
    #[arg(long, env = "CORDON_DEVICE", value_parser = parse_word::<DeviceChoice>)]
    device: Option<DeviceChoice>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Qualify {
    #[command(flatten)]
    choice: Choice,
    /// Test only these of patch, explain, triage and find
    #[arg(long = "jobs", value_name = "JOB", value_delimiter = ',', value_parser = parse_word::<Job>)]
    tested: Vec<Job>,
    /// Ask every question, even once a test can no longer be passed
    #[arg(long)]
    full: bool,
    /// Neither use nor keep the model's earlier replies, which otherwise let an interrupted test go on
    #[arg(long)]
    no_cache: bool,
}

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    choice: Choice,
    /// The prompt; `-` reads standard input
    #[arg(long, value_name = "FILE")]
    prompt_file: PathBuf,
    /// Continue the text as it stands, with no chat template
    #[arg(long)]
    raw: bool,
    /// The longest reply
    #[arg(long, value_name = "N", default_value_t = 256)]
    max_tokens: usize,
    /// Make the reply follow this JSON schema
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Bench {
    #[command(flatten)]
    choice: Choice,
    /// Prompt lengths to time, in tokens
    #[arg(long, value_name = "N", value_delimiter = ',', default_values_t = [128, 1024])]
    prompt_tokens: Vec<usize>,
    /// Tokens to decode after each prompt
    #[arg(long, value_name = "N", default_value_t = 32)]
    decode_tokens: usize,
    /// Measure the perplexity of this text, in place of speed
    #[arg(long, value_name = "FILE")]
    perplexity: Option<PathBuf>,
}

pub fn run(command: Command, config: &Config) -> Result<Exit> {
    let models = Models::new(config, None);
    match command {
        Command::Pull { name, output } => print(&models.pull(&name, &Bars)?, config, output)?,
        Command::Import { path, name, quantize, output } => {
            print(&[import(&models, &path, name, quantize)?], config, output)?
        }
        Command::List(output) => {
            let listed = models.store.list().into_iter();
            let sound = listed.filter_map(|model| model.inspect_err(|damage| terminal::warn(damage)).ok());
            print(&sound.collect::<Vec<_>>(), config, output)?;
        }
        Command::Remove { name } => models.store.remove(&name)?,
        Command::Qualify(test) => qualify(&test, Models::new(config, test.choice.device))?,
        Command::Run(run) => answer(&run, Models::new(config, run.choice.device))?,
        Command::Bench(bench) => time(&bench, Models::new(config, bench.choice.device))?,
    }
    Ok(Exit::Clean)
}

fn import(
    models: &Models,
    path: &Path,
    name: Option<String>,
    mix: Option<Quantization>,
) -> Result<Installed> {
    super::seal(models.config);
    let whole = std::path::absolute(path).at(path)?;
    if whole.is_file() && mix.is_some() {
        return Err(Error::Usage(
            "a GGUF file is installed as it is; `--quantize` is for a folder".to_owned(),
        ));
    }
    let source = whole.file_name().unwrap_or_default().to_string_lossy();
    let name = name.unwrap_or_else(|| source.trim_end_matches(".gguf").replace(' ', "-"));
    Ok(models.store.import(path, &name, &source, mix.unwrap_or_default(), &Bars)?)
}

fn print(models: &[Installed], config: &Config, output: Output) -> Result<()> {
    let record = |model: &Installed| model.sha256().and_then(|hash| records(config).of_weights(hash));
    let is_untested = |model: &&Installed| model.manifest.kind == Kind::Language && record(model).is_none();
    if let Some(Installed { name, .. }) = models.iter().find(is_untested) {
        terminal::note(&format!(
            "a model does only the jobs that it has passed a test for: run `cordon models qualify {name}`"
        ));
    }
    let with_record = |model: &Installed| {
        let mut listed = json!(model);
        listed["qualification"] = json!(record(model));
        listed
    };
    let row = |model: &Installed| {
        let manifest = &model.manifest;
        let kind = if manifest.kind == Kind::Language { "language" } else { "embedder" };
        let (size, mix) =
            (format!("{} MiB", manifest.bytes >> 20), manifest.quantization.as_deref().unwrap_or("-"));
        let jobs = match manifest.kind {
            Kind::Language => qualified_for(&record(model).unwrap_or_default()),
            Kind::Embedder => "-".to_owned(),
        };
        [&model.name, kind, &size, mix, &jobs, &manifest.source, model.sha256().unwrap_or_default()]
            .map(str::to_owned)
            .to_vec()
    };
    output.print(&json!({"models": Vec::from_iter(models.iter().map(with_record))}), || match models {
        [] => "No model is installed. Use `cordon models pull starter` or `cordon models import PATH`.\n"
            .to_owned(),
        _ => columns(models.iter().map(row), ""),
    })
}

fn qualified_for(record: &Record) -> String {
    let passed: Vec<String> = record.qualified().iter().map(Job::to_string).collect();
    match passed.as_slice() {
        [] if record.jobs.is_empty() => "not tested".to_owned(),
        [] => "qualified for no job".to_owned(),
        _ => format!("qualified for {}", passed.join(", ")),
    }
}

fn qualify(test: &Qualify, mut models: Models) -> Result<()> {
    let choice = Some(test.choice.model.as_str());
    models.prepare(choice)?;
    super::seal(models.config);
    let mut adviser = Adviser::new(models.config, &models, choice, !test.no_cache)?;
    let jobs: Vec<Job> =
        Job::ALL.into_iter().filter(|job| test.tested.is_empty() || test.tested.contains(job)).collect();
    let answers = adviser.qualify(&jobs, test.full, &Bars)?;
    let (record, model, usage) =
        (adviser.record.unwrap_or_default(), adviser.session.identity, adviser.session.usage);
    let result = json!({"model": model, "qualified": record.qualified(), "jobs": record.jobs, "usage": usage, "answers": answers});
    test.choice.output.print(&result, || {
        let scores =
            record.jobs.iter().flat_map(|(job, scores)| scores.iter().map(move |score| (job, score)));
        let scores = scores.filter(|(_, score)| score.asked > 0);
        let rows = scores.map(|(job, score)| {
            vec![
                job.to_string(),
                if score.passed() { "passed" } else { "failed" }.to_owned(),
                score.to_string(),
            ]
        });
        format!(
            "{}{} is {}\n",
            columns(rows, ""),
            crate::report::printable(&model.name),
            qualified_for(&record)
        )
    })
}

fn read_text(path: &Path) -> Result<String> {
    let bytes =
        if path == "-" { read_limited(std::io::stdin()) } else { File::open(path).and_then(read_limited) };
    Ok(decode(&bytes.at(path)?))
}

/// The installed model of this name, if it is an embedder.
fn embedder(models: &Models, name: &str) -> Result<Option<Embedder>> {
    let installed = models.store.get(name).ok().filter(|model| model.manifest.kind == Kind::Embedder);
    Ok(installed.map(|model| model.embedder(Backend::cpu())).transpose()?)
}

fn answer(run: &Run, mut models: Models) -> Result<()> {
    let choice = Some(run.choice.model.as_str());
    models.prepare(choice)?;
    super::seal(models.config);
    let text = read_text(&run.prompt_file)?;
    if let Some(embedder) = embedder(&models, &run.choice.model)? {
        let vectors = embedder.embed(&text.lines().collect::<Vec<_>>(), &())?;
        let line = |vector: &Vec<f32>| format!("{vector:?}\n");
        return run.choice.output.print(&json!({"vectors": vectors}), || vectors.iter().map(line).collect());
    }
    let prompt = if run.raw { Prompt::Raw(text) } else { Prompt::Chat(vec![Message::new(Role::User, text)]) };
    let mut request = Request::new(prompt, run.max_tokens);
    if let Some(path) = &run.schema {
        let unreadable =
            |cause: serde_json::Error| Error::Settings { path: path.clone(), cause: cause.to_string() };
        request.constraint =
            Some(Constraint::JsonSchema(serde_json::from_str(&read_text(path)?).map_err(unreadable)?));
    }
    let mut model = models.language_model(choice)?;
    Bars.start("writing", run.max_tokens as u64, Unit::Items);
    let reply = model.generate(&[request], &Bars)?.remove(0);
    let result = json!({
        "text": reply.text,
        "prompt_tokens": reply.prompt_tokens,
        "generated_tokens": reply.generated_tokens,
        "model": model.identity(),
    });
    run.choice
        .output
        .print(&result, || reply.text.lines().map(|line| crate::report::code_line(line) + "\n").collect())
}

fn time(options: &Bench, mut models: Models) -> Result<()> {
    let Choice { model: name, output, .. } = &options.choice;
    models.prepare(Some(name))?;
    super::seal(models.config);
    if let Some(embedder) = embedder(&models, name)? {
        let speed = bench::embedding(&embedder)?;
        return output.print(&speed, || {
            format!("{:.0} chunks of {} tokens a second\n", speed.chunks_per_second, speed.tokens)
        });
    }
    let mut model = models.local(name)?;
    if let Some(path) = &options.perplexity {
        let fit = bench::perplexity(&model, &read_text(path)?, &Bars)?;
        return output
            .print(&fit, || format!("perplexity {:.4} over {} tokens\n", fit.perplexity, fit.tokens.len()));
    }
    let speed = bench::language(&mut model, &options.prompt_tokens, options.decode_tokens, &Bars)?;
    output.print(&speed, || {
        let header =
            ["prompt tokens", "prefill, tokens/s", "then decode, tokens/s"].map(str::to_owned).to_vec();
        let rows = speed.prompts.iter().map(|row| {
            vec![row.prompt_tokens.to_string(), format!("{:.1}", row.prefill), format!("{:.1}", row.decode)]
        });
        let table = columns(std::iter::once(header).chain(rows), "");
        format!("{name} on {}\n{table}patch writing: {:.1} tokens/s\n", speed.ran_on, speed.patch)
    })
}
