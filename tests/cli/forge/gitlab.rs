//! The part of GitLab's REST API that concerns a review.

use std::convert::identity;

use serde_json::{Value, json};

use super::hub::{BOT, Call, Hub, Note, PROJECT, Reply, Review};

pub fn answer(hub: &mut Hub, call: &Call, is_known: bool) -> Reply {
    if !is_known {
        return Reply::message(401, "401 Unauthorized");
    }
    if hub.has_expired {
        return Reply::json(401, json!({"error": "invalid_token", "error_description": "Token is expired."}));
    }
    let parts = call.parts("/api/v4/");
    let reply = match (call.method.as_str(), &Vec::from_iter(parts.iter().map(String::as_str))[..]) {
        ("GET", ["user"]) => Some(Reply::json(200, json!({"id": BOT, "username": "bot"}))),
        ("GET", ["merge_requests"]) => Some(assigned(hub, call)),
        ("GET", ["projects", PROJECT, "repository", rest @ ..]) => repository(hub, call, rest),
        (_, ["projects", PROJECT, "merge_requests", number, rest @ ..]) => {
            let number = number.parse().ok().filter(|number| hub.requests.contains_key(number));
            number.and_then(|number| request(hub, call, number, rest))
        }
        _ => None,
    };
    reply.unwrap_or_else(|| Reply::message(404, "404 Not found"))
}

/// Without `scope=all` it lists only what the user wrote.
fn assigned(hub: &Hub, call: &Call) -> Reply {
    let listed = hub.requests.iter().filter(|(_, request)| {
        call.is("scope", "all")
            && !(call.is("state", "opened") && request.is_closed)
            && (request.is_assigned || !call.is("assignee_id", "1"))
            && (request.awaits_review || !call.is("reviewer_id", "1"))
    });
    let items =
        listed.map(|(iid, _)| json!({"iid": iid, "references": {"full": format!("{PROJECT}!{iid}")}}));
    hub.paged(call, "page", items.collect(), identity)
}

fn repository(hub: &Hub, call: &Call, path: &[&str]) -> Option<Reply> {
    match path {
        ["tree"] => {
            let listing = hub.listing(call.query.get("ref")?, call.is("recursive", "true"))?.into_iter();
            let items = listing
                .map(|[mode, kind, id, path]| json!({"id": id, "type": kind, "path": path, "mode": mode}));
            let key = if call.is("pagination", "keyset") { "page_token" } else { "page" };
            Some(hub.paged(call, key, items.collect(), identity))
        }
        ["commits", id] => {
            hub.git_bytes(&["cat-file", "commit", id]).map(|_| Reply::json(200, json!({"id": id})))
        }
        ["blobs", id, "raw"] => {
            Some(Reply { status: 200, headers: Vec::new(), body: hub.git_bytes(&["cat-file", "blob", id])? })
        }
        _ => None,
    }
}

