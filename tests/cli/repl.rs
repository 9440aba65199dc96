//! The REPL, on a pseudo-terminal.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::endpoint::Server;
use crate::fix::mended;
use crate::reviewer::says;
use crate::site::{CLEAN, DIVISION, EVENT_LIST, Site};
use crate::terminal::Terminal;

impl Terminal {
    /// Waits until this is the last thing on the screen, and then types.
    #[track_caller]
    fn at(&mut self, prompt: &str, keys: &str) -> &mut Self {
        crate::site::wait_until(&format!("the screen ends with {prompt}"), || {
            self.text().trim_end().ends_with(prompt)
        });
        self.on("", keys)
    }

    /// Types a request on a cleared screen, and waits for the text.
    #[track_caller]
    fn asks(&mut self, request: &str, text: &str) -> &mut Self {
        self.at("cordon>", "\x0c");
        crate::site::wait_until("the screen is clear", || self.text().trim() == "cordon>");
        self.on("", &format!("{request}\r")).on(text, "")
    }
}

fn history(site: &Site) -> String {
    String::from_utf8(site.read("../home/repl-history")).unwrap()
}

#[test]
fn with_no_terminal_there_is_the_help() {
    let site = Site::with(&[]);
    crate::site::finish(&mut site.program(crate::site::CORDON), "").assert_fails("Usage: cordon");
    site.run("repl").assert_fails("needs a terminal");
}

#[test]
fn code_is_audited_explained_fixed_and_reviewed_in_plain_words() {
    let site = Site::repository(&[("rtl/gate.v", EVENT_LIST), ("flow.st", DIVISION)]);
    let mut repl = Terminal::open(&site, "");
    repl.on("no model is installed", "").asks("why?", "there is no report yet");
    repl.asks("what is the problem with rtl?", "> audit rtl").on("#1 ", "").on("blocked by the kernel", "");
    repl.asks("why is the first one a problem?", "gate.v:2").asks("explain 7", "there is no finding 7");
    repl.asks("fix it", "Apply it?").at("[y/N/q]", "n\r").on("none applied", "");
    repl.asks("fix 1", "Apply it?").at("[y/N/q]", "y\r").on("1 applied", "");
    assert_eq!(site.read("rtl/gate.v"), mended(EVENT_LIST).as_bytes());
    repl.asks("review my changes", "> review --dirty").on("1 fixed", "");
    repl.asks("undo that", "is undone");
    assert_eq!(site.read("rtl/gate.v"), EVENT_LIST.as_bytes());
    repl.asks("only look at PLC code from now on", "Only plc code")
        .asks("audit", "only on code of the profile plc");
    assert!(repl.text().contains("flow.st") && !repl.text().contains("gate.v"));
    repl.asks("/profile all", "Every kind").asks("is gate.v ok?", "> audit rtl/gate.v").on("Verdict", "");
    repl.asks("x := a / 0;", "fragment.st:1").asks("char buf[8]; gets(buf);", "software/unbounded-copy");
    repl.asks("/mode dedup", "The mode is dedup").asks("rtl", "> dedup rtl");
    repl.asks("write me a poem", "not something Cordon does").at("cordon>", "/clear\r");
    crate::site::wait_until("the screen is clear", || repl.text().trim() == "cordon>");
    assert_eq!(repl.asks("/findings", "no report yet").at("cordon>", "bye\r").exit_code(), 0);
}

#[test]
fn commands_complete_as_they_are_typed_and_requests_are_remembered() {
    let site = Site::with(&[("pass.v", CLEAN)]);
    let mut repl = Terminal::open(&site, "");
    repl.at("cordon>", "/mo")
        .on("List the installed models", "de r")
        .on("  review", "\t\r")
        .on("The mode is review", "");
    repl.asks("audit pa\t", "Verdict: green");
    let pasted = format!("\x1b[200~{DIVISION}\x1b[201~");
    repl.asks(&pasted, "> audit the pasted code").on("snippet.st:4", "");
    repl.asks(
        "```verilog\rmodule m(input a, b, output reg y); always @(a) y = a & b; endmodule\r```",
        "snippet.v:1",
    );
    repl.at("cordon>", "unfinished").at("unfinished", "\x03").asks("/help", "Ctrl-C stops a run");
    assert_eq!(repl.at("cordon>", "\x04").exit_code(), 0);
    assert_eq!(history(&site), "/mode review\naudit pass.v\n/help\n");

    let mut repl = Terminal::open(&site, "");
    repl.asks("\x1b[A\x1b[A", "> audit pass.v")
        .asks("/history", "/mode review")
        .asks("/history clear", "clear");
    repl.at("cordon>", "/exit\r").exit_code();
    assert_eq!(history(&site), "/exit\n");
}

