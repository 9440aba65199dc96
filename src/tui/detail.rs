//! One finding as lines: its source with the fault marked, its evidence, citations and fix.

use std::sync::LazyLock;

use cordon_findings::Severity;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use regex::Regex;

use super::Theme;
use crate::report::{FindingEntry, Place, code_line, model, printable, summary, text};
use crate::store::Listed;

/// An excerpt is too short to parse, so one pattern serves every language: a comment, a literal or a keyword.
static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let keywords = "if|then|els(?:e|if)|elif|for|while|repeat|until|do|of|to|case|switch|default|return|break|begin|end\\w*|\
                    var\\w*|and|or|not|xor|mod|always\\w*|assign|posedge|negedge|module|input|output|wire|reg|logic|\
                    def|fn|func|function|class|let|const|new|import|try|catch|true|false|null";
    Regex::new(&format!(
        r#"(//.*|\(\*.*?\*\)|/\*.*?\*/|(?:^|\s)#\s.*)|("[^"]*"|\b\d[\w.#']*|'[^']*')|(?i:\b({keywords})\b)"#
    ))
    .ok()
});

pub fn lines(listed: &Listed, theme: Theme) -> Vec<Line<'static>> {
    let entry = &listed.entry;
    let severity = Span::styled(format!("{} ", entry.severity.name()), theme.severity(entry.severity).bold());
    let mut lines =
        vec![Line::from(vec![severity, Span::styled(printable(&entry.message), Style::new().bold())])];
    lines.extend(source(&entry.location, entry.label.as_deref(), theme));
    lines
        .extend(entry.related.iter().flat_map(|related| source(&related.place, Some(&related.label), theme)));
    lines.push(Line::default());
    let citations = entry.citations.iter().map(|citation| {
        (
            "guideline",
            format!(
                "\"{}\" {}",
                citation.quote,
                summary::source_of(&citation.document, &citation.section, citation.page)
            ),
        )
    });
    let facts = (summary::standing(entry).into_iter().map(|standing| ("standing", standing)))
        .chain(entry.location.symbol.iter().map(|symbol| ("in", symbol.clone())))
        .chain(entry.evidence.iter().map(|evidence| ("evidence", evidence.clone())))
        .chain(entry.help.iter().map(|help| ("help", help.clone())))
        .chain(model::remarks(entry))
        .chain(citations)
        .chain([("rule", entry.rule.clone()), ("first seen", listed.first_seen.clone())]);
    lines.extend(facts.map(|(label, text)| labelled(label, &text, theme)));
    lines.extend(fix(entry, theme));
    lines
}

pub fn fix(entry: &FindingEntry, theme: Theme) -> Vec<Line<'static>> {
    let Some(fix) = &entry.fix else { return Vec::new() };
    let changed = summary::diff(fix).into_iter().map(|line| {
        let style = match line.chars().next() {
            Some('-') => theme.severity(Severity::High),
            Some('+') => theme.good(),
            _ => Style::new(),
        };
        Line::styled(code_line(&line), style)
    });
    [labelled("fix", summary::fix_title(fix), theme)].into_iter().chain(changed).collect()
}

fn labelled(label: &str, text: &str, theme: Theme) -> Line<'static> {
    Line::from(vec![Span::styled(format!("{label}: "), theme.quiet()), Span::raw(printable(text))])
}

fn source(place: &Place, label: Option<&str>, theme: Theme) -> Vec<Line<'static>> {
    let number = |offset: usize| {
        Line::from(Span::styled(format!("{:>5} | ", place.line as usize + offset), theme.quiet()))
    };
    let mut code = vec![number(0)];
    for (part, is_marked) in
        [(&place.excerpt.before, false), (&place.excerpt.code, true), (&place.excerpt.after, false)]
    {
        for (index, piece) in text::code(part).split('\n').enumerate() {
            code.extend((index > 0).then(|| number(code.len())));
            let spans = if is_marked {
                vec![Span::styled(piece.to_owned(), theme.marked())]
            } else {
                coloured(piece, theme)
            };
            code.last_mut().into_iter().for_each(|line| line.extend(spans.clone()));
        }
    }
    let heading = Line::styled(printable(&format!("{place} {}", label.unwrap_or_default())), theme.quiet());
    [Line::default(), heading].into_iter().chain(code).collect()
}

fn coloured(code: &str, theme: Theme) -> Vec<Span<'static>> {
    let (mut spans, mut done) = (Vec::new(), 0);
    for found in TOKEN.iter().flat_map(|token| token.captures_iter(code)) {
        let mut styles = (1..).zip([theme.quiet(), theme.literal(), theme.keyword()]);
        if let Some((token, style)) = styles.find_map(|(group, style)| Some((found.get(group)?, style))) {
            spans.extend([
                Span::raw(code[done..token.start()].to_owned()),
                Span::styled(token.as_str().to_owned(), style),
            ]);
            done = token.end();
        }
    }
    spans.push(Span::raw(code[done..].to_owned()));
    spans
}
