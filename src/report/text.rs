//! The report for a terminal, in the style of rustc's diagnostics.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use cordon_findings::{Rule, Severity};

use super::{FindingEntry, FixEntry, Place, Report, RuleEntry, Verdict, model, summary};

const BOLD: Style = Style::new().bold();

/// Gaps shown for one file. The other formats list them all.
const GAPS_PER_FILE: usize = 5;

pub fn render(report: &Report) -> String {
    findings(&report.findings) + &conclusion(report)
}

pub fn findings(findings: &[FindingEntry]) -> String {
    findings.iter().map(|entry| finding(entry) + "\n\n").collect()
}

/// All that follows the findings.
pub fn conclusion(report: &Report) -> String {
    let mut parts = Vec::new();
    let fixed = report.fixed.iter().map(summary::fixed).collect::<Vec<_>>();
    let idle = report.idle_waivers.iter().map(ToString::to_string).collect();
    for (title, lines) in [("Fixed", fixed), ("Waivers that waive nothing", idle)] {
        if !lines.is_empty() {
            parts.push(format!(
                "{BOLD}{title}{BOLD:#}\n{}",
                columns(lines.into_iter().map(|line| vec![line]), "  ")
            ));
        }
    }
    // A plant has hundreds of devices, and `cordon plc inventory` lists them for a terminal.
    for table in report.tables.iter().filter(|table| table.kind != "device-inventory") {
        let rows = std::iter::once(&table.columns).chain(&table.rows);
        parts.push(format!("{BOLD}{}{BOLD:#}\n{}", printable(&table.title), columns(rows.cloned(), "  ")));
    }
    if !report.complete {
        parts.push(format!("{BOLD}Not audited{BOLD:#}\n{}", columns(not_audited(report), "  ")));
    }
    let colour = match report.verdict {
        Verdict::Red => AnsiColor::BrightRed,
        Verdict::Yellow => AnsiColor::Yellow,
        Verdict::Green => AnsiColor::BrightGreen,
    };
    let (style, verdict) = (colour.on_default().bold(), summary::verdict(report));
    let lines =
        columns(summary::lines(report).into_iter().map(|(label, text)| vec![label.to_owned(), text]), "  ");
    parts.push(format!("{style}Verdict: {verdict}{style:#}\n{lines}{}\n", summary::LIMITS));
    parts.join("\n")
}

fn not_audited(report: &Report) -> Vec<Vec<String>> {
    let mut rows: Vec<_> =
        report.problems.iter().map(|problem| vec!["problem".to_owned(), problem.clone()]).collect();
    for file in &report.files {
        let mut gaps = summary::gaps(file);
        if gaps.len() > GAPS_PER_FILE {
            let more = gaps.split_off(GAPS_PER_FILE - 1).len();
            gaps.push(format!("{more} more gaps, which `--format markdown` lists"));
        }
        rows.extend(
            gaps.iter().map(|gap| vec![file.status.name().to_owned(), format!("{}: {gap}", file.path)]),
        );
    }
    rows
}

fn finding(finding: &FindingEntry) -> String {
    let level = match finding.severity {
        Severity::Critical | Severity::High => Level::ERROR,
        Severity::Medium => Level::WARNING,
        Severity::Low => Level::INFO,
    };
    let title = level
        .with_name(finding.severity.name())
        .primary_title(printable(&finding.message))
        .id(printable(&finding.rule));
    let mut group = Group::with_title(title);
    group = group.elements(excerpt(&finding.location, AnnotationKind::Primary, finding.label.as_deref()));
    for related in &finding.related {
        group = group.elements(excerpt(&related.place, AnnotationKind::Context, Some(&related.label)));
    }
    let footer = |name: &'static str, text: &str| Level::NOTE.with_name(name).message(printable(text));
    group = group.elements(finding.location.symbol.iter().map(|symbol| footer("in", symbol)));
    group = group.elements(finding.evidence.iter().map(|evidence| footer("evidence", evidence)));
    group = group.elements(finding.help.iter().map(|help| footer("help", help)));
    group = group.elements(finding.citations.iter().map(|citation| {
        let (source, quote) = (
            printable(&summary::source_of(&citation.document, &citation.section, citation.page)),
            printable(&citation.quote),
        );
        Level::NOTE.with_name("guideline").message(format!("{source}\n\"{quote}\""))
    }));
    let remarks = model::remarks(finding);
    group = group.elements(remarks.iter().map(|(label, text)| footer(label, text)));
    let standing = summary::standing(finding).unwrap_or_else(|| finding.state.name().to_owned());
    group = group.element(footer("id", &format!("{} ({standing})", finding.id)));
    Renderer::styled().render(&[group]) + &finding.fix.as_ref().map(fix).unwrap_or_default()
}

