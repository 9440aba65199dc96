//! Text that is built from pieces, and what the pieces around some input say about it.

use crate::flow::ir::Sym;
use crate::flow::taint::{Taint, marks};
use crate::flow::value::{HOLE, Known, Value};
use crate::rules::{RuleSet, open_redirect, request_forgery};

/// Longer text keeps its start and its end.
const MAX_TEXT_BYTES: usize = 400;

pub(super) fn concat(parts: &[Value]) -> Value {
    let (mut text, mut is_exact) = (String::new(), true);
    let mut result = Value::default();
    for part in parts {
        let placed = |taint: Taint| {
            let host_rules = || RuleSet::of(&[&open_redirect::CHECK, &request_forgery::CHECK]);
            Taint {
                cleaned: if fixes_host(&text) { taint.cleaned | host_rules() } else { taint.cleaned },
                marks: taint.marks | sql_context(&text),
                ..taint
            }
        };
        result = result.tainted(part.all_taints().into_iter().map(placed));
        is_exact &= matches!(part.known, Known::Text(_));
        match part.text() {
            Some(own) => text.push_str(own),
            None => text.push(HOLE),
        }
        if text.len() > MAX_TEXT_BYTES {
            let middle = text.floor_char_boundary(MAX_TEXT_BYTES / 4)
                ..text.floor_char_boundary(text.len() - MAX_TEXT_BYTES / 4);
            text.replace_range(middle, "\0");
            is_exact = false;
        }
    }
    if text.chars().all(|own| own == HOLE) && !is_exact {
        return result;
    }
    let has_tag = text
        .as_bytes()
        .windows(2)
        .any(|pair| pair[0] == b'<' && (pair[1].is_ascii_alphabetic() || pair[1] == b'/'));
    let known = if is_exact { Known::Text(text.into()) } else { Known::Template(text.into()) };
    result.marked(marks::JOINED | if has_tag { marks::MARKUP } else { 0 }).knowing(known)
}

/// Whether a URL that starts so has its host settled.
pub(super) fn fixes_host(start: &str) -> bool {
    let rest = start
        .split_once("//")
        .filter(|(scheme, _)| !scheme.contains(['/', '?']))
        .map_or(start, |(_, rest)| rest);
    rest != "/" && rest.contains(['/', '?', '#'])
}

/// The marks for a value that follows this text, should it be SQL.
fn sql_context(before: &str) -> u16 {
    let end = before.trim_end_matches([' ', '%', '\\']);
    let is_open = |quote: char| before.matches(quote).count() % 2 == 1;
    let is_in_quotes = is_open('\'') || is_open('"');
    let like = end
        .len()
        .checked_sub(5)
        .and_then(|start| end.get(start..))
        .is_some_and(|word| word.eq_ignore_ascii_case(" like"));
    let is_value = (is_open('\'') && end.ends_with('\'')) || like || end.ends_with('=');
    (if is_value { marks::SQL_VALUE } else { 0 }) | if is_in_quotes { marks::IN_QUOTES } else { 0 }
}

/// Fills the `%s` or `{}` places of a template. A place for a number cannot pass text on.
pub(super) fn format(template: &Value, arguments: &[Value]) -> Value {
    let arguments = match arguments {
        [only] => only.items().unwrap_or_else(|| vec![only.clone()]),
        _ => arguments.to_vec(),
    };
    let all: Value = arguments.iter().flat_map(|argument| argument.all_taints()).collect();
    let Some(mut rest) = template.text() else { return concat(&[template.clone(), all]) };
    let literal = |text: &str| Value::from(Known::Template(text.into()));
    let (mut parts, mut next) = (Vec::new(), 0);
    while let Some((start, end, place)) = next_place(rest) {
        parts.push(literal(&rest[..start]));
        let is_number =
            rest[start..].starts_with('%') && place.ends_with(['d', 'i', 'u', 'f', 'g', 'e', 'p', 'x', 'X']);
        let argument = match place.split([':', '!', ',']).next().unwrap_or_default() {
            _ if place.contains(['(', '$', '[']) => None,
            _ if rest[start..].starts_with('%') => {
                next += place.matches('*').count();
                arguments.get(next)
            }
            "" => arguments.get(next),
            index => index.parse().ok().and_then(|index: usize| arguments.get(index)),
        };
        let argument = argument.unwrap_or(&all).clone();
        let bounded = if place.contains('.') { RuleSet::bounds() } else { RuleSet::NONE };
        parts.push(argument.cleaned(if is_number { RuleSet::injections() } else { bounded }));
        (rest, next) = (&rest[end..], next + 1);
    }
    parts.push(literal(rest));
    // A template that is only partly known may have further places.
    if next == 0 && template.text().is_some_and(|text| text.contains(HOLE)) {
        parts.push(all);
    }
    concat(&parts).tainted(template.all_taints())
}

/// The range of the first place in a template, and what stands inside it.
fn next_place(template: &str) -> Option<(usize, usize, &str)> {
    let mut from = 0;
    loop {
        let start = from + template[from..].find(['%', '{'])?;
        let (opening, inside) = template[start..].split_at(1);
        let length = match opening {
            _ if inside.starts_with(opening) => {
                from = start + 2;
                continue;
            }
            "{" => inside.find('}').filter(|&end| !inside[..end].contains([' ', '"', '\'', '{'])),
            _ => {
                let named = inside.strip_prefix('(').and_then(|name| name.find(')')).map_or(0, |end| end + 2);
                let letter =
                    inside[named..].find(|c: char| !"0123456789.-+#*$[]lhz".contains(c)).map(|at| named + at);
                letter.filter(|&at| inside.as_bytes()[at].is_ascii_alphabetic())
            }
        };
        match length {
            Some(length) => {
                return Some((start, start + length + 2, &inside[..length + usize::from(opening == "%")]));
            }
            None => from = start + 1,
        }
    }
}

/// `text.replace(pattern, with)`. Removing all but a few characters leaves no room for an attack.
pub(super) fn replaced(pattern: &Value, text: &Value, with: &Value) -> Value {
    let pattern = pattern.text().unwrap_or_default();
    let keeps_few = ["[^", "\\W", "\\D"].iter().any(|class| {
        pattern.trim_start_matches(['/', '#', '(', '\\']).starts_with(class.trim_start_matches('\\'))
            && pattern.contains(class)
    });
    // One pass that removes `../` leaves one in `....//`.
    let denied = if pattern.contains("../") { RuleSet::NONE } else { super::conditions::denied_by(pattern) };
    let rest = text.derive(Sym::of(pattern)).cleaned(if keeps_few { RuleSet::injections() } else { denied });
    let known = text.text().map_or(Known::Nothing, |text| Known::Template(text.into()));
    rest.tainted(with.clone().marked(marks::JOINED).all_taints()).knowing(known)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_are_found_in_both_styles() {
        assert_eq!(next_place("100%% of %-5ld"), Some((9, 14, "-5ld")));
        assert_eq!(next_place("{{a}} {0:x}"), Some((6, 11, "0:x")));
        assert_eq!(next_place("LIKE '%' || %(name)s"), Some((12, 20, "(name)s")));
        assert_eq!(next_place("{ \"a\": 1 } %"), None);
    }

    #[test]
    fn a_host_is_fixed_once_its_path_has_begun() {
        for start in ["https://a.example/", "/users/", "\0/v1/", "?next="] {
            assert!(fixes_host(start), "{start}");
        }
        for start in ["", "/", "https://", "https://a.example", "\0"] {
            assert!(!fixes_host(start), "{start}");
        }
    }
}
