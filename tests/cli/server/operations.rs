//! Webhooks, metrics and the API's description.

use serde_json::{Value, json};

use super::harness::Server;
use crate::endpoint;
use crate::site::{CLEAN, DIVISION, wait_until};

#[test]
fn a_webhook_is_told_of_changes_and_tried_again() {
    let reply = |status| format!("HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
    let (server, chat) = (Server::start(), endpoint::Server::start(vec![reply(500), reply(200)]));
    server.admin.json("PUT", "/api/v1/projects/line/webhook", json!({"url": "file:///x"})).expect(422);
    server.admin.api("PUT", "projects/line/webhook", json!({"url": format!("{}/hooks/s3cret", chat.url)}));
    server.admin.audit("line", &[("a.st", DIVISION)]);
    wait_until("it has been tried again", || chat.requests().len() == 2);
    server.admin.audit("line", &[("a.st", DIVISION)]);
    server.admin.audit("line", &[("a.v", CLEAN)]);
    wait_until("the change of the light is told", || chat.requests().len() == 3);
    let bodies = chat.requests().into_iter().map(|request| {
        assert!(
            request.starts_with("POST /hooks/s3cret ") && request.contains("content-type: application/json")
        );
        serde_json::from_str::<Value>(request.split_once("\r\n\r\n").unwrap().1).unwrap()
    });
    let said = |text: &str, run| json!({"text": format!("Cordon: line is {text} {}/projects/line/runs/{run}", server.url)});
    let first = said("yellow. Run 1 is yellow, with 1 new and 0 fixed.", 1);
    assert_eq!(
        Vec::from_iter(bodies),
        [first.clone(), first, said("green. Run 3 is green, with 0 new and 1 fixed.", 3)]
    );
    let shown = [
        server.process.log(),
        server.admin.read("log").to_string(),
        server.admin.read("projects").to_string(),
    ];
    assert!(shown[0].contains("status 500") && !shown.concat().contains("s3cret"));
}

#[test]
fn metrics_cover_the_queue_the_findings_and_the_requests() {
    let server = Server::start();
    server.admin.audit("line", &[("a.st", DIVISION)]);
    server.token("ada", "line", "admin").get("/metrics").expect(403);
    let made =
        server.admin.api("POST", "tokens", json!({"owner": "ada", "label": "prometheus", "role": "viewer"}));
    let text = server.nobody.with_token(made["token"].as_str().unwrap()).get("/metrics").expect(200).text;
    for line in [
        r#"cordon_jobs{state="finished"} 1"#,
        r#"cordon_jobs{state="queued"} 0"#,
        r#"cordon_open_findings{project="line",severity="medium"} 1"#,
        r#"cordon_project_light{project="line",colour="yellow"} 1"#,
        r#"cordon_http_requests_total{route="/metrics",status="403"} 1"#,
        "# EOF",
    ] {
        assert!(text.lines().any(|own| own == line), "{line} in {text}");
    }
}

#[test]
fn the_description_is_whole() {
    let server = Server::start();
    let description = server.nobody.read("openapi.json");
    assert_eq!(description, server.site.run("serve openapi").json());
    for reference in description.to_string().split("\"$ref\":\"#").skip(1) {
        assert!(description.pointer(reference.split('"').next().unwrap()).is_some(), "{reference:.60}");
    }
    for (path, item) in description["paths"].as_object().unwrap() {
        for operation in item.as_object().unwrap().values() {
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            assert_eq!(
                parameters.filter(|one| one["in"] == "path").count(),
                path.matches('{').count(),
                "{path}"
            );
            assert!(operation["summary"].is_string(), "{path}");
        }
    }
}
