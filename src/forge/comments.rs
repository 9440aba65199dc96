//! What Cordon writes on a request. Every line starts with Cordon's own text, so none can be a quick action.

use super::Proposal;
use super::inert::{code, prose};
use super::marker::{Marker, Recorded};
use crate::git::short;
use crate::report::markdown::fenced;
use crate::report::{FindingEntry, FixEntry, Place, Report, Verdict, model, summary};

/// GitHub takes 65,536 characters in a comment. A summary's lists end here, which leaves room for its last lines.
const ROOM: usize = 60_000;

/// The most lines of a fix that is shown, the most remarks of a finding, and the most rows of a table.
const LONGEST_FIX: usize = 40;
const MOST_FACTS: usize = 20;
const MOST_ROWS: usize = 20;

/// The lines of a report's summary that say what was checked.
const FACTS: [&str; 9] = [
    "findings",
    "files",
    "PLC bodies",
    "not entered",
    "skipped kinds",
    "context",
    "rules",
    "analyzer",
    crate::config::PROJECT_FILE,
];

/// The comment on a finding's line.
pub fn thread(finding: &FindingEntry, recorded: &Recorded, report: &Report) -> String {
    let mut blocks = vec![headline(finding)];
    let related =
        finding.related.iter().map(|other| format!("At {}: {}", place(&other.place), prose(&other.label)));
    let rule = report.rules.iter().find(|rule| rule.id == finding.rule);
    let standards = rule.map(|rule| rule.references().join(", ")).filter(|all| !all.is_empty());
    let citations = finding.citations.iter().map(|citation| {
        let source = summary::source_of(&citation.document, &citation.section, citation.page);
        format!("From {}: \"{}\"", code(&source), prose(&citation.quote))
    });
    let facts = (finding.help.iter().map(|help| fact("help", help)))
        .chain(summary::standing(finding).map(|standing| fact("standing", &standing)))
        .chain(model::remarks(finding).into_iter().map(|(label, text)| fact(label, &text)))
        .chain(finding.evidence.iter().map(|evidence| fact("evidence", evidence)))
        .chain(related)
        .take(MOST_FACTS)
        .chain(standards.map(|all| format!("Standards: {}", code(&all))))
        .chain(citations);
    blocks.push(facts.map(|fact| format!("- {fact}")).collect::<Vec<_>>().join("\n"));
    blocks.extend(finding.fix.as_ref().and_then(fix));
    blocks.push(format!("Cordon, rule {}, finding {}", code(&finding.rule), code(&finding.id)));
    blocks.retain(|block| !block.is_empty());
    Marker::Finding(recorded.clone()).above(&blocks.join("\n\n"))
}

/// The same comment, once its finding needs no more attention.
pub fn closed(text: &str, recorded: &Recorded, proposal: &Proposal, waived: Option<&FindingEntry>) -> String {
    let head = code(&short(proposal.head));
    let news = match waived.and_then(summary::standing) {
        Some(standing) => format!("**Waived** as of commit {head}: {}", prose(&standing)),
        None => format!("**No longer found** as of commit {head}."),
    };
    Marker::Finding(Recorded { is_gone: true, ..recorded.clone() }).above(&format!("{news}\n\n{text}"))
}

/// Where each finding of a review is shown, and what else a summary must say.
#[derive(Default)]
pub struct Overview<'a> {
    pub inline: Vec<&'a FindingEntry>,
    pub elsewhere: Vec<&'a FindingEntry>,
    /// There before the change, or waived.
    pub known: Vec<&'a FindingEntry>,
    /// Earlier findings that this review could not look for.
    pub unchecked: Vec<Recorded>,
    /// A sentence on the approval.
    pub approval: Option<String>,
    pub has_approved: bool,
}

