//! Text to tokens. Comments and pragmas are kept aside.

use std::ops::Range;

use logos::{Lexer, Logos};

use super::literal::Prefix;
use crate::model::Dialect;

#[derive(Logos, Debug, Clone, Copy, PartialEq, Eq)]
// Code that was pasted from a document holds no-break and zero-width spaces.
#[logos(utf8 = false, skip r"[\x00-\x20\s\u{200b}\u{feff}]+")]
pub(super) enum Kind {
    /// An identifier, or a keyword that some dialect allows as one.
    #[regex(r"[A-Za-z_[^\x00-\x7f\s\u{200b}\u{feff}]][A-Za-z0-9_[^\x00-\x7f\s\u{200b}\u{feff}]]*")]
    Word,
    #[regex(br"[0-9][0-9_]*(#[0-9A-Fa-f_]+)?")]
    Int,
    #[regex(br"[0-9][0-9_]*(\.[0-9][0-9_]*([eE][+-]?[0-9]+)?|\.?[eE][+-]?[0-9]+)")]
    Real,
    #[regex(br"%[A-Za-z]+([0-9]+(\.[0-9]+)*|\*)?(:[Pp])?")]
    Address,
    #[token(b"'")]
    String,
    /// A Siemens `"name"`.
    #[token(b"\"")]
    Quoted,
    #[token(b"(*")]
    #[token(b"/*")]
    #[token(b"(/*")]
    #[token(b"//")]
    Comment,
    #[token(b"{")]
    Pragma,
    #[token(b":=")]
    #[token(b"[:=]")]
    Assign,
    #[token(b"+=")]
    #[token(b"-=")]
    #[token(b"*=")]
    #[token(b"/=")]
    Compound,
    #[token(b"?=")]
    Attempt,
    #[token(b"=>")]
    Arrow,
    #[token(b"=")]
    Eq,
    #[token(b"<>")]
    Ne,
    #[token(b"<")]
    Lt,
    #[token(b"<=")]
    Le,
    #[token(b">")]
    Gt,
    #[token(b">=")]
    Ge,
    #[token(b"+")]
    Plus,
    #[token(b"-")]
    Minus,
    #[token(b"*")]
    Star,
    #[token(b"**")]
    Power,
    #[token(b"/")]
    Slash,
    #[token(b"\\")]
    Backslash,
    #[token(b"^")]
    Caret,
    #[token(b"#")]
    Hash,
    #[token(b"?")]
    #[token(b"??")]
    #[token(b"???")]
    Question,
    #[token(b".")]
    Dot,
    #[token(b"..")]
    Range,
    #[token(b",")]
    Comma,
    #[token(b":")]
    Colon,
    #[token(b";")]
    Semicolon,
    #[token(b"(")]
    Open,
    #[token(b")")]
    Close,
    #[token(b"[")]
    OpenSquare,
    #[token(b"]")]
    CloseSquare,
    #[token(b"&")]
    #[token(b"&&")]
    And,
    AndThen,
    #[token(b"||")]
    Or,
    OrElse,
    Xor,
    #[token(b"!")]
    Not,
    Mod,
    True,
    False,
    If,
    Then,
    Elsif,
    Else,
    EndIf,
    Case,
    Of,
    EndCase,
    For,
    Do,
    EndFor,
    While,
    EndWhile,
    Repeat,
    Until,
    EndRepeat,
    Try,
    Catch,
    Finally,
    EndTry,
    /// `VAR`, `VAR_INPUT` and their kin.
    Var,
    /// `END_VAR`, `END_STRUCT` and their kin.
    EndFields,
    /// `END_PROGRAM`, `END_METHOD` and their kin.
    EndUnit,
    /// A whole literal such as `T#5s`.
    Prefixed,
    /// The `INT#` of `INT#5`.
    TypePrefix,
    Unclosed,
    Invalid,
    End,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
}

