//! The web UI in headless Chromium, driven over WebDriver.

use serde_json::{Value, json};

use super::harness::{Client, PASSWORD, Process, Server};
use crate::site::{DIVISION, Site, examples, wait_until};

struct Browser {
    session: Client,
    _driver: Process,
}

impl Browser {
    fn start(site: &Site) -> Option<Self> {
        let mut command = site.tool("chromedriver")?;
        command.arg("--port=0");
        let mut driver = Process::start(command);
        let url =
            format!("http://127.0.0.1:{}", driver.word_after("successfully on port ").trim_end_matches('.'));
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        // Chromium's sandbox does not start as root.
        flags.extend((site.sh("id -u").trim() == "0").then_some("--no-sandbox"));
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "timeouts": {"implicit": 30_000}});
        let started = Client::new(&url)
            .json("POST", "/session", json!({"capabilities": {"alwaysMatch": wanted}}))
            .json();
        let session =
            Client::new(&format!("{url}/session/{}", started["value"]["sessionId"].as_str().unwrap()));
        Some(Self { session, _driver: driver })
    }

    fn open(&self, url: &str) {
        self.session.json("POST", "/url", json!({"url": url})).expect(200);
    }

    /// Waits for it to appear.
    #[track_caller]
    fn element(&self, selector: &str) -> String {
        let found =
            self.session.json("POST", "/element", json!({"using": "css selector", "value": selector})).json();
        format!("/element/{}", found["value"].as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    #[track_caller]
    fn click(&self, selector: &str) {
        self.session.json("POST", &format!("{}/click", self.element(selector)), json!({})).expect(200);
    }

    #[track_caller]
    fn fill(&self, name: &str, text: &str) {
        let field = self.element(&format!("[name={name}]"));
        self.session.json("POST", &format!("{field}/value"), json!({"text": text})).expect(200);
    }

    /// Until the page that is on its way shows this text there.
    #[track_caller]
    fn see(&self, selector: &str, text: &str) {
        wait_until(text, || {
            self.session.get(&format!("{}/text", self.element(selector))).text.contains(text)
        });
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session.json("DELETE", "", Value::Null);
    }
}

#[test]
fn a_reviewer_logs_in_opens_a_finding_and_waives_it() {
    let server = Server::start();
    let Some(browser) = Browser::start(&server.site) else { return };
    server.member("rene", "line", "reviewer");
    server.admin.audit("line", &[("flow.st", DIVISION)]);

    browser.open(&format!("{}/projects/line", server.url));
    browser.fill("name", "rene");
    browser.fill("password", PASSWORD);
    browser.click("button.main");
    browser.see("h1 .light", "yellow");
    browser.click(".tiles .medium");
    browser.click("a.finding");
    browser.see("article mark", "seconds");
    browser.fill("text", "Who calls this?");
    browser.click("#comment");
    browser.see("#history ol", "Who calls this?");
    browser.fill("reason", "The caller tests it");
    browser.click("button[value=waive]");
    browser.see("article", "waived by rene");
    browser.see("h1 .light", "green");
    let finding = server.admin.read("findings?standing=waived")["findings"][0].clone();
    assert_eq!([&finding["waiver"]["by"], &finding["waiver"]["reason"]], ["rene", "The caller tests it"]);
    browser.click("button[value=reopen]");
    browser.see("h1 .light", "yellow");

    // A PLC export, uploaded by hand, comes back with its rungs drawn as in the report.
    browser.click("a[href$=upload]");
    browser.fill("file", &format!("{}/plc/Filler.L5X", examples()));
    browser.click("button.main");
    browser.click("td a.light.red");
    browser.element("article svg path.marked");
    browser.click("a.triage");
    browser.see("#standing", "open");
    browser.click("nav.site button");
    browser.see("h1", "Log in");
}
