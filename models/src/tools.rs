//! Tool calls for a model that runs in-process. Many chat templates know no tools, so they are described in plain
//! messages, and a grammar makes the reply one well-formed call.

use serde_json::{Value, json};

use crate::language_model::{Constraint, Message, Role, Tool, ToolCall};

/// The conversation with no tool role and no calls, and the tools described at the end of its first message.
pub fn as_plain_chat(messages: &[Message], tools: &[Tool]) -> Vec<Message> {
    let plain = |message: &Message| match message.role {
        Role::Tool => Message::new(Role::User, format!("Tool result:\n{}", message.content)),
        role => {
            let calls = message.tool_calls.iter();
            let calls: String = calls
                .map(|call| format!(r#"{{"name": "{}", "arguments": {}}}"#, call.name, call.arguments))
                .collect();
            Message::new(role, format!("{}{calls}", message.content))
        }
    };
    let mut chat: Vec<Message> = Vec::new();
    for message in messages.iter().map(plain) {
        // Some templates refuse two turns in a row from one side.
        match chat.last_mut().filter(|last| last.role == message.role) {
            Some(last) => last.content += &format!("\n\n{}", message.content),
            None => chat.push(message),
        }
    }
    if let Some(first) = chat.first_mut().filter(|_| !tools.is_empty()) {
        first.content += "\n\nCall a tool by answering {\"name\": ..., \"arguments\": {...}}. The tools:";
        for Tool { name, description, parameters } in tools {
            let names = parameters["properties"].as_object().into_iter().flat_map(|fields| fields.keys());
            let names: Vec<&str> = names.map(String::as_str).collect();
            first.content += &format!("\n{name}({}): {description}", names.join(", "));
        }
    }
    chat
}

/// Allows one call of one of the tools, and nothing else.
pub fn one_call(tools: &[Tool]) -> Constraint {
    let call = |tool: &Tool| {
        json!({
            "type": "object",
            "properties": {"name": {"const": tool.name}, "arguments": tool.parameters},
            "required": ["name", "arguments"],
            "additionalProperties": false,
        })
    };
    Constraint::JsonSchema(json!({"anyOf": tools.iter().map(call).collect::<Vec<_>>()}))
}

/// `None` for a reply that was cut short.
pub fn call_in(reply: &str) -> Option<ToolCall> {
    let call: Value = serde_json::from_str(reply).ok()?;
    Some(ToolCall { name: call["name"].as_str()?.to_owned(), arguments: call["arguments"].to_string() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_and_results_become_alternating_plain_turns() {
        let parameters = json!({"type": "object", "properties": {"path": {"type": "string"}}});
        let tools = [Tool { name: "read".into(), description: "shows a file".into(), parameters }];
        let call = ToolCall { name: "read".into(), arguments: r#"{"path":"a.st"}"#.into() };
        let messages = [
            Message::new(Role::User, "Review."),
            Message::calling(call.clone()),
            Message::new(Role::Tool, "x := 1;"),
            Message::new(Role::User, "Conclude."),
        ];
        let chat = as_plain_chat(&messages, &tools);
        assert_eq!(
            Vec::from_iter(chat.iter().map(|turn| turn.role)),
            [Role::User, Role::Assistant, Role::User]
        );
        assert!(chat[0].content.ends_with("read(path): shows a file"));
        assert_eq!(call_in(&chat[1].content), Some(call));
        assert_eq!(chat[2].content, "Tool result:\nx := 1;\n\nConclude.");
    }
}