impl Token {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A comment or pragma.
#[derive(Debug, Clone)]
pub(super) struct Aside {
    pub range: Range<usize>,
    /// The index of the token after it.
    pub before: usize,
}

#[derive(Default)]
pub(super) struct Tokens {
    /// Ends with [`Kind::End`].
    pub tokens: Vec<Token>,
    pub comments: Vec<Aside>,
    pub pragmas: Vec<Aside>,
}

/// With `declarations`, a colon after a Logix name starts a type instead of continuing a module tag.
pub(super) fn tokenize(text: &str, dialect: Dialect, declarations: bool) -> Tokens {
    let mut scanner = Scanner {
        lexer: Kind::lexer(text.as_bytes()),
        dialect,
        module_tags: dialect == Dialect::Rockwell && !declarations,
        nested_comments: !matches!(dialect, Dialect::Rockwell | Dialect::BAndR),
    };
    let mut out = Tokens { tokens: Vec::with_capacity(text.len() / 6), ..Tokens::default() };
    while let Some(kind) = scanner.lexer.next() {
        let previous = out.tokens.last().map(|token| token.kind);
        let Some(kind) = scanner.finish(kind.unwrap_or(Kind::Invalid), previous) else { continue };
        let mut range = scanner.lexer.span();
        let before = out.tokens.len();
        match kind {
            Kind::Comment => out.comments.push(Aside { range, before }),
            Kind::Pragma => out.pragmas.push(Aside { range, before }),
            _ => {
                // Editors let no-break spaces and stray byte-order marks through.
                if kind == Kind::Word && !text[range.clone()].is_ascii() {
                    let mut start = range.start;
                    for word in text[range].split_inclusive(is_wide_space) {
                        range = start..start + word.trim_end_matches(is_wide_space).len();
                        start += word.len();
                        if !range.is_empty() {
                            out.push(keyword(text[range.clone()].as_bytes()), range);
                        }
                    }
                } else {
                    out.push(kind, range);
                }
            }
        }
    }
    out.push(Kind::End, text.len()..text.len());
    out
}

fn is_wide_space(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}')
}

impl Tokens {
    fn push(&mut self, kind: Kind, range: Range<usize>) {
        self.tokens.push(Token { kind, start: range.start as u32, end: range.end as u32 });
    }
}

struct Scanner<'a> {
    lexer: Lexer<'a, Kind>,
    dialect: Dialect,
    module_tags: bool,
    nested_comments: bool,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn run(bytes: &[u8], within: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !within(byte)).unwrap_or(bytes.len())
}

