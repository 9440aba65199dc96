//! A server of the test's own, and clients of it.

use std::fs::File;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request};

use crate::site::{Run, Site, finish, wait_until};

pub const PASSWORD: &str = "a long enough password";

/// A program that is killed when this is dropped. What it writes is in a file.
pub struct Process {
    pub child: Child,
    log: tempfile::NamedTempFile,
}

impl Process {
    pub fn start(mut command: Command) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let append = || File::options().append(true).open(&log).unwrap();
        Self { child: command.stdin(Stdio::null()).stdout(append()).stderr(append()).spawn().unwrap(), log }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// The word that follows a text, once the program has written it.
    #[track_caller]
    pub fn word_after(&mut self, text: &str) -> String {
        wait_until(text, || {
            assert!(self.child.try_wait().unwrap().is_none(), "it ended: {}", self.log());
            self.log().split_once(text).is_some_and(|(_, rest)| rest.contains('\n'))
        });
        self.log().split_once(text).unwrap().1.split_whitespace().next().unwrap().to_owned()
    }

    /// The process ids of its children.
    #[cfg(target_os = "linux")]
    pub fn children(&self) -> Vec<String> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap().flatten();
        let lists = threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("children")));
        lists.collect::<String>().split_whitespace().map(str::to_owned).collect()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            // The test runner shows what a failed test has printed.
            #[allow(clippy::print_stderr)]
            (eprintln!("{}", self.log()));
        }
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert!(self.status < 300, "{}: {}", self.status, self.text);
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    #[track_caller]
    pub fn between(&self, start: &str, end: &str) -> String {
        let rest = self.text.split_once(start).unwrap_or_else(|| panic!("no {start} in {}", self.text)).1;
        rest.split(end).next().unwrap().replace("&#x2f;", "/")
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

/// It follows no redirect.
#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    url: String,
    headers: Vec<(&'static str, String)>,
    pub token: String,
    pub csrf: String,
}

impl Client {
    pub fn new(url: &str) -> Self {
        let agent =
            ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false).build();
        Self {
            agent: agent.into(),
            url: url.to_owned(),
            headers: Vec::new(),
            token: String::new(),
            csrf: String::new(),
        }
    }

    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((name, value.to_owned()));
        client
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self {
            token: token.to_owned(),
            ..Self::new(&self.url).with("authorization", &format!("Bearer {token}"))
        }
    }

    #[track_caller]
    pub fn send(&self, method: &str, path: &str, kind: &str, body: &[u8]) -> Reply {
        let request =
            Request::builder().method(method).uri(format!("{}{path}", self.url)).header("content-type", kind);
        let request =
            self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let sent = match method {
            "GET" | "DELETE" => self.agent.run(request.body(()).unwrap()),
            _ => self.agent.run(request.body(body).unwrap()),
        };
        let (head, mut body) = sent.unwrap().into_parts();
        let text = String::from_utf8_lossy(&body.read_to_vec().unwrap()).into_owned();
        Reply { status: head.status.as_u16(), headers: head.headers, text }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.json("GET", path, Value::Null)
    }

    #[track_caller]
    pub fn json(&self, method: &str, path: &str, body: Value) -> Reply {
        self.send(method, path, "application/json", body.to_string().as_bytes())
    }

    /// `path` is below `/api/v1/`. It must succeed.
    #[track_caller]
    pub fn api(&self, method: &str, path: &str, body: Value) -> Value {
        self.json(method, &format!("/api/v1/{path}"), body).json()
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> Value {
        self.api("GET", path, Value::Null)
    }

    #[track_caller]
    pub fn form(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        let form = form.append_pair("csrf", &self.csrf).extend_pairs(fields).finish();
        self.send("POST", path, "application/x-www-form-urlencoded", form.as_bytes())
    }

    #[track_caller]
    pub fn form_with_file(&self, path: &str, fields: &[(&str, &str)], name: &str, bytes: &[u8]) -> Reply {
        let start = |field: &str| format!("--edge\r\nContent-Disposition: form-data; name=\"{field}\"");
        let fields = [("csrf", self.csrf.as_str())].into_iter().chain(fields.iter().copied());
        let fields: String =
            fields.map(|(field, value)| format!("{}\r\n\r\n{value}\r\n", start(field))).collect();
        let head = format!("{fields}{}; filename=\"{name}\"\r\n\r\n", start("file"));
        self.send(
            "POST",
            path,
            "multipart/form-data; boundary=edge",
            &[head.as_bytes(), bytes, b"\r\n--edge--\r\n"].concat(),
        )
    }

    /// The session that a log-in or a link has started.
    #[track_caller]
    pub fn in_session(&self, reply: Reply) -> Self {
        let reply = reply.expect(303);
        let session =
            Self::new(&self.url).with("cookie", reply.header("set-cookie").split(';').next().unwrap());
        Self { csrf: session.get("/account").between("name=\"csrf\" value=\"", "\""), ..session }
    }

    #[track_caller]
    pub fn follow(&self, link: &str, name: &str) -> Self {
        let path = &link[link.find("/welcome/").unwrap()..];
        self.in_session(self.form(path, &[("name", name), ("password", PASSWORD), ("again", PASSWORD)]))
    }

    /// Returns the job.
    #[track_caller]
    pub fn submit(&self, project: &str, query: &str, files: &[(&str, &str)]) -> i64 {
        let path = format!("/api/v1/projects/{project}/jobs?{query}");
        self.send("POST", &path, "application/x-tar", &tar(files)).json()["id"].as_i64().unwrap()
    }

    #[track_caller]
    pub fn finished(&self, project: &str, job: i64) -> Value {
        let read = || self.read(&format!("projects/{project}/jobs/{job}"));
        wait_until("the job is done", || read()["state"] == "finished");
        read()
    }

    /// Has a whole project audited, and returns the report.
    #[track_caller]
    pub fn audit(&self, project: &str, files: &[(&str, &str)]) -> Value {
        let job = self.finished(project, self.submit(project, "whole=true", files));
        assert!(job["run"].is_i64(), "{job}");
        self.read(&format!("projects/{project}/runs/{}/report", job["run"]))
    }
}

