//! Remembers short tokens. A generated lexer is slow for each character, and code says the same words again and again.

use std::cell::Cell;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::tables::{Symbol, Tables};

const SLOTS: usize = 4096;
const MAX_TEXT_BYTES: usize = 36;

/// What a lexer made of some text. Its offsets count from where the lexer began.
#[derive(Clone, Copy, Default)]
pub struct Lexeme {
    pub symbol: Symbol,
    pub start: u32,
    pub end: u32,
    /// It starts like a keyword.
    pub is_keyword: bool,
    /// The keyword that it spells whole.
    pub keyword: Option<Symbol>,
}

#[derive(Clone, Copy)]
struct Slot {
    /// The address of the grammar's lexer, its state, and the length of the text.
    key: (usize, u16, u8),
    text: [u8; MAX_TEXT_BYTES],
    lexeme: Lexeme,
}

thread_local!(static SPARE: Cell<Vec<Slot>> = const { Cell::new(Vec::new()) });

/// It goes back to its thread when dropped, for the next file.
pub struct Recent(Vec<Slot>);

impl Recent {
    pub fn take() -> Self {
        let mut slots = SPARE.take();
        slots.resize(SLOTS, Slot { key: (0, 0, 0), text: [0; MAX_TEXT_BYTES], lexeme: Lexeme::default() });
        Self(slots)
    }

    /// `lex` reads from the start of `ahead`, and says how many bytes it looked at. Its answer depends on nothing else.
    #[inline]
    pub fn get_or_lex(
        &mut self,
        tables: &Tables,
        state: u16,
        ahead: &[u8],
        lex: impl FnOnce() -> Option<(Lexeme, usize)>,
    ) -> Option<Lexeme> {
        let Some(text) = likely_text(ahead) else { return Some(lex()?.0) };
        let key = (tables.lex_functions().0 as usize, state, text.len() as u8);
        let slot = &mut self.0[FxBuildHasher.hash_one((state, text)) as usize % SLOTS];
        if slot.key == key && slot.text[..text.len()] == *text {
            return Some(slot.lexeme);
        }
        let (lexeme, looked_at) = lex()?;
        if looked_at <= text.len() {
            (slot.key, slot.lexeme) = (key, lexeme);
            slot.text[..text.len()].copy_from_slice(text);
        }
        Some(lexeme)
    }
}

impl Drop for Recent {
    fn drop(&mut self) {
        SPARE.set(std::mem::take(&mut self.0));
    }
}

/// What a lexer will probably look at: white space, a word or a sign, and the byte after it. More text follows, so that a
/// lexer which stays within it has not met the end.
fn likely_text(ahead: &[u8]) -> Option<&[u8]> {
    let window = ahead.first_chunk::<{ MAX_TEXT_BYTES + 1 }>()?;
    let start = window.iter().position(|byte| !byte.is_ascii_whitespace())?;
    let word = window[start..].iter().position(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_')?;
    let is_pair = matches!(window[start..], [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'-', b'>', ..]);
    window[..MAX_TEXT_BYTES].get(..start + word.max(1) + usize::from(is_pair) + 1)
}
