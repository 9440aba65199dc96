//! The report as one HTML file with no script and no outside reference. Its filters are CSS.

mod ladder;
mod states;

use std::collections::{BTreeMap, BTreeSet};

use cordon_findings::{Figure, Severity, Status, Table};
use minijinja::value::Serde;
use minijinja::{Environment, Value};
use serde::Serialize;
use serde_json::json;

use super::{FindingEntry, Place, Report, RuleEntry, State, model, printable, summary, text};

/// One way to filter the findings. Each of those has the class `{key}{index}` of its choice.
#[derive(Serialize)]
struct Filter {
    key: &'static str,
    name: &'static str,
    /// Each with its count.
    choices: Vec<(String, usize)>,
    #[serde(skip)]
    of: fn(&FindingEntry) -> String,
}

pub fn render(report: &Report) -> Result<String, minijinja::Error> {
    fill(&templates()?, "report.html", context(report))
}

/// The report and its parts, which the server's pages include too.
pub fn templates() -> Result<Environment<'static>, minijinja::Error> {
    let mut templates = Environment::new();
    templates.add_template("report.html", include_str!("report.html"))?;
    templates.add_template("sections.html", include_str!("sections.html"))?;
    templates.add_template("views.html", include_str!("views.html"))?;
    templates.add_template("report.css", include_str!("report.css"))?;
    templates.add_template("filters.css", include_str!("filters.css"))?;
    Ok(templates)
}

pub fn fill(
    templates: &Environment,
    name: &str,
    mut context: serde_json::Value,
) -> Result<String, minijinja::Error> {
    make_printable(&mut context);
    templates.get_template(name)?.render(Value::from(Serde(&context)))
}

/// What `sections.html` and `filters.css` take.
pub fn context(report: &Report) -> serde_json::Value {
    let filters = filters(&report.findings);
    let gaps = report.files.iter().flat_map(|file| {
        summary::gaps(file).into_iter().map(|gap| [file.status.name(), &file.path, &gap].map(printable))
    });
    let notes =
        report.files.iter().flat_map(|file| file.notes.iter().map(|note| format!("{}: {note}", file.path)));
    let statuses = [Status::Read, Status::Partial, Status::Unread, Status::Skipped];
    let coverage = statuses
        .map(|status| (status.name(), report.files.iter().filter(|file| file.status == status).count()));
    json!({
        "title": summary::title(report),
        "verdict": summary::verdict(report),
        "limits": summary::LIMITS,
        "summary": summary::lines(report),
        "coverage": coverage,
        "gaps": Vec::from_iter(gaps),
        "notes": Vec::from_iter(notes),
        "fixed": Vec::from_iter(report.fixed.iter().map(summary::fixed)),
        "idle_waivers": Vec::from_iter(report.idle_waivers.iter().map(ToString::to_string)),
        "filters": filters,
        "findings": Vec::from_iter(report.findings.iter().map(|entry| finding(entry, &report.rules, &filters))),
        "tallies": [by_weakness(report), by_standard(report)],
        "models": report.model.identities(),
        "run": report.run,
        "tool": report.tool,
        "colour": report.verdict,
        "problems": report.problems,
        "settings": report.settings,
        "change": report.change,
        "tables": report.tables,
        "rules": report.rules,
        "files": report.files,
    })
}

/// What the `article` of `views.html` takes, for a finding that stands alone.
pub fn lone_finding(entry: &FindingEntry, rules: &[RuleEntry]) -> serde_json::Value {
    finding(entry, rules, &[])
}

/// The template escapes markup. This takes out what could reorder or hide text.
fn make_printable(value: &mut serde_json::Value) {
    match value {
        serde_json::Value::String(string) => *string = text::code(string),
        serde_json::Value::Array(items) => items.iter_mut().for_each(make_printable),
        serde_json::Value::Object(fields) => fields.values_mut().for_each(make_printable),
        _ => {}
    }
}

fn filters(findings: &[FindingEntry]) -> Vec<Filter> {
    let filter = |key, name, order: &[&str], of: fn(&FindingEntry) -> String| {
        let mut counts = BTreeMap::<String, usize>::new();
        findings.iter().for_each(|finding| *counts.entry(of(finding)).or_default() += 1);
        let mut choices = Vec::from_iter(counts);
        choices.sort_by_key(|(choice, _)| order.iter().position(|known| known == choice));
        Filter { key, name, choices, of }
    };
    let mut filters = vec![
        filter("s", "Severity", &Severity::ALL.map(Severity::name), |finding| {
            finding.severity.name().to_owned()
        }),
        filter("t", "State", &State::ALL.map(State::name), |finding| finding.state.name().to_owned()),
        filter("o", "Origin", &[], |finding| format!("{:?}", finding.origin).to_lowercase()),
        filter("r", "Rule", &[], |finding| finding.rule.clone()),
        filter("f", "File", &[], |finding| finding.location.path.clone()),
    ];
    filters.retain(|filter| filter.choices.len() > 1);
    filters
}

