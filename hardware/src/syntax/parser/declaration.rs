//! Types, declarations, port lists and subroutines.

use astli_syntax::SyntaxKind::{self, *};

use super::{Parsed, Parser};
use crate::syntax::Marks;
use crate::syntax::ast::*;

const IMPLICIT: Type = Type { kind: TypeKind::Implicit, signed: None, packed: &[] };
const OTHER: Type = Type { kind: TypeKind::Other, ..IMPLICIT };

pub(super) fn starts_builtin_type(kind: SyntaxKind) -> bool {
    matches!(
        kind,
        LOGIC_KW
            | REG_KW
            | BIT_KW
            | BYTE_KW
            | SHORTINT_KW
            | INT_KW
            | LONGINT_KW
            | INTEGER_KW
            | TIME_KW
            | REAL_KW
            | SHORTREAL_KW
            | REALTIME_KW
            | STRING_KW
            | CHANDLE_KW
            | EVENT_KW
            | VOID_KW
            | STRUCT_KW
            | UNION_KW
            | ENUM_KW
            | TYPE_KW
            | VIRTUAL_KW
            | UNTYPED_KW
    )
}

fn is_qualifier(kind: SyntaxKind) -> bool {
    matches!(
        kind,
        CONST_KW | VAR_KW | STATIC_KW | AUTOMATIC_KW | RAND_KW | RANDC_KW | VECTORED_KW | SCALARED_KW
    )
}

fn direction(kind: SyntaxKind) -> Option<Direction> {
    match kind {
        INPUT_KW => Some(Direction::Input),
        OUTPUT_KW => Some(Direction::Output),
        INOUT_KW | REF_KW => Some(Direction::Inout),
        _ => None,
    }
}

