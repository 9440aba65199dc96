//! The scripts that stand inside an HTML page.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

static ELEMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?is)<script(\s[^>]*)?>(.*?)(?:</script|\z)"));
static TYPE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?i)\stype\s*=\s*["']?([^"'\s]+)"#));
/// A template engine's value, or its statement or comment.
static TEMPLATE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(\{\{[\w |.:'\x22()\[\],=-]+\}\})|\{%.*?%\}|\{#.*?#\}"));

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Those that a browser runs, and that are not empty.
pub fn find(page: &str) -> impl Iterator<Item = Range<usize>> {
    ELEMENT.captures_iter(page).filter_map(|element| {
        let kind = element.get(1).and_then(|attributes| TYPE.captures(attributes.as_str()));
        let runs = kind
            .is_none_or(|kind| ["script", "module"].iter().any(|end| kind[1].to_lowercase().ends_with(end)));
        element.get(2).filter(|body| runs && !body.as_str().trim().is_empty()).map(|body| body.range())
    })
}

/// JavaScript of the page's length, with each script in its place.
pub fn alone(page: &str) -> String {
    let mut code = String::with_capacity(page.len());
    for script in find(page) {
        // The opening tag leaves room to end the script before.
        code += "\n;";
        code += &" ".repeat(script.start - code.len());
        code += &TEMPLATE.replace_all(&page[script], |mark: &regex::Captures| {
            if mark.get(1).is_some() { "_" } else { " " }.repeat(mark[0].len())
        });
    }
    code
}
