//! Gathers a page's glyphs into lines, in the order in which they are drawn.

use pdf_extract::{Document, MediaBox, OutputDev, OutputError, Transform};
use unicode_normalization::UnicodeNormalization;

/// Gaps in font sizes: past the first a new word begins, and past the second a new table cell.
const WORD_GAP: f32 = 0.15;
const CELL_GAP: f32 = 1.6;

#[derive(Debug, Default)]
pub struct Page {
    pub number: u32,
    pub height: f32,
    pub lines: Vec<Line>,
}

/// A run of text on one baseline with no wide gap. Positions are in points from the top left.
#[derive(Debug, Default)]
pub struct Line {
    pub text: String,
    pub left: f32,
    pub right: f32,
    pub baseline: f32,
    /// Of its first letter or digit.
    pub size: f32,
    /// The narrowest and widest advance of its Latin letters and its signs, in font sizes.
    advances: Option<(f32, f32)>,
}

impl Line {
    /// Whether it is long enough to tell, and set in a font of fixed width.
    pub fn is_fixed_width(&self) -> bool {
        self.text.contains(|letter| "iljt.,(".contains(letter))
            && self.advances.is_some_and(|(narrowest, widest)| widest - narrowest < 0.01 && narrowest > 0.45)
    }
}

pub fn read_page(document: &Document, number: u32) -> Option<Page> {
    let mut collector = Collector { page: Page { number, ..Page::default() }, top: 0.0 };
    pdf_extract::output_doc_page(document, &mut collector, number).ok()?;
    let mut page = collector.page;
    page.lines.iter_mut().for_each(|line| line.text = line.text.trim().to_owned());
    page.lines.retain(|line| !line.text.is_empty());
    Some(page)
}

struct Collector {
    page: Page,
    top: f64,
}

impl OutputDev for Collector {
    fn begin_page(
        &mut self,
        _: u32,
        media: &MediaBox,
        _: Option<(f64, f64, f64, f64)>,
    ) -> Result<(), OutputError> {
        (self.top, self.page.height) = (media.ury, (media.ury - media.lly) as f32);
        Ok(())
    }

    fn output_character(
        &mut self,
        at: &Transform,
        width: f64,
        _: f64,
        size: f64,
        text: &str,
    ) -> Result<(), OutputError> {
        // A watermark runs aslant. On a page that is turned, the text runs straight up or down.
        let (left, baseline) = match (at.m11.abs(), at.m12.abs()) {
            (along, across) if across <= 0.1 * along => (at.m31, self.top - at.m32),
            (along, across) if along <= 0.1 * across => (at.m32 * at.m12.signum(), at.m31 * at.m12.signum()),
            _ => return Ok(()),
        };
        let advance = (width * size * at.m11.hypot(at.m12)) as f32;
        let (left, baseline, size) =
            (left as f32, baseline as f32, (size * at.m21.hypot(at.m22)).abs() as f32);
        let continues = |line: &Line| {
            let (gap, unit) = (left - line.right, line.size.max(size));
            // Code is aligned with runs of spaces, and a number or bullet stands apart from its text.
            let is_label = !line.text.trim().contains(char::is_alphabetic);
            let widest = if line.is_fixed_width() {
                20.0
            } else if is_label {
                5.0
            } else {
                CELL_GAP
            };
            (baseline - line.baseline).abs() < 0.6 * unit && gap > -unit && gap < widest * unit
        };
        if text.trim().is_empty() {
            let open = self.page.lines.last_mut().filter(|line| continues(line) && !line.text.ends_with(' '));
            open.into_iter().filter(|_| !text.is_empty()).for_each(|line| line.text.push(' '));
            return Ok(());
        }
        if !self.page.lines.last().is_some_and(continues) {
            self.page.lines.push(Line { left, right: left, baseline, size, ..Line::default() });
        }
        let Some(line) = self.page.lines.last_mut() else { return Ok(()) };
        if left - line.right > WORD_GAP * size && !line.text.ends_with(' ') {
            line.text.push(' ');
        }
        if !line.text.contains(char::is_alphanumeric) {
            (line.size, line.baseline) = (size, baseline);
        }
        if text.is_ascii() {
            let (narrowest, widest) = line.advances.unwrap_or((f32::MAX, 0.0));
            line.advances = Some((narrowest.min(width as f32), widest.max(width as f32)));
        }
        for letter in text.chars() {
            match letter {
                // Ligatures such as "fi".
                '\u{fb00}'..='\u{fb06}' => line.text.extend(std::iter::once(letter).nfkc()),
                // Symbol fonts put their bullets among the private characters.
                '\u{f000}'..='\u{f0ff}' => line.text.push('•'),
                '\u{ad}' | '\u{2010}' => line.text.push('-'),
                _ => line.text.extend(Some(letter).filter(|letter| !letter.is_control())),
            }
        }
        line.right = left + advance;
        Ok(())
    }

    fn end_page(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn begin_word(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_word(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_line(&mut self) -> Result<(), OutputError> {
        Ok(())
    }
}
