//! The report as Markdown. Text from the audited tree stays text.

use super::{FindingEntry, Place, Report, code_line, model, printable, summary};

pub fn render(report: &Report) -> String {
    let mut blocks =
        vec![format!("# {}", summary::title(report)), format!("**Verdict: {}**", summary::verdict(report))];
    let mut lines = summary::lines(report);
    lines.push(("run", format!("{} {}, {}", report.tool.name, report.tool.version, report.run.started)));
    blocks.push(list(lines.iter().map(|(label, text)| format!("{label}: {text}"))));
    blocks.push(summary::LIMITS.to_owned());
    if !report.complete {
        let gaps = report.files.iter().flat_map(|file| {
            summary::gaps(file)
                .into_iter()
                .map(|gap| format!("{} ({}): {gap}", file.path, file.status.name()))
        });
        blocks.extend(["## Not audited".to_owned(), list(report.problems.iter().cloned().chain(gaps))]);
    }
    if !report.findings.is_empty() {
        blocks.push("## Findings".to_owned());
        blocks.extend(report.findings.iter().flat_map(|entry| finding(entry, report)));
    }
    let fixed = list(report.fixed.iter().map(summary::fixed));
    let idle = list(report.idle_waivers.iter().map(ToString::to_string));
    for (title, items) in [("## Fixed", fixed), ("## Waivers that waive nothing", idle)] {
        if !items.is_empty() {
            blocks.extend([title.to_owned(), items]);
        }
    }
    for listing in &report.tables {
        blocks.extend([format!("## {}", escape(&listing.title)), table(&listing.columns, &listing.rows)]);
    }
    let notes =
        report.files.iter().flat_map(|file| file.notes.iter().map(|note| format!("{}: {note}", file.path)));
    let notes = list(notes);
    if !notes.is_empty() {
        blocks.extend(["## Notes".to_owned(), notes]);
    }
    let files = report.files.iter().map(|file| {
        let cells = [
            Some(file.path.as_str()),
            Some(file.status.name()),
            file.format.as_deref(),
            file.sha256.as_deref(),
        ];
        cells.map(|cell| cell.unwrap_or_default().to_owned()).to_vec()
    });
    let header = ["File", "Status", "Format", "SHA-256"].map(str::to_owned);
    blocks.extend(["## Files".to_owned(), table(&header, &files.collect::<Vec<_>>())]);
    blocks.join("\n\n") + "\n"
}

fn finding(finding: &FindingEntry, report: &Report) -> Vec<String> {
    let code = |place: &Place| fenced("", place.excerpt.around(&place.excerpt.code).lines());
    let symbol = finding.location.symbol.as_ref().map(|symbol| format!(", in {symbol}")).unwrap_or_default();
    let mut blocks = vec![
        format!("### {}: {}", finding.severity.name(), escape(&finding.message)),
        format!(
            "`{}` at {} (id `{}`, {})",
            printable(&finding.rule).replace('`', "'"),
            escape(&format!("{}{symbol}", finding.location)),
            finding.id,
            finding.state.name()
        ),
        code(&finding.location),
    ];
    for related in &finding.related {
        blocks.extend([escape(&format!("At {}: {}", related.place, related.label)), code(&related.place)]);
    }
    let references =
        report.rules.iter().filter(|rule| rule.id == finding.rule).map(|rule| rule.references().join(", "));
    let facts = (finding.evidence.iter().map(|evidence| format!("Evidence: {evidence}")))
        .chain(finding.help.iter().map(|help| format!("Help: {help}")))
        .chain(model::remarks(finding).into_iter().map(|(label, text)| format!("{label}: {text}")))
        .chain(summary::standing(finding).map(|standing| format!("Standing: {standing}")))
        .chain(references.filter(|all| !all.is_empty()).map(|all| format!("Standards: {all}")));
    blocks.push(list(facts));
    for citation in &finding.citations {
        blocks.push(format!(
            "> \"{}\"\n>\n> From {}",
            escape(&citation.quote),
            escape(&summary::source_of(&citation.document, &citation.section, citation.page))
        ));
    }
    if let Some(fix) = &finding.fix {
        let diff = summary::diff(fix);
        blocks.extend([
            format!("Fix: {}.", summary::fix_title(fix)),
            fenced("diff", diff.iter().map(String::as_str)),
        ]);
    }
    blocks.retain(|block| !block.is_empty());
    blocks
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {}", escape(&item))).collect::<Vec<_>>().join("\n")
}

fn table(header: &[String], rows: &[Vec<String>]) -> String {
    let row =
        |cells: &[String]| cells.iter().map(|cell| format!("| {} ", escape(cell))).collect::<String>() + "|";
    let top = [row(header), "|---".repeat(header.len()) + "|"];
    top.into_iter().chain(rows.iter().map(|cells| row(cells))).collect::<Vec<_>>().join("\n")
}

/// The fence is longer than any run of backticks inside it.
pub fn fenced<'a>(language: &str, lines: impl Iterator<Item = &'a str>) -> String {
    let code = lines.map(code_line).collect::<Vec<_>>().join("\n");
    let longest = code.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest + 1).max(3));
    format!("{fence}{language}\n{code}\n{fence}")
}

/// Messages name code between backticks. Here it is all escaped, since the names come from the audited tree.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in printable(text).chars() {
        if "\\`*_[]<>|&~#$@".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn audited_text_cannot_become_markup() {
        assert_eq!(escape("<img src=x> ![a](b) |\n# h"), r"\<img src=x\> !\[a\](b) \| \# h");
        assert_eq!(fenced("", ["````", "<b>"].into_iter()), "`````\n````\n<b>\n`````");
    }
}
