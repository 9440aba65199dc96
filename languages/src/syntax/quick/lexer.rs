//! Reads tokens with a grammar's own lexer and scanner, which are C functions that call back for each character.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_void};

use rustc_hash::FxHashMap;

use super::recent::{Lexeme, Recent};
use super::tables::{END, LexFunction, Mode, State, Step, Symbol, Tables};

/// The most that a scanner writes of its memory.
const MEMORY_BYTES: usize = 1024;

/// Its mode looks for every token.
const ANY_TOKEN: State = 0;

/// A place in the text, with what the scanner remembers there.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Place {
    pub offset: u32,
    memory: u32,
}

#[derive(Debug, Clone, Copy)]
pub struct Token {
    pub symbol: Symbol,
    pub start: u32,
    pub end: Place,
    /// It starts like a keyword, whichever symbol it has been given.
    pub is_keyword: bool,
}

/// Up to `text`, this is the `TSLexer` of `parser.h`.
#[repr(C)]
pub struct Cursor<'t> {
    character: i32,
    symbol: Symbol,
    advance: extern "C" fn(&mut Self, bool),
    mark_end: extern "C" fn(&mut Self),
    column: extern "C" fn(&mut Self) -> u32,
    is_at_start: extern "C" fn(&Self) -> bool,
    is_at_end: extern "C" fn(&Self) -> bool,
    log: extern "C" fn(&Self, *const c_char),
    text: &'t str,
    offset: usize,
    /// Of the next character.
    next_offset: usize,
    token_start: usize,
    token_end: Option<usize>,
}

impl<'t> Cursor<'t> {
    fn new(text: &'t str) -> Self {
        Self {
            character: 0,
            symbol: END,
            advance: Self::advance,
            mark_end: Self::mark_end,
            column: Self::column,
            is_at_start: Self::is_at_start,
            is_at_end: Self::is_at_end,
            log: Self::log,
            text,
            offset: 0,
            next_offset: 0,
            token_start: 0,
            token_end: None,
        }
    }

    #[inline]
    fn go_to(&mut self, offset: usize) {
        let (character, length) = match self.text.as_bytes().get(offset) {
            Some(&byte) if byte.is_ascii() => (char::from(byte), 1),
            _ => self.text[offset..].chars().next().map_or(('\0', 0), |wide| (wide, wide.len_utf8())),
        };
        (self.character, self.offset, self.next_offset) = (character as i32, offset, offset + length);
    }

    fn start_token(&mut self, offset: u32) {
        self.go_to(offset as usize);
        (self.symbol, self.token_start, self.token_end) = (END, self.offset, None);
    }

    /// The start and the end of the token that was just read.
    fn token(&self) -> (u32, u32) {
        let end = self.token_end.unwrap_or(self.offset);
        (self.token_start.min(end) as u32, end as u32)
    }

    fn lex(&mut self, function: LexFunction, state: u16, offset: u32) -> bool {
        self.start_token(offset);
        // SAFETY: the function touches only the C part of the cursor, and keeps no pointer to it.
        unsafe { function(self, state) }
    }

    /// With the number of bytes that were looked at.
    fn lexeme(&mut self, tables: &Tables, state: u16, offset: u32) -> Option<(Lexeme, usize)> {
        let (lex, lex_keyword) = tables.lex_functions();
        if !self.lex(lex, state, offset) {
            return None;
        }
        let ((start, end), symbol, mut reach) = (self.token(), self.symbol, self.next_offset);
        let mut lexeme = Lexeme { symbol, start: start - offset, end: end - offset, ..Lexeme::default() };
        if let Some(lex_keyword) = lex_keyword.filter(|_| Some(symbol) == tables.word()) {
            lexeme.is_keyword = self.lex(lex_keyword, 0, start);
            lexeme.keyword =
                (lexeme.is_keyword && self.token_end == Some(end as usize)).then_some(self.symbol);
            reach = reach.max(self.next_offset);
        }
        Some((lexeme, reach - offset as usize))
    }

    extern "C" fn advance(&mut self, is_space: bool) {
        self.go_to(self.next_offset);
        if is_space {
            self.token_start = self.offset;
        }
    }

    extern "C" fn mark_end(&mut self) {
        self.token_end = Some(self.offset);
    }

    extern "C" fn column(&mut self) -> u32 {
        self.text[..self.offset].rsplit('\n').next().unwrap_or_default().chars().count() as u32
    }

    extern "C" fn is_at_start(&self) -> bool {
        self.offset == 0
    }

    extern "C" fn is_at_end(&self) -> bool {
        self.offset == self.text.len()
    }

    extern "C" fn log(&self, _format: *const c_char) {}
}

