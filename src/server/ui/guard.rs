//! Sessions, and the two defences against requests that another site has forged.

use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, Multipart, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use axum_extra::extract::cookie::{Cookie, SameSite};
use subtle::ConstantTimeEq;

use crate::server::access::Known;
use crate::server::app::{Shared, Upload};
use crate::server::failure::{Answer, Failure};

pub const MAX_FORM_BYTES: usize = 64 << 10;

/// With the prefix, a browser takes the cookie from no other host of the site's domain.
fn cookie_name(app: Shared) -> &'static str {
    if app.is_secure() { "__Host-cordon" } else { "cordon" }
}

pub fn cookie(app: Shared, secret: String) -> Cookie<'static> {
    let cookie = Cookie::build((cookie_name(app), secret)).path("/").http_only(true);
    cookie.same_site(SameSite::Lax).secure(app.is_secure()).build()
}

pub fn session_secret(app: Shared, headers: &HeaderMap) -> String {
    CookieJar::from_headers(headers)
        .get(cookie_name(app))
        .map(|cookie| cookie.value().to_owned())
        .unwrap_or_default()
}

/// A browser says where a form came from. This also covers the forms that come before any session.
pub async fn refuse_other_sites(request: Request, next: Next) -> Answer<Response> {
    if !request.method().is_safe() && !is_from_own_page(request.headers()) {
        return Err(Failure::new(StatusCode::FORBIDDEN, "this form was sent from another site"));
    }
    Ok(next.run(request).await)
}

fn is_from_own_page(headers: &HeaderMap) -> bool {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match (text("sec-fetch-site"), text("origin")) {
        (Some(site), _) => ["same-origin", "none"].contains(&site),
        (None, Some(origin)) => origin.split_once("://").is_some_and(|(_, host)| Some(host) == text("host")),
        (None, None) => true,
    }
}

pub async fn require_session(State(app): State<Shared>, request: Request, next: Next) -> Answer<Response> {
    let secret = session_secret(app, request.headers());
    let csrf = crate::files::sha256(format!("csrf {secret}").as_bytes());
    let Some(caller) = app.store(move |store| store.session_holder(&secret)).await? else {
        let wanted = request.uri().path_and_query().filter(|_| request.method().is_safe());
        let wanted =
            url::form_urlencoded::byte_serialize(wanted.map_or("/", |path| path.as_str()).as_bytes());
        return Ok(Redirect::to(&format!("/login?next={}", String::from_iter(wanted))).into_response());
    };
    let (mut head, body) = request.into_parts();
    head.extensions.insert(Known { csrf: Some(csrf.clone()), ..Known::new(app, caller) });
    if head.method.is_safe() {
        return Ok(next.run(Request::from_parts(head, body)).await);
    }
    let has_files =
        head.headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/"));
    let limit = if has_files { app.max_upload_bytes() } else { MAX_FORM_BYTES };
    let form = Upload::read(app, &head.headers, body, limit).await?;
    let given = if has_files { first_part(&head, form.shared()).await } else { csrf_field(form.bytes()) };
    if !given.is_some_and(|given| given.as_bytes().ct_eq(csrf.as_bytes()).into()) {
        return Err(Failure::new(StatusCode::FORBIDDEN, "this form is out of date; load its page again"));
    }
    Ok(next.run(Request::from_parts(head, form.shared().into())).await)
}

fn csrf_field(form: &[u8]) -> Option<String> {
    url::form_urlencoded::parse(form).find(|(name, _)| name == "csrf").map(|(_, value)| value.into_owned())
}

/// In a form with files, the token comes first.
async fn first_part(head: &Parts, form: Bytes) -> Option<String> {
    let start = Body::from(form.slice(..form.len().min(MAX_FORM_BYTES)));
    let mut parts = Multipart::from_request(Request::from_parts(head.clone(), start), &()).await.ok()?;
    parts.next_field().await.ok()?.filter(|part| part.name() == Some("csrf"))?.text().await.ok()
}
