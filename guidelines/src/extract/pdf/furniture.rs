//! Running headers, footers and page numbers.

use std::collections::{HashMap, HashSet};

use super::glyphs::{Line, Page};
use crate::clause::pattern;

/// The share of a page's height, at its top and bottom, where furniture is looked for.
const MARGIN: f32 = 0.13;

/// Removes what stands in the margins at the same height on many pages, with the same words.
pub fn remove(pages: &mut [Page]) {
    // Numbers change from page to page.
    let wording = |line: &Line| pattern!(r"[0-9]+|^[ivx]+$").replace_all(&line.text, "0").into_owned();
    let key = |line: &Line| ((line.baseline / 3.0).round() as i32, wording(line));
    let in_margin =
        |height: f32, line: &Line| line.baseline < MARGIN * height || line.baseline > (1.0 - MARGIN) * height;
    let mut seen: HashMap<(i32, String), HashSet<u32>> = HashMap::new();
    for page in pages.iter() {
        for line in page.lines.iter().filter(|line| in_margin(page.height, line)) {
            seen.entry(key(line)).or_default().insert(page.number);
        }
    }
    // A header may name its chapter, so a height at which most text repeats is furniture whatever it says.
    let enough = pages.len().clamp(2, 3);
    let mut by_height: HashMap<i32, (usize, HashSet<u32>)> = HashMap::new();
    for ((height, _), on_pages) in &seen {
        let (wordings, all) = by_height.entry(*height).or_default();
        *wordings += 1;
        all.extend(on_pages);
    }
    let is_band = |height: i32| {
        let (wordings, all) = &by_height[&height];
        all.len() >= enough && 2 * all.len() >= pages.len() && 2 * wordings <= all.len()
    };
    let repeats = |on_pages: &HashSet<u32>| on_pages.len() >= enough.max(pages.len() / 3);
    let furniture: HashSet<_> =
        seen.iter().filter(|(key, on)| is_band(key.0) || repeats(on)).map(|(key, _)| key).collect();
    for page in pages {
        let height = page.height;
        let is_page_number = |line: &Line| pattern!(r"(?i)^(page )?0( (of|/) 0)?$").is_match(&wording(line));
        let at_edge = |line: &Line| line.baseline > 0.92 * height || line.baseline < 0.06 * height;
        page.lines.retain(|line| {
            !(in_margin(height, line)
                && (furniture.contains(&key(line)) || (at_edge(line) && is_page_number(line))))
        });
    }
}
