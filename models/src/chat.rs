//! Lays messages out with the template that came in the model file.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind, context};

use crate::error::Result;
use crate::language_model::Message;
use crate::tokenizer::Tokenizer;

/// Template steps allowed: the template is someone else's code.
const FUEL: u64 = 1_000_000;

/// For a file that has no template.
const CHATML: &str = "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n\
                      {% endfor %}<|im_start|>assistant\n{{ '' }}";

/// The tokens of a conversation, ending where the assistant's reply begins.
pub fn encode(template: Option<&str>, tokenizer: &Tokenizer, messages: &[Message]) -> Result<Vec<u32>> {
    let plain = |message: &Message| Message::new(message.role, tokenizer.escape(&message.content));
    let messages: Vec<Message> = messages.iter().map(plain).collect();
    let (bos_token, eos_token) = tokenizer.edge_names();
    tokenizer.encode(&render(template.unwrap_or(CHATML), &messages, bos_token, eos_token)?)
}

fn render(template: &str, messages: &[Message], bos_token: &str, eos_token: &str) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_fuel(Some(FUEL));
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_function("raise_exception", |message: String| -> Result<(), _> {
        Err(minijinja::Error::new(ErrorKind::InvalidOperation, message))
    });
    let messages = minijinja::Value::from(Serde(messages));
    let values =
        context! { messages, bos_token, eos_token, add_generation_prompt => true, enable_thinking => false };
    Ok(environment.render_str(template, values)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Role;

    #[test]
    fn a_message_is_never_run_as_a_template() {
        let text = render(CHATML, &[Message::new(Role::User, "{{ 6 * 7 }}")], "", "").unwrap();
        assert_eq!(text, "<|im_start|>user\n{{ 6 * 7 }}<|im_end|>\n<|im_start|>assistant\n");
    }

    #[test]
    fn an_endless_template_is_stopped() {
        let endless = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}";
        assert!(render(endless, &[], "", "").unwrap_err().to_string().contains("fuel"));
    }
}