/// What a model added to a finding that has been printed, or the whole of one that it found.
pub fn addition(entry: &FindingEntry) -> String {
    if entry.origin == super::Origin::Model {
        return finding(entry) + "\n\n";
    }
    let remarks = model::remarks(entry)
        .into_iter()
        .map(|(label, text)| format!("\n   = {label}: {}", printable(&text)));
    let patch = entry.fix.iter().filter(|fix| fix.origin == super::Origin::Model).map(fix);
    format!("{}{}\n\n", heading(entry), remarks.chain(patch).collect::<String>())
}

/// What a rule finds and why, with one example of each kind.
pub fn rule(rule: &Rule) -> String {
    let runs = if rule.default { "runs by default" } else { "runs only when selected" };
    let facts =
        [vec![rule.severity.name().to_owned(), runs.to_owned()], RuleEntry::of(rule).references()].concat();
    let mut text =
        format!("{}: {}\n{}\n\n{}\n", rule.id, rule.title, facts.join(", "), rule.explanation.trim());
    for (heading, examples) in [("Reported", rule.hits), ("Not reported", rule.misses)] {
        if let Some(example) = examples.first() {
            text += &format!("\n{heading} ({}):\n", example.file);
            text.extend(example.text.trim_matches('\n').lines().map(|line| format!("    {line}\n")));
        }
    }
    text
}

/// One line that says which finding is meant.
pub fn heading(finding: &FindingEntry) -> String {
    printable(&finding.location.to_string())
        + &format!(" {BOLD}{}{BOLD:#}: {}", printable(&finding.rule), printable(&finding.message))
}

/// Starts with a line end, to follow its finding.
pub fn fix(fix: &FixEntry) -> String {
    let heading = AnsiColor::BrightCyan.on_default().bold();
    format!("\n{heading}fix{heading:#}: {}{}", summary::fix_title(fix), diff(&summary::diff(fix)))
}

/// Colours lines that start with `-` or `+`. Each follows a line end.
pub fn diff(lines: &[String]) -> String {
    let coloured = |line: &String| {
        let style = match line.chars().next() {
            Some('-') => AnsiColor::BrightRed.on_default(),
            Some('+') => AnsiColor::BrightGreen.on_default(),
            _ => Style::new(),
        };
        format!("\n   {style}{}{style:#}", code_line(line))
    };
    lines.iter().map(coloured).collect()
}

fn excerpt<'a>(place: &'a Place, kind: AnnotationKind, label: Option<&str>) -> Vec<Element<'a>> {
    let [before, code, after] =
        [&place.excerpt.before, &place.excerpt.code, &place.excerpt.after].map(|part| code(part));
    let mark = kind.span(before.len()..before.len() + code.len()).label(label.map(printable));
    let snippet =
        Snippet::source([before, code, after].concat()).line_start(place.line as usize).annotation(mark);
    if place.excerpt.before.chars().count() + 1 == place.column as usize {
        return vec![snippet.path(printable(&place.path)).into()];
    }
    // The start of the line was cut, so the renderer cannot work out the column.
    let origin =
        Origin::path(printable(&place.path)).line(place.line as usize).char_column(place.column as usize);
    vec![origin.into(), snippet.into()]
}

/// As [`printable`], keeping the lines.
pub fn code(text: &str) -> String {
    let lines = text.replace("\r\n", "\n");
    lines.split(['\n', '\r']).map(code_line).collect::<Vec<_>>().join("\n")
}

/// As [`printable`], keeping the indentation.
pub fn code_line(line: &str) -> String {
    printable(&line.replace('\t', "    "))
}

/// One line of text that cannot steer a terminal or reorder what is around it.
pub fn printable(text: &str) -> String {
    let shown = |letter: char| match letter {
        '\t' | '\n' | '\r' => ' ',
        _ if can_steer(letter) => char::REPLACEMENT_CHARACTER,
        _ => letter,
    };
    text.chars().map(shown).collect()
}

fn can_steer(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// JSON that is safe on a terminal too. serde_json escapes only the control characters below the space.
pub fn json_text(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let json = serde_json::to_string_pretty(value)? + "\n";
    let is_unsafe = |letter: char| letter != '\n' && can_steer(letter);
    let mut safe = String::with_capacity(json.len());
    for letter in json.chars() {
        match is_unsafe(letter) {
            true => safe += &format!("\\u{:04x}", u32::from(letter)),
            false => safe.push(letter),
        }
    }
    Ok(safe)
}

/// Rows of cells as aligned lines.
pub fn columns(rows: impl IntoIterator<Item = Vec<String>>, indent: &str) -> String {
    /// One long cell does not push every row out.
    const WIDEST: usize = 48;
    let rows: Vec<Vec<String>> =
        rows.into_iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max();
    let widths: Vec<usize> = (0..).map_while(width).map(|width| width.min(WIDEST)).collect();
    let line = |row: &Vec<String>| {
        let cells: String =
            row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  ")).collect();
        format!("{indent}{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}
