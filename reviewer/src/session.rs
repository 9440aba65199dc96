//! One model's part in a run: its budget, its cache and what it used. The model is loaded by the first request that
//! the cache cannot answer.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use cordon_models::{Completion, Error, Identity, LanguageModel, Request};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::cache::Cache;

pub type Opener<'a> = Box<dyn Fn() -> Result<Box<dyn LanguageModel>, Error> + 'a>;

/// Holds the model that was used last. Sessions that share one need the memory of their largest model only, and a
/// later session finds its model loaded.
#[derive(Clone, Default)]
pub struct Loaded(Arc<Mutex<Option<Box<dyn LanguageModel>>>>);

pub struct Session<'a> {
    pub identity: Identity,
    pub budget: Budget,
    pub cache: Option<Cache>,
    pub usage: Usage,
    open: Opener<'a>,
    loaded: Loaded,
}

/// A call that has begun is finished, so the time may be overrun by one call.
#[derive(Debug, Clone, Copy, Default)]
pub struct Budget {
    /// Cached calls count too, so that a second run gives the same report.
    pub calls: Option<usize>,
    pub time: Option<Duration>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub calls: usize,
    pub cached_calls: usize,
    /// This and what follows are of the calls that the cache did not answer.
    pub prompt_tokens: usize,
    pub generated_tokens: usize,
    pub seconds: f64,
}

/// Why a question got no answer.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error("the budget of {0} calls was spent (`--max-calls`)")]
    Calls(usize),
    #[error("the budget of {} seconds was spent (`--max-seconds`)", .0.as_secs())]
    Time(Duration),
    #[error("the model's reply was not in the form that was asked for")]
    Unusable,
    #[error("it does not fit in the model's context")]
    TooLong,
    #[error("a line is too long to show to a model")]
    LongLine,
    #[error("the guidelines could not be searched: {0}")]
    Guidelines(cordon_guidelines::Error),
    #[error("the model failed: {0}")]
    Failed(Error),
}

impl Halt {
    /// Whether any further question would end the same way.
    pub fn is_final(&self) -> bool {
        matches!(self, Halt::Calls(_) | Halt::Time(_) | Halt::Failed(_))
    }
}

/// `None` in place of a halt that concerns one question only.
pub fn answered<T>(result: Result<T, Halt>) -> Result<Option<T>, Halt> {
    match result {
        Err(halt) if !halt.is_final() => Ok(None),
        other => other.map(Some),
    }
}

/// What a model's record and replies are filed under: the hash of its weights, or else of its address and name.
pub fn key_of(identity: &Identity) -> String {
    let remote = || hex::encode(Sha256::digest(format!("{}\0{}", identity.ran_on, identity.name)));
    identity.sha256.clone().unwrap_or_else(remote)
}

impl<'a> Session<'a> {
    pub fn new(identity: Identity, open: Opener<'a>, loaded: Loaded) -> Self {
        Self { identity, budget: Budget::default(), cache: None, usage: Usage::default(), open, loaded }
    }

    /// One call. Its requests share the work on a common beginning.
    pub fn ask(&mut self, requests: &[Request]) -> Result<Vec<Completion>, Halt> {
        if let Some(calls) = self.budget.calls.filter(|&calls| self.usage.calls >= calls) {
            return Err(Halt::Calls(calls));
        }
        if let Some(time) = self.budget.time.filter(|time| self.usage.seconds >= time.as_secs_f64()) {
            return Err(Halt::Time(time));
        }
        self.usage.calls += 1;
        let key = key_of(&self.identity);
        if let Some(replies) = self.cache.as_ref().and_then(|cache| cache.get(&key, requests)) {
            self.usage.cached_calls += 1;
            return Ok(replies);
        }
        let mut loaded = self.loaded.0.lock().unwrap_or_else(PoisonError::into_inner);
        loaded.take_if(|model| *model.identity() != self.identity);
        let model = match &mut *loaded {
            Some(model) => model,
            unloaded => unloaded.insert((self.open)().map_err(Halt::Failed)?),
        };
        let started = Instant::now();
        let replies = model.generate(requests, &());
        self.usage.seconds += started.elapsed().as_secs_f64();
        let replies =
            replies.map_err(|error| if error.is_too_long() { Halt::TooLong } else { Halt::Failed(error) })?;
        for reply in &replies {
            self.usage.prompt_tokens += reply.prompt_tokens;
            self.usage.generated_tokens += reply.generated_tokens;
        }
        if let Some(cache) = &self.cache {
            cache.put(&key, requests, &replies);
        }
        Ok(replies)
    }
}

#[cfg(test)]
mod tests {
    use cordon_models::Prompt;

    use super::*;
    use crate::testing::{Script, says};

    fn question(text: &str) -> [Request; 1] {
        [Request::new(Prompt::Raw(text.to_owned()), 8)]
    }

    #[test]
    fn a_reply_is_reused_for_the_same_model_and_prompt_only() {
        let folder = tempfile::tempdir().unwrap();
        let script = Script::new([says("one"), says("two"), says("three")]);
        let ask = |model: &str, text: &str| {
            let mut session = script.session(model);
            session.cache = Some(Cache::open(folder.path().to_owned()));
            let text = session.ask(&question(text)).unwrap().remove(0).text;
            (text, session.loaded.0.lock().unwrap().is_some())
        };
        assert_eq!(ask("a", "first"), ("one".to_owned(), true));
        assert_eq!(ask("a", "first"), ("one".to_owned(), false));
        assert_eq!(ask("a", "second").0, "two");
        assert_eq!(ask("b", "first").0, "three");
    }

    #[test]
    fn a_spent_budget_stops_the_next_call() {
        let script = Script::new([says("one")]);
        let mut session = script.session("a");
        session.budget.calls = Some(1);
        assert!(session.ask(&question("first")).is_ok());
        assert!(matches!(session.ask(&question("second")), Err(Halt::Calls(1))));
        session.budget = Budget { calls: None, time: Some(Duration::ZERO) };
        assert!(matches!(session.ask(&question("second")), Err(Halt::Time(_))));
    }
}
