//! Requests that stand for a slash command about the settings or the session.

use super::Command;
use super::sentence::{Sentence, pattern};
use super::words::{self, any};

/// Each a command, its argument, and the requests that mean just that. The first that matches counts.
#[rustfmt::skip]
const PHRASES: &[(Command, &str, &str)] = &[
    (Command::Exit, "", r"^(exit|quit|q|bye|goodbye|good bye|leave|(im|i am|were) (done|finished)|thats all|done)( \w+)?$"),
    (Command::Help, "", any!(
        "^(help( me)?|hello|hi|hey|commands|usage|)$|^who are you",
        "^what (else )?(can|do) (you|i) (do|ask|type)|^how (do i use|does this work)",
        r"^(list|show|which|what)( me| are| the| all| available| slash)* commands\b",
    )),
    (Command::Fix, "undo", concat!(
        "^(undo|revert|roll ?back|(take|put|change) (that|it) back|restore)",
        r"( (that|it|this|the|my|your|last|those|fix\w*|changes?|patch\w*|what|you|just|did))*$",
    )),
    (Command::History, "clear", "^(clear|delete|wipe|erase|forget) (the |my )?(command )?history$"),
    (Command::History, "", any!(
        "^((show|list|view|see) )?(me )?(the |my )?(command )?history$",
        r"\b(previous|earlier|past|recent) (commands|requests)|^what (did|have) i (ask|type|run)",
    )),
    (Command::Clear, "", "^(clear|cls|wipe|reset|start (over|again|fresh))( (the )?(screen|terminal|session|everything))?$"),
    (Command::Config, "save", "^(save|keep|remember|persist) (the |my |these |this |those )?(setting|config)"),
    (Command::Cost, "", any!(
        r"^(costs?|tokens)$|\b(tokens?|calls)\b.*\b(used?|usage|spent|count|so far)\b|\bhow many tokens\b",
        r"\b(this|that|it|session)( \w+)? costs?\b|\b(the|my|show) (cost|usage)\b",
        r"^how much .*\b(spen[dt]|used?)\b",
    )),
    (Command::Config, "", concat!(
        "^((show|list|view|see|print|display|what are|whats|what is) )?",
        "(me )?(the |my |your |all )*(current )?(settings|config(uration)?)$",
    )),
    (Command::Findings, "", any!(
        "^((show|list|print|what are|what were) )?(me )?(the |all |those )*(findings|results|issues|problems|list)( again)?$",
        "^what did you find$",
    )),
    (Command::Models, "", r"^models$|\b(list|which|what|show|available|installed)\b.*\b(models|llms)\b"),
    (Command::Model, "off", any!(
        r"\b(no|without|disable|(turn|switch) off|stop using|dont use|do not use)( a| the| any)? (model|llm|ai)$",
        r"\b(model|llm|ai) off$|^(use )?(rules only|only (the )?rules)$",
    )),
    (Command::Model, "on", r"\b(enable|(turn|switch) on) (the )?(model|llm|ai)$|\b(model|llm|ai) (back )?on$"),
    (Command::Model, "", r"^model$|^(which|what|whats)\b.*\b(model|llm)\b|^(show )?(the )?current model$"),
    (Command::Model, "endpoint", "^(use|switch to|change to) (the )?(endpoint|server)$"),
    (Command::Url, "off", concat!(
        "^(disable|remove|forget|disconnect( from)?|stop using|(turn|switch) off) ",
        "(the )?(endpoint|server)$",
    )),
    (Command::Profile, "all", any!(
        r"\b(all|every|any) (languages?|profiles?|kinds? of code)( again)?$",
        "^(clear|reset|remove|no) (the )?profile$",
    )),
    (Command::Mode, "", r"^(what|which)\b.*\bmode\b"),
];

pub fn command(sentence: &Sentence) -> Option<(Command, String)> {
    if sentence.has(words::AGAIN) {
        return Some((Command::Again, String::new()));
    }
    if sentence.has(words::ABOUT_CODE) && !sentence.has(r"^\w+ mode$") {
        return None;
    }
    let phrase = PHRASES.iter().find(|(.., requests)| sentence.has(requests));
    let with_arguments = [endpoint, key, budget, mode, profile, other_setting, model];
    phrase
        .map(|&(command, argument, _)| (command, argument.to_owned()))
        .or_else(|| with_arguments.iter().find_map(|read| read(sentence)))
}

fn endpoint(sentence: &Sentence) -> Option<(Command, String)> {
    let address = sentence.words.iter().find(|word| pattern("^https?://").is_match(word));
    let asks = sentence.has(r"^(which|what|whats|show|change|set|switch)\b.*\b(endpoint|url)( \w+){0,3}$");
    let is_meant =
        (address.is_some() && sentence.has(words::SERVER)) || (asks && !sentence.has(r"\bmodel\b"));
    (is_meant && !sentence.has(words::KEY)).then(|| (Command::Url, address.cloned().unwrap_or_default()))
}

/// Whatever else was typed may be the key itself. It is not passed on.
fn key(sentence: &Sentence) -> Option<(Command, String)> {
    let is_meant = sentence.has(words::KEY) && !sentence.has(r"\b(finding|hard-?coded|flagged)\b|#\d");
    let rest = if sentence.is_all(&[words::PLAIN, words::PLAIN_FOR_KEYS]) { "" } else { "typed" };
    is_meant.then(|| (Command::Key, rest.to_owned()))
}

fn budget(sentence: &Sentence) -> Option<(Command, String)> {
    sentence.has(words::BUDGET).then(|| (Command::Budget, sentence.words.join(" ")))
}

fn mode(sentence: &Sentence) -> Option<(Command, String)> {
    let name = sentence.part(r"\b(audit|review|dedup) mode\b|\bmode (?:to |is )?(audit|review|dedup)\b")?;
    Some((Command::Mode, name.to_owned()))
}

fn profile(sentence: &Sentence) -> Option<(Command, String)> {
    let narrows = sentence.has(words::NARROWS) && sentence.profile().is_some() && sentence.paths.is_empty();
    let name = sentence.profile().map(str::to_owned).or(sentence.typed(r"\bprofile (?:to )?(\S+)$"));
    (narrows || sentence.has(r"\bprofiles?\b")).then(|| (Command::Profile, name.unwrap_or_default()))
}

fn other_setting(sentence: &Sentence) -> Option<(Command, String)> {
    let severity =
        sentence.part(r"\b(?:fail[-_ ]on|threshold)(?: to| at)? (low|medium|high|critical|none)\b");
    let language =
        sentence.typed(r"^(?:answer|reply|respond|speak|talk)(?: to me)? in (\w+)\b|\blanguage to (\w+)$");
    let setting = severity
        .map(|lowest| format!("fail_on {lowest}"))
        .or(language.map(|name| format!("language {name}")));
    Some((Command::Config, setting?))
}

fn model(sentence: &Sentence) -> Option<(Command, String)> {
    match sentence.typed(words::MODEL_NAME).filter(|_| sentence.has(words::CHOOSES))? {
        name if pattern(words::NO_MODEL_NAME).is_match(&name) => Some((Command::Models, String::new())),
        name => Some((Command::Model, name)),
    }
}