fn finding(entry: &FindingEntry, rules: &[RuleEntry], filters: &[Filter]) -> serde_json::Value {
    let class = |filter: &Filter| {
        let own = (filter.of)(entry);
        format!("{}{}", filter.key, filter.choices.iter().position(|(choice, _)| *choice == own).unwrap_or(0))
    };
    let place = |place: &Place, label: Option<&String>| {
        let count = text::code(&place.excerpt.around(&place.excerpt.code)).split('\n').count() as u32;
        let numbers: Vec<String> =
            (place.line..place.line.saturating_add(count)).map(|line| line.to_string()).collect();
        json!({"at": place.to_string(), "numbers": numbers.join("\n"), "excerpt": place.excerpt, "label": label})
    };
    let related = entry.related.iter().map(|related| place(&related.place, Some(&related.label)));
    let citations = entry.citations.iter().map(|citation| {
        json!({"quote": citation.quote, "source": summary::source_of(&citation.document, &citation.section, citation.page)})
    });
    let rule = rules.iter().position(|rule| rule.id == entry.rule);
    json!({
        "classes": Vec::from_iter(filters.iter().map(class)).join(" "),
        "id": entry.id,
        "rule": entry.rule,
        "rule_index": rule,
        "references": rule.map(|index| rules[index].references()),
        "severity": entry.severity,
        "state": entry.state,
        "confidence": entry.confidence,
        "message": entry.message,
        "symbol": entry.location.symbol,
        "standing": summary::standing(entry),
        "places": Vec::from_iter(std::iter::once(place(&entry.location, entry.label.as_ref())).chain(related)),
        "drawing": match &entry.figure {
            Some(Figure::Rung(circuit)) => Some(ladder::draw(circuit)),
            Some(Figure::States(graph)) => Some(states::draw(graph)),
            _ => None,
        },
        "table": if let Some(Figure::Table(table)) = &entry.figure { Some(table) } else { None },
        "evidence": entry.evidence,
        "help": entry.help,
        "remarks": model::remarks(entry),
        "citations": Vec::from_iter(citations),
        "fix": entry.fix.as_ref().map(|fix| json!({"title": summary::fix_title(fix), "diff": summary::diff(fix)})),
    })
}

fn by_weakness(report: &Report) -> Table {
    tally(report, "CWE", |finding| {
        finding.cwe.iter().map(|&number| (number, format!("CWE-{number}"))).collect()
    })
}

fn by_standard(report: &Report) -> Table {
    tally(report, "Standard", |finding| {
        let rule = report.rules.iter().find(|rule| rule.id == finding.rule);
        rule.iter().flat_map(|rule| &rule.standards).map(|standard| (0, standard.clone())).collect()
    })
}

/// `keys` gives the rows that a finding counts in, each after a number to sort by.
fn tally(report: &Report, subject: &str, keys: impl Fn(&FindingEntry) -> Vec<(u32, String)>) -> Table {
    let mut groups = BTreeMap::<_, Vec<&FindingEntry>>::new();
    for finding in &report.findings {
        keys(finding).into_iter().for_each(|key| groups.entry(key).or_default().push(finding));
    }
    let row = |((_, name), findings): ((u32, String), Vec<&FindingEntry>)| {
        let (waived, open): (Vec<&FindingEntry>, Vec<_>) =
            findings.iter().partition(|finding| finding.is_waived());
        let counts =
            Severity::ALL.map(|severity| open.iter().filter(|finding| finding.severity == severity).count());
        let rules = Vec::from_iter(BTreeSet::from_iter(findings.iter().map(|finding| finding.rule.as_str())))
            .join(", ");
        let counts = counts.into_iter().chain([waived.len()]).map(|count| count.to_string());
        [name].into_iter().chain(counts).chain([rules]).collect()
    };
    Table {
        kind: "tally".to_owned(),
        title: format!("Findings by {}", subject.replace("Standard", "standard")),
        columns: [subject, "Critical", "High", "Medium", "Low", "Waived", "Rules"]
            .map(str::to_owned)
            .to_vec(),
        rows: groups.into_iter().map(row).collect(),
    }
}

/// Shapes for the template to write as SVG, so that all text passes through its escaping.
#[derive(Default, Serialize)]
struct Drawing {
    description: &'static str,
    width: i32,
    height: i32,
    paths: Vec<Stroke>,
    labels: Vec<Label>,
}

#[derive(Serialize)]
struct Stroke {
    class: &'static str,
    /// SVG path data.
    data: String,
}

/// Centred on `x`, with its baseline at `y`.
#[derive(Serialize)]
struct Label {
    x: i32,
    y: i32,
    class: &'static str,
    text: String,
}

impl Drawing {
    /// Of a letter in the drawings' monospace font.
    const LETTER: i32 = 8;

    fn width_of(text: &str) -> i32 {
        text.chars().count() as i32 * Self::LETTER
    }

    fn stroke(&mut self, class: &'static str, data: String) {
        self.paths.push(Stroke { class, data });
    }

    fn rectangle(&mut self, class: &'static str, (x, y): (i32, i32), width: i32, height: i32) {
        self.stroke(class, format!("M{x} {y}h{width}v{height}h-{width}z"));
    }

    fn label(&mut self, class: &'static str, (x, y): (i32, i32), text: &str) {
        self.labels.push(Label { x, y, class, text: printable(text) });
    }
}
