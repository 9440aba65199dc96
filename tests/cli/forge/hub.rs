//! A forge on loopback: its state, which `gitlab` and `github` each serve as their API references describe.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Response, Uri};
use axum_server::tls_rustls::RustlsConfig;
use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use super::{github, gitlab};

pub const PROJECT: &str = "plant/line.2";
pub const TOKEN: &str = "Kq7-token_of.the-bot";

/// Users, by their ids.
pub const BOT: u64 = 1;
pub const PERSON: u64 = 2;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    GitLab,
    GitHub,
}

pub struct Hub {
    pub kind: Kind,
    /// Its branches are the requests' and `main`.
    pub repository: PathBuf,
    pub requests: BTreeMap<u64, Request>,
    /// Each a method and a path, and for GraphQL the query.
    pub calls: Vec<String>,
    pub writes: usize,
    /// The next call that holds the text gets the reply.
    pub faults: VecDeque<(&'static str, Reply)>,
    /// The next call that holds the text first moves request 1 to that branch.
    pub push_at: Option<(&'static str, &'static str)>,
    pub has_expired: bool,
    /// What the bot's role does not allow: `resolve`, `approve` or `dismiss`.
    pub forbidden: Vec<&'static str>,
    /// Files whose diff is too large to show, and files on which comments are refused all the same.
    pub collapsed: Vec<&'static str>,
    pub locked: Vec<&'static str>,
    /// The most items of a page.
    pub page: usize,
    last_id: u64,
}

#[derive(Default, Clone)]
pub struct Request {
    pub branch: &'static str,
    pub is_closed: bool,
    pub is_draft: bool,
    pub is_from_fork: bool,
    pub is_assigned: bool,
    pub awaits_review: bool,
    pub notes: Vec<Note>,
    pub reviews: Vec<Review>,
}

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Note {
    pub id: u64,
    /// The id of the note that it answers, or its own.
    pub thread: u64,
    pub author: u64,
    pub body: String,
    /// A path, a line and the commit that it is a line of.
    pub place: Option<(String, u64, String)>,
    pub is_resolved: bool,
    pub is_pending: bool,
}

/// On GitLab there are only approvals.
#[derive(Debug, Clone)]
pub struct Review {
    pub id: u64,
    pub author: u64,
    pub state: &'static str,
    pub body: String,
    pub commit: String,
}

pub struct Call {
    pub method: String,
    pub path: String,
    pub query: HashMap<String, String>,
    pub accept: String,
    pub body: Value,
}

impl Call {
    /// Decoded, below a prefix.
    pub fn parts(&self, prefix: &str) -> Vec<String> {
        let parts = self.path.strip_prefix(prefix).unwrap_or_default().split('/');
        parts.map(|part| percent_decode_str(part).decode_utf8().unwrap().into_owned()).collect()
    }

