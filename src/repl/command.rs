//! The slash commands.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    Help,
    Audit,
    Review,
    Dedup,
    Again,
    Findings,
    Explain,
    Fix,
    Model,
    Models,
    Url,
    Key,
    Profile,
    Mode,
    Budget,
    Cost,
    Config,
    History,
    Clear,
    Exit,
}

pub struct Described {
    pub command: Command,
    pub name: &'static str,
    pub arguments: &'static str,
    pub purpose: &'static str,
}

const fn row(
    command: Command,
    name: &'static str,
    arguments: &'static str,
    purpose: &'static str,
) -> Described {
    Described { command, name, arguments, purpose }
}

#[rustfmt::skip]
pub const ALL: [Described; 20] = [
    row(Command::Help, "/help", "", "List the commands, with examples of requests"),
    row(Command::Audit, "/audit", "[PATH]...", "Audit folders, files and archives"),
    row(Command::Review, "/review", "[REV|staged|dirty|branch]", "Report what a change introduces"),
    row(Command::Dedup, "/dedup", "[PATH]...", "Find clones and dead code"),
    row(Command::Again, "/again", "", "Repeat the last of those"),
    row(Command::Findings, "/findings", "", "List the last report's findings by number"),
    row(Command::Explain, "/explain", "N|RULE", "Show a finding, and why its rule exists"),
    row(Command::Fix, "/fix", "[N]... | undo", "Show each fix, and apply those that you accept"),
    row(Command::Model, "/model", "[NAME|FILE|endpoint|off]", "Show or choose the model"),
    row(Command::Models, "/models", "", "List the installed models, and the endpoint's"),
    row(Command::Url, "/url", "[ADDRESS|off]", "Show or change the endpoint"),
    row(Command::Key, "/key", "", "Type the endpoint's key, hidden"),
    row(Command::Profile, "/profile", "[NAME|all]", "Report on one kind of code only"),
    row(Command::Mode, "/mode", "[audit|review|dedup]", "Choose what a bare path, or `check`, does"),
    row(Command::Budget, "/budget", "[N calls] [N seconds]", "Limit the model's work on each request"),
    row(Command::Cost, "/cost", "", "Show the calls, tokens and time used so far"),
    row(Command::Config, "/config", "[KEY VALUE|save]", "Show the settings, change one, or keep the changes"),
    row(Command::History, "/history", "[clear]", "List earlier requests"),
    row(Command::Clear, "/clear", "", "Clear the screen, and forget the last report"),
    row(Command::Exit, "/exit", "", "Leave; so does Ctrl-D"),
];

impl Command {
    /// By its name, or by a beginning that no other has.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        let mut begun = ALL.iter().filter(|row| row.name.starts_with(&name));
        match name.as_str() {
            "/quit" | "/q" => Some(Self::Exit),
            "/?" | "/" => Some(Self::Help),
            _ => ALL
                .iter()
                .find(|row| row.name == name)
                .or(begun.next().filter(|_| begun.next().is_none()))
                .map(|row| row.command),
        }
    }
}

/// What is done with code when a request does not say.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Audit,
    Review,
    Dedup,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Audit => "audit",
            Self::Review => "review",
            Self::Dedup => "dedup",
        }
    }
}
