//! Which forges the user has named, and the token of each. No repository has a say in this.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use cordon_airgap::Policy;
use url::Url;

use super::api::Api;
use super::github::GitHub;
use super::gitlab::GitLab;
use super::{Error, Forge, Kind, Result};
use crate::config::{Config, ForgeSettings};
use crate::files;
use crate::git::ObjectId;

/// Cordon's own, and then those of the forges' command-line tools. No child process is given them.
pub const TOKEN_VARIABLES: [&str; 6] = [
    "CORDON_FORGE_TOKEN",
    "GITLAB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GH_TOKEN",
    "GITHUB_TOKEN",
];

impl Kind {
    const ALL: [Self; 2] = [Self::GitLab, Self::GitHub];

    fn token_variables(self) -> &'static [&'static str] {
        match self {
            Self::GitLab => &TOKEN_VARIABLES[1..2],
            Self::GitHub => &TOKEN_VARIABLES[2..],
        }
    }

    /// The server that those tokens are for, as the forge's own tool is told.
    fn tool_host(self) -> Option<String> {
        variable(if self == Self::GitLab { "GITLAB_HOST" } else { "GH_HOST" })
    }

    fn token(self) -> Option<(&'static str, String)> {
        self.token_variables().iter().find_map(|&name| Some((name, variable(name)?)))
    }
}

/// A forge's address, as a browser has it.
#[derive(Debug, Clone, PartialEq)]
pub struct Server(Url);

impl Server {
    /// The address of its API is taken too, and a bare host means HTTPS.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim().trim_end_matches('/').trim_end_matches("/api/v4").trim_end_matches("/api/v3");
        let url = Url::parse(&if text.contains("://") { text.to_owned() } else { format!("https://{text}") });
        let is_plain =
            |url: &Url| matches!(url.scheme(), "http" | "https") && !url.as_str().contains(['@', '?', '#']);
        let form =
            "a forge's address is such as https://git.example.org, with no user name, password or query";
        url.ok().filter(is_plain).map(Self).ok_or_else(|| Error::Unusable(form.to_owned()))
    }

    /// With no closing slash.
    pub fn address(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    pub fn path(&self) -> &str {
        self.0.path()
    }

    /// The same with no path.
    pub fn origin(&self) -> Self {
        let mut url = self.0.clone();
        url.set_path("");
        Self(url)
    }

    pub fn holds(&self, page: &Self) -> bool {
        page.address().strip_prefix(self.address()).is_some_and(|rest| rest.starts_with('/'))
    }

    /// The part of a path that lies below the server's own, as GitLab may be installed under one.
    pub fn below<'a>(&self, path: &'a str) -> &'a str {
        let path = path.trim_matches('/');
        let rest = path.strip_prefix(self.0.path().trim_matches('/')).and_then(|rest| rest.strip_prefix('/'));
        rest.unwrap_or(path)
    }

    fn api_addresses(&self, kind: Kind) -> Vec<String> {
        let (address, host) = (self.address(), self.host());
        match kind {
            Kind::GitLab => vec![format!("{address}/api/v4")],
            Kind::GitHub if host == "github.com" || host.ends_with(".ghe.com") => {
                vec![format!("https://api.{host}"), format!("https://api.{host}/graphql")]
            }
            Kind::GitHub => vec![format!("{address}/api/v3"), format!("{address}/api/graphql")],
        }
    }
}

/// What the variables of a CI job say.
pub struct Job {
    pub kind: Kind,
    pub server: Server,
    pub project: Option<String>,
    pub number: Option<u64>,
    /// The request's commit that the job is for.
    pub head: Option<ObjectId>,
}

impl Job {
    pub fn this() -> Result<Option<Self>> {
        let first = |names: &[&str]| names.iter().find_map(|name| variable(name));
        let commit = |id: &str| ObjectId::from_hex(id.as_bytes()).ok();
        if let Some(server) = variable("GITLAB_CI").and(first(&["CI_SERVER_URL", "CI_API_V4_URL"])) {
            // Where a job runs on a merged result, its own commit is not the request's.
            let is_merged = variable("CI_MERGE_REQUEST_EVENT_TYPE").is_some_and(|event| event != "detached");
            return Ok(Some(Self {
                kind: Kind::GitLab,
                server: Server::parse(&server)?,
                project: first(&["CI_MERGE_REQUEST_PROJECT_PATH", "CI_PROJECT_PATH"]),
                number: variable("CI_MERGE_REQUEST_IID").and_then(|number| number.parse().ok()),
                head: variable(if is_merged {
                    "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"
                } else {
                    "CI_COMMIT_SHA"
                })
                .as_deref()
                .and_then(commit),
            }));
        }
        let Some(server) = variable("GITHUB_ACTIONS").and(first(&["GITHUB_SERVER_URL", "GITHUB_API_URL"]))
        else {
            return Ok(None);
        };
        let event = variable("GITHUB_EVENT_PATH").and_then(|path| std::fs::read(path).ok());
        let event: serde_json::Value = serde_json::from_slice(&event.unwrap_or_default()).unwrap_or_default();
        let in_reference =
            || variable("GITHUB_REF")?.strip_prefix("refs/pull/")?.split('/').next()?.parse().ok();
        Ok(Some(Self {
            kind: Kind::GitHub,
            server: Server::parse(&server)?,
            project: variable("GITHUB_REPOSITORY"),
            number: event["pull_request"]["number"].as_u64().or_else(in_reference),
            head: event["pull_request"]["head"]["sha"].as_str().and_then(commit),
        }))
    }