pub fn summary(report: &Report, proposal: &Proposal, overview: &Overview) -> String {
    let headline = match report.verdict {
        _ if !report.complete => format!("incomplete, {}", report.verdict.name()),
        Verdict::Green if !overview.unchecked.is_empty() => "earlier findings were not checked".to_owned(),
        Verdict::Green if !report.has_read_code() => "no code was read".to_owned(),
        _ => summary::verdict(report),
    };
    let mut page = format!("## Cordon review: {headline}\n\nOf commit {}.", code(&short(proposal.head)));
    if !report.complete {
        page += " **Not all of this change was audited, so it may have faults that are not listed.**";
    }
    page.extend(overview.approval.iter().map(|sentence| format!(" {sentence}")));

    let gaps = report.files.iter().flat_map(|file| {
        let start = format!("{} is {}", code(&file.path), file.status.name());
        summary::gaps(file).into_iter().map(move |gap| format!("{start}: {}", prose(&gap)))
    });
    let problems = report.problems.iter().map(|problem| fact("problem", problem));
    let detailed = |finding: &&FindingEntry| {
        let help = finding.help.iter().map(|help| format!("\n  - {}", fact("help", help)));
        item(finding) + &help.collect::<String>()
    };
    let unchecked = overview.unchecked.iter().map(|it| format!("{} in {}", code(&it.rule), code(&it.path)));
    let fixed = report
        .fixed
        .iter()
        .map(|it| format!("{} in {}: {}", code(&it.rule), code(&it.path), prose(&it.message)));
    let logic = report.tables.iter().map(|table| {
        let cells =
            |row: &Vec<String>| Vec::from_iter(row.iter().filter(|it| !it.is_empty()).map(|it| code(it)));
        let rows = table.rows.iter().take(MOST_ROWS).map(|row| cells(row).join(" "));
        let more = table.rows.len().checked_sub(MOST_ROWS).filter(|&more| more > 0).map(not_shown);
        (table.title.as_str(), rows.chain(more).collect())
    });
    let sections: [(&str, Vec<String>); 6] = [
        ("Not audited", problems.chain(gaps).collect()),
        ("Findings with no comment in the diff", overview.elsewhere.iter().map(detailed).collect()),
        ("Findings commented in the diff", overview.inline.iter().copied().map(item).collect()),
        ("Earlier findings that could not be checked", unchecked.collect()),
        ("Known and waived findings", overview.known.iter().copied().map(item).collect()),
        ("Fixed by this change", fixed.collect()),
    ];
    let facts = summary::lines(report).into_iter().filter(|(label, _)| FACTS.contains(label));
    let facts = ("What was checked", facts.map(|(label, text)| fact(label, &text)).collect());
    for (title, items) in sections.into_iter().chain(logic).chain([facts]) {
        add_section(&mut page, title, &items);
    }
    page += &format!("\n\n{}", summary::LIMITS);
    Marker::Summary { has_approved: overview.has_approved }.above(&page)
}

/// In place of a summary that would otherwise speak for a commit that was never reviewed.
pub fn failure(proposal: &Proposal, has_approved: bool) -> String {
    Marker::Summary { has_approved }.above(&format!(
        "## Cordon review: failed\n\nCommit {} was **not reviewed**. Cordon's log has the cause.",
        code(&short(proposal.head))
    ))
}

/// GitHub wants a text for comments that are sent together.
pub fn preface(proposal: &Proposal) -> String {
    format!("Cordon's new findings in commit {}.", code(&short(proposal.head)))
}

pub fn approval(proposal: &Proposal) -> String {
    Marker::Approval.above(&format!("Cordon found no fault in commit {}.", code(&short(proposal.head))))
}

pub fn withdrawal(proposal: &Proposal) -> String {
    format!("Cordon's approval does not hold for commit {}.", code(&short(proposal.head)))
}

/// It takes at most half of the room that is left, so that every later one has some.
fn add_section(page: &mut String, title: &str, items: &[String]) {
    let end = page.len().midpoint(ROOM);
    if !items.is_empty() {
        *page += &format!("\n\n### {}\n", prose(title));
    }
    for (index, item) in items.iter().enumerate() {
        if page.len() + item.len() > end {
            *page += &format!("\n- {}", not_shown(items.len() - index));
            return;
        }
        *page += &format!("\n- {item}");
    }
}

fn not_shown(count: usize) -> String {
    format!("Not shown: {count} more, which Cordon's report lists")
}

fn headline(finding: &FindingEntry) -> String {
    let by = if finding.origin == crate::report::Origin::Model { " (a model's finding)" } else { "" };
    format!("**{}**{by}: {}", finding.severity.name(), prose(&finding.message))
}

fn item(finding: &FindingEntry) -> String {
    let standing = summary::standing(finding).map(|standing| format!("; {}", prose(&standing)));
    let (place, rule) = (place(&finding.location), code(&finding.rule));
    format!("{} ({place}, {rule}{})", headline(finding), standing.unwrap_or_default())
}

fn place(place: &Place) -> String {
    let symbol = place.symbol.as_ref().map(|symbol| format!(" in {}", code(symbol)));
    code(&place.to_string()) + &symbol.unwrap_or_default()
}

fn fact(label: &str, text: &str) -> String {
    let (first, rest) = label.split_at(1);
    format!("{}{rest}: {}", first.to_uppercase(), prose(text))
}

/// The code that a fix replaces is masked, but what it puts there may repeat a secret.
fn fix(fix: &FixEntry) -> Option<String> {
    let lines = summary::diff(fix);
    let may_hold_secret = fix.edits.iter().any(|edit| edit.place.excerpt.code.contains("***"));
    let is_short = lines.len() <= LONGEST_FIX && lines.iter().all(|line| line.len() < 400);
    (is_short && !may_hold_secret).then(|| {
        format!("Fix: {}.\n\n{}", summary::fix_title(fix), fenced("diff", lines.iter().map(String::as_str)))
    })
}
