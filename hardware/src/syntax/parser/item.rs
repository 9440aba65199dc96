//! Definitions and the items in them.

use astli_syntax::SyntaxKind::{self, *};

use super::{Parsed, Parser};
use crate::syntax::ast::*;

impl<'a> Parser<'a, '_> {
    /// Items up to `close`, which is left in place.
    pub(super) fn items_until(&mut self, close: SyntaxKind) -> &'a [Item<'a>] {
        let mut items = Vec::new();
        self.more_items(close, &mut items);
        self.slice(&items)
    }

    fn more_items(&mut self, close: SyntaxKind, items: &mut Vec<Item<'a>>) {
        loop {
            let kind = self.peek();
            if kind == close || (close != EOF && kind != MODULE_KW && super::ends_definition(kind)) {
                return;
            }
            let start = self.at;
            if let Err(error) = self.nested(|this| this.item(items)) {
                self.recover(*error, start);
            }
        }
    }

    fn item(&mut self, items: &mut Vec<Item<'a>>) -> Parsed<()> {
        if self.peek() == IDENT && self.nth(1) == COLON && self.nth(2) != BEGIN_KW {
            self.at += 2;
        }
        let item = match self.peek() {
            MODULE_KW | MACROMODULE_KW => return self.definition(DefinitionKind::Module, ENDMODULE_KW),
            INTERFACE_KW | VIRTUAL_KW if self.nth(1) == CLASS_KW => {
                self.bump();
                return self.item(items);
            }
            INTERFACE_KW => return self.definition(DefinitionKind::Interface, ENDINTERFACE_KW),
            PACKAGE_KW => return self.definition(DefinitionKind::Package, ENDPACKAGE_KW),
            PRIMITIVE_KW => return self.opaque_definition(ENDPRIMITIVE_KW),
            PROGRAM_KW => return self.opaque_definition(ENDPROGRAM_KW),
            CHECKER_KW => return self.opaque_definition(ENDCHECKER_KW),
            CLASS_KW => self.named_construct(ENDCLASS_KW)?,
            COVERGROUP_KW => self.named_construct(ENDGROUP_KW)?,
            PROPERTY_KW => self.named_construct(ENDPROPERTY_KW)?,
            SEQUENCE_KW => self.named_construct(ENDSEQUENCE_KW)?,
            CLOCKING_KW if self.nth(2) != SEMICOLON => self.named_construct(ENDCLOCKING_KW)?,
            SPECIFY_KW => {
                self.traits |= Traits::HAS_TIMING;
                return self.skip_construct(ENDSPECIFY_KW);
            }
            CONFIG_KW => return self.skip_construct(ENDCONFIG_KW),
            DEFAULT_KW | GLOBAL_KW if self.nth(1) == CLOCKING_KW => {
                self.bump();
                return self.item(items);
            }
            NETTYPE_KW => {
                self.bump();
                self.data_type()?;
                items.push(Item::Other(self.name()?));
                return self.skip_past_semicolon();
            }
            DEFAULT_KW | CLOCKING_KW | BIND_KW | TIMEUNIT_KW | TIMEPRECISION_KW | MODPORT_KW | EXTERN_KW => {
                return self.skip_past_semicolon();
            }
            CONSTRAINT_KW => {
                self.at += (0..8).take_while(|&ahead| !matches!(self.nth(ahead), L_BRACE | EOF)).count();
                self.skip_brackets();
                return Ok(());
            }
            GENVAR_KW => {
                self.bump();
                items.extend(self.list(SEMICOLON, |this| this.name().map(Item::Other))?);
                return Ok(());
            }
            SEMICOLON | GENERATE_KW | ENDGENERATE_KW => {
                self.bump();
                return Ok(());
            }
            TICK_IDENT if self.name_after_user_type().is_none() && self.nth(1) != HASH => {
                self.bump();
                self.traits |= Traits::INCOMPLETE;
                return Ok(());
            }
            ASSERT_KW | ASSUME_KW | COVER_KW | RESTRICT_KW => return self.assertion_or_wait().map(drop),
            SYSTEM_IDENT if self.nth(1) != COLON_COLON => return self.skip_past_semicolon(),
            EXPORT_KW => return self.import(items),
            FUNCTION_KW | TASK_KW => return self.function(items),
            ALWAYS_KW | ALWAYS_COMB_KW | ALWAYS_FF_KW | ALWAYS_LATCH_KW | INITIAL_KW | FINAL_KW => {
                let process = self.process()?;
                Item::Process(self.alloc(process))
            }
            ASSIGN_KW | DEFPARAM_KW => return self.assignments(items),
            ALIAS_KW => {
                let mut nets = Vec::new();
                while matches!(self.bump().kind, ALIAS_KW | EQ) {
                    nets.push(self.expression()?);
                }
                Item::Touch(self.slice(&nets))
            }
            IF_KW => {
                self.bump();
                let (condition, then) = (self.in_parentheses()?, self.block()?);
                let otherwise = if self.eat(ELSE_KW) { Some(self.block()?) } else { None };
                let otherwise = otherwise.map(|block| self.alloc(block));
                Item::If { condition: self.alloc(condition), then: self.alloc(then), otherwise }
            }
            CASE_KW => self.generate_case()?,
            FOR_KW => self.generate_loop()?,
            BEGIN_KW => self.block().map(|block| Item::Block(self.alloc(block)))?,
            IDENT if self.nth(1) == COLON => self.block().map(|block| Item::Block(self.alloc(block)))?,
            AND_KW | NAND_KW | OR_KW | NOR_KW | XOR_KW | XNOR_KW | BUF_KW | NOT_KW | BUFIF0_KW
            | BUFIF1_KW | NOTIF0_KW | NOTIF1_KW | NMOS_KW | PMOS_KW | CMOS_KW | RNMOS_KW | RPMOS_KW
            | RCMOS_KW | TRAN_KW | RTRAN_KW | TRANIF0_KW | TRANIF1_KW | RTRANIF0_KW | RTRANIF1_KW
            | PULLUP_KW | PULLDOWN_KW => {
                return self.gates(items);
            }
            // An interface port of a module whose header lists only names.
            IDENT if self.nth(1) == DOT => {
                items.extend(self.declaration_list(Role::Port(None, Storage::Wire), SEMICOLON)?);
                return Ok(());
            }
            IDENT | TICK_IDENT if self.at_instance() => return self.instances(items),
            _ if self.at_declaration() || self.peek() == TICK_IDENT => return self.declaration(items),
            _ => return Err(self.expected("a declaration, a process or an instance")),
        };
        items.push(item);
        Ok(())
    }

    fn named_construct(&mut self, close: SyntaxKind) -> Parsed<Item<'a>> {
        let token = *self.token(if self.nth(1) == IDENT { 1 } else { 2 });
        let text = if token.kind == IDENT { token.text } else { "" };
        self.skip_construct(close)?;
        Ok(Item::Other(Name { text, span: token.span }))
    }

    fn opaque_definition(&mut self, close: SyntaxKind) -> Parsed<()> {
        if let Item::Other(name) = self.named_construct(close)? {
            let (kind, traits) = (DefinitionKind::Opaque, Traits::empty());
            let definition =
                Definition { kind, name, span: name.span, ports: &[], items: &[], instantiates: &[], traits };
            self.unit.definitions.push(self.alloc(definition));
        }
        Ok(())
    }

    fn definition(&mut self, kind: DefinitionKind, close: SyntaxKind) -> Parsed<()> {
        let start = self.bump().span;
        let _ = self.eat(AUTOMATIC_KW) || self.eat(STATIC_KW);
        let name = self.name()?;
        let outer =
            (std::mem::take(&mut self.traits), std::mem::take(&mut self.instantiates), self.local_parameters);
        let (mut items, mut ports, header) = (Vec::new(), Vec::new(), self.at);
        self.local_parameters = false;
        let mut readable = true;
        if let Err(error) = self.header(&mut items, &mut ports) {
            self.recover(*error, header);
            readable = false;
        }
        self.more_items(close, &mut items);
        match self.expect(close) {
            Ok(()) => drop(self.label()),
            Err(error) => {
                self.unit.gaps.push(*error);
                self.traits |= Traits::INCOMPLETE;
            }
        }
        self.instantiates.sort_unstable();
        self.instantiates.dedup();
        self.unit.definitions.push(self.alloc(Definition {
            kind: if readable { kind } else { DefinitionKind::Opaque },
            name,
            span: self.since(start),
            ports: self.slice(&ports),
            items: self.slice(&items),
            instantiates: self.slice(&self.instantiates),
            traits: self.traits,
        }));
        (self.traits, self.instantiates, self.local_parameters) = outer;
        Ok(())
    }

    fn header(&mut self, items: &mut Vec<Item<'a>>, ports: &mut Vec<Name<'a>>) -> Parsed<()> {
        while self.peek() == IMPORT_KW {
            self.import(items)?;
        }
        if self.eat(HASH) {
            self.expect(L_PAREN)?;
            items.extend(self.declaration_list(Role::Parameter { local: false, is_type: false }, R_PAREN)?);
            self.local_parameters = true;
        }
        if self.eat(L_PAREN) {
            let typed = self.name_after_user_type().is_some() || self.nth(1) == DOT;
            if matches!(self.peek(), DOT | L_BRACE | COMMA) || (self.peek() == IDENT && !typed) {
                ports.extend(
                    self.list(R_PAREN, Self::port_name)?
                        .iter()
                        .filter(|port| port.span.start < port.span.end),
                );
            } else {
                for &item in self.declaration_list(Role::Port(None, Storage::Wire), R_PAREN)? {
                    items.push(item);
                    if let Item::Declaration(port) = item {
                        ports.push(port.name);
                    }
                }
            }
        }
        self.expect(SEMICOLON)
    }

    /// A port of a header that lists only names. One that is an expression gets no name that could be
    /// declared.
    fn port_name(&mut self) -> Parsed<Name<'a>> {
        if self.peek() == IDENT && matches!(self.nth(1), COMMA | R_PAREN) {
            return self.name();
        }
        let (span, start) = (self.token(0).span, self.at);
        let text = if self.peek() == DOT { self.token(1).text } else { self.token(0).text };
        if self.at_declaration() {
            return Err(self.expected("a port name"));
        }
        while !matches!(self.peek(), COMMA | R_PAREN | EOF | ENDMODULE_KW) {
            self.skip_brackets();
        }
        Ok(Name {
            text,
            span: if self.at == start { cordon_findings::Span { end: span.start, ..span } } else { span },
        })
    }

    /// Passes over a drive strength and a delay, and says whether there was a strength.
    fn strength_and_delay(&mut self) -> Parsed<bool> {
        let strength = self.peek() == L_PAREN && self.nth(1).is_keyword() && self.nth(2) != APOSTROPHE;
        if strength {
            self.skip_brackets();
        }
        self.skip_timing()?;
        Ok(strength)
    }

    fn assignments(&mut self, items: &mut Vec<Item<'a>>) -> Parsed<()> {
        let is_defparam = self.bump().kind == DEFPARAM_KW;

        let shares = self.strength_and_delay()?;
        loop {
            let target = self.unary()?;
            self.expect(EQ)?;
            let value = self.expression()?;
            items.push(if is_defparam {
                Item::Defparam { target: self.alloc(target), value: self.alloc(value) }
            } else {
                Item::Assign(self.alloc(ContinuousAssign {
                    target,
                    value,
                    span: self.since(target.span),
                    shares,
                }))
            });
            if !self.eat(COMMA) {
                return self.expect(SEMICOLON);
            }
        }
    }

    /// Logic gates become continuous assignments.
    fn gates(&mut self, items: &mut Vec<Item<'a>>) -> Parsed<()> {
        let gate = self.bump().kind;
        let strength = self.strength_and_delay()?;
        let op = match gate {
            AND_KW | NAND_KW | BUFIF0_KW | BUFIF1_KW | NOTIF0_KW | NOTIF1_KW => Some(BinaryOp::And),
            OR_KW | NOR_KW => Some(BinaryOp::Or),
            XOR_KW | XNOR_KW => Some(BinaryOp::Xor),
            _ => None,
        };
        let tristate = matches!(gate, BUFIF0_KW | BUFIF1_KW | NOTIF0_KW | NOTIF1_KW);
        self.list(SEMICOLON, |this| {
            let start = this.here();
            this.eat(IDENT);
            let is_array = !this.dimensions()?.is_empty();
            this.expect(L_PAREN)?;
            let terminals = this.list(R_PAREN, Self::expression)?;
            let (outputs, mut value) = match (op, terminals) {
                (Some(op), [output, first, rest @ ..]) if !is_array && !tristate && rest.len() < 1000 => {
                    let join = |left, right| this.node(&start, ExprKind::Binary(op, this.alloc(left), right));
                    (std::slice::from_ref(output), rest.iter().fold(*first, join))
                }
                (None, [outputs @ .., input]) if matches!(gate, BUF_KW | NOT_KW) && !is_array => {
                    (outputs, *input)
                }
                _ => {
                    items.push(Item::Touch(terminals));
                    return Ok(());
                }
            };
            if matches!(gate, NAND_KW | NOR_KW | XNOR_KW | NOT_KW) {
                value = this.unary_node(&start, UnaryOp::Invert, value);
            }
            let span = this.since(start.span);
            for &target in outputs {
                items.push(Item::Assign(this.alloc(ContinuousAssign {
                    target,
                    value,
                    span,
                    shares: strength,
                })));
            }
            Ok(())
        })?;
        Ok(())
    }

    fn at_instance(&self) -> bool {
        let Some(name) = self.name_after_user_type() else { return matches!(self.nth(1), HASH | L_PAREN) };
        let mut ahead = name + 1;
        while self.nth(ahead) == L_BRACK {
            ahead = self.past_brackets(ahead);
        }
        self.nth(ahead) == L_PAREN
    }

    fn instances(&mut self, items: &mut Vec<Item<'a>>) -> Parsed<()> {
        let module = self.name()?;
        self.instantiates.push(module.text);
        let mut parameters: &[Argument] = &[];
        if self.eat(HASH) {
            parameters = if self.peek() == L_PAREN {
                self.arguments()?.0
            } else {
                let value = if self.nth(1) == L_PAREN {
                    self.bump();
                    self.here()
                } else {
                    self.unary()?
                };
                self.slice(&[Argument { name: None, value: Some(self.alloc(value)), span: value.span }])
            };
        }
        items.extend(self.list(SEMICOLON, |this| {
            let name = if this.peek() == L_PAREN { Name { text: "", ..module } } else { this.name()? };
            let dimensions = this.dimensions()?;
            let (connections, wildcard) = this.arguments()?;
            Ok(Item::Instance(this.alloc(Instance {
                module,
                name,
                dimensions,
                parameters,
                connections,
                wildcard,
            })))
        })?);
        Ok(())
    }

    /// The body of a generate construct: `begin ... end`, or one item.
    fn block(&mut self) -> Parsed<Block<'a>> {
        let start = self.token(0).span;
        let mut name = None;
        if (self.peek(), self.nth(1), self.nth(2)) == (IDENT, COLON, BEGIN_KW) {
            name = Some(self.bump().text);
            self.bump();
        }
        let mut items = Vec::new();
        if self.eat(BEGIN_KW) {
            name = self.label().or(name);
            self.more_items(END_KW, &mut items);
            self.expect(END_KW)?;
            self.label();
        } else {
            self.nested(|this| this.item(&mut items))?;
        }
        Ok(Block { name, items: self.slice(&items), span: self.since(start) })
    }

    fn generate_case(&mut self) -> Parsed<Item<'a>> {
        self.bump();
        let subject = self.in_parentheses()?;
        let mut arms = Vec::new();
        while !self.eat(ENDCASE_KW) {
            let is_default = self.eat(DEFAULT_KW);
            let labels = if is_default {
                self.eat(COLON);
                &[]
            } else {
                self.list(COLON, Self::expression)?
            };
            arms.push((labels, self.block()?));
        }
        Ok(Item::Case { subject: self.alloc(subject), arms: self.slice(&arms) })
    }

    fn generate_loop(&mut self) -> Parsed<Item<'a>> {
        self.bump();
        self.expect(L_PAREN)?;
        self.eat(GENVAR_KW);
        let variable = self.name()?;
        self.expect(EQ)?;
        let start = self.expression()?;
        self.expect(SEMICOLON)?;
        let condition = self.expression()?;
        self.expect(SEMICOLON)?;
        let Statement::Assign(step) = self.simple_statement()? else {
            return Err(self.expected("an assignment"));
        };
        self.expect(R_PAREN)?;
        let body = self.block()?;
        Ok(Item::For(self.alloc(GenerateLoop { variable, start, condition, next: step.value, body })))
    }
}