    /// A runner may reach its server by another name than the job gives. If the only token is for `forge.url`, that is
    /// taken for the job's server. Should it be another, its request will not have the job's commit.
    pub fn seen_by(self, settings: &ForgeSettings) -> Result<Self> {
        let is_meant = self.head.is_some() && !settings.token.is_empty() && self.kind.token().is_none();
        Ok(match own_server(settings)?.filter(|_| is_meant) {
            Some(server) => Self { server, ..self },
            None => self,
        })
    }
}

/// A server that the user has named, and its kind if that is known.
pub type Choice = (Server, Option<Kind>);

/// Those of the settings, of the CI job and of the forges' own tools. A site's policy leaves only its own.
pub fn named(config: &Config, job: Option<&Job>) -> Result<Vec<Choice>> {
    let settings = &config.settings.forge;
    let mut all = Vec::from_iter(own_server(settings)?.map(|server| (server, settings.kind)));
    let mut others = Vec::from_iter(job.map(|job| (job.server.clone(), job.kind)));
    for kind in Kind::ALL {
        others.extend(kind.tool_host().map(|host| Server::parse(&host)).transpose()?.map(|it| (it, kind)));
    }
    for (server, kind) in others {
        match all.iter_mut().find(|(known, _)| *known == server) {
            Some((_, known)) => *known = known.or(Some(kind)),
            None if config.layers.locks("forge.url") => {}
            None => all.push((server, Some(kind))),
        }
    }
    Ok(all)
}

/// Starts the broker, so it comes before the seal. No connection is opened yet.
pub fn connect(
    (server, kind): &Choice,
    config: &Config,
    job: Option<&Job>,
    tell: fn(&str),
) -> crate::error::Result<Box<dyn Forge>> {
    let settings = &config.settings.forge;
    let own = own_server(settings)?;
    if config.layers.locks("forge.url") && own.as_ref() != Some(server) {
        return Err(crate::error::Error::Locked("forge.url".to_owned()));
    }
    // A token goes only to the server that it is set beside.
    let own_token = Some(settings.token.trim())
        .filter(|token| !token.is_empty() && own.as_ref().is_none_or(|own| own == server));
    let kind = kind.or(settings.kind.filter(|_| own.is_none())).or_else(|| guess_kind(server, own_token));
    let kind = kind.ok_or_else(|| {
        Error::Unusable(format!("set `forge.kind` to gitlab or github, to say what {} is", server.address()))
    })?;
    let is_for_it = kind.tool_host().is_none_or(|host| Server::parse(&host).is_ok_and(|it| it == *server));
    let own_source =
        if variable(TOKEN_VARIABLES[0]).is_some() { TOKEN_VARIABLES[0] } else { "`forge.token`" };
    let token = own_token.map(|token| (own_source, token.to_owned())).or(kind.token().filter(|_| is_for_it));
    let (source, token) = token.ok_or_else(|| {
        let names = [TOKEN_VARIABLES[0], kind.token_variables()[0]].join(" or ");
        Error::Unusable(format!("there is no token for {}; set {names}, or `forge.token`", server.address()))
    })?;

    // A GitLab runner hands its jobs the certificates by which it trusts the server.
    let runner_ca =
        variable("CI_SERVER_TLS_CA_FILE").filter(|_| job.is_some_and(|job| job.server == *server));
    let token_hash = files::sha256(token.as_bytes());
    let broker = crate::broker::start(Policy {
        urls: server.api_addresses(kind),
        key: token,
        headers: Vec::new(),
        ca_file: settings.ca_file.clone().or(runner_ca.map(PathBuf::from)),
        allow_public: settings.allow_public,
        section: "forge".to_owned(),
        timeout: Duration::from_secs(settings.timeout_seconds),
    })?;
    let api = Api::new(broker, source.to_owned(), token_hash, tell);
    Ok(match kind {
        Kind::GitLab => Box::new(GitLab::new(api)),
        Kind::GitHub => Box::new(GitHub::new(api)),
    })
}

fn own_server(settings: &ForgeSettings) -> Result<Option<Server>> {
    settings.url.as_deref().filter(|url| !url.is_empty()).map(Server::parse).transpose()
}

/// By the token's prefix, the host's name, or the only kind that a token is set for.
fn guess_kind(server: &Server, token: Option<&str>) -> Option<Kind> {
    let starts =
        [("glpat-", Kind::GitLab), ("ghp_", Kind::GitHub), ("ghs_", Kind::GitHub), ("github_", Kind::GitHub)];
    let by_token = starts.into_iter().find(|(start, _)| token.is_some_and(|token| token.starts_with(start)));
    let by_host = [("gitlab", Kind::GitLab), ("github", Kind::GitHub)];
    let by_host = by_host.into_iter().find(|(name, _)| server.host().contains(name));
    let with_token = Vec::from_iter(Kind::ALL.into_iter().filter(|kind| kind.token().is_some()));
    let only = if let [kind] = with_token[..] { Some(kind) } else { None };
    by_token.or(by_host).map(|(_, kind)| kind).or(only)
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_as_people_write_it() {
        for text in ["git.lab/code", "https://GIT.lab:443/code/", " https://git.lab/code/api/v4/"] {
            let server = Server::parse(text).unwrap();
            assert_eq!(server.api_addresses(Kind::GitLab), ["https://git.lab/code/api/v4"]);
            assert_eq!(
                ["/code/a/b", "a/b", "codecs/b"].map(|path| server.below(path)),
                ["a/b", "a/b", "codecs/b"]
            );
        }
        let hosted = Server::parse("plant.ghe.com").unwrap().api_addresses(Kind::GitHub);
        assert_eq!(hosted, ["https://api.plant.ghe.com", "https://api.plant.ghe.com/graphql"]);
        assert!(
            ["https://me:secret@git.lab", "ssh://git.lab", ""].iter().all(|it| Server::parse(it).is_err())
        );
    }
}
