//! Where a repository says that it came from.

use gix::url::Scheme;

use super::Workspace;

/// Requests are made to `upstream` where a clone has one, and `origin` is then a fork.
const LIKELIEST: [&str; 2] = ["upstream", "origin"];

pub struct Remote {
    is_plain_http: bool,
    host: String,
    /// Of a remote that is reached over HTTP or HTTPS.
    web_port: Option<u16>,
    path: String,
}

impl Workspace {
    /// Those on other machines, the likeliest first. Any user name or password in them is dropped.
    pub fn remotes(&self) -> Vec<Remote> {
        let Some(repository) = &self.repository else { return Vec::new() };
        let mut names: Vec<String> = repository.remote_names().iter().map(ToString::to_string).collect();
        names.sort_by_key(|name| LIKELIEST.iter().position(|it| it == name).unwrap_or(LIKELIEST.len()));
        let remote = |name: &String| {
            let remote = repository.try_find_remote(name.as_str())?.ok()?;
            let url = remote.url(gix::remote::Direction::Fetch)?;
            Some(Remote {
                is_plain_http: url.scheme == Scheme::Http,
                host: url.host()?.to_lowercase(),
                web_port: url.port.filter(|_| matches!(url.scheme, Scheme::Http | Scheme::Https)),
                path: url.path.to_string(),
            })
        };
        names.iter().filter_map(remote).collect()
    }
}

impl Remote {
    /// SSH and the web have different ports, so only the name counts.
    pub fn is_on(&self, host: &str) -> bool {
        self.host == host
    }

    pub fn project(&self) -> &str {
        let path = self.path.trim_matches('/');
        path.strip_suffix(".git").unwrap_or(path)
    }

    pub fn web_address(&self) -> String {
        let port = self.web_port.map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}://{}{port}", if self.is_plain_http { "http" } else { "https" }, self.host)
    }
}
