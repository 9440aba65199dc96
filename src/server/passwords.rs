//! Argon2id with the library's defaults: 19 MiB and two passes.

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use axum::http::StatusCode;
use tokio::sync::Semaphore;

use super::app::blocking;
use super::failure::{Answer, Failure};
use crate::error::Error;

const SHORTEST: usize = 12;

/// Bounds the memory and the cores that strangers can keep busy.
const AT_ONCE: usize = 2;

pub struct Passwords(Semaphore);

impl Passwords {
    pub fn new() -> Self {
        Self(Semaphore::new(AT_ONCE))
    }

    /// Of a new password, which was typed twice.
    pub async fn hash(&'static self, password: String, again: &str) -> Answer<String> {
        if password.chars().count() < SHORTEST {
            return Err(Error::Usage(format!("a password needs {SHORTEST} characters or more")).into());
        } else if password != again {
            return Err(Error::Usage("the two passwords differ".to_owned()).into());
        }
        self.in_turn(move || hash(&password)).await
    }

    /// It takes as long for a user who does not exist.
    pub async fn verify(&'static self, password: String, stored: Option<String>) -> Answer<bool> {
        self.in_turn(move || match stored.as_deref().map(PasswordHash::new) {
            Some(Ok(stored)) => Ok(Argon2::default().verify_password(password.as_bytes(), &stored).is_ok()),
            _ => hash(&password).map(|_| false),
        })
        .await
    }

    async fn in_turn<T: Send + 'static>(
        &'static self,
        work: impl FnOnce() -> Answer<T> + Send + 'static,
    ) -> Answer<T> {
        // The work goes on when a client hangs up, so the turn goes with the work.
        let turn = self.0.acquire().await;
        blocking(move || (work(), drop(turn)).0).await
    }
}

fn hash(password: &str) -> Answer<String> {
    let hashed = Argon2::default().hash_password(password.as_bytes());
    Ok(hashed.map_err(|cause| Failure::internal(StatusCode::INTERNAL_SERVER_ERROR, cause))?.to_string())
}
