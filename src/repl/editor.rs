//! The line editor: completion as one types, code over several lines, and the history.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::PathBuf;

use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::{Hint, Hinter};
use rustyline::history::DefaultHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Context};

use super::command::{self, Command};
use crate::config::Config;
use crate::error::{At, Error, Result};
use crate::files::{self, Access};
use crate::report::{columns, printable};

/// How many requests the history keeps.
const KEPT: usize = 1000;
const MENU_ROWS: usize = 6;

pub struct Editor {
    lines: rustyline::Editor<Helper, DefaultHistory>,
    /// `None` where the settings switch the history off.
    file: Option<PathBuf>,
    /// The requests that were understood, and can hold no key.
    pub history: Vec<String>,
}

impl Editor {
    pub fn open(config: &Config) -> Result<Self> {
        let settings =
            rustyline::Config::builder().completion_type(CompletionType::List).max_history_size(KEPT);
        let lines = rustyline::Editor::with_config(settings.map_err(failed)?.build()).map_err(failed)?;
        let file = config.settings.history.enabled.then(|| config.data.join("repl-history"));
        let stored = file.as_deref().map(files::read_if_present).transpose()?.flatten().unwrap_or_default();
        let mut history: Vec<String> = String::from_utf8_lossy(&stored).lines().map(printable).collect();
        if let Some(file) = file.as_ref().filter(|_| history.len() > 2 * KEPT) {
            history.drain(..history.len() - KEPT);
            files::replace(file, (history.join("\n") + "\n").as_bytes(), Access::Owner)?;
        }
        let mut editor = Self { lines, file, history: Vec::new() };
        history.iter().for_each(|line| editor.allow_recall(line));
        Ok(Self { history, ..editor })
    }

    /// `None` at the end of input. Ctrl-C gives an empty line.
    pub fn read(&mut self, prompt: &str) -> Result<Option<String>> {
        match self.lines.readline(prompt) {
            Ok(line) => Ok(Some(line)),
            Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
            Err(ReadlineError::Eof) => Ok(None),
            Err(cause) => Err(failed(cause)),
        }
    }

    /// The answer in lower case. `None` after Ctrl-C or Ctrl-D.
    pub fn ask(&mut self, question: &str) -> Result<Option<String>> {
        match self.lines.readline(&printable(question)) {
            Err(ReadlineError::Interrupted | ReadlineError::Eof) => Ok(None),
            answer => Ok(Some(answer.map_err(failed)?.trim().to_lowercase())),
        }
    }

    pub fn confirm(&mut self, question: &str) -> Result<bool> {
        Ok(matches!(self.ask(&format!("{question} [y/N] "))?.as_deref(), Some("y" | "yes")))
    }

    /// The arrow keys bring it back, until the session ends.
    pub fn allow_recall(&mut self, line: &str) {
        // A list in memory cannot fail to take it.
        let _ = self.lines.add_history_entry(line);
    }

    /// Appended, as other sessions may be open.
    pub fn keep(&mut self, line: &str) -> Result<()> {
        self.history.push(line.to_owned());
        let Some(file) = &self.file else { return Ok(()) };
        let opened = crate::platform::private_options().create(true).append(true).open(file);
        opened.and_then(|mut own| own.write_all(format!("{line}\n").as_bytes())).at(file)
    }

    pub fn forget(&mut self) -> Result<()> {
        self.history.clear();
        self.lines.clear_history().map_err(failed)?;
        self.file.iter().try_for_each(|file| files::replace(file, b"", Access::Owner))
    }

    pub fn clear_screen(&mut self) -> Result<()> {
        self.lines.clear_screen().map_err(failed)
    }

    /// The words that can follow each command.
    pub fn set_choices(&mut self, choices: Vec<(Command, Vec<String>)>) {
        self.lines.set_helper(Some(Helper { choices, ..Helper::default() }));
    }
}

fn failed(cause: ReadlineError) -> Error {
    Error::Io { path: "the terminal".into(), source: io::Error::other(cause) }
}

#[derive(Default)]
struct Helper {
    choices: Vec<(Command, Vec<String>)>,
    files: FilenameCompleter,
}

/// The rest of the likeliest word, and beneath it the others.
struct Menu {
    shown: String,
    rest: String,
}

impl Helper {
    /// Where the word that is being typed starts, and the commands or arguments that it may become, each with a note.
    fn candidates(&self, typed: &str) -> (usize, Vec<(String, String)>) {
        let (start, all): (usize, Vec<(String, String)>) = match typed.split_once(' ') {
            _ if !typed.starts_with('/') => (0, Vec::new()),
            None => {
                (0, command::ALL.iter().map(|row| (row.name.to_owned(), row.purpose.to_owned())).collect())
            }
            Some((name, _)) => {
                let own = self.choices.iter().filter(|(command, _)| Some(*command) == Command::named(name));
                (
                    name.len() + 1,
                    own.flat_map(|(_, words)| words).map(|word| (word.clone(), String::new())).collect(),
                )
            }
        };
        let mut begun: Vec<_> =
            all.into_iter().filter(|(word, _)| word.starts_with(&typed[start..])).collect();
        begun.sort_by_key(|(word, _)| *word != typed[start..]);
        (start, begun)
    }
}

impl rustyline::Helper for Helper {}

impl Completer for Helper {
    type Candidate = Pair;

    fn complete(&self, line: &str, at: usize, _: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        let pair = |(word, _): (String, String)| Pair { display: word.clone(), replacement: word };
        let (start, mut pairs) = match self.candidates(&line[..at]) {
            (_, none) if none.is_empty() => self.files.complete_path(line, at)?,
            (start, words) => (start, words.into_iter().map(pair).collect()),
        };
        // The names of files are the audited tree's.
        pairs.retain(|pair| printable(&pair.replacement) == pair.replacement);
        Ok((start, pairs))
    }
}

impl Hinter for Helper {
    type Hint = Menu;

    fn hint(&self, line: &str, at: usize, _: &Context) -> Option<Menu> {
        let (start, words) = self.candidates(line);
        let rest = words.first().filter(|_| at == line.len())?.0[line.len() - start..].to_owned();
        let more = (words.len() > MENU_ROWS).then(|| vec![format!("and {} more", words.len() - MENU_ROWS)]);
        let rows = words.into_iter().take(MENU_ROWS).map(|(word, note)| vec![word, note]).chain(more);
        Some(Menu { shown: format!("{rest}\n{}", columns(rows, "  ").trim_end()), rest })
    }
}

impl Hint for Menu {
    fn display(&self) -> &str {
        &self.shown
    }

    fn completion(&self) -> Option<&str> {
        Some(&self.rest)
    }
}

impl Highlighter for Helper {
    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        let dim = anstyle::Style::new().dimmed();
        format!("{dim}{hint}{dim:#}").into()
    }
}

impl Validator for Helper {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        Ok(match super::route::is_unfinished(context.input()) {
            true => ValidationResult::Incomplete,
            false => ValidationResult::Valid(None),
        })
    }
}
