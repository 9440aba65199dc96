//! Expressions, by precedence climbing.

use astli_syntax::SyntaxKind::{self, *};

use super::declaration::starts_builtin_type;
use super::{Parsed, Parser};
use crate::syntax::ast::*;
use crate::syntax::{Marks, Token};

const RELATIONAL: u8 = 7;

fn binary_operator(kind: SyntaxKind) -> Option<(BinaryOp, u8)> {
    Some(match kind {
        PIPE_PIPE => (BinaryOp::LogicalOr, 1),
        AMP_AMP | AMP_AMP_AMP => (BinaryOp::LogicalAnd, 2),
        PIPE => (BinaryOp::Or, 3),
        CARET => (BinaryOp::Xor, 4),
        CARET_TILDE | TILDE_CARET => (BinaryOp::Xnor, 4),
        AMP | TILDE_AMP => (BinaryOp::And, 5),
        TILDE_PIPE => (BinaryOp::Or, 3),
        EQ_EQ | EQ_EQ_EQ => (BinaryOp::Equal, 6),
        BANG_EQ | BANG_EQ_EQ => (BinaryOp::NotEqual, 6),
        EQ_EQ_QUESTION | BANG_EQ_QUESTION => (BinaryOp::Matches, 6),
        LT => (BinaryOp::Less, RELATIONAL),
        LT_EQ => (BinaryOp::LessEqual, RELATIONAL),
        GT => (BinaryOp::Greater, RELATIONAL),
        GT_EQ => (BinaryOp::GreaterEqual, RELATIONAL),
        LT_LT | LT_LT_LT => (BinaryOp::ShiftLeft, 8),
        GT_GT => (BinaryOp::ShiftRight, 8),
        GT_GT_GT => (BinaryOp::ShiftRightSigned, 8),
        PLUS => (BinaryOp::Add, 9),
        MINUS => (BinaryOp::Subtract, 9),
        STAR => (BinaryOp::Multiply, 10),
        SLASH => (BinaryOp::Divide, 10),
        PERCENT => (BinaryOp::Modulo, 10),
        STAR_STAR => (BinaryOp::Power, 11),
        _ => return None,
    })
}

fn compound_operator(kind: SyntaxKind) -> Option<BinaryOp> {
    Some(match kind {
        PLUS_EQ | PLUS_PLUS => BinaryOp::Add,
        MINUS_EQ | MINUS_MINUS => BinaryOp::Subtract,
        STAR_EQ => BinaryOp::Multiply,
        SLASH_EQ => BinaryOp::Divide,
        PERCENT_EQ => BinaryOp::Modulo,
        AMP_EQ => BinaryOp::And,
        PIPE_EQ => BinaryOp::Or,
        CARET_EQ => BinaryOp::Xor,
        LT_LT_EQ | LT_LT_LT_EQ => BinaryOp::ShiftLeft,
        GT_GT_EQ => BinaryOp::ShiftRight,
        GT_GT_GT_EQ => BinaryOp::ShiftRightSigned,
        _ => return None,
    })
}

const ONE: Number = Number { size: None, signed: true, radix: 10, digits: "1" };

