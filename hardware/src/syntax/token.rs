//! Tokens, from astli's lexer, with the trivia folded into marks.

use std::borrow::Cow;

use astli_syntax::SyntaxKind::{self, *};
use astli_syntax::{KeywordVersion, Lexer};
use cordon_findings::Span;
use rustc_hash::FxHashMap;

bitflags::bitflags! {
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub struct Marks: u8 {
        const STARTS_LINE = 1;
        /// White space or a comment comes before it.
        const SPACED = 1 << 1;
        /// It comes from a macro's body, and its span is the macro's call.
        const EXPANDED = 1 << 2;
        const FULL_CASE = 1 << 3;
        const PARALLEL_CASE = 1 << 4;
        /// An attribute tells synthesis to leave it alone.
        const KEEP = 1 << 5;
        /// It starts the declaration of an `automatic` variable.
        const AUTOMATIC = 1 << 6;
        /// An attribute leaves its value to a formal tool.
        const FREE = 1 << 7;
    }
}

impl Marks {
    /// The marks that the text of an attribute or of a pragma comment asks for.
    pub fn named_in(text: &str) -> Marks {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        words.fold(Marks::empty(), |marks, word| match word.to_ascii_lowercase().as_str() {
            "full_case" => marks | Marks::FULL_CASE,
            "parallel_case" => marks | Marks::PARALLEL_CASE,
            "keep" | "syn_keep" | "dont_touch" | "allow_combinatorial_loops" => marks | Marks::KEEP,
            "anyseq" | "anyconst" | "allseq" | "allconst" => marks | Marks::FREE,
            _ => marks,
        })
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    /// `DIRECTIVE_TRIVIA` stands for a comment that synthesis tools obey.
    pub kind: SyntaxKind,
    pub marks: Marks,
    pub text: &'a str,
    pub span: Span,
}

/// Lexes `text`, which starts at `origin`.
pub fn lex(text: &str, origin: Span) -> Vec<Token<'_>> {
    let raw = astli_syntax::tokenize(&normalised(text));
    let mut tokens = Vec::with_capacity(raw.len() * 2 / 3);
    let mut marks = Marks::STARTS_LINE;
    for token in raw {
        let span = Span { start: origin.start + token.start, end: origin.start + token.end, ..origin };
        let mut text = token.text(text);
        let kind = match token.kind {
            LINE_COMMENT | BLOCK_COMMENT if is_pragma(text) => DIRECTIVE_TRIVIA,
            WHITESPACE | LINE_COMMENT | BLOCK_COMMENT | LINE_CONTINUATION | EOF => {
                marks |= Marks::SPACED;
                if token.kind == WHITESPACE && text.bytes().any(|byte| matches!(byte, b'\n' | b'\r')) {
                    marks |= Marks::STARTS_LINE;
                }
                continue;
            }
            COMMA if text == ":" => COLON,
            ESCAPED_IDENT => {
                let ends_line = text.ends_with(['\n', '\r']);
                tokens.push(Token { kind: IDENT, marks, text: text[1..].trim_ascii_end(), span });
                marks = if ends_line { Marks::SPACED | Marks::STARTS_LINE } else { Marks::SPACED };
                continue;
            }
            BASED_LITERAL => {
                // In `4'd1?a:b` the question mark is no digit.
                let digits = text.trim_start_matches(['\'', 's', 'S']).strip_prefix(['d', 'D']);
                if let Some(at) = text.find('?').filter(|_| digits.is_some_and(|d| !d.starts_with('?'))) {
                    let (rest, cut) = (&text[at..], span.start + at as u32);
                    text = &text[..at];
                    tokens.push(Token { kind: BASED_LITERAL, marks, text, span: Span { end: cut, ..span } });
                    let rest = lex(rest, Span { start: cut, ..span });
                    marks = Marks::empty();
                    tokens.extend(rest.into_iter().map(|token| Token { marks, ..token }));
                    continue;
                }
                BASED_LITERAL
            }
            kind => kind,
        };
        tokens.push(Token { kind, marks, text, span });
        marks = Marks::empty();
    }
    tokens
}

/// The same text, byte for byte in length, without what astli's lexer misreads: a lone CR, a form feed, a
/// no-break space, and a colon before a comment (it would take `:/` for an operator; `lex` restores it).
fn normalised(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let mut patched = Cow::Borrowed(text);
    let stray = memchr::memchr3_iter(0x0c, 0x1a, 0xc2, bytes);
    for at in memchr::memchr2_iter(b'\r', b':', bytes).chain(stray) {
        let replacement = match bytes[at..] {
            [b'\r', b'\n', ..] => continue,
            [b'\r', ..] => "\n",
            [b':', b'/', b'/' | b'*', ..] => ",",
            [0x0c | 0x1a, ..] => " ",
            [0xc2, 0xa0, ..] => "  ",
            _ => continue,
        };
        patched.to_mut().replace_range(at..at + replacement.len(), replacement);
    }
    patched
}

fn is_pragma(comment: &str) -> bool {
    const TOOLS: [&str; 7] = ["synopsys", "synthesis", "pragma", "cadence", "xilinx", "altera", "exemplar"];
    let body = comment[2..].trim_ascii_start();
    TOOLS.iter().any(|tool| body.get(..tool.len()).is_some_and(|start| start.eq_ignore_ascii_case(tool)))
}

/// Turns the keywords that SystemVerilog added back into names, as older Verilog may use them.
pub fn as_verilog_2005(tokens: &mut [Token]) {
    let mut kinds = FxHashMap::default();
    for token in tokens.iter_mut().filter(|token| token.kind.is_keyword()) {
        token.kind = *kinds.entry(token.kind).or_insert_with(|| {
            Lexer::with_keyword_version(token.text, KeywordVersion::V1364_2001Noconfig).tokenize()[0].kind
        });
    }
}
