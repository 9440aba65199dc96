//! The web UI: pages and forms with no script, every asset embedded.

mod account;
mod admin;
mod findings;
mod forms;
mod guard;
mod login;
mod projects;
mod settings;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::handler::Handler;
use axum::http::{StatusCode, header};
use axum::middleware;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use minijinja::Environment;
use serde_json::{Value, json};

use super::access::Known;
use super::app::{Shared, blocking};
use super::failure::{Answer, dressed};
use crate::error::{Error, Result};
use crate::report::html;

macro_rules! embedded {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("templates/", $name)))),*] };
}

pub fn templates() -> Result<Environment<'static>> {
    let mut templates = html::templates()?;
    let own = embedded![
        "account.html",
        "admin.html",
        "error.html",
        "finding.html",
        "findings.html",
        "layout.html",
        "log.html",
        "login.html",
        "parts.html",
        "project.html",
        "projects.html",
        "queue.html",
        "run.html",
        "secret.html",
        "settings.html",
        "site.css",
        "upload.html",
        "welcome.html"
    ];
    own.into_iter().try_for_each(|(name, source)| templates.add_template(name, source))?;
    templates.add_filter("in_url", |text: &str| {
        url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>()
    });
    Ok(templates)
}

/// A router that knows its own routes.
#[derive(Default)]
struct Pages {
    router: Router<Shared>,
    routes: Vec<(&'static str, &'static str)>,
}

impl Pages {
    fn get<T: 'static>(mut self, path: &'static str, handler: impl Handler<T, Shared>) -> Self {
        self.routes.push(("GET", path));
        Self { router: self.router.route(path, get(handler)), ..self }
    }

    fn post<T: 'static>(mut self, path: &'static str, handler: impl Handler<T, Shared>) -> Self {
        self.routes.push(("POST", path));
        Self { router: self.router.route(path, post(handler)), ..self }
    }
}

fn open() -> Pages {
    Pages::default()
        .get("/style.css", style)
        .get("/icon.svg", || async {
            ([(header::CONTENT_TYPE, "image/svg+xml")], include_str!("templates/icon.svg"))
        })
        .get("/login", login::form)
        .post("/login", login::log_in)
        .get("/welcome/{secret}", login::welcome)
        .post("/welcome/{secret}", login::follow_link)
}

/// Each needs a session, and each form its CSRF token.
fn guarded() -> Pages {
    Pages::default()
        .get("/", projects::overview)
        .get("/queue", projects::queue)
        .post("/logout", login::log_out)
        .get("/account", account::show)
        .post("/account/password", account::change_password)
        .post("/account/tokens", account::add_token)
        .post("/account/tokens/{token}/revoke", account::revoke_token)
        .get("/admin", admin::show)
        .get("/admin/log", admin::log)
        .post("/admin/projects", admin::add_project)
        .post("/admin/users", admin::add_user)
        .post("/admin/users/{user}", admin::change_user)
        .get("/projects/{project}", projects::show)
        .get("/projects/{project}/runs/{run}", projects::run)
        .get("/projects/{project}/runs/{run}/report", projects::download)
        .post("/projects/{project}/jobs/{job}/cancel", projects::cancel)
        .get("/projects/{project}/log", projects::log)
        .get("/projects/{project}/export", projects::export)
        .get("/projects/{project}/upload", projects::upload_form)
        .post("/projects/{project}/upload", projects::upload)
        .get("/projects/{project}/findings", findings::list)
        .get("/projects/{project}/findings/{finding}", findings::show)
        .post("/projects/{project}/findings/{finding}/decision", findings::decide)
        .post("/projects/{project}/findings/{finding}/comments", findings::comment)
        .get("/projects/{project}/settings", settings::show)
        .post("/projects/{project}/settings/profile", settings::set_profile)
        .post("/projects/{project}/settings/members", settings::set_member)
        .post("/projects/{project}/settings/documents", settings::add_documents)
        .post("/projects/{project}/settings/documents/remove", settings::remove_document)
        .post("/projects/{project}/settings/webhook", settings::set_webhook)
        .post("/projects/{project}/settings/delete", settings::delete)
}

pub fn router(app: Shared) -> Router<Shared> {
    let as_page = move |response| {
        dressed(response, move |status, message| {
            let context = json!({"status": status.canonical_reason(), "message": message});
            Html(html::fill(&app.templates, "error.html", context).unwrap_or_default()).into_response()
        })
    };
    // The guard has bounded the body by the time that a handler reads it.
    let guarded = guarded().router.route_layer(DefaultBodyLimit::disable());
    guarded
        .route_layer(middleware::from_fn_with_state(app, guard::require_session))
        .merge(open().router.route_layer(DefaultBodyLimit::max(guard::MAX_FORM_BYTES)))
        .fallback(|| async { (StatusCode::NOT_FOUND, "there is no such page") })
        .layer(middleware::from_fn(guard::refuse_other_sites))
        .layer(middleware::map_response(as_page))
}

pub fn routes() -> Vec<(String, String)> {
    let all = open().routes.into_iter().chain(guarded().routes);
    all.map(|(method, path)| (method.to_owned(), path.to_owned())).collect()
}

async fn style(axum::extract::State(app): axum::extract::State<Shared>) -> Answer<Response> {
    let sheet = html::fill(&app.templates, "site.css", json!({})).map_err(Error::from)?;
    Ok(([(header::CONTENT_TYPE, "text/css; charset=utf-8")], sheet).into_response())
}

async fn render(app: Shared, template: &'static str, context: Value) -> Answer<Response> {
    blocking(move || {
        Ok(Html(html::fill(&app.templates, template, context).map_err(Error::from)?).into_response())
    })
    .await
}

/// A page for a user who has logged in.
async fn page(known: &Known, template: &'static str, mut context: Value) -> Answer<Response> {
    context["me"] = json!(known.caller);
    context["csrf"] = json!(known.csrf);
    render(known.app, template, context).await
}