pub struct Lexer<'t> {
    tables: &'t Tables,
    cursor: Cursor<'t>,
    recent: Recent,
    scanner: *mut c_void,
    /// Each different thing that the scanner has remembered, and its number. The first is empty.
    memories: Vec<Box<[u8]>>,
    numbers: FxHashMap<Box<[u8]>, u32>,
    saved: [u8; MEMORY_BYTES],
    /// The last token, with the place and the state that it was read in.
    last: Option<(Place, State, Token)>,
}

impl<'t> Lexer<'t> {
    pub fn new(tables: &'t Tables, text: &'t str) -> Self {
        // SAFETY: it takes nothing, and what it makes is destroyed with the lexer.
        let scanner = tables.scanner_functions().create.map(|create| unsafe { create() }).unwrap_or_default();
        Self {
            tables,
            cursor: Cursor::new(text),
            recent: Recent::take(),
            scanner,
            memories: vec![Box::default()],
            numbers: FxHashMap::from_iter([(Box::default(), 0)]),
            saved: [0; MEMORY_BYTES],
            last: None,
        }
    }

    /// The token that another reading of the text has just met at this place, if it serves in this state too.
    pub fn shared(&self, place: Place, state: State) -> Option<Token> {
        let (_, first_state, token) = self.last.filter(|last| last.0 == place)?;
        let tables = self.tables;
        let (mode, first_mode) = (tables.mode(state), tables.mode(first_state));
        let is_word = Some(token.symbol) == tables.word();
        let is_read_alike = mode == first_mode
            && !tables.actions(state, token.symbol).is_empty()
            && (!is_word || (!token.is_keyword && state == first_state));
        let has_no_rival = || {
            (token.start < token.end.offset || token.symbol == END)
                && mode.scanner == 0
                && tables.is_reusable(state, token.symbol)
                && (!is_word || mode.reserved_words == first_mode.reserved_words)
        };
        (is_read_alike || has_no_rival()).then_some(token)
    }

    /// `None` where the text holds no token at all.
    pub fn read(&mut self, place: Place, state: State) -> Option<Token> {
        let token = [state, ANY_TOKEN].into_iter().find_map(|looking_in| {
            self.scanned(place, state, looking_in).or_else(|| self.lexed(place, state, looking_in))
        });
        self.last = token.map(|token| (place, state, token));
        token
    }

    fn lexed(&mut self, place: Place, state: State, looking_in: State) -> Option<Token> {
        let (tables, cursor) = (self.tables, &mut self.cursor);
        let (lexer, ahead) =
            (tables.mode(looking_in).lexer, &cursor.text.as_bytes()[place.offset as usize..]);
        let Lexeme { symbol, start, end, is_keyword, keyword } =
            self.recent.get_or_lex(tables, lexer, ahead, || cursor.lexeme(tables, lexer, place.offset))?;
        let is_expected =
            |&keyword: &Symbol| tables.cell(state, keyword) != 0 || tables.is_reserved(state, keyword);
        Some(Token {
            symbol: keyword.filter(is_expected).unwrap_or(symbol),
            start: place.offset + start,
            end: Place { offset: place.offset + end, ..place },
            is_keyword,
        })
    }

    fn scanned(&mut self, place: Place, state: State, looking_in: State) -> Option<Token> {
        let (tables, functions) = (self.tables, self.tables.scanner_functions());
        let mode: Mode = Some(tables.mode(looking_in)).filter(|mode| mode.scanner != 0)?;
        let before = &self.memories[place.memory as usize];
        self.cursor.start_token(place.offset);
        // SAFETY: the scanner is this grammar's, is given back only what it wrote, and writes no more than fits.
        let length = unsafe {
            functions.restore?(self.scanner, before.as_ptr(), before.len() as u32);
            let is_found =
                functions.scan?(self.scanner, &raw mut self.cursor, tables.wanted_of_scanner(mode));
            functions.save.filter(|_| is_found)?(self.scanner, self.saved.as_mut_ptr())
        };
        let after = &self.saved[..length as usize];
        let memory = match *after == **before {
            true => place.memory,
            false => *self.numbers.entry(after.into()).or_insert_with(|| {
                self.memories.push(after.into());
                self.memories.len() as u32 - 1
            }),
        };
        let (symbol, (start, offset)) = (tables.scanner_symbol(self.cursor.symbol), self.cursor.token());
        let end = Place { offset, memory };
        // A token that changes nothing would be read again and again.
        let keeps_state = || match tables.actions(state, symbol).last().map(|action| action.step()) {
            Some(Step::Shift(next)) => next == state,
            step => matches!(step, Some(Step::ShiftExtra)),
        };
        let is_idle = end == place && (looking_in == ANY_TOKEN || keeps_state());
        (!is_idle).then_some(Token { symbol, start, end, is_keyword: false })
    }
}

impl Drop for Lexer<'_> {
    fn drop(&mut self) {
        if let Some(destroy) = self.tables.scanner_functions().destroy.filter(|_| !self.scanner.is_null()) {
            // SAFETY: it was made by the same grammar, and is not used again.
            unsafe { destroy(self.scanner) }
        }
    }
}
