//! `cordon skills` and `cordon personas`

use std::path::PathBuf;

use cordon_reviewer::{Persona, Skill};
use serde_json::json;

use super::Exit;
use super::terminal::{self, Output};
use crate::audit::model::{personas_folder, skills_folder};
use crate::config::Config;
use crate::error::{At, Error, Result};
use crate::report::{code_line, columns};

#[derive(clap::Subcommand)]
pub enum Skills {
    /// List your skills and the project's
    List(Project),
    /// Print a skill
    Show {
        name: String,
        #[command(flatten)]
        project: Project,
    },
}

#[derive(clap::Args)]
pub struct Project {
    /// The project's folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    project: PathBuf,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
pub enum Personas {
    /// List the built-in personas and your own
    List(Output),
    /// Print a persona
    Show {
        name: String,
        #[command(flatten)]
        output: Output,
    },
}

pub fn skills(command: Skills, config: &Config) -> Result<Exit> {
    super::seal(config);
    let (Skills::List(Project { project, output })
    | Skills::Show { project: Project { project, output }, .. }) = &command;
    let folder = skills_folder(config);
    let (skills, errors) = Skill::all(&folder, &project.canonicalize().at(project)?);
    errors.iter().for_each(|error| terminal::warn(error));
    let row = |skill: &Skill| {
        vec![
            skill.name.clone(),
            activation(skill),
            skill.path.display().to_string(),
            skill.description.clone(),
        ]
    };
    match &command {
        Skills::List(_) => output.print(&json!({"skills": skills}), || match skills.is_empty() {
            true => format!(
                "There is no skill. Put NAME/SKILL.md in {} or in the project's .cordon/skills.\n",
                folder.display()
            ),
            false => columns(skills.iter().map(row), ""),
        })?,
        Skills::Show { name, .. } => {
            let unknown =
                || Error::Usage(format!("no skill is named `{name}`; `cordon skills list` shows them"));
            let skill = skills.iter().find(|skill| skill.is_named(name)).ok_or_else(unknown)?;
            output.print(skill, || page(row(skill), &skill.instructions))?;
        }
    }
    Ok(Exit::Clean)
}

pub fn personas(command: Personas, config: &Config) -> Result<Exit> {
    super::seal(config);
    let folder = personas_folder(config);
    let row = |persona: &Persona| {
        let origin = persona.path.as_ref().map_or("built in".to_owned(), |path| path.display().to_string());
        vec![persona.name.clone(), origin, persona.description.clone()]
    };
    match command {
        Personas::List(output) => {
            let read = Persona::all(&folder).into_iter();
            let personas: Vec<_> =
                read.filter_map(|one| one.inspect_err(|error| terminal::warn(error)).ok()).collect();
            output.print(&json!({"personas": personas}), || columns(personas.iter().map(row), ""))?;
        }
        Personas::Show { name, output } => {
            let persona = Persona::named(&name, &folder).map_err(|cause| Error::Usage(cause.to_string()))?;
            output.print(&persona, || page(row(&persona), &persona.instructions))?;
        }
    }
    Ok(Exit::Clean)
}

fn activation(skill: &Skill) -> String {
    let kinds = [("extension", &skill.extensions), ("import", &skill.imports), ("file", &skill.files)];
    let given = kinds.into_iter().filter(|(_, values)| !values.is_empty());
    let said: Vec<String> = given.map(|(kind, values)| format!("{kind} {}", values.join(", "))).collect();
    if said.is_empty() { "on demand".to_owned() } else { said.join("; ") }
}

fn page(heading: Vec<String>, text: &str) -> String {
    columns([heading], "") + "\n" + &text.lines().map(|line| code_line(line) + "\n").collect::<String>()
}
