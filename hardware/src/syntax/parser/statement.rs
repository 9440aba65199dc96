//! Procedural statements. Assertions and timing are read and dropped.

use astli_syntax::SyntaxKind::{self, *};

use super::{Parsed, Parser};
use crate::syntax::Marks;
use crate::syntax::ast::*;

impl<'a> Parser<'a, '_> {
    pub(super) fn process(&mut self) -> Parsed<Process<'a>> {
        let keyword = self.bump();
        let kind = match keyword.kind {
            ALWAYS_KW => ProcessKind::Always,
            ALWAYS_COMB_KW => ProcessKind::Comb,
            ALWAYS_FF_KW => ProcessKind::Ff,
            ALWAYS_LATCH_KW => ProcessKind::Latch,
            _ => ProcessKind::Initial,
        };
        let events =
            if kind != ProcessKind::Initial && self.peek() == AT { Some(self.events()?) } else { None };
        let head = self.since(keyword.span);
        let waited = self.traits & Traits::WAITS;
        self.traits.remove(Traits::WAITS);
        let body = self.statement()?;
        let waits = self.traits.contains(Traits::WAITS) || (kind == ProcessKind::Always && events.is_none());
        self.traits |= waited;
        self.traits.set(
            Traits::HAS_INITIAL,
            kind == ProcessKind::Initial || self.traits.contains(Traits::HAS_INITIAL),
        );
        if waits {
            self.traits |= Traits::WAITS;
        }
        Ok(Process { kind, head, events, waits, body })
    }

    fn events(&mut self) -> Parsed<&'a [Event<'a>]> {
        self.bump();
        if self.eat(STAR) {
            return Ok(&[]);
        }
        if self.peek() != L_PAREN {
            let start = self.here();
            let name = self.name()?;
            while self.eat(DOT) {
                self.name()?;
            }
            return Ok(self
                .slice(&[Event { edge: None, signal: Expr { kind: ExprKind::Name(name.text), ..start } }]));
        }
        let mut events = Vec::new();
        self.event_group(&mut events)?;
        Ok(self.slice(&events))
    }

    fn event_group(&mut self, events: &mut Vec<Event<'a>>) -> Parsed<()> {
        self.bump();
        while !self.eat(STAR) {
            if self.peek() == L_PAREN && matches!(self.nth(1), POSEDGE_KW | NEGEDGE_KW) {
                self.event_group(events)?;
            } else {
                let edged = matches!(self.peek(), POSEDGE_KW | NEGEDGE_KW | EDGE_KW);
                let edge =
                    edged.then(|| if self.bump().kind == NEGEDGE_KW { Edge::Falling } else { Edge::Rising });
                events.push(Event { edge, signal: self.expression()? });
            }
            if self.eat(IFF_KW) {
                self.expression()?;
            }
            if !self.eat(OR_KW) && !self.eat(COMMA) {
                break;
            }
        }
        self.expect(R_PAREN)
    }

    /// Passes over a delay or an event control, if there is one.
    pub(super) fn skip_timing(&mut self) -> Parsed<()> {
        match self.peek() {
            HASH | HASH_HASH => {
                self.bump();
                self.skip_brackets();
                while matches!(self.peek(), BASED_LITERAL | COLON_COLON) {
                    self.at += if self.peek() == COLON_COLON { 2 } else { 1 };
                }
            }
            REPEAT_KW => {
                self.bump();
                self.skip_brackets();
                self.events()?;
            }
            AT => drop(self.events()?),
            _ => {}
        }
        self.at = self.at.min(self.tokens.len());
        Ok(())
    }

    /// Declarations and statements, up to and with one of `closers` and its label.
    pub(super) fn statements_until(
        &mut self,
        closers: &[SyntaxKind],
        items: &mut Vec<Item<'a>>,
    ) -> Parsed<&'a [Statement<'a>]> {
        let mut body = smallvec::SmallVec::<[Statement; 4]>::new();
        while !closers.contains(&self.peek()) {
            if super::ends_definition(self.peek()) {
                self.expect(closers[0])?;
            } else if self.at_declaration() {
                self.declaration(items)?;
            } else {
                body.push(self.statement()?);
            }
        }
        self.bump();
        self.label();
        Ok(self.slice(&body))
    }

    pub(super) fn statement(&mut self) -> Parsed<Statement<'a>> {
        self.nested(Self::unnested_statement)
    }

    fn boxed_statement(&mut self) -> Parsed<&'a Statement<'a>> {
        let statement = self.statement()?;
        Ok(self.alloc(statement))
    }

    fn unnested_statement(&mut self) -> Parsed<Statement<'a>> {
        let mut label = None;
        if self.peek() == IDENT && self.nth(1) == COLON {
            label = Some(self.bump().text);
            self.bump();
        }
        let statement = match self.peek() {
            BEGIN_KW | FORK_KW => {
                let forks = self.bump().kind == FORK_KW;
                if forks {
                    self.traits |= Traits::WAITS;
                }
                let (name, mut items) = (self.label().or(label), Vec::new());
                let closers: &[_] = if forks { &[JOIN_KW, JOIN_ANY_KW, JOIN_NONE_KW] } else { &[END_KW] };
                let body = self.statements_until(closers, &mut items)?;
                return Ok(Statement::Block { name, items: self.slice(&items), body });
            }
            IF_KW | CASE_KW | CASEX_KW | CASEZ_KW | UNIQUE_KW | UNIQUE0_KW | PRIORITY_KW | RANDCASE_KW => {
                let choice = self.choice()?;
                return Ok(Statement::Choice(self.alloc(choice)));
            }
            FOR_KW | WHILE_KW | FOREVER_KW | DO_KW => return self.general_loop(),
            FOREACH_KW => return self.foreach(),
            REPEAT_KW => {
                self.bump();
                let count = self.in_parentheses()?;
                return Ok(Statement::Repeat { count: self.alloc(count), body: self.boxed_statement()? });
            }
            HASH | HASH_HASH | AT => {
                self.traits |= if self.peek() == HASH { Traits::DELAYS } else { Traits::WAITS };
                self.skip_timing()?;
                return self.statement();
            }
            WAIT_KW | WAIT_ORDER_KW | EXPECT_KW | ASSERT_KW | ASSUME_KW | COVER_KW | RESTRICT_KW => {
                return self.assertion_or_wait();
            }
            RANDSEQUENCE_KW => return self.skip_construct(ENDSEQUENCE_KW).map(|()| Statement::Null),
            TICK_IDENT if !matches!(self.nth(1), EQ | LT_EQ | L_BRACK | DOT) => {
                self.bump();
                self.eat(SEMICOLON);
                self.traits |= Traits::INCOMPLETE;
                return Ok(Statement::Unknown);
            }
            ASSIGN_KW | FORCE_KW => {
                self.bump();
                self.traits |= Traits::WAITS;
                self.simple_statement()?
            }
            DEASSIGN_KW | RELEASE_KW | MINUS_GT | MINUS_GT_GT => {
                return self.skip_past_semicolon().map(|()| Statement::Null);
            }
            DISABLE_KW => {
                let name = self.token(1).text;
                return self.skip_past_semicolon().map(|()| Statement::Disable(name));
            }
            RETURN_KW => {
                self.bump();
                Statement::Return(if self.peek() == SEMICOLON { None } else { Some(self.boxed()?) })
            }
            BREAK_KW | CONTINUE_KW => {
                if self.bump().kind == BREAK_KW {
                    Statement::Break
                } else {
                    Statement::Continue
                }
            }
            SEMICOLON => Statement::Null,
            _ => self.simple_statement()?,
        };
        self.expect(SEMICOLON)?;
        Ok(statement)
    }

    /// An assignment, an increment or a call, without its semicolon.
    pub(super) fn simple_statement(&mut self) -> Parsed<Statement<'a>> {
        let target = self.unary()?;
        if self.eat(LT_EQ) {
            if self.peek() == HASH {
                self.traits |= Traits::DELAYS;
            }
            self.skip_timing()?;
            let value = self.expression()?;
            let assignment = Assignment { target, value, blocking: false, span: self.since(target.span) };
            return Ok(Statement::Assign(self.alloc(assignment)));
        }
        let whole = self.maybe_assignment(target)?;
        match whole.kind {
            ExprKind::Assign(assignment) => Ok(Statement::Assign(assignment)),
            ExprKind::Cast(_, call) => Ok(Statement::Call(call)),
            ExprKind::Call(..)
            | ExprKind::Name(_)
            | ExprKind::Scoped(..)
            | ExprKind::Member(..)
            | ExprKind::Unknown => Ok(Statement::Call(self.alloc(whole))),
            _ => Err(self.expected("`=` or `<=`")),
        }
    }

    pub(super) fn assertion_or_wait(&mut self) -> Parsed<Statement<'a>> {
        let waits = matches!(self.bump().kind, WAIT_KW | WAIT_ORDER_KW | EXPECT_KW);
        self.skip_timing()?;
        if matches!(self.peek(), PROPERTY_KW | SEQUENCE_KW | FINAL_KW | FORK_KW) {
            self.bump();
        }
        if self.peek() == L_PAREN {
            self.skip_brackets();
        }
        let traits = self.traits;
        let action = if self.peek() == ELSE_KW { Statement::Null } else { self.statement()? };
        // After `assert (a);` an `else` belongs to an enclosing `if`.
        let closed = matches!(action, Statement::Null) && self.tokens[self.at - 1].kind == SEMICOLON;
        if !closed && self.eat(ELSE_KW) {
            self.statement()?;
        }
        self.traits = if waits { self.traits | Traits::WAITS } else { traits | Traits::ASSERTS };
        Ok(if waits { action } else { Statement::Null })
    }

    fn choice(&mut self) -> Parsed<Choice<'a>> {
        let first = *self.token(0);
        let mut claims = match first.kind {
            UNIQUE_KW => Claims::all(),
            UNIQUE0_KW => Claims::PARALLEL | Claims::CHECKED,
            PRIORITY_KW => Claims::FULL | Claims::CHECKED,
            _ => Claims::empty(),
        };
        if !claims.is_empty() {
            self.bump();
        }
        let mut kind = match self.bump().kind {
            IF_KW => return self.if_chain(first.span, claims),
            CASEZ_KW => ChoiceKind::Casez,
            CASEX_KW => ChoiceKind::Casex,
            _ => ChoiceKind::Case,
        };
        let subject = Some(if first.kind == RANDCASE_KW { self.here() } else { self.in_parentheses()? });
        let marks = first.marks | self.tokens[self.at - 1].marks;
        claims.set(Claims::FULL, claims.contains(Claims::FULL) || marks.contains(Marks::FULL_CASE));
        claims
            .set(Claims::PARALLEL, claims.contains(Claims::PARALLEL) || marks.contains(Marks::PARALLEL_CASE));
        let head = self.since(first.span);
        let patterns = self.eat(MATCHES_KW);
        if self.eat(INSIDE_KW) {
            kind = ChoiceKind::Inside;
        }
        let (mut arms, mut otherwise) = (Vec::new(), None);
        while !self.eat(ENDCASE_KW) {
            if self.eat(DEFAULT_KW) {
                self.eat(COLON);
                otherwise = Some(self.arm(&[])?);
                continue;
            }
            let tests = self.list(COLON, |this| {
                let unknown = this.here();
                if patterns {
                    this.skip_match_pattern();
                    return Ok(unknown);
                }
                this.set_member()
            })?;
            arms.push(self.arm(tests)?);
        }
        Ok(Choice { kind, claims, head, span: self.since(head), subject, arms: self.slice(&arms), otherwise })
    }

    fn arm(&mut self, tests: &'a [Expr<'a>]) -> Parsed<Arm<'a>> {
        let start = self.token(0).span;
        Ok(Arm { tests, body: self.statement()?, span: self.since(start) })
    }

    /// Reads the arms in a loop, so a chain may be of any length.
    fn if_chain(&mut self, start: cordon_findings::Span, claims: Claims) -> Parsed<Choice<'a>> {
        let (mut arms, mut head) = (smallvec::SmallVec::<[Arm; 2]>::new(), None);
        let otherwise = loop {
            let condition = self.in_parentheses()?;
            head.get_or_insert(self.since(start));
            arms.push(self.arm(self.slice(&[condition]))?);
            if !self.eat(ELSE_KW) {
                break None;
            } else if !self.eat(IF_KW) {
                break Some(self.arm(&[])?);
            }
        };
        let head = head.unwrap_or(start);
        Ok(Choice {
            kind: ChoiceKind::If,
            claims,
            head,
            span: self.since(head),
            subject: None,
            arms: self.slice(&arms),
            otherwise,
        })
    }

    fn general_loop(&mut self) -> Parsed<Statement<'a>> {
        let keyword = self.bump();
        let mut looped = Loop { items: &[], start: &[], condition: None, step: &[], body: Statement::Null };
        match keyword.kind {
            DO_KW => {
                looped.body = self.statement()?;
                looped.start = self.slice(&[looped.body]);
                self.expect(WHILE_KW)?;
                looped.condition = Some(self.in_parentheses()?);
                self.expect(SEMICOLON)?;
                return Ok(Statement::Loop(self.alloc(looped)));
            }
            WHILE_KW => looped.condition = Some(self.in_parentheses()?),
            FOR_KW => {
                self.expect(L_PAREN)?;
                if self.at_declaration() {
                    looped.items = self.declaration_list(Role::Data(Storage::Variable), SEMICOLON)?;
                } else {
                    looped.start = self.list(SEMICOLON, Self::simple_statement)?;
                }
                looped.condition = if self.peek() == SEMICOLON { None } else { Some(self.expression()?) };
                self.expect(SEMICOLON)?;
                looped.step = self.list(R_PAREN, Self::simple_statement)?;
            }
            _ => self.traits |= Traits::WAITS,
        }
        looped.body = self.statement()?;
        Ok(Statement::Loop(self.alloc(looped)))
    }

    fn foreach(&mut self) -> Parsed<Statement<'a>> {
        self.bump();
        self.expect(L_PAREN)?;
        // The last brackets hold the variables, and all before them is the array.
        let mut length = 0;
        while self.nth(self.past_brackets(length)) != R_PAREN && !super::ends_definition(self.nth(length)) {
            length = self.past_brackets(length);
        }
        let all = self.tokens;
        self.tokens = &all[..all.len().min(self.at + length)];
        let array = self.boxed();
        self.tokens = all;
        let array = array?;
        self.expect(L_BRACK)?;
        let variables = self.list(R_BRACK, |this| (this.peek() == IDENT).then(|| this.name()).transpose())?;
        self.expect(R_PAREN)?;
        Ok(Statement::Foreach { array, variables, body: self.boxed_statement()? })
    }
}