    pub fn is(&self, key: &str, value: &str) -> bool {
        self.query.get(key).is_some_and(|given| given == value)
    }
}

#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn json(status: u16, body: Value) -> Self {
        Self { status, headers: Vec::new(), body: body.to_string().into() }
    }

    pub fn message(status: u16, message: &str) -> Self {
        Self::json(status, json!({"message": message}))
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

/// One changed file: its old path, its new one and its hunks.
pub type Change = (String, String, String);

impl Hub {
    /// Returns its address too. `identity` is a certificate and its key, for HTTPS.
    pub fn start(
        kind: Kind,
        repository: PathBuf,
        identity: Option<(String, String)>,
    ) -> (Arc<Mutex<Self>>, String) {
        let hub = Arc::new(Mutex::new(Self {
            kind,
            repository,
            requests: BTreeMap::new(),
            calls: Vec::new(),
            writes: 0,
            faults: VecDeque::new(),
            push_at: None,
            has_expired: false,
            forbidden: Vec::new(),
            collapsed: Vec::new(),
            locked: Vec::new(),
            page: 2,
            last_id: 5_000_000_000,
        }));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url =
            format!("http{}://{}", if identity.is_some() { "s" } else { "" }, listener.local_addr().unwrap());
        let shared = hub.clone();
        let answer = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let reply = shared.lock().unwrap().answer(&method, &uri, &headers, &body);
            let response = Response::builder().status(reply.status);
            let response = reply.headers.iter().fold(response, |it, (name, value)| it.header(*name, value));
            response.body(axum::body::Body::from(reply.body)).unwrap()
        };
        let service = axum::Router::new().fallback(answer).into_make_service();
        let serve = async move {
            let Some((certificate, key)) = identity else {
                return axum_server::from_tcp(listener)?.serve(service).await;
            };
            let config = RustlsConfig::from_pem(certificate.into(), key.into()).await?;
            axum_server::from_tcp_rustls(listener, config)?.serve(service).await
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        std::thread::spawn(move || runtime.block_on(serve).unwrap());
        (hub, url)
    }

    fn answer(&mut self, method: &Method, uri: &Uri, headers: &HeaderMap, body: &[u8]) -> Reply {
        let header = |name| headers.get(name).map(|value| value.to_str().unwrap()).unwrap_or_default();
        let call = Call {
            method: method.to_string(),
            path: uri.path().to_owned(),
            query: url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
                .into_owned()
                .collect(),
            accept: header("accept").to_owned(),
            body: serde_json::from_slice(body)
                .ok()
                .filter(|_| header("content-type") == "application/json")
                .unwrap_or_default(),
        };
        let query = call.body["query"].as_str().unwrap_or_default();
        let line = format!("{method} {uri} {query}");
        self.calls.push(line.clone());
        if let Some((_, branch)) = self.push_at.take_if(|(text, _)| line.contains(*text)) {
            self.requests.get_mut(&1).unwrap().branch = branch;
        }
        if let Some((_, reply)) = self.faults.pop_front_if(|(text, _)| line.contains(*text)) {
            return reply;
        }
        let is_known = header("authorization") == format!("Bearer {TOKEN}");
        let reply = match self.kind {
            Kind::GitLab => gitlab::answer(self, &call, is_known),
            Kind::GitHub if header("user-agent").is_empty() => {
                Reply::message(403, "A User-Agent is required")
            }
            Kind::GitHub => github::answer(self, &call, is_known),
        };
        self.writes += usize::from(method != Method::GET && !query.starts_with("query"));
        reply
    }

    pub fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    /// Adds a note that starts a thread of its own.
    pub fn add(&mut self, number: u64, note: Note) -> u64 {
        let id = self.new_id();
        let thread = if note.thread == 0 { id } else { note.thread };
        self.requests.get_mut(&number).unwrap().notes.push(Note { id, thread, ..note });
        id
    }

    pub fn note(&mut self, id: u64) -> Option<&mut Note> {
        self.requests.values_mut().flat_map(|request| &mut request.notes).find(|note| note.id == id)
    }

    /// One page, with the link to the next. As behind a proxy, that names a host by which it cannot be reached.
    pub fn paged(&self, call: &Call, key: &str, items: Vec<Value>, wrap: fn(Value) -> Value) -> Reply {
        let number =
            |key: &str, usual: usize| call.query.get(key).map_or(usual, |value| value.parse().unwrap());
        let (page, size) = (number(key, 1), number("per_page", 20).min(self.page));
        let reply =
            Reply::json(200, wrap(items.iter().skip((page - 1) * size).take(size).cloned().collect()));
        let link = |page: usize, relation: &str| {
            let mut query = call.query.clone();
            query.insert(key.to_owned(), page.to_string());
            let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
            format!("<https://forge.invalid{}?{query}>; rel=\"{relation}\"", call.path)
        };
        let next = (page * size < items.len()).then(|| link(page + 1, "next"));
        reply.header("Link", Vec::from_iter([link(1, "first")].into_iter().chain(next)).join(", "))
    }

    pub fn git_bytes(&self, arguments: &[&str]) -> Option<Vec<u8>> {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&self.repository);
        let output = git.args(arguments).output().unwrap();
        output.status.success().then_some(output.stdout)
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        String::from_utf8_lossy(&self.git_bytes(arguments).unwrap()).trim_end_matches('\n').to_owned()
    }

    pub fn commit(&self, branch: &str) -> String {
        std::fs::read_to_string(self.repository.join(".git/refs/heads").join(branch))
            .unwrap()
            .trim()
            .to_owned()
    }

    pub fn head(&self, number: u64) -> String {
        self.commit(self.requests[&number].branch)
    }

    pub fn base(&self, number: u64) -> String {
        self.git(&["merge-base", "main", &self.head(number)])
    }

    /// Each a mode, a type, an id and a path.
    pub fn listing(&self, tree: &str, is_recursive: bool) -> Option<Vec<[String; 4]>> {
        let listed = self.git_bytes(&["ls-tree", if is_recursive { "-rtz" } else { "-z" }, tree])?;
        let entry =
            |line: &str| Vec::from_iter(line.splitn(4, [' ', '\t']).map(str::to_owned)).try_into().unwrap();
        Some(String::from_utf8(listed).unwrap().split_terminator('\0').map(entry).collect())
    }

    pub fn changes(&self, number: u64) -> Vec<Change> {
        let (base, head) = (self.base(number), self.head(number));
        let status = self.git(&["diff", "-M", "--name-status", "-z", &base, &head]);
        let (mut fields, mut changes) = (status.split_terminator('\0'), Vec::new());
        while let Some((letter, old)) = fields.next().zip(fields.next()) {
            let new = if letter.starts_with('R') { fields.next().unwrap() } else { old };
            let hunks = self.hunks(&["-M", &base, &head, "--", old, new]);
            changes.push((
                old.into(),
                new.into(),
                if self.collapsed.contains(&new) { String::new() } else { hunks },
            ));
        }
        changes
    }

    fn hunks(&self, arguments: &[&str]) -> String {
        let diff = self.git(&[&["--literal-pathspecs", "diff"], arguments].concat());
        diff.find("\n@@").map(|start| format!("{}\n", &diff[start + 1..])).unwrap_or_default()
    }

    /// The file's old path and the line's old number, if a comment can stand there.
    pub fn in_diff(&self, number: u64, path: &Value, line: &Value) -> Option<(String, Option<u64>)> {
        let (old, new, hunks) = self.changes(number).into_iter().find(|(_, new, _)| path == new)?;
        let (was, _) = lines(&hunks).into_iter().find(|&(_, now)| line == now)?;
        (!self.locked.contains(&new.as_str())).then_some((old, was))
    }

    /// Where a note's line has moved to. `None` once it is changed.
    pub fn line_now(&self, number: u64, note: &Note) -> Option<u64> {
        let (path, line, commit) = note.place.as_ref()?;
        match self.hunks(&["-U100000", commit, &self.head(number), "--", path]).as_str() {
            "" => Some(*line),
            hunks => lines(hunks).into_iter().find(|(was, _)| *was == Some(*line)).map(|(_, now)| now),
        }
    }
}