impl Scanner<'_> {
    /// Takes the rest of a token whose start was matched. `None` drops it.
    fn finish(&mut self, kind: Kind, previous: Option<Kind>) -> Option<Kind> {
        let rest = self.lexer.remainder();
        Some(match kind {
            // Sysmac namespaces, as in `\\Library\Stop`, are left out: the name after them stands alone.
            Kind::Backslash if self.dialect == Dialect::Omron => return None,
            Kind::Word if self.dialect == Dialect::Omron && rest.first() == Some(&b'\\') => return None,
            Kind::Word => return self.word(previous),
            // Control Expert lets a name start with a digit, as plant codes do.
            Kind::Int | Kind::Real
                if self.dialect == Dialect::Schneider
                    && self.lexer.slice().iter().all(|&byte| is_word_byte(byte))
                    && let length @ 1.. = run(rest, is_word_byte) =>
            {
                self.lexer.bump(length);
                Kind::Word
            }
            Kind::Comment => self.comment(),
            Kind::Pragma => self.pragma(),
            Kind::String => self.quoted(b'\'', true, Kind::String),
            Kind::Quoted if self.dialect != Dialect::Siemens => self.quoted(b'"', true, Kind::String),
            Kind::Quoted => self.quoted(b'"', false, Kind::Quoted),
            Kind::Int
                if previous != Some(Kind::Dot)
                    && rest.first() == Some(&b'.')
                    && rest.get(1).is_none_or(|&next| next != b'.' && !is_word_byte(next)) =>
            {
                self.lexer.bump(1);
                Kind::Real
            }
            _ => kind,
        })
    }

    fn skip_line(&mut self) {
        self.lexer.bump(run(self.lexer.remainder(), |byte| !matches!(byte, b'\n' | b'\r')));
    }

    fn word(&mut self, previous: Option<Kind>) -> Option<Kind> {
        let (word, rest) = (self.lexer.slice(), self.lexer.remainder());
        let kind = if previous == Some(Kind::Dot) { Kind::Word } else { keyword(word) };
        // Logix code declares nothing, so a tag may be called `Var`.
        if self.module_tags && kind == Kind::Var {
            return Some(Kind::Word);
        }
        if kind != Kind::Word {
            return Some(kind);
        }
        let is = |text: &str| word.eq_ignore_ascii_case(text.as_bytes());
        if rest.first() == Some(&b'#') && word.is_ascii() && !is("TO") && !is("BY") {
            let length = Prefix::of(word).map(|prefix| prefix.length(&rest[1..]));
            self.lexer.bump(1 + length.unwrap_or(0));
            return Some(if length.is_some() { Kind::Prefixed } else { Kind::TypePrefix });
        }
        while self.module_tags
            && let [b':', tail @ ..] = self.lexer.remainder()
            && let length @ 1.. = run(tail, is_word_byte)
        {
            self.lexer.bump(1 + length);
        }
        if matches!(self.dialect, Dialect::Siemens | Dialect::Iec)
            && !matches!(previous, Some(Kind::Dot | Kind::Hash))
        {
            let next = &rest[run(rest, |byte| matches!(byte, b' ' | b'\t'))..];
            let starts_statement = previous.is_none_or(|kind| {
                use Kind::*;
                matches!(kind, Semicolon | Then | Else | Do | Repeat | Colon | Of | Word | EndFields)
                    || matches!(kind, EndIf | EndCase | EndFor | EndWhile | EndRepeat)
            });
            let used_as_name = matches!(next.first(), Some(b':' | b'.' | b'[' | b';' | b',' | b'{'));
            let title = self.dialect == Dialect::Siemens && is("TITLE") && next.first() == Some(&b'=');
            if title || (is("REGION") && starts_statement && !used_as_name) || is("END_REGION") {
                self.skip_line();
                return None;
            }
        }
        Some(Kind::Word)
    }

    fn quoted(&mut self, quote: u8, escapes: bool, kind: Kind) -> Kind {
        let rest = self.lexer.remainder();
        let (mut at, mut wrapped) = (0, false);
        while let Some(&byte) = rest.get(at) {
            if byte == quote {
                // A string that runs over lines must end where a value can, or a quote is missing.
                if wrapped && !matches!(rest[at + 1..].trim_ascii_start().first(), Some(b';' | b',' | b')')) {
                    break;
                }
                self.lexer.bump(at + 1);
                return kind;
            } else if matches!(byte, b'\n' | b'\r') {
                wrapped = true;
                if !matches!(
                    self.dialect,
                    Dialect::Codesys3 | Dialect::TwinCat | Dialect::BAndR | Dialect::Iec
                ) {
                    break;
                }
            }
            at += if escapes && byte == b'$' { 2 } else { 1 };
        }
        self.skip_line();
        Kind::Unclosed
    }

    fn comment(&mut self) -> Kind {
        let (open, rest) = (self.lexer.slice(), self.lexer.remainder());
        let close: &[u8] = match open {
            b"//" => {
                self.skip_line();
                return Kind::Comment;
            }
            b"(*" => b"*)",
            b"(/*" if self.dialect == Dialect::Siemens => b"*/)",
            _ => b"*/",
        };
        if let Some(setting) = rest.trim_ascii_start().strip_prefix(b"@NESTEDCOMMENTS := '") {
            self.nested_comments = setting.starts_with(b"Y");
        }
        let mut length = None;
        if self.nested_comments && open == b"(*" {
            length = comment_length(rest, Some(open), close);
            // A comment that never closes when nested was written for a tool that does not nest them.
            self.nested_comments = length.is_some();
        }
        let length = length.or_else(|| comment_length(rest, None, close));
        self.lexer.bump(length.unwrap_or(rest.len()));
        match length {
            None => Kind::Unclosed,
            Some(_) if open == b"(/*" && close == b"*/" => Kind::Open,
            Some(_) => Kind::Comment,
        }
    }

    fn pragma(&mut self) -> Kind {
        let rest = self.lexer.remainder();
        // The C code of MATIEC, which has braces of its own.
        if let Some(end) = rest.strip_prefix(b"{").and_then(|code| code.windows(2).position(|it| it == b"}}"))
        {
            self.lexer.bump(end + 3);
            return Kind::Pragma;
        }
        let mut quoted = false;
        let mut first_on_line = None;
        for (at, &byte) in rest.iter().enumerate() {
            let end = match byte {
                b'\'' => {
                    quoted = !quoted;
                    first_on_line = None;
                    None
                }
                b'}' if quoted => {
                    first_on_line.get_or_insert(at);
                    None
                }
                b'}' => Some(at),
                // A lone apostrophe opened no string.
                b'\n' | b'\r' => {
                    quoted = false;
                    first_on_line
                }
                _ => None,
            };
            if let Some(end) = end {
                self.lexer.bump(end + 1);
                return Kind::Pragma;
            }
        }
        self.lexer.bump(first_on_line.map_or(rest.len(), |end| end + 1));
        if first_on_line.is_some() { Kind::Pragma } else { Kind::Unclosed }
    }
}

