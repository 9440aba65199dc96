//! Logging in and out, and the one-time links that set a password.

use std::net::{IpAddr, SocketAddr};
use std::time::Instant;

use axum::Form;
use axum::extract::{ConnectInfo, FromRequestParts, Path, Query, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use serde::Deserialize;
use serde_json::json;

use super::{guard, render};
use crate::server::app::Shared;
use crate::server::failure::{Answer, Failure};
use crate::store::shared::{EventScope, check_name};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Entry {
    name: String,
    pub password: String,
    /// A new password, typed once more.
    pub again: String,
    /// The password that a new one replaces.
    pub current: String,
    next: String,
}

impl Entry {
    fn name(&self) -> String {
        self.name.trim().to_lowercase()
    }
}

/// Where a request comes from.
pub struct Peer(IpAddr);

impl FromRequestParts<Shared> for Peer {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Result<Self, StatusCode> {
        // Only the last entry is the proxy's own word.
        let forwarded =
            parts.headers.get_all("x-forwarded-for").iter().next_back().filter(|_| app.settings.behind_proxy);
        let forwarded =
            forwarded.and_then(|list| list.to_str().ok()?.rsplit(',').next()?.trim().parse().ok());
        let direct = parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip());
        forwarded.or(direct).map(Self).ok_or(StatusCode::BAD_REQUEST)
    }
}

pub async fn form(State(app): State<Shared>, Query(entry): Query<Entry>) -> Answer<Response> {
    render(app, "login.html", json!({"next": entry.next})).await
}

pub async fn log_in(State(app): State<Shared>, peer: Peer, Form(entry): Form<Entry>) -> Answer<Response> {
    let name = entry.name();
    if let Err(Failure { status, message, .. }) = check_password(app, &name, entry.password, &peer).await {
        let context = json!({"next": entry.next, "name": name, "problem": message});
        return Ok((status, render(app, "login.html", context).await?).into_response());
    }
    let secret = app.store(move |store| {
        store.log(&name, EventScope::Site, "logged in", &format!("from {}", peer.0))?;
        store.start_session(&name)
    });
    Ok(with_session(app, secret.await?, own_page(&entry.next)))
}

pub async fn check_password(app: Shared, name: &str, password: String, &Peer(from): &Peer) -> Answer<()> {
    let refusal = |status, message: String| {
        app.metrics.failed_logins.inc();
        Failure::new(status, message)
    };
    app.throttle.admit(name, from, Instant::now()).map_err(|wait| {
        let minutes = wait.as_secs().div_ceil(60);
        refusal(StatusCode::TOO_MANY_REQUESTS, format!("too many tries have failed; wait {minutes} minutes"))
    })?;
    let user = name.to_owned();
    let stored =
        app.store(move |store| check_name(&user).map_or(Ok(None), |()| store.password_hash(&user))).await?;
    if !app.passwords.verify(password, stored).await? {
        (app.log)(&format!("a log-in from {from} failed"));
        return Err(refusal(StatusCode::UNAUTHORIZED, "the name or the password is wrong".to_owned()));
    }
    app.throttle.forgive(name, from);
    Ok(())
}

pub async fn log_out(State(app): State<Shared>, headers: HeaderMap) -> Answer<Response> {
    let secret = guard::session_secret(app, &headers);
    app.store(move |store| store.end_session(&secret)).await?;
    let cookies = CookieJar::from_headers(&headers).remove(guard::cookie(app, String::new()));
    Ok((cookies, Redirect::to("/login")).into_response())
}

/// Showing it does not use the link up, so a chat program's preview does no harm.
pub async fn welcome(State(app): State<Shared>, Path(secret): Path<String>) -> Answer<Response> {
    let owner = app.store(move |store| store.link_owner(&secret)).await?;
    render(app, "welcome.html", json!({"owner": owner})).await
}

pub async fn follow_link(
    State(app): State<Shared>,
    Path(secret): Path<String>,
    Form(entry): Form<Entry>,
) -> Answer<Response> {
    let (link, name) = (secret.clone(), entry.name());
    app.store(move |store| store.link_owner(&link)).await?;
    let hash = app.passwords.hash(entry.password, &entry.again).await?;
    Ok(with_session(app, app.store(move |store| store.follow_link(&secret, &name, &hash)).await?, "/"))
}

pub fn with_session(app: Shared, secret: String, next: &str) -> Response {
    (CookieJar::new().add(guard::cookie(app, secret)), Redirect::to(next)).into_response()
}

/// A link to the log-in page must not be able to lead on to another site.
fn own_page(next: &str) -> &str {
    let is_plain = next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && next.starts_with('/') && !next.starts_with("//") { next } else { "/" }
}

#[test]
fn only_our_own_pages_follow_a_log_in() {
    assert_eq!(own_page("/projects/a/findings?text=x"), "/projects/a/findings?text=x");
    for elsewhere in ["", "//other.example", "/\\other.example", "https://other.example", "/\t/other.example"]
    {
        assert_eq!(own_page(elsewhere), "/");
    }
}