fn request(hub: &mut Hub, call: &Call, number: u64, path: &[&str]) -> Option<Reply> {
    let (request, head) = (hub.requests[&number].clone(), hub.head(number));
    let published = || request.notes.iter().filter(|note| !note.is_pending);
    let has_approved = request.reviews.iter().any(|review| review.author == BOT);
    let done = |status| Reply::json(status, json!({}));
    Some(match (call.method.as_str(), path) {
        ("GET", []) => Reply::json(
            200,
            json!({
                "iid": number, "title": "A change", "description": null, "draft": request.is_draft,
                "state": if request.is_closed { "merged" } else { "opened" }, "target_branch": "main", "sha": head,
                "source_project_id": 3 + u8::from(request.is_from_fork), "target_project_id": 3,
                "diff_refs": {"base_sha": hub.base(number), "start_sha": hub.commit("main"), "head_sha": head},
            }),
        ),
        ("GET", ["diffs"]) => {
            let diff = |(old, new, hunks)| json!({"old_path": old, "new_path": new, "diff": hunks});
            hub.paged(call, "page", hub.changes(number).into_iter().map(diff).collect(), identity)
        }
        ("GET", ["discussions"]) => {
            let system = json!({"id": 1, "body": "added 1 commit", "author": {"id": BOT}, "system": true});
            let discussion = |first: &Note| {
                let notes = published().filter(|note| note.thread == first.id);
                let notes: Value = notes.map(|note| described(hub, number, note, first)).collect();
                json!({"id": format!("{:040}", first.id), "notes": notes})
            };
            let all = published().filter(|note| note.thread == note.id).map(discussion);
            hub.paged(
                call,
                "page",
                [json!({"id": "0a", "notes": [system]})].into_iter().chain(all).collect(),
                identity,
            )
        }
        ("POST", ["discussions" | "notes"]) => create(hub, call, number, "body"),
        ("POST", ["draft_notes"]) => create(hub, call, number, "note"),
        ("PUT", ["discussions", id]) => match hub.forbidden.contains(&"resolve") {
            true => Reply::message(403, "403 Forbidden"),
            false => {
                hub.note(id.parse().ok()?)?.is_resolved = call.body["resolved"].as_bool()?;
                done(200)
            }
        },
        // A maintainer may edit anybody's note.
        ("PUT", ["notes", id] | ["discussions", _, "notes", id]) => {
            hub.note(id.parse().ok()?)?.body = call.body["body"].as_str()?.trim_end().to_owned();
            done(200)
        }
        ("GET", ["draft_notes"]) => {
            let drafts = request.notes.iter().filter(|note| note.is_pending && note.author == BOT);
            Reply::json(200, drafts.map(|note| json!({"id": note.id, "note": note.body})).collect())
        }
        ("DELETE", ["draft_notes", id]) => {
            let notes = &mut hub.requests.get_mut(&number)?.notes;
            notes.remove(notes.iter().position(|note| note.is_pending && note.id.to_string() == *id)?);
            Reply { status: 204, headers: Vec::new(), body: Vec::new() }
        }
        ("GET", ["approvals"]) => {
            let users: Value =
                request.reviews.iter().map(|review| json!({"user": {"id": review.author}})).collect();
            Reply::json(200, json!({"approved_by": users}))
        }
        ("POST", ["approve"]) if call.body.get("sha").is_some_and(|sha| *sha != head) => {
            Reply::message(409, "SHA does not match HEAD of source branch")
        }
        ("POST", ["approve"]) if has_approved || hub.forbidden.contains(&"approve") => {
            Reply::message(401, "401 Unauthorized")
        }
        ("POST", ["approve"]) => {
            let review = Review {
                id: hub.new_id(),
                author: BOT,
                state: "APPROVED",
                body: String::new(),
                commit: head,
            };
            hub.requests.get_mut(&number)?.reviews.push(review);
            done(201)
        }
        ("POST", ["unapprove"]) if has_approved => {
            hub.requests.get_mut(&number)?.reviews.retain(|review| review.author != BOT);
            done(201)
        }
        _ => return None,
    })
}

fn described(hub: &Hub, number: u64, note: &Note, first: &Note) -> Value {
    let mut described =
        json!({"id": note.id, "body": note.body, "author": {"id": note.author}, "system": false});
    if let Some((path, line, _)) = &first.place {
        described["position"] =
            json!({"new_path": path, "new_line": hub.line_now(number, first).unwrap_or(*line)});
        described["resolved"] = first.is_resolved.into();
    }
    described
}

fn create(hub: &mut Hub, call: &Call, number: u64, key: &str) -> Reply {
    let Some(body) = call.body[key].as_str() else {
        return Reply::json(400, json!({"error": "body is missing"}));
    };
    let mut note =
        Note { author: BOT, body: body.trim_end().to_owned(), is_pending: key == "note", ..Note::default() };
    if let Some(position) = call.body.get("position") {
        let commits = [
            ("base_sha", hub.base(number)),
            ("start_sha", hub.commit("main")),
            ("head_sha", hub.head(number)),
        ];
        let shown = hub.in_diff(number, &position["new_path"], &position["new_line"]);
        let is_right = shown.is_some_and(|(path, line)| {
            position["old_path"] == path && position["old_line"].as_u64() == line
        });
        if !is_right
            || position["position_type"] != "text"
            || commits.iter().any(|(key, id)| position[key] != *id)
        {
            return Reply::message(
                400,
                "400 Bad request - Note {:line_code=>[\"must be a valid line code\"]}",
            );
        }
        let path = position["new_path"].as_str().unwrap().to_owned();
        note.place = Some((path, position["new_line"].as_u64().unwrap(), hub.head(number)));
    }
    Reply::json(201, json!({"id": hub.add(number, note)}))
}
