//! Slows down the guessing of passwords.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(15 * 60);

/// The failures that a window allows: for a name from one address, for an address, and for a name. The last is the
/// highest, so that one machine cannot lock a user out of the others.
const LIMITS: [u32; 3] = [5, 25, 50];

type Key = (Option<String>, Option<IpAddr>);

#[derive(Default)]
pub struct Throttle(Mutex<HashMap<Key, (Instant, u32)>>);

impl Throttle {
    /// Counts a try as failed before it is checked, so that many at once gain nothing. The error is how long to wait.
    pub fn admit(&self, name: &str, from: IpAddr, now: Instant) -> Result<(), Duration> {
        let (mut failures, keys) = (self.failures(), keys(name, from));
        failures.retain(|_, (since, _)| now < *since + WINDOW);
        let spent = keys
            .iter()
            .zip(LIMITS)
            .filter_map(|(key, limit)| failures.get(key).filter(|tries| tries.1 >= limit));
        if let Some(since) = spent.map(|&(since, _)| since).max() {
            return Err(since + WINDOW - now);
        }
        keys.into_iter().for_each(|key| failures.entry(key).or_insert((now, 0)).1 += 1);
        Ok(())
    }

    /// For a try that was right.
    pub fn forgive(&self, name: &str, from: IpAddr) {
        let (mut failures, [own, others @ ..]) = (self.failures(), keys(name, from));
        failures.remove(&own);
        for key in others {
            failures.entry(key).and_modify(|(_, count)| *count = count.saturating_sub(1));
        }
    }

    fn failures(&self) -> MutexGuard<'_, HashMap<Key, (Instant, u32)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn keys(name: &str, from: IpAddr) -> [Key; 3] {
    let name = Some(crate::files::sha256(name.as_bytes()));
    [(name.clone(), Some(from)), (None, Some(from)), (name, None)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_limit_holds_until_its_window_ends() {
        let (throttle, now) = (Throttle::default(), Instant::now());
        let machine = |number: u8| IpAddr::from([192, 0, 2, number]);
        let admitted = |tries: &mut dyn Iterator<Item = (String, u8)>| {
            tries.filter(|(name, from)| throttle.admit(name, machine(*from), now).is_ok()).count()
        };
        assert_eq!(admitted(&mut (0..9).map(|_| ("ada".to_owned(), 1))), 5);
        assert_eq!(admitted(&mut (0..99).map(|number| (format!("guess{number}"), 2))), 25);
        assert_eq!(admitted(&mut (100..200).map(|from| ("bob".to_owned(), from))), 50);
        assert_eq!(throttle.admit("ada", machine(3), now), Ok(()));
        assert_eq!(throttle.admit("ada", machine(1), now + WINDOW / 3), Err(WINDOW * 2 / 3));
        assert_eq!(throttle.admit("ada", machine(1), now + WINDOW), Ok(()));
    }

    #[test]
    fn right_tries_are_not_counted() {
        let (throttle, from) = (Throttle::default(), IpAddr::from([192, 0, 2, 1]));
        for _ in 0..99 {
            assert_eq!(throttle.admit("ada", from, Instant::now()), Ok(()));
            throttle.forgive("ada", from);
        }
    }
}
