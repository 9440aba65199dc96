//! Statements.

use super::MAX_NESTING;
use super::lexer::Kind;
use super::parser::{Parser, Result};
use crate::model::{
    AssignKind, BinaryOp, Body, BodyState, Branch, CaseArm, CaseLabel, Dialect, Expr, ExprKind, ForLoop,
    Language, Name, Stmt, StmtKind,
};

/// Where a list of statements stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Body,
    Block,
    CaseArm,
}

/// An open `{IF ...}`.
struct Conditional {
    /// The statements before it.
    outer: Vec<Stmt>,
    branches: Vec<Branch>,
    /// Of the current arm; `None` after `{ELSE}`.
    condition: Option<Expr>,
    span: cordon_findings::Span,
}

impl Conditional {
    fn next_arm(&mut self, statements: &mut Vec<Stmt>, next: Option<Expr>) {
        if let Some(condition) = std::mem::replace(&mut self.condition, next) {
            self.branches.push(Branch { condition, body: std::mem::take(statements) });
        }
    }

    fn close(mut self, statements: &mut Vec<Stmt>) {
        let has_else = self.condition.is_none();
        self.next_arm(statements, None);
        let otherwise = Some(std::mem::replace(statements, self.outer)).filter(|_| has_else);
        statements.push(Stmt::new(StmtKind::If { branches: self.branches, otherwise }, self.span));
    }
}