impl<'a> Parser<'a, '_> {
    /// How far ahead the declared name stands, when a user's type comes first.
    pub(super) fn name_after_user_type(&self) -> Option<usize> {
        if !matches!(self.peek(), IDENT | TICK_IDENT) && self.token(0).text != "$unit" {
            return None;
        }
        let mut ahead = 1;
        loop {
            ahead = match (self.nth(ahead), self.nth(ahead + 1)) {
                (COLON_COLON, IDENT) => ahead + 2,
                (HASH, L_PAREN) => self.past_brackets(ahead + 1),
                (L_BRACK, _) => self.past_brackets(ahead),
                (IDENT, _) if !self.token(ahead).marks.contains(Marks::STARTS_LINE) => {
                    return Some(ahead);
                }
                // A missing macro on a line of its own is an item, not a type.
                (IDENT, _) if self.peek() != TICK_IDENT => return Some(ahead),
                _ => return None,
            };
        }
    }

    pub(super) fn at_declaration(&self) -> bool {
        let kind = self.peek();
        (starts_builtin_type(kind) && self.nth(1) != APOSTROPHE)
            || is_qualifier(kind)
            || kind.is_net_type()
            || direction(kind).is_some()
            || matches!(
                kind,
                PARAMETER_KW
                    | LOCALPARAM_KW
                    | SPECPARAM_KW
                    | TYPEDEF_KW
                    | IMPORT_KW
                    | LET_KW
                    | INTERCONNECT_KW
            )
            || (kind != TICK_IDENT && self.name_after_user_type().is_some())
    }

    /// One declaration with its semicolon.
    pub(super) fn declaration(&mut self, items: &mut Vec<Item<'a>>) -> Parsed<()> {
        match self.peek() {
            IMPORT_KW | EXPORT_KW => return self.import(items),
            TYPEDEF_KW => return self.typedef(items),
            LET_KW => return self.let_declaration(items),
            _ => {}
        }
        let mut marks = self.token(0).marks;
        marks.set(Marks::AUTOMATIC, self.peek() == AUTOMATIC_KW);
        let (role, ty) = self.head(Role::Data(Storage::Variable))?;
        loop {
            let declaration = self.declarator(role, ty)?;
            let marks = marks | self.tokens[self.at - 1].marks | self.token(0).marks;
            items.push(Item::Declaration(self.alloc(Declaration { marks, ..declaration })));
            if !self.eat(COMMA) {
                return self.expect(SEMICOLON);
            }
        }
    }

    /// Keywords and type, up to the first declared name.
    fn head(&mut self, mut role: Role) -> Parsed<(Role, &'a Type<'a>)> {
        let mut storage = None;
        loop {
            match self.peek() {
                PARAMETER_KW => role = Role::Parameter { local: self.local_parameters, is_type: false },
                LOCALPARAM_KW | SPECPARAM_KW => role = Role::Parameter { local: true, is_type: false },
                TYPE_KW if self.nth(1) != L_PAREN => {
                    role = Role::Parameter {
                        local: matches!(role, Role::Parameter { local: true, .. }),
                        is_type: true,
                    };
                }
                kind if direction(kind).is_some() => role = Role::Port(direction(kind), Storage::Wire),
                kind if kind.is_net_type() || kind == INTERCONNECT_KW => {
                    storage = Some(if matches!(kind, WIRE_KW | UWIRE_KW) {
                        Storage::Wire
                    } else {
                        Storage::Resolved
                    });
                    if self.nth(1) == L_PAREN {
                        self.at += self.past_brackets(1) - 1;
                        storage = Some(Storage::Resolved);
                    }
                }
                kind if is_qualifier(kind) => {}
                _ => break,
            }
            self.bump();
        }
        let ty = self.data_type_or_implicit()?;
        self.skip_timing()?;
        let typed = if matches!(ty.kind, TypeKind::Implicit) { Storage::Wire } else { Storage::Variable };
        let role = match role {
            Role::Data(_) => Role::Data(storage.unwrap_or(Storage::Variable)),
            Role::Port(direction, _) => Role::Port(direction, storage.unwrap_or(typed)),
            other => other,
        };
        Ok((role, ty))
    }

    fn declarator(&mut self, role: Role, ty: &'a Type<'a>) -> Parsed<Declaration<'a>> {
        let marks = self.token(0).marks;
        let name = self.name()?;
        let unpacked = self.dimensions()?;
        let value = if self.eat(EQ) { Some(self.boxed()?) } else { None };
        if value.is_some() && self.eat(COLON) {
            self.expression()?;
            self.expect(COLON)?;
            self.expression()?;
        }
        Ok(Declaration { name, role, ty, unpacked, value, marks })
    }

    /// Declarations separated by commas, up to `close`. One with only a name continues the one before it.
    pub(super) fn declaration_list(&mut self, mut role: Role, close: SyntaxKind) -> Parsed<&'a [Item<'a>]> {
        let mut ty = &IMPLICIT;
        let list = self.list(close, |this| {
            if this.peek() == close {
                return Ok(None);
            }
            let interface = this.peek() == INTERFACE_KW || (this.nth(1) == DOT && this.nth(3) == IDENT);
            if interface {
                let name = if this.eat(INTERFACE_KW) { None } else { Some(this.name()?) };
                if this.eat(DOT) {
                    this.name()?;
                }
                ty = this.alloc(Type { kind: TypeKind::Interface(name), ..IMPLICIT });
            } else if this.peek() != IDENT || this.name_after_user_type().is_some() {
                if let Role::Parameter { local, .. } = role {
                    role = Role::Parameter { local, is_type: false };
                }
                (role, ty) = this.head(role)?;
            }
            let declaration = this.declarator(role, ty)?;
            Ok(Some(Item::Declaration(this.alloc(declaration))))
        })?;
        Ok(self.slice(&list.iter().flatten().copied().collect::<Vec<_>>()))
    }

    pub(super) fn import(&mut self, items: &mut Vec<Item<'a>>) -> Parsed<()> {
        self.bump();
        if self.peek() == STRING_LITERAL {
            let start = self.at;
            self.skip_past_semicolon()?;
            let last = self.tokens[start..self.at].iter().take_while(|token| token.kind != L_PAREN);
            let name = last.filter(|token| token.kind == IDENT).last();
            items.extend(name.map(|token| Item::Other(Name { text: token.text, span: token.span })));
            return Ok(());
        }
        if self.peek() == STAR {
            return self.skip_past_semicolon();
        }
        items.extend(self.list(SEMICOLON, |this| {
            let package = this.name()?;
            this.expect(COLON_COLON)?;
            Ok(Item::Import { package, name: if this.eat(STAR) { None } else { Some(this.name()?.text) } })
        })?);
        Ok(())
    }

    fn typedef(&mut self, items: &mut Vec<Item<'a>>) -> Parsed<()> {
        self.bump();
        let forward = self.nth(1) == SEMICOLON
            || (self.nth(2) == SEMICOLON && matches!(self.peek(), ENUM_KW | STRUCT_KW | UNION_KW));
        if forward || matches!(self.peek(), CLASS_KW | INTERFACE_KW) {
            return self.skip_past_semicolon();
        }
        let ty = if self.nth(1) == DOT {
            let path = self.boxed()?;
            self.alloc(Type { kind: TypeKind::Of(path), ..IMPLICIT })
        } else {
            self.data_type()?
        };
        let declaration = self.declarator(Role::Typedef, ty)?;
        items.push(Item::Declaration(self.alloc(declaration)));
        self.expect(SEMICOLON)
    }

    fn let_declaration(&mut self, items: &mut Vec<Item<'a>>) -> Parsed<()> {
        self.bump();
        items.push(Item::Other(self.name()?));
        self.skip_past_semicolon()
    }

    fn data_type_or_implicit(&mut self) -> Parsed<&'a Type<'a>> {
        if matches!(self.peek(), IDENT | TICK_IDENT) && self.name_after_user_type().is_none() {
            // A missing macro before a name stands for a range or a type.
            let unknown = self.nth(1) == IDENT && self.eat(TICK_IDENT);
            return Ok(if unknown { &OTHER } else { &IMPLICIT });
        }
        self.data_type()
    }

    pub(super) fn data_type(&mut self) -> Parsed<&'a Type<'a>> {
        let mut signed = None;
        let kind = match self.peek() {
            IDENT | SYSTEM_IDENT => self.named_type()?,
            STRUCT_KW | UNION_KW => self.nested(|this| this.struct_type(&mut signed))?,
            ENUM_KW => self.nested(Self::enum_type)?,
            TYPE_KW => {
                self.bump();
                let operand = self.in_parentheses()?;
                TypeKind::Of(self.alloc(operand))
            }
            VIRTUAL_KW => {
                self.bump();
                self.eat(INTERFACE_KW);
                self.named_type()?;
                if self.eat(DOT) {
                    self.name()?;
                }
                TypeKind::Other
            }
            kind if starts_builtin_type(kind) || kind == TICK_IDENT => match self.bump().kind {
                LOGIC_KW | REG_KW | BIT_KW => TypeKind::Bit,
                BYTE_KW => TypeKind::Integer(8),
                SHORTINT_KW => TypeKind::Integer(16),
                INT_KW | INTEGER_KW => TypeKind::Integer(32),
                LONGINT_KW | TIME_KW => TypeKind::Integer(64),
                REAL_KW | SHORTREAL_KW | REALTIME_KW => TypeKind::Real,
                STRING_KW => TypeKind::String,
                _ => TypeKind::Other,
            },
            _ => TypeKind::Implicit,
        };
        let signed = self.signing().or(signed);
        if self.peek() == TICK_IDENT && self.nth(1) == IDENT {
            self.bump();
            return Ok(&OTHER);
        }
        let packed = self.dimensions()?;
        Ok(self.alloc(Type { kind, signed, packed }))
    }

    fn signing(&mut self) -> Option<bool> {
        matches!(self.peek(), SIGNED_KW | UNSIGNED_KW).then(|| self.bump().kind == SIGNED_KW)
    }

    fn named_type(&mut self) -> Parsed<TypeKind<'a>> {
        let first = self.bump();
        let (mut package, mut name, mut of_class) =
            (None, Name { text: first.text, span: first.span }, false);
        loop {
            if self.peek() == HASH && self.nth(1) == L_PAREN {
                self.bump();
                self.skip_brackets();
                of_class = true;
            } else if self.eat(COLON_COLON) {
                of_class |= package.replace(name.text).is_some();
                name = self.name()?;
            } else {
                return Ok(if of_class { TypeKind::Other } else { TypeKind::Named { package, name } });
            }
        }
    }

    fn struct_type(&mut self, signed: &mut Option<bool>) -> Parsed<TypeKind<'a>> {
        let union = self.bump().kind == UNION_KW;
        let tagged = self.eat(TAGGED_KW);
        self.eat(SOFT_KW);
        self.eat(PACKED_KW);
        *signed = self.signing();
        self.expect(L_BRACE)?;
        let mut members = Vec::new();
        while !self.eat(R_BRACE) {
            self.declaration(&mut members)?;
        }
        Ok(if tagged { TypeKind::Other } else { TypeKind::Struct { union, members: self.slice(&members) } })
    }

    fn enum_type(&mut self) -> Parsed<TypeKind<'a>> {
        self.bump();
        let base = match self.data_type()? {
            Type { kind: TypeKind::Implicit, packed: [], .. } => {
                &Type { kind: TypeKind::Integer(32), ..IMPLICIT }
            }
            base => base,
        };
        self.expect(L_BRACE)?;
        let mut members = Vec::new();
        self.list(R_BRACE, |this| {
            let name = this.name()?;
            let numbers = this.dimensions()?.first().map(enum_numbers);
            let mut value = if this.eat(EQ) { Some(this.expression()?) } else { None };
            let Some(numbers) = numbers else {
                members.push((name, value));
                return Ok(());
            };
            for number in numbers {
                let text = this.arena.alloc_str(&format!("{}{number}", name.text));
                members.push((Name { text, ..name }, value.take()));
            }
            Ok(())
        })?;
        Ok(TypeKind::Enum { base, members: self.slice(&members) })
    }

    pub(super) fn dimensions(&mut self) -> Parsed<&'a [Dimension<'a>]> {
        let mut dimensions = smallvec::SmallVec::<[Dimension; 2]>::new();
        while self.peek() == L_BRACK {
            if dimensions.len() > 64 {
                return Err(self.expected("at most 64 dimensions"));
            }
            if matches!(self.nth(1), R_BRACK | STAR | DOLLAR) {
                self.skip_brackets();
                dimensions.push(Dimension::Dynamic);
                continue;
            }
            self.bump();
            let first = self.boxed()?;
            dimensions.push(if self.eat(COLON) {
                Dimension::Range(first, self.boxed()?)
            } else {
                Dimension::Size(first)
            });
            self.expect(R_BRACK)?;
        }
        Ok(self.slice(&dimensions))
    }

    pub(super) fn function(&mut self, items: &mut Vec<Item<'a>>) -> Parsed<()> {
        let close = if self.peek() == TASK_KW { ENDTASK_KW } else { ENDFUNCTION_KW };
        let mut header = (1..).map(|ahead| (self.nth(ahead), self.nth(ahead + 2)));
        let method = header.find(|(kind, _)| matches!(kind, COLON_COLON | L_PAREN | SEMICOLON | EOF));
        if matches!(method, Some((COLON_COLON, L_PAREN | SEMICOLON))) {
            return self.skip_construct(close);
        }
        self.bump();
        let _ = self.eat(AUTOMATIC_KW) || self.eat(STATIC_KW);
        let result =
            if close == ENDTASK_KW || self.eat(VOID_KW) { None } else { Some(self.data_type_or_implicit()?) };
        let name = self.name()?;
        let mut locals = Vec::new();
        if self.eat(L_PAREN) {
            locals.extend(
                self.declaration_list(Role::Port(Some(Direction::Input), Storage::Variable), R_PAREN)?,
            );
        }
        self.expect(SEMICOLON)?;
        let body = self.statements_until(&[close], &mut locals)?;
        items.push(Item::Function(self.alloc(Function { name, result, items: self.slice(&locals), body })));
        Ok(())
    }
}

/// The numbers that `NAME[4]` or `NAME[2:5]` adds to an enum member's name.
fn enum_numbers(dimension: &Dimension) -> Vec<u16> {
    let number = |expr: &Expr| match expr.kind {
        ExprKind::Number(number) => number.digits.parse::<u16>().unwrap_or(0),
        _ => 0,
    };
    match *dimension {
        Dimension::Size(count) => (0..number(count)).collect(),
        Dimension::Range(from, to) if number(from) > number(to) => {
            (number(to)..=number(from)).rev().collect()
        }
        Dimension::Range(from, to) => (number(from)..=number(to)).collect(),
        Dimension::Dynamic => Vec::new(),
    }
}
