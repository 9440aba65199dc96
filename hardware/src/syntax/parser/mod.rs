//! A recursive-descent parser that goes on after an error, at the next item.

mod declaration;
mod expression;
mod item;
mod statement;

use astli_syntax::SyntaxKind::{self, *};
use cordon_findings::{Remark, Span};

use super::ast::{Name, Traits, Unit};
use super::{Arena, Marks, Token};

/// How deep expressions, statements and blocks may nest. Each operator of a chain counts as a level.
const MAX_NESTING: usize = 5000;
/// Syntax errors listed for one file; later ones add nothing to the gap.
const MAX_ERRORS: usize = 10;

type Parsed<T> = Result<T, Box<Remark>>;

pub fn parse<'a>(tokens: &[Token<'a>], arena: &Arena<'a>) -> Unit<'a> {
    let Some(last) = tokens.last() else { return Unit::default() };
    let mut parser = Parser {
        tokens,
        at: 0,
        end: Token { kind: EOF, marks: Marks::empty(), text: "", span: last.span },
        arena,
        depth: 0,
        traits: Traits::empty(),
        instantiates: Vec::new(),
        local_parameters: false,
        unit: Unit::default(),
    };
    parser.unit.items = parser.items_until(EOF);
    parser.unit
}

struct Parser<'a, 'p> {
    tokens: &'p [Token<'a>],
    at: usize,
    end: Token<'a>,
    arena: &'p Arena<'a>,
    depth: usize,
    /// Of the definition being read.
    traits: Traits,
    instantiates: Vec<&'a str>,
    /// The header has a parameter list, so a `parameter` in the body cannot be overridden by position.
    local_parameters: bool,
    unit: Unit<'a>,
}