#[test]
fn an_endpoint_is_asked_about_first_and_a_key_goes_to_its_own_alone() {
    let answer = || vec![says(json!({"answer": "Guard it with an IF."}))];
    let (first, second) = (Server::start(answer()), Server::start(answer()));
    let settings = "trust_model = true\njobs = [\"explain\"]\nopinions = 0\nendpoint.model = \"coder\"";
    let site = Site::with(&[("flow.st", DIVISION), ("../home/config.toml", settings)]);
    let mut repl = Terminal::open(&site, "");
    repl.asks(&format!("/url {}", first.url), "unencrypted").at("[y/N]", "\r").on("was not changed", "");
    repl.asks("/key", "no endpoint is set");
    repl.asks(&format!("connect to {}", first.url), "will be sent").at("[y/N]", "y\r").on("Requests use", "");
    for line in [
        "/key hunter1",
        "my API key is hunter1",
        "/config endpoint.key hunter1",
        "/url http://me:hunter1@gpu",
    ] {
        repl.asks(line, "error");
    }
    repl.asks("set the key", "not shown").wait_for_no_echo().on("", "hunter2\r").on("The key is set", "");
    assert!(!repl.text().contains("hunter2"));
    repl.asks("/config endpoint.key", "********").asks("flow.st", "but for the configured");
    repl.asks("how do I fix it?", "coder (unqualified) says: Guard it").asks("/cost", "calls: 1");
    assert!(
        first.requests()[0].contains("Bearer hunter2") && first.requests()[0].contains("VAR_OUTPUT rate")
    );
    repl.asks("limit the model to 0 calls", "at most 0 calls").asks("is it real?", "budget of 0 calls");
    repl.asks("/budget 5 calls 2 minutes", "after 120 seconds").asks("/config save", "saved in");
    assert_eq!(site.path("../home/config.toml").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(site.run("config show").out.contains(&first.url));

    repl.asks(&format!("/url {}", second.url), "will be sent").at("[y/N]", "y\r").on("no longer used", "");
    repl.asks("/model absent", "error").asks("is it real?", "says: Guard it");
    assert!(!second.requests()[0].contains("hunter") && !history(&site).contains("hunter"));
    repl.asks("turn off the model", "the model is off").asks("flow.st", "switched off");
}

#[test]
fn a_finding_that_is_named_gets_a_patch_though_the_audit_made_none() {
    let server = Server::start(vec![crate::endpoint::streamed(crate::endpoint::GUARDED)]);
    let settings = format!(
        "trust_model = true\njobs = [\"patch\"]\npatches = 0\nendpoint.model = \"coder\"\nendpoint.urls = [\"{}\"]",
        server.url
    );
    let site = Site::with(&[("flow.st", DIVISION), ("../home/config.toml", &settings)]);
    let mut repl = Terminal::open(&site, "");
    repl.asks("flow.st", "Verdict: yellow").asks("fix everything", "There is no fix");
    repl.asks("fix 1", "a model's patch")
        .at("[y/N/q]", "y\r")
        .on("1 applied", "")
        .asks("check again", "Verdict: green");
}

#[test]
fn ctrl_c_stops_a_run_and_not_the_repl() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let settings = format!(
        "trust_model = true\nendpoint.model = \"coder\"\nendpoint.urls = [\"http://{}\"]",
        silent.local_addr().unwrap()
    );
    let site = Site::with(&[("flow.st", DIVISION), ("../home/config.toml", &settings)]);
    let mut repl = Terminal::open(&site, "");
    repl.asks("audit", "writing patches").on("", "\x03").on("it was stopped", "");
    repl.asks("find duplicates", "Verdict: ");
}

#[test]
fn the_policy_binds_the_commands() {
    let site = Site::with(&[("../policy.toml", "endpoint.urls = []\nmax_calls = 9\nselect = [\"default\"]")]);
    let mut repl = Terminal::open_with(&site, "", &[("CORDON_POLICY", "../policy.toml")]);
    for line in [
        "/url http://127.0.0.1:1",
        "/budget 10",
        "/profile plc",
        "audit the python code",
        "/config ignore plc",
    ] {
        repl.asks(line, "locked by the site's policy");
    }
    repl.asks("/config fail_on never", "unknown variant").asks("fail on low", "this session");
}

#[test]
fn the_model_stays_loaded_between_requests() {
    let settings = "trust_model = true\njobs = [\"explain\"]\nopinions = 0";
    let site = Site::with(&[("flow.st", DIVISION), ("../home/config.toml", settings)]);
    site.install(crate::site::SMALL_MODEL);
    let mut repl = Terminal::open(&site, "");
    repl.asks("/models", "installed").asks("flow.st", "Verdict").asks("why?", "(unqualified) says:");
    // Were it loaded again, this would not be a model.
    let weights = site.path(&format!("../home/models/{}/model.gguf", crate::site::SMALL_MODEL));
    std::fs::remove_file(&weights).and_then(|()| std::fs::write(&weights, "gone")).unwrap();
    repl.asks("/budget 9", "9 calls").asks("is it real?", "(unqualified) says:");
}
