//! Word's automatic numbers. A document stores how to count, and never the clause numbers themselves.

use std::collections::{HashMap, HashSet};

use roxmltree::Node;

use super::styles::Level;
use super::{attribute, value};

const LEVELS: usize = 9;

pub struct Numbering<'a> {
    /// By the id that paragraphs name.
    lists: HashMap<&'a str, Node<'a, 'a>>,
    schemes: HashMap<&'a str, Node<'a, 'a>>,
    /// Lists of one scheme count together.
    counters: HashMap<&'a str, [Option<u32>; LEVELS]>,
    begun: HashSet<(&'a str, usize)>,
}

impl<'a> Numbering<'a> {
    pub fn new(root: Node<'a, 'a>) -> Self {
        let by = |key: &str| root.children().filter_map(|node| Some((attribute(node, key)?, node))).collect();
        Self {
            lists: by("numId"),
            schemes: by("abstractNumId"),
            counters: HashMap::new(),
            begun: HashSet::new(),
        }
    }

    /// Counts one more paragraph of a list, and returns its label.
    pub fn next(&mut self, list_id: &'a str, level: Level) -> Option<String> {
        let list = *self.lists.get(list_id)?;
        let scheme_id = value(list, &["abstractNumId"])?;
        let scheme = *self.schemes.get(scheme_id)?;
        let of_level = |parent: Node<'a, 'a>, level: usize| {
            parent
                .children()
                .find(|node| attribute(*node, "ilvl").and_then(|own| own.parse().ok()) == Some(level))
        };
        let setting = |level: usize, name: &str| {
            let own = of_level(list, level).and_then(|replaced| value(replaced, &["lvl", name]));
            own.or_else(|| value(of_level(scheme, level)?, &[name]))
        };
        let level = match level {
            Level::Number(level) => level.min(LEVELS - 1),
            Level::OfStyle(styles) => (0..LEVELS)
                .find(|&level| setting(level, "pStyle").is_some_and(|tied| styles.contains(&tied)))
                .unwrap_or(0),
        };
        let start = |level: usize| setting(level, "start").and_then(|start| start.parse().ok()).unwrap_or(1);
        let restart =
            of_level(list, level).and_then(|replaced| value(replaced, &["startOverride"])?.parse().ok());
        let restart = restart.filter(|_| self.begun.insert((list_id, level)));
        let counters = self.counters.entry(scheme_id).or_default();
        counters[level] = Some(
            restart.or(counters[level].map(|count: u32| count.saturating_add(1))).unwrap_or(start(level)),
        );
        counters[level + 1..].fill(None);
        if setting(level, "numFmt") == Some("bullet") {
            return Some("-".to_owned());
        }
        let mut label = setting(level, "lvlText")?.to_owned();
        for (outer, counter) in counters.iter_mut().enumerate().take(level + 1) {
            let count = *counter.get_or_insert(start(outer));
            label = label.replace(
                &format!("%{}", outer + 1),
                &spell(count, setting(outer, "numFmt").unwrap_or_default()),
            );
        }
        Some(label).filter(|label| !label.is_empty())
    }
}

fn spell(count: u32, format: &str) -> String {
    let spelt = match format {
        "none" => String::new(),
        "decimalZero" => format!("{count:02}"),
        "lowerLetter" | "upperLetter" if (1..=260).contains(&count) => {
            char::from(b'a' + ((count - 1) % 26) as u8).to_string().repeat(count.div_ceil(26) as usize)
        }
        "lowerRoman" | "upperRoman" if count < 40 => {
            "x".repeat(count as usize / 10)
                + ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"][count as usize % 10]
        }
        _ => count.to_string(),
    };
    if format.starts_with("upper") { spelt.to_uppercase() } else { spelt }
}