fn comment_length(rest: &[u8], open: Option<&[u8]>, close: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (1, 0);
    while at < rest.len() {
        at += run(&rest[at..], |byte| !matches!(byte, b'(' | b'*'));
        if rest[at..].starts_with(close) {
            at += close.len();
            depth -= 1;
            if depth == 0 {
                return Some(at);
            }
        } else if open.is_some_and(|open| rest[at..].starts_with(open)) {
            at += 2;
            depth += 1;
        } else {
            at += 1;
        }
    }
    None
}

fn keyword(word: &[u8]) -> Kind {
    let mut buffer = [0; 24];
    let Some(upper) = buffer.get_mut(..word.len()) else { return Kind::Word };
    upper.copy_from_slice(word);
    upper.make_ascii_uppercase();
    match &*upper {
        b"AND" => Kind::And,
        b"AND_THEN" => Kind::AndThen,
        b"OR" => Kind::Or,
        b"OR_ELSE" => Kind::OrElse,
        b"XOR" => Kind::Xor,
        b"NOT" => Kind::Not,
        b"MOD" => Kind::Mod,
        b"TRUE" => Kind::True,
        b"FALSE" => Kind::False,
        b"IF" => Kind::If,
        b"THEN" => Kind::Then,
        b"ELSIF" => Kind::Elsif,
        b"ELSE" => Kind::Else,
        b"END_IF" => Kind::EndIf,
        b"CASE" => Kind::Case,
        b"OF" => Kind::Of,
        b"END_CASE" => Kind::EndCase,
        b"FOR" => Kind::For,
        b"DO" => Kind::Do,
        b"END_FOR" => Kind::EndFor,
        b"WHILE" => Kind::While,
        b"END_WHILE" => Kind::EndWhile,
        b"REPEAT" => Kind::Repeat,
        b"UNTIL" => Kind::Until,
        b"END_REPEAT" => Kind::EndRepeat,
        b"__TRY" => Kind::Try,
        b"__CATCH" => Kind::Catch,
        b"__FINALLY" => Kind::Finally,
        b"__ENDTRY" => Kind::EndTry,
        b"VAR" | b"VAR_INPUT" | b"VAR_OUTPUT" | b"VAR_IN_OUT" | b"VAR_TEMP" | b"VAR_STAT" | b"VAR_INST"
        | b"VAR_GLOBAL" | b"VAR_EXTERNAL" | b"VAR_GENERIC" | b"VAR_CONFIG" | b"VAR_ACCESS" => Kind::Var,
        b"END_VAR" | b"END_STRUCT" | b"END_UNION" | b"END_CONST" | b"END_LABEL" => Kind::EndFields,
        b"END_PROGRAM"
        | b"END_FUNCTION"
        | b"END_FUNCTION_BLOCK"
        | b"END_ORGANIZATION_BLOCK"
        | b"END_DATA_BLOCK"
        | b"END_CLASS"
        | b"END_INTERFACE"
        | b"END_METHOD"
        | b"END_PROPERTY"
        | b"END_GET"
        | b"END_SET"
        | b"END_ACTION"
        | b"END_TYPE"
        | b"END_NAMESPACE"
        | b"END_CONFIGURATION"
        | b"END_RESOURCE"
        | b"END_TRANSITION" => Kind::EndUnit,
        _ => Kind::Word,
    }
}
