//! The report for a terminal, in the style of rustc's diagnostics.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use cordon_findings::Severity;

use super::{FindingEntry, Place, Report, Verdict, summary};

const BOLD: Style = Style::new().bold();

/// Gaps shown for one file. The other formats list them all.
const GAPS_PER_FILE: usize = 5;

pub fn render(report: &Report) -> String {
    let mut parts: Vec<String> = report.findings.iter().map(|entry| finding(entry) + "\n").collect();
    for table in &report.tables {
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
    let title =
        level.with_name(finding.severity.name()).primary_title(printable(&finding.message)).id(finding.rule);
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
    let mut text = Renderer::styled().render(&[group]);
    if let Some(fix) = &finding.fix {
        let heading = AnsiColor::BrightCyan.on_default().bold();
        text += &format!("\n{heading}fix{heading:#}: {}", summary::fix_title(fix));
        for line in summary::diff(fix) {
            let style = match line.chars().next() {
                Some('-') => AnsiColor::BrightRed.on_default(),
                Some('+') => AnsiColor::BrightGreen.on_default(),
                _ => Style::new(),
            };
            text += &format!("\n   {style}{}{style:#}", code_line(&line));
        }
    }
    text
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

fn code(text: &str) -> String {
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
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if letter.is_control() => char::REPLACEMENT_CHARACTER,
        _ => letter,
    };
    text.chars().map(shown).collect()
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