impl Parser<'_> {
    /// Statements up to the next declaration, the end of the POU or the end of the text.
    pub fn body(&mut self) -> Body {
        let (first, errors) = (self.at, self.error_count);
        self.next_pragma = self.pragmas.partition_point(|pragma| pragma.before < first);
        let statements = self.statements(Context::Body);
        let mut body = Body::new(Language::St, self.span_around(first), statements);
        body.comments =
            Self::asides(&self.comments, first, self.at).iter().map(|c| self.aside_span(c)).collect();
        body.pragmas = self.pragmas_between(first, self.at);
        if self.error_count > errors {
            body.state = BodyState::Partial;
        }
        body
    }

    pub fn at_end_of_body(&self) -> bool {
        matches!(self.kind(), Kind::End | Kind::EndUnit | Kind::Var) || self.opener().is_some()
    }

    fn at_end_of_block(&self) -> bool {
        use Kind::*;
        matches!(self.kind(), Elsif | Else | Until | Catch | Finally)
            || matches!(self.kind(), EndIf | EndCase | EndFor | EndWhile | EndRepeat | EndTry)
    }

    fn statements(&mut self, context: Context) -> Vec<Stmt> {
        let (mut statements, mut open) = (Vec::new(), Vec::new());
        loop {
            self.conditional_pragmas(&mut statements, &mut open);
            if self.eat(Kind::Semicolon) {
                continue;
            }
            if self.at_end_of_body()
                || (context != Context::Body && self.at_end_of_block())
                || (context == Context::CaseArm && self.at_case_label())
            {
                break;
            }
            let first = self.at;
            self.operators = 0;
            let kind = self.nested(Self::statement).unwrap_or_else(|error| {
                self.report(error);
                self.skip(usize::from(self.at == first));
                self.skip_until(|parser| parser.kind() == Kind::Semicolon || parser.at_statement_keyword());
                StmtKind::Unknown
            });
            statements.push(Stmt::new(kind, self.span_from(first)));
        }
        while let Some(conditional) = open.pop() {
            conditional.close(&mut statements);
        }
        statements
    }

    fn at_statement_keyword(&self) -> bool {
        matches!(self.kind(), Kind::If | Kind::Case | Kind::For | Kind::While | Kind::Repeat)
            || self.at_end_of_block()
            || self.at_end_of_body()
    }

    /// Turns the conditional pragmas before the current token into branches. One inside a statement is ignored.
    fn conditional_pragmas(&mut self, statements: &mut Vec<Stmt>, open: &mut Vec<Conditional>) {
        while let Some(aside) = self.pragmas.get(self.next_pragma).filter(|aside| aside.before <= self.at) {
            self.next_pragma += 1;
            if aside.before < self.at {
                continue;
            }
            let pragma = self.pragma(aside);
            let (word, condition) =
                pragma.text.split_at(pragma.text.find([' ', '(']).unwrap_or(pragma.text.len()));
            let condition = Some(Expr::unknown(condition.trim(), pragma.span));
            let depth = open.len();
            match (word.to_ascii_uppercase().as_str(), open.last_mut()) {
                ("IF", _) if depth < MAX_NESTING / 8 => {
                    let outer = std::mem::take(statements);
                    open.push(Conditional { outer, branches: Vec::new(), condition, span: pragma.span });
                }
                ("ELSIF", Some(conditional)) => conditional.next_arm(statements, condition),
                ("ELSE", Some(conditional)) => conditional.next_arm(statements, None),
                ("END_IF", Some(conditional)) => {
                    conditional.span = conditional.span.to(pragma.span);
                    open.pop().into_iter().for_each(|conditional| conditional.close(statements));
                }
                _ => {}
            }
        }
    }

    fn statement(&mut self) -> Result<StmtKind> {
        match self.kind() {
            Kind::If => Ok(self.if_statement()),
            Kind::Case => Ok(self.case_statement()),
            Kind::For => Ok(self.for_statement()),
            Kind::While => {
                let condition = self.header(Kind::Do, "`DO`");
                Ok(StmtKind::While { condition, body: self.block_until(Kind::EndWhile, "`END_WHILE`") })
            }
            Kind::Repeat => {
                self.advance();
                let body = self.block_until(Kind::Until, "`UNTIL`");
                let until = self.expression()?;
                self.eat(Kind::Semicolon);
                self.close(Kind::EndRepeat, "`END_REPEAT`");
                Ok(StmtKind::Repeat { body, until })
            }
            Kind::Try => self.try_statement(),
            Kind::Word if self.peek(1) == Kind::Colon => {
                let label = self.name()?;
                self.advance();
                Ok(StmtKind::Label(label))
            }
            _ => {
                let kind = self.simple_statement()?;
                let optional = self.at_end_of_block()
                    || self.at_end_of_body()
                    || (self.dialect == Dialect::BAndR && self.starts_line(0));
                if self.kind() != Kind::Semicolon && !optional {
                    if !self.starts_line(0) {
                        return Err(self.expected("`;`"));
                    }
                    self.report(self.expected("`;`"));
                }
                Ok(kind)
            }
        }
    }

    fn simple_statement(&mut self) -> Result<StmtKind> {
        if self.kind() == Kind::Word {
            if !matches!(self.peek(1), Kind::Assign | Kind::Dot | Kind::OpenSquare | Kind::Open) {
                for (word, kind) in
                    [("RETURN", StmtKind::Return), ("EXIT", StmtKind::Exit), ("CONTINUE", StmtKind::Continue)]
                {
                    if self.eat_word(&[word]) {
                        return Ok(kind);
                    }
                }
                if self.eat_word(&["JMP", "GOTO"]) {
                    return self.name().map(StmtKind::Jump);
                }
            } else if self.peek(1) == Kind::Open && self.is(0, &["RETURN", "JMP"]) {
                return self.conditional_jump();
            }
        }
        let target = self.expression()?;
        let kind = match self.kind() {
            Kind::Assign => AssignKind::Plain,
            Kind::Attempt => AssignKind::Reference,
            Kind::Compound => {
                let op = match self.spelling(0) {
                    "+=" => BinaryOp::Add,
                    "-=" => BinaryOp::Sub,
                    "*=" => BinaryOp::Mul,
                    _ => BinaryOp::Div,
                };
                self.advance();
                let value = Expr::binary(op, target.clone(), self.expression()?);
                return Ok(StmtKind::Assign { target, value, kind: AssignKind::Plain });
            }
            Kind::Word if self.is(0, &["ACCESS"]) => AssignKind::Reference,
            Kind::Word if self.peek(1) == Kind::Eq && self.is(0, &["S", "R", "REF"]) => {
                let kind = match self.spelling(0) {
                    "S" | "s" => AssignKind::Set,
                    "R" | "r" => AssignKind::Reset,
                    _ => AssignKind::Reference,
                };
                self.advance();
                kind
            }
            _ => return Ok(StmtKind::Expr(target)),
        };
        self.advance();
        Ok(StmtKind::Assign { target, value: self.chained()?, kind })
    }

    /// CODESYS `RETURN(done)` and `JMP(again) label`.
    fn conditional_jump(&mut self) -> Result<StmtKind> {
        let (first, returns) = (self.at, self.is(0, &["RETURN"]));
        self.advance();
        let condition = self.expression()?;
        let jump = if returns { StmtKind::Return } else { StmtKind::Jump(self.name()?) };
        let span = self.span_from(first);
        Ok(Stmt::when(condition, vec![Stmt::new(jump, span)], span).kind)
    }

    fn close(&mut self, kind: Kind, what: &str) {
        let closed = self.expect(kind, what);
        self.tolerate(closed);
    }

    fn block_until(&mut self, kind: Kind, what: &str) -> Vec<Stmt> {
        let body = self.statements(Context::Block);
        self.close(kind, what);
        body
    }

    /// Parses from a keyword to `closer`. After an error it skips there, so that the block is still read.
    fn recovering<T>(
        &mut self,
        closer: Kind,
        what: &str,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Option<T> {
        self.advance();
        self.operators = 0;
        let parsed = parse(self).and_then(|value| self.expect(closer, what).map(|()| value));
        if parsed.is_err() {
            self.skip_until(|parser| {
                parser.kind() == closer || parser.kind() == Kind::Semicolon || parser.at_statement_keyword()
            });
            self.eat(closer);
        }
        self.tolerate(parsed)
    }

    fn header(&mut self, closer: Kind, what: &str) -> Expr {
        let first = self.at;
        self.recovering(closer, what, Self::chained)
            .unwrap_or_else(|| Expr::unknown("?", self.span_from(first)))
    }

    fn otherwise(&mut self, closer: Kind, what: &str) -> Option<Vec<Stmt>> {
        let otherwise = self.eat(Kind::Else).then(|| {
            self.eat(Kind::Colon);
            self.statements(Context::Block)
        });
        self.close(closer, what);
        otherwise
    }

    fn if_statement(&mut self) -> StmtKind {
        let mut branches = Vec::with_capacity(1);
        while branches.is_empty() || self.kind() == Kind::Elsif {
            let condition = self.header(Kind::Then, "`THEN`");
            branches.push(Branch { condition, body: self.statements(Context::Block) });
        }
        StmtKind::If { branches, otherwise: self.otherwise(Kind::EndIf, "`END_IF`") }
    }

    fn at_case_label(&self) -> bool {
        use Kind::*;
        let mut depth = 0;
        for ahead in 0.. {
            match self.peek(ahead) {
                Colon => return ahead > 0 && depth == 0,
                Comma | Range if depth == 0 => return true,
                Open => depth += 1,
                Close => depth -= 1,
                // A label on the line after `RETURN` or `EXIT` with no semicolon is not part of it.
                Word if ahead > 0 && self.peek(ahead - 1) == Word => break,
                Word | Quoted | Int | String | Prefixed | TypePrefix | True | False => {}
                Hash | Dot | Plus | Minus | Star => {}
                _ => break,
            }
        }
        false
    }

    fn case_statement(&mut self) -> StmtKind {
        let selector = self.header(Kind::Of, "`OF`");
        let mut arms = Vec::new();
        while self.eat(Kind::Semicolon) {}
        while !self.at_end_of_block() && !self.at_end_of_body() {
            let (first, span) = (self.at, self.span());
            self.at -= 1;
            let labels = self.recovering(Kind::Colon, "`:`", |parser| parser.separated(Self::case_label));
            let labels =
                labels.unwrap_or_else(|| vec![CaseLabel { low: Expr::unknown("?", span), high: None }]);
            arms.push(CaseArm { labels, body: self.statements(Context::CaseArm) });
            self.skip(usize::from(self.at == first));
        }
        StmtKind::Case { selector, arms, otherwise: self.otherwise(Kind::EndCase, "`END_CASE`") }
    }

    fn case_label(&mut self) -> Result<CaseLabel> {
        let low = self.expression()?;
        Ok(CaseLabel { low, high: self.eat(Kind::Range).then(|| self.expression()).transpose()? })
    }

    fn for_statement(&mut self) -> StmtKind {
        let unknown = Expr::new(ExprKind::Unknown(Name::new("?")), self.span());
        let header = self.recovering(Kind::Do, "`DO`", |parser| {
            let counter = parser.postfix()?;
            parser.expect(Kind::Assign, "`:=`")?;
            let from = parser.expression()?;
            parser.expect_word("TO")?;
            let to = parser.expression()?;
            Ok((counter, from, to, parser.eat_word(&["BY"]).then(|| parser.expression()).transpose()?))
        });
        let body = self.block_until(Kind::EndFor, "`END_FOR`");
        match header {
            Some((counter, from, to, step)) => {
                StmtKind::For(Box::new(ForLoop { counter, from, to, step, body }))
            }
            None => StmtKind::While { condition: unknown, body },
        }
    }

    fn try_statement(&mut self) -> Result<StmtKind> {
        self.advance();
        let body = self.statements(Context::Block);
        let (mut handler, mut finally) = (Vec::new(), Vec::new());
        while self.eat(Kind::Catch) {
            if self.eat(Kind::Open) {
                self.arguments()?;
            }
            handler.extend(self.statements(Context::Block));
        }
        if self.eat(Kind::Finally) {
            finally = self.statements(Context::Block);
        }
        self.close(Kind::EndTry, "`__ENDTRY`");
        Ok(StmtKind::Try { body, handler, finally })
    }
}
