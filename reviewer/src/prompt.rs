//! What a model is told when it is asked for a patch.

use cordon_findings::Finding;
use cordon_models::{Constraint, Message, Prompt, Request, Role};

const INSTRUCTIONS: &str = "You repair one fault in a piece of code. Reply with the corrected code in one code block, \
                            and nothing else. Keep every statement, and change as little as you can.";

/// Room to add a guard or an arm, beyond the code as it stands.
const EXTRA_TOKENS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    StructuredText,
    Verilog,
}

impl Language {
    pub fn of(finding: &Finding) -> Option<Self> {
        match finding.rule.id.split_once('/')?.0 {
            "plc" | "plcopen" => Some(Self::StructuredText),
            "rtl" => Some(Self::Verilog),
            _ => None,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::StructuredText => "Structured Text",
            Self::Verilog => "Verilog",
        }
    }

    /// One worked example, which teaches a small model the form of the answer and of the language.
    fn example(self) -> [&'static str; 3] {
        match self {
            Self::StructuredText => [
                "Depth := SQRT(Area);",
                "`Area` may be negative. Run the statement only when `Area` is 0 or more.",
                "IF Area >= 0 THEN\n    Depth := SQRT(Area);\nEND_IF;",
            ],
            Self::Verilog => [
                "always @(posedge clk) begin\n  if (rst) full <= 1'b0;\n  else full = push;\nend",
                "`full` is assigned with both `=` and `<=`. Use `<=`.",
                "always @(posedge clk) begin\n  if (rst) full <= 1'b0;\n  else full <= push;\nend",
            ],
        }
    }
}

pub fn request(language: Language, finding: &Finding, code: &str) -> Request {
    let ask = |code: &str, fault: &str| {
        Message::new(Role::User, format!("{} code:\n```\n{code}\n```\nFault: {fault}", language.name()))
    };
    let [example, example_fault, answer] = language.example();
    let fault =
        format!("{}. {}", finding.message.trim_end_matches('.'), finding.help.as_deref().unwrap_or_default());
    let messages = vec![
        Message::new(Role::System, INSTRUCTIONS),
        ask(example, example_fault),
        Message::new(Role::Assistant, format!("```\n{answer}\n```")),
        ask(code, fault.trim_end()),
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
