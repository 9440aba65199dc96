//! `[[mcp.servers]]` in the user's settings.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

const DEFAULT_TIMEOUT_SECONDS: u64 = 30;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// A list, so that a policy's takes the place of the user's, and is not merged with it.
    pub servers: Vec<ServerSettings>,
}

/// It names the variables that hold secrets, and holds none itself.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServerSettings {
    pub name: String,
    /// Of its read-only tools, only these.
    pub tools: Option<Vec<String>>,
    /// For connecting, and for each call.
    pub timeout_seconds: Option<u64>,

    /// The program and its arguments. No shell reads them.
    #[serde(default)]
    pub command: Vec<String>,
    /// The only variables that the program is given.
    #[serde(default)]
    pub env: Vec<String>,
    /// Start the program outside the seal.
    #[serde(default)]
    pub network: bool,

    pub url: Option<String>,
    /// The variable that holds its key.
    pub key_variable: Option<String>,
    /// The header for the key, if it is no bearer token.
    pub key_header: Option<String>,
    pub ca_file: Option<PathBuf>,
    #[serde(default)]
    pub allow_public: bool,
}

impl ServerSettings {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS))
    }

    /// `earlier` are the servers listed before it.
    pub fn check(&self, earlier: &[Self]) -> Result<(), &'static str> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
        if self.name.is_empty() || !self.name.chars().all(is_plain) {
            Err("a server's name has only letters, digits, `-` and `_`")
        } else if earlier.iter().any(|other| other.name == self.name) {
            Err("another server has its name")
        } else if self.command.is_empty() == self.url.is_none() {
            Err("it needs either `command` or `url`")
        } else if self.env.iter().any(|name| name.contains('=')) {
            Err("`env` lists the names of variables, and not their values")
        } else {
            Ok(())
        }
    }
}
