//! A model that gives scripted replies, for the unit tests.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use cordon_models::{Completion, Finish, Identity, LanguageModel, Progress, Request, Result, ToolCall};
use serde_json::{Value, json};

use crate::session::{Loaded, Session};

#[derive(Clone)]
pub struct Script {
    replies: Arc<Mutex<VecDeque<Completion>>>,
    requests: Arc<Mutex<Vec<String>>>,
}

struct Scripted(Identity, Script);

impl Script {
    pub fn new(replies: impl IntoIterator<Item = Completion>) -> Self {
        Self { replies: Arc::new(Mutex::new(replies.into_iter().collect())), requests: Arc::default() }
    }

    pub fn session(&self, name: &str) -> Session<'_> {
        let identity = Identity { name: name.to_owned(), sha256: None, ran_on: "a script".to_owned() };
        let own = identity.clone();
        Session::new(
            identity,
            Box::new(move || Ok(Box::new(Scripted(own.clone(), self.clone())))),
            Loaded::default(),
        )
    }

    /// As JSON.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

impl LanguageModel for Scripted {
    fn identity(&self) -> &Identity {
        &self.0
    }

    /// Past the end of the script, every reply is empty.
    fn generate(&mut self, requests: &[Request], _: &dyn Progress) -> Result<Vec<Completion>> {
        self.1.requests.lock().unwrap().extend(requests.iter().map(|request| json!(request).to_string()));
        Ok(requests.iter().map(|_| self.1.replies.lock().unwrap().pop_front().unwrap_or_default()).collect())
    }
}

pub fn says(text: impl ToString) -> Completion {
    Completion { text: text.to_string(), finish: Finish::Stop, ..Completion::default() }
}

pub fn calls(name: &str, arguments: Value) -> Completion {
    Completion {
        tool_calls: vec![ToolCall { name: name.to_owned(), arguments: arguments.to_string() }],
        ..says("")
    }
}

/// A reply that reports a defect at each path and quote.
pub fn reports(places: &[(&str, &str)]) -> Completion {
    let finding = |&(path, quote): &(&str, &str)| json!({"path": path, "line": 1, "quote": quote, "hypothesis": "It is wrong.", "evidence": "Try 0.", "severity": "high"});
    says(json!({"findings": places.iter().map(finding).collect::<Vec<_>>()}))
}

pub fn decides(verdict: &str) -> Completion {
    says(
        json!({"counter_argument": "It may be meant.", "reason": "See above.", "verdict": verdict, "confidence": "high"}),
    )
}