impl<'a> Parser<'a, '_> {
    /// A node that runs from the start of `first` to the last token taken.
    pub(super) fn node(&self, first: &Expr<'a>, kind: ExprKind<'a>) -> Expr<'a> {
        Expr { kind, span: self.since(first.span), parenthesised: false, expanded: first.expanded }
    }

    /// An empty node at the next token.
    pub(super) fn here(&self) -> Expr<'a> {
        let Token { span, marks, .. } = *self.token(0);
        Expr {
            kind: ExprKind::Unknown,
            span,
            parenthesised: false,
            expanded: marks.contains(Marks::EXPANDED),
        }
    }

    pub(super) fn boxed(&mut self) -> Parsed<&'a Expr<'a>> {
        let expr = self.expression()?;
        Ok(self.alloc(expr))
    }

    pub(super) fn expression(&mut self) -> Parsed<Expr<'a>> {
        self.nested(|this| {
            let condition = this.binary(0)?;
            if !this.eat(QUESTION) {
                return Ok(condition);
            }
            let then = this.expression()?;
            this.expect(COLON)?;
            let otherwise = this.expression()?;
            Ok(this.node(&condition, ExprKind::Conditional(this.alloc([condition, then, otherwise]))))
        })
    }

    pub(super) fn in_parentheses(&mut self) -> Parsed<Expr<'a>> {
        self.expect(L_PAREN)?;
        let mut inner = self.expression()?;
        match self.peek() {
            // Minimum, typical and maximum.
            COLON => {
                self.bump();
                inner = self.expression()?;
                self.expect(COLON)?;
                self.expression()?;
            }
            MINUS_GT | LT_MINUS_GT => {
                let op = if self.bump().kind == MINUS_GT { BinaryOp::LogicalOr } else { BinaryOp::Xor };
                let (unmet, right) = (self.unary_node(&inner, UnaryOp::Not, inner), self.boxed()?);
                inner = self.node(&inner, ExprKind::Binary(op, self.alloc(unmet), right));
            }
            _ => inner = self.maybe_assignment(inner)?,
        }
        self.expect(R_PAREN)?;
        Ok(inner)
    }

    /// Takes `= value` or `op= value` after `target`, if there is one.
    pub(super) fn maybe_assignment(&mut self, target: Expr<'a>) -> Parsed<Expr<'a>> {
        let op = compound_operator(self.peek());
        if op.is_none() && self.peek() != EQ {
            return Ok(target);
        }
        self.bump();
        self.skip_timing()?;
        let value = self.expression()?;
        Ok(self.assignment(target, op, value))
    }

    fn assignment(&self, target: Expr<'a>, op: Option<BinaryOp>, mut value: Expr<'a>) -> Expr<'a> {
        if let Some(op) = op {
            let operand = self.alloc(Expr { parenthesised: true, ..value });
            value = self.node(&target, ExprKind::Binary(op, self.alloc(target), operand));
        }
        let span = self.since(target.span);
        self.node(&target, ExprKind::Assign(self.alloc(Assignment { target, value, blocking: true, span })))
    }

    fn increment(&self, target: Expr<'a>, operator: SyntaxKind) -> Expr<'a> {
        self.assignment(target, compound_operator(operator), Expr { kind: ExprKind::Number(&ONE), ..target })
    }

    fn binary(&mut self, weakest: u8) -> Parsed<Expr<'a>> {
        let depth = self.depth;
        let mut left = self.unary()?;
        loop {
            let operator = self.peek();
            if let Some((op, level)) = binary_operator(operator).filter(|&(_, level)| level >= weakest) {
                self.bump();
                let right = self.binary(level + 1)?;
                left = self.node(&left, ExprKind::Binary(op, self.alloc(left), self.alloc(right)));
                match operator {
                    BANG_EQ_QUESTION => left = self.unary_node(&left, UnaryOp::Not, left),
                    TILDE_AMP | TILDE_PIPE => left = self.unary_node(&left, UnaryOp::Invert, left),
                    _ => {}
                }
            } else if operator == INSIDE_KW && weakest <= RELATIONAL {
                self.bump();
                self.expect(L_BRACE)?;
                let set = self.list(R_BRACE, Self::set_member)?;
                left = self.node(&left, ExprKind::Inside(self.alloc(left), set));
            } else if operator == MATCHES_KW {
                self.bump();
                self.skip_match_pattern();
                left = self.node(&left, ExprKind::Unknown);
            } else {
                self.depth = depth;
                return Ok(left);
            }
            self.deeper()?;
        }
    }

    pub(super) fn skip_match_pattern(&mut self) {
        while !matches!(self.peek(), R_PAREN | QUESTION | COLON | SEMICOLON | EOF | ENDMODULE_KW) {
            self.skip_brackets();
        }
    }

    pub(super) fn set_member(&mut self) -> Parsed<Expr<'a>> {
        let start = self.here();
        if !self.eat(L_BRACK) {
            return self.expression();
        }
        let low = self.boxed()?;
        self.expect(COLON)?;
        let high = self.boxed()?;
        self.expect(R_BRACK)?;
        Ok(self.node(&start, ExprKind::Between(low, high)))
    }

    pub(super) fn unary_node(&self, start: &Expr<'a>, op: UnaryOp, operand: Expr<'a>) -> Expr<'a> {
        self.node(start, ExprKind::Unary(op, self.alloc(operand)))
    }

    pub(super) fn unary(&mut self) -> Parsed<Expr<'a>> {
        let operator = self.peek();
        let op = match operator {
            MINUS => Some(UnaryOp::Negate),
            TILDE => Some(UnaryOp::Invert),
            BANG => Some(UnaryOp::Not),
            AMP | TILDE_AMP => Some(UnaryOp::All),
            PIPE | TILDE_PIPE => Some(UnaryOp::Any),
            CARET | TILDE_CARET | CARET_TILDE => Some(UnaryOp::Parity),
            PLUS | PLUS_PLUS | MINUS_MINUS => None,
            _ => return self.postfix(),
        };
        let start = self.here();
        self.bump();
        let operand = self.nested(Self::unary)?;
        Ok(match (op, operator) {
            (Some(op), TILDE_AMP | TILDE_PIPE | TILDE_CARET | CARET_TILDE) => {
                self.unary_node(&start, UnaryOp::Not, self.unary_node(&start, op, operand))
            }
            (Some(op), _) => self.unary_node(&start, op, operand),
            (None, PLUS) => operand,
            (None, _) => self.increment(operand, operator),
        })
    }

    fn postfix(&mut self) -> Parsed<Expr<'a>> {
        let depth = self.depth;
        let mut base = self.primary()?;
        loop {
            let named = matches!(base.kind, ExprKind::Name(_) | ExprKind::Scoped(..) | ExprKind::Member(..));
            let kind = match self.peek() {
                L_BRACK => self.select(base)?,
                DOT | COLON_COLON if self.nth(1) == IDENT || self.nth(1).is_keyword() => {
                    match (self.bump().kind, base.kind) {
                        (COLON_COLON, ExprKind::Name(text)) => {
                            ExprKind::Scoped(self.alloc(Name { text, span: base.span }), self.bump().text)
                        }
                        _ => ExprKind::Member(self.alloc(base), self.bump().text),
                    }
                }
                HASH if named && self.nth(1) == L_PAREN && self.nth(self.past_brackets(1)) == COLON_COLON => {
                    self.bump();
                    self.skip_brackets();
                    ExprKind::Unknown
                }
                L_PAREN if named => ExprKind::Call(self.alloc(base), self.arguments()?.0),
                APOSTROPHE if self.nth(1) == L_PAREN => {
                    self.bump();
                    let operand = self.in_parentheses()?;
                    ExprKind::Cast(self.alloc(base), self.alloc(operand))
                }
                APOSTROPHE_L_BRACE if named || matches!(base.kind, ExprKind::Type(_)) => {
                    let pattern = self.primary()?;
                    ExprKind::Cast(self.alloc(base), self.alloc(pattern))
                }
                PLUS_PLUS | MINUS_MINUS => {
                    let operator = self.bump().kind;
                    self.increment(base, operator).kind
                }
                WITH_KW => {
                    self.bump();
                    while matches!(self.peek(), L_PAREN | L_BRACE | L_BRACK) {
                        self.skip_brackets();
                    }
                    ExprKind::Unknown
                }
                _ => {
                    self.depth = depth;
                    return Ok(base);
                }
            };
            base = self.node(&base, kind);
            self.deeper()?;
        }
    }

    fn select(&mut self, base: Expr<'a>) -> Parsed<ExprKind<'a>> {
        self.bump();
        let first = self.expression()?;
        let kind = match self.peek() {
            COLON => SliceKind::Range,
            PLUS_COLON => SliceKind::Up,
            MINUS_COLON => SliceKind::Down,
            _ => {
                self.expect(R_BRACK)?;
                return Ok(ExprKind::Index(self.alloc(base), self.alloc(first)));
            }
        };
        self.bump();
        let second = self.expression()?;
        self.expect(R_BRACK)?;
        Ok(ExprKind::Slice(kind, self.alloc([base, first, second])))
    }

    /// A list in parentheses, by position or by name, and whether it holds `.*`.
    pub(super) fn arguments(&mut self) -> Parsed<(&'a [Argument<'a>], bool)> {
        self.expect(L_PAREN)?;
        let mut wildcard = false;
        let list = self.list(R_PAREN, |this| {
            let start = this.token(0).span;
            let (name, value) = match this.peek() {
                COMMA | R_PAREN => return Ok(Argument { name: None, value: None, span: start }),
                DOT if this.nth(1) == STAR => {
                    this.at += 2;
                    wildcard = true;
                    (Some("*"), None)
                }
                DOT => {
                    this.bump();
                    let implied = this.here();
                    let name = this.name()?.text;
                    if this.eat(L_PAREN) {
                        let value = if this.peek() == R_PAREN { None } else { Some(this.boxed()?) };
                        this.expect(R_PAREN)?;
                        (Some(name), value)
                    } else {
                        (Some(name), Some(this.alloc(Expr { kind: ExprKind::Name(name), ..implied })))
                    }
                }
                AT => {
                    this.skip_timing()?;
                    (None, None)
                }
                _ => (None, Some(this.boxed()?)),
            };
            Ok(Argument { name, value, span: this.since(start) })
        })?;
        Ok((list, wildcard))
    }

    fn primary(&mut self) -> Parsed<Expr<'a>> {
        let start = self.here();
        let token = *self.token(0);
        let kind = match token.kind {
            L_PAREN => {
                let inner = self.in_parentheses()?;
                return Ok(Expr { parenthesised: true, ..self.node(&start, inner.kind) });
            }
            IDENT | SYSTEM_IDENT | THIS_KW | SUPER_KW | LOCAL_KW => {
                if token.kind == SYSTEM_IDENT
                    && matches!(
                        token.text,
                        "$fopen"
                            | "$fwrite"
                            | "$fdisplay"
                            | "$random"
                            | "$urandom"
                            | "$urandom_range"
                            | "$value$plusargs"
                    )
                {
                    self.traits |= Traits::SIMULATES;
                } else if token.text == "$display" {
                    self.traits |= Traits::PRINTS;
                }
                ExprKind::Name(self.bump().text)
            }
            INT_LITERAL | BASED_LITERAL | INT_BASE => self.number()?,
            UNBASED_UNSIZED_LITERAL => ExprKind::Fill(self.bump().text.as_bytes()[1].to_ascii_lowercase()),
            REAL_LITERAL | TIME_LITERAL => {
                let digits = self.bump().text.trim_end_matches(char::is_alphabetic).replace('_', "");
                digits.parse().map_or(ExprKind::Unknown, ExprKind::Real)
            }
            STRING_LITERAL => ExprKind::String(self.bump().text.trim_matches('"')),
            L_BRACE => self.concatenation()?,
            APOSTROPHE_L_BRACE => self.pattern()?,
            APOSTROPHE if self.nth(1) == L_BRACE => {
                self.bump();
                self.pattern()?
            }
            TICK_IDENT | DOLLAR | NULL_KW | ONE_STEP_KW => {
                self.bump();
                if matches!(self.peek(), BASED_LITERAL | INT_BASE) {
                    self.number()?;
                }
                ExprKind::Unknown
            }
            NEW_KW | TAGGED_KW => {
                self.bump();
                while matches!(
                    self.peek(),
                    L_PAREN | L_BRACK | APOSTROPHE_L_BRACE | IDENT | INT_LITERAL | THIS_KW | DOT
                ) {
                    self.skip_brackets();
                }
                ExprKind::Unknown
            }
            kind if starts_builtin_type(kind) || matches!(kind, SIGNED_KW | UNSIGNED_KW | CONST_KW) => {
                self.eat(CONST_KW);
                ExprKind::Type(self.data_type()?)
            }
            _ => return Err(self.expected("an expression")),
        };
        Ok(self.node(&start, kind))
    }

    fn number(&mut self) -> Parsed<ExprKind<'a>> {
        let mut token = self.bump();
        let mut size = None;
        if token.kind == INT_LITERAL {
            if !matches!(self.peek(), BASED_LITERAL | INT_BASE) {
                return Ok(ExprKind::Number(self.alloc(Number { digits: token.text, ..ONE })));
            }
            let digits = token.text.chars().filter_map(|digit| digit.to_digit(10));
            size = Some(digits.fold(0_u32, |size, digit| size.saturating_mul(10).saturating_add(digit)));
            token = self.bump();
        }
        let signed = token.text.as_bytes()[1].eq_ignore_ascii_case(&b's');
        let (base, mut digits) = token.text[1 + usize::from(signed)..].split_at(1);
        let radix = match base {
            "b" | "B" => 2,
            "o" | "O" => 8,
            "d" | "D" => 10,
            _ => 16,
        };
        if token.kind == INT_BASE {
            if self.eat(TICK_IDENT) {
                return Ok(ExprKind::Unknown);
            }
            digits = self.loose_digits()?;
        }
        if !digits.chars().all(|digit| digit.is_digit(radix) || "_xXzZ?".contains(digit)) {
            self.at -= 1;
            return Err(self.expected(&format!("digits in base {radix}")));
        }
        Ok(ExprKind::Number(self.alloc(Number { size, signed, radix, digits })))
    }

    /// The digits of `8'h 1f`, which the lexer saw as other tokens.
    fn loose_digits(&mut self) -> Parsed<&'a str> {
        let mut digits = String::new();
        while matches!(self.peek(), INT_LITERAL | REAL_LITERAL | IDENT | QUESTION)
            && (digits.is_empty() || !self.token(0).marks.contains(Marks::SPACED))
        {
            digits.push_str(self.bump().text);
        }
        if digits.is_empty() { Err(self.expected("digits")) } else { Ok(self.arena.alloc_str(&digits)) }
    }

    fn concatenation(&mut self) -> Parsed<ExprKind<'a>> {
        self.bump();
        if matches!(self.peek(), LT_LT | GT_GT) {
            let one = Expr { kind: ExprKind::Number(&ONE), ..self.here() };
            let reversed = self.bump().kind == LT_LT;
            let size = if self.peek() == L_BRACE { self.alloc(one) } else { self.boxed()? };
            return Ok(ExprKind::Stream(reversed.then_some(size), self.inner_list()?));
        }
        if self.eat(R_BRACE) {
            return Ok(ExprKind::Unknown);
        }
        let first = self.expression()?;
        if self.peek() == L_BRACE {
            let count = self.alloc(first);
            // Tools accept `{2{4{a}}}`, with no braces round the inner repeat.
            let start = self.here();
            let inner = self.nested(Self::concatenation)?;
            self.expect(R_BRACE)?;
            return Ok(match inner {
                ExprKind::Concat(parts) => ExprKind::Repeat(count, parts),
                _ => ExprKind::Repeat(count, self.slice(&[self.node(&start, inner)])),
            });
        }
        let mut parts = vec![first];
        while self.eat(COMMA) {
            parts.push(self.expression()?);
        }
        self.expect(R_BRACE)?;
        Ok(ExprKind::Concat(self.slice(&parts)))
    }

    /// `{a, b} }`: the inner list of a stream or a repeated pattern, and the outer closing brace.
    fn inner_list(&mut self) -> Parsed<&'a [Expr<'a>]> {
        self.expect(L_BRACE)?;
        let parts = self.list(R_BRACE, Self::expression)?;
        self.expect(R_BRACE)?;
        Ok(parts)
    }

    fn pattern(&mut self) -> Parsed<ExprKind<'a>> {
        self.bump();
        let items = self.list(R_BRACE, |this| {
            if this.eat(DEFAULT_KW) {
                this.expect(COLON)?;
                return Ok((PatternKey::Default, this.expression()?));
            }
            let first = this.expression()?;
            if this.eat(COLON) {
                Ok((PatternKey::Key(this.alloc(first)), this.expression()?))
            } else if this.eat(L_BRACE) {
                // `'{n{a}}` gives every element the same value.
                Ok(match this.list(R_BRACE, Self::expression)? {
                    [only] => (PatternKey::Default, *only),
                    _ => (PatternKey::Default, this.node(&first, ExprKind::Unknown)),
                })
            } else {
                Ok((PatternKey::Position, first))
            }
        })?;
        Ok(ExprKind::Pattern(items))
    }
}