/// The old and the new number of each line of the new side.
fn lines(hunks: &str) -> Vec<(Option<u64>, u64)> {
    let text = format!("--- a\n+++ b\n{hunks}");
    let mut lines = Vec::new();
    for hunk in diffy::Patch::from_str(&text).unwrap().hunks() {
        let (mut old, mut new) = (hunk.old_range().start() as u64.., hunk.new_range().start() as u64..);
        for line in hunk.lines() {
            match line {
                diffy::Line::Context(_) => lines.push((old.next(), new.next().unwrap())),
                diffy::Line::Insert(_) => lines.push((None, new.next().unwrap())),
                diffy::Line::Delete(_) => drop(old.next()),
            }
        }
    }
    lines
}

/// What a forge would act on or render in a comment. Older GitLabs look for quick actions without parsing Markdown.
pub fn effects(body: &str) -> Vec<String> {
    let special = regex::Regex::new(r"[@#!~%&$]\w|:\w+:|[A-Z]+-\d|[0-9a-f]{7}|://|www\.").unwrap();
    let mut effects: Vec<String> =
        body.lines().filter(|line| line.starts_with('/')).map(str::to_owned).collect();
    let mut in_code = false;
    for event in pulldown_cmark::TextMergeStream::new(Parser::new_ext(body, Options::all())) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text) if !in_code && special.is_match(&text) => effects.push(text.to_string()),
            Event::Html(html) if html.starts_with("<!-- cordon ") && html.matches('>').count() == 1 => {}
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                effects.push(format!("{event:?}"));
            }
            _ => {}
        }
    }
    effects
}
