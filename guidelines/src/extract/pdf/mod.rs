//! PDF, which holds placed glyphs and no structure: lines, paragraphs, rows and headings are worked out again.

mod furniture;
mod glyphs;
mod layout;
#[cfg(test)]
mod tests;

use cordon_findings::guard;
use pdf_extract::Document;
use rayon::prelude::*;

use super::{Extracted, Unreadable};

pub fn extract(bytes: &[u8]) -> Result<Extracted, Unreadable> {
    // Loading opens a file whose password is empty, as one that only restricts printing has.
    let document = Document::load_mem(bytes).map_err(Unreadable::corrupt)?;
    if document.is_encrypted() {
        return Err(Unreadable::Encrypted);
    }
    let ids: Vec<_> = document.get_pages().into_iter().collect();
    let read: Vec<_> =
        ids.par_iter().map(|&(number, _)| guard(|| glyphs::read_page(&document, number)).ok()?).collect();
    let numbers = |wanted: &dyn Fn(&Option<glyphs::Page>, _) -> bool| -> Vec<String> {
        ids.iter()
            .zip(&read)
            .filter(|((_, id), page)| wanted(page, *id))
            .map(|((number, _), _)| number.to_string())
            .collect()
    };
    let has_image = |id| document.get_page_images(id).is_ok_and(|images| !images.is_empty());
    let damaged = numbers(&|page, _| page.is_none());
    // A first page with no text is a cover.
    let pictured = numbers(&|page, id| {
        page.as_ref().is_some_and(|page| page.lines.is_empty() && page.number > 1) && has_image(id)
    });
    let mut pages: Vec<glyphs::Page> = read.into_iter().flatten().collect();
    if pages.is_empty() {
        return Err(Unreadable::corrupt("no page can be read"));
    }
    if pages.iter().all(|page| page.lines.is_empty()) {
        return Err(Unreadable::Scanned);
    }
    furniture::remove(&mut pages);
    let bookmarks =
        guard(|| document.get_toc()).ok().and_then(Result::ok).map(|found| found.toc).unwrap_or_default();
    let bookmarks: Vec<_> = bookmarks.into_iter().map(|mark| (mark.page as u32, mark.title)).collect();
    let warnings = [(damaged, "cannot be read"), (pictured, "are pictures with no text, perhaps scanned")];
    let warnings = warnings.into_iter().filter(|(pages, _)| !pages.is_empty());
    Ok(Extracted {
        blocks: layout::blocks(&pages, &bookmarks),
        pages: Some(ids.len() as u32),
        warnings: warnings.map(|(pages, what)| format!("these pages {what}: {}", pages.join(", "))).collect(),
    })
}