impl<'a> Parser<'a, '_> {
    fn token(&self, ahead: usize) -> &Token<'a> {
        self.tokens.get(self.at + ahead).unwrap_or(&self.end)
    }

    fn peek(&self) -> SyntaxKind {
        self.token(0).kind
    }

    fn nth(&self, ahead: usize) -> SyntaxKind {
        self.token(ahead).kind
    }

    fn bump(&mut self) -> Token<'a> {
        let token = *self.token(0);
        self.at = self.tokens.len().min(self.at + 1);
        token
    }

    fn eat(&mut self, kind: SyntaxKind) -> bool {
        let found = self.peek() == kind;
        if found {
            self.bump();
        }
        found
    }

    fn expect(&mut self, kind: SyntaxKind) -> Parsed<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.expected(&format!("`{}`", spelling(kind)))) }
    }

    fn expected(&self, what: &str) -> Box<Remark> {
        let token = self.token(0);
        let found = match token.kind {
            EOF => "the end of the file".to_owned(),
            INT_LITERAL | BASED_LITERAL | STRING_LITERAL => "a literal".to_owned(),
            _ => format!("`{}`", token.text.chars().take(40).collect::<String>().escape_debug()),
        };
        Box::new(Remark {
            span: Some(token.span),
            message: format!("syntax error: expected {what}, found {found}"),
        })
    }

    fn name(&mut self) -> Parsed<Name<'a>> {
        if !matches!(self.peek(), IDENT | TICK_IDENT) {
            return Err(self.expected("a name"));
        }
        let Token { text, span, .. } = self.bump();
        Ok(Name { text, span })
    }

    /// An optional `: name`.
    fn label(&mut self) -> Option<&'a str> {
        (self.peek() == COLON && matches!(self.nth(1), IDENT | NEW_KW)).then(|| {
            self.bump();
            self.bump().text
        })
    }

    /// From `start` to the last token taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.at.saturating_sub(1)].span)
    }

    fn alloc<T: Copy>(&self, node: T) -> &'a T {
        self.arena.alloc(node)
    }

    fn slice<T: Copy>(&self, nodes: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(nodes)
    }

    fn deeper(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            let message = format!("the code nests more than {MAX_NESTING} deep");
            return Err(Box::new(Remark { span: Some(self.token(0).span), message }));
        }
        Ok(())
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        let result = self.deeper().and_then(|()| parse(self));
        self.depth = depth;
        result
    }

    /// Comma-separated elements, up to and with `close`.
    fn list<T: Copy>(
        &mut self,
        close: SyntaxKind,
        mut element: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<&'a [T]> {
        let mut elements = smallvec::SmallVec::<[T; 4]>::new();
        if !self.eat(close) {
            elements.push(element(self)?);
            while self.eat(COMMA) {
                elements.push(element(self)?);
            }
            self.expect(close)?;
        }
        Ok(self.slice(&elements))
    }

    /// How far ahead the bracket at `ahead` is closed, plus one.
    fn past_brackets(&self, mut ahead: usize) -> usize {
        let mut depth = 0;
        loop {
            match self.nth(ahead) {
                L_PAREN | L_BRACK | L_BRACE | APOSTROPHE_L_BRACE => depth += 1,
                R_PAREN | R_BRACK | R_BRACE => depth -= 1,
                EOF | ENDMODULE_KW => return ahead,
                _ => {}
            }
            ahead += 1;
            if depth <= 0 {
                return ahead;
            }
        }
    }

    fn skip_brackets(&mut self) {
        self.at += self.past_brackets(0);
    }

    fn skip_past_semicolon(&mut self) -> Parsed<()> {
        while !matches!(self.peek(), SEMICOLON | EOF | ENDMODULE_KW) {
            self.skip_brackets();
        }
        self.expect(SEMICOLON)
    }

    /// Passes over a construct that synthesis does not take, from its keyword to `close`.
    fn skip_construct(&mut self, close: SyntaxKind) -> Parsed<()> {
        let open = self.bump();
        let mut depth = 1;
        while depth > 0 {
            let after_typedef = self.tokens[self.at - 1].kind == TYPEDEF_KW;
            match self.peek() {
                EOF => return self.expect(close),
                kind if kind == close => depth -= 1,
                CLASS_KW | CHECKER_KW if self.peek() == open.kind && !after_typedef => depth += 1,
                _ => {}
            }
            self.bump();
        }
        self.label();
        let message = format!("a `{}` is not synthesised logic and is left out", open.text);
        self.unit.notes.push(Remark { span: Some(self.since(open.span)), message });
        Ok(())
    }

    /// Records an error, and moves past the item that began at `start`.
    fn recover(&mut self, error: Remark, start: usize) {
        if self.unit.gaps.len() < MAX_ERRORS {
            self.unit.gaps.push(error);
        }
        self.traits |= Traits::INCOMPLETE;
        let failed = std::mem::replace(&mut self.at, start);
        let mut depth = 0;
        loop {
            if self.at > start && ends_definition(self.peek()) {
                return;
            }
            let kind = self.bump().kind;
            match kind {
                BEGIN_KW | CASE_KW | CASEX_KW | CASEZ_KW | FUNCTION_KW | TASK_KW => depth += 1,
                END_KW | ENDCASE_KW | ENDFUNCTION_KW | ENDTASK_KW => depth -= 1,
                _ => {}
            }
            let ends = matches!(kind, SEMICOLON | END_KW | ENDCASE_KW | ENDFUNCTION_KW | ENDTASK_KW | EOF);
            if ends && depth <= 0 && self.at >= failed && self.peek() != ELSE_KW {
                self.label();
                return;
            }
        }
    }
}

/// Whether no item of the open definition can start with this token.
fn ends_definition(kind: SyntaxKind) -> bool {
    matches!(kind, EOF | ENDMODULE_KW | ENDINTERFACE_KW | ENDPACKAGE_KW | MODULE_KW)
}

fn spelling(kind: SyntaxKind) -> &'static str {
    match kind {
        L_PAREN => "(",
        R_PAREN => ")",
        L_BRACK => "[",
        R_BRACK => "]",
        L_BRACE => "{",
        R_BRACE => "}",
        SEMICOLON => ";",
        COLON => ":",
        COLON_COLON => "::",
        EQ => "=",
        _ => kind.keyword_text().unwrap_or("?"),
    }
}
