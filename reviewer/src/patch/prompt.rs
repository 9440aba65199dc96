//! What a model is told when it is asked for a patch.

use cordon_findings::{Finding, Source};
use cordon_languages::Profile;
use cordon_models::{Constraint, Message, Prompt, Request, Role};

use super::Task;
use crate::conversation::fenced;

const INSTRUCTIONS: &str = "You repair one fault in a piece of code. Reply with the corrected code in one code block, \
                            and nothing else. Keep every statement, and change as little as you can.";

/// Room to add a guard or an arm, beyond the code as it stands.
const EXTRA_TOKENS: usize = 48;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    StructuredText,
    Verilog,
    /// By the name of its profile.
    Software(&'static str),
}

impl Language {
    /// `None` for a finding that is not about code, such as one about a device's settings.
    pub fn of(finding: &Finding, source: &Source) -> Option<Self> {
        match finding.rule.id.split_once('/')?.0 {
            "plc" | "plcopen" => Some(Self::StructuredText),
            "rtl" => Some(Self::Verilog),
            _ => Profile::of(source)
                .filter(|profile| profile.is_parsed())
                .map(|profile| Self::Software(profile.name)),
        }
    }

    pub fn key(self) -> &'static str {
        match self {
            Self::StructuredText => "st",
            Self::Verilog => "verilog",
            Self::Software(name) => name,
        }
    }

    pub fn name_of(key: &str) -> &str {
        match key {
            "st" => "Structured Text",
            "verilog" => "Verilog",
            other => other,
        }
    }
}

pub fn request(task: &Task, code: &str) -> Request {
    let Task { finding, language, example, .. } = task;
    let ask = |language: &str, code: &str, fault: &str| {
        Message::new(Role::User, format!("{language} code:\n{}Fault: {fault}", fenced(code)))
    };
    let fault =
        format!("{}. {}", finding.message.trim_end_matches('.'), finding.help.as_deref().unwrap_or_default());
    let messages = vec![
        Message::new(Role::System, INSTRUCTIONS),
        ask(example.language_name(), &example.code.before(), &example.fault),
        Message::new(Role::Assistant, fenced(&example.code.after()).trim_end()),
        ask(Language::name_of(language.key()), code, fault.trim_end()),
    ];
    Request {
        // Verilog's macros have single backticks.
        constraint: Some(Constraint::Regex(r"```\n([^`]|`[^`])+\n```".to_owned())),
        ..Request::new(Prompt::Chat(messages), code.len() / 2 + EXTRA_TOKENS)
    }
}

/// The first whole code block of a reply. An endpoint's model is not held to the form, and may say more.
pub fn code_in(reply: &str) -> Option<&str> {
    let (_, code) = reply.split_once("```")?.1.split_once('\n')?;
    Some(code.split_once("```")?.0)
}