pub fn tar(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, name, text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

/// It has the site admin `ada` and the project `line`.
pub struct Server {
    pub process: Process,
    pub site: Site,
    pub url: String,
    pub nobody: Client,
    /// With her token for every project.
    pub admin: Client,
    pub admin_session: Client,
}

impl Server {
    pub fn start() -> Self {
        Self::with("", "")
    }

    pub fn with(settings: &str, flags: &str) -> Self {
        let site = Site::with(&[("../home/config.toml", settings)]);
        let command = site.command(format!("serve --listen 127.0.0.1:0 {flags}").trim_end());
        Self::of(site, command)
    }

    pub fn of(site: Site, command: Command) -> Self {
        let mut process = Process::start(command);
        let url = format!("http://{}", process.word_after("listening on "));
        let nobody = Client::new(&url);
        let admin_session = nobody.follow(&process.word_after("first admin, open "), "ada");
        let made = admin_session.form("/account/tokens", &[("label", "set-up"), ("role", "admin")]);
        let admin = nobody.with_token(&made.between("class=\"secret\">", "<"));
        admin.api("POST", "projects", json!({"name": "line"}));
        Self { process, site, url, nobody, admin, admin_session }
    }

    /// A new user's session.
    pub fn member(&self, name: &str, project: &str, role: &str) -> Client {
        let link = self.admin.api("POST", "users", json!({"name": name}))["link"].clone();
        self.admin.api("PUT", &format!("projects/{project}/members/{name}"), json!({"role": role}));
        self.nobody.follow(link.as_str().unwrap(), name)
    }

    pub fn token(&self, owner: &str, project: &str, role: &str) -> Client {
        let new = json!({"owner": owner, "label": "ci", "project": project, "role": role});
        self.nobody.with_token(self.admin.api("POST", "tokens", new)["token"].as_str().unwrap())
    }

    /// Runs `cordon` on a workstation, with `--server`.
    pub fn run(&self, workstation: &Site, holder: &Client, arguments: &str) -> Run {
        let mut command = workstation.command(&format!("{arguments} --server {}", self.url));
        finish(command.env("CORDON_SERVER_TOKEN", &holder.token), "")
    }

    pub fn light(&self) -> Value {
        self.admin.read("projects/line")["light"].clone()
    }
}
