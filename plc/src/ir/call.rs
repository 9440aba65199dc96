//! Resolves calls, and binds arguments to parameters.

use cordon_findings::Span;

use super::expression::{binary, convert, unary};
use super::library::{self, Builtin};
use super::lower::Lowering;
use super::{Arg, Call, Expr, ExprKind, Function, Mode, PouId, RoutineId, Target, Ty, Value, VarId};
use crate::model::{self, Argument, Dialect, Direction, MemberKind, Name, PouKind, Scope, Section, UnaryOp};

type Arguments<'p> = Vec<&'p Argument>;

impl<'p> Lowering<'_, 'p> {
    /// Resolves an expression that stands as a statement, where a bare name calls what it names.
    pub fn effect(&mut self, syntax: &'p model::Expr) -> Expr<'p> {
        if !matches!(syntax.kind, model::ExprKind::Name(..) | model::ExprKind::Member(..)) {
            return self.expr(syntax);
        }
        let value = self.expr(syntax);
        if matches!(value.ty, Ty::Block(_) | Ty::Foreign(_) | Ty::Unknown) {
            Expr { syntax: Some(syntax), ..self.call_of(syntax, Vec::new(), syntax.span) }
        } else {
            value
        }
    }

    pub fn call(&mut self, call: &'p model::Call, span: Span) -> Expr<'p> {
        let mut arguments: Arguments = call.arguments.iter().collect();
        if let Some(at) =
            arguments.iter().position(|&given| self.hoisted.is_some_and(|it| std::ptr::eq(it, given)))
            && !self.declares_enable(&call.callee)
        {
            arguments.remove(at);
            self.hoisted = None;
        }
        self.call_of(&call.callee, arguments, span)
    }

    /// Whether `EN` is an ordinary input of the block or function called.
    fn declares_enable(&mut self, callee: &'p model::Expr) -> bool {
        let pou = match (self.expr(callee).ty, &callee.kind) {
            (Ty::Block(pou), _) => Some(pou),
            (_, model::ExprKind::Name(name, _)) => self.program.find_pou(name),
            _ => None,
        };
        let input = pou.and_then(|pou| self.program.find_in_pou(pou, &Name::new("EN")));
        input.is_some_and(|input| self.program[input].section == Section::Input)
    }

    fn call_of(&mut self, callee: &'p model::Expr, arguments: Arguments<'p>, span: Span) -> Expr<'p> {
        let name = match &callee.kind {
            model::ExprKind::Name(name, scope) => {
                return self.named_call(callee, name, *scope, arguments, span);
            }
            model::ExprKind::Member(base, name) => match self.method_call(base, name, &arguments, span) {
                Some(call) => return call,
                None => name.clone(),
            },
            model::ExprKind::Deref(_) if is_super(callee) => {
                let base = self.context.pou.and_then(|pou| self.program[pou].base);
                return match base {
                    Some(base) => self.pou_call(base, None, &arguments, span),
                    None => {
                        let this = self.expr(callee);
                        self.foreign_call("SUPER".into(), Some(this), &arguments, span)
                    }
                };
            }
            _ => Name::new("instance"),
        };
        let instance = self.expr(callee);
        self.instance_call(name, instance, &arguments, span)
    }

    fn named_call(
        &mut self,
        callee: &'p model::Expr,
        name: &Name,
        scope: Scope,
        arguments: Arguments<'p>,
        span: Span,
    ) -> Expr<'p> {
        let logix = self.program.dialect() == Dialect::Rockwell;
        // The standard blocks call their own methods, as in ST.
        let in_library = self.context.pou.is_some_and(|pou| self.program[pou].standard);
        if logix
            && !in_library
            && let Some(call) = self.logix_call(name, &arguments, span)
        {
            return call;
        }
        let var = self.program.find_var(self.context, name, scope).map(|var| &self.program[var]);
        if !logix
            && var.is_some_and(|var| {
                var.kind != super::VarKind::Result && !var.ty.is_elementary() && !var.constant
            })
        {
            let instance = self.expr(callee);
            return self.instance_call(name.clone(), instance, &arguments, span);
        }
        if let Some(routine) = self.context.pou.and_then(|pou| self.program.find_member(pou, name, false)) {
            let args = self.bind(&self.program[routine].vars.clone(), &arguments);
            return self.member_call(routine, None, args, span);
        }
        let pou = self.program.find_pou(name);
        if pou.is_none_or(|pou| !self.program.is_source(pou))
            && let Some(value) = self.builtin_call(name, &arguments, span)
        {
            return value;
        }
        match pou {
            Some(pou) if self.program.kind_of(pou) != PouKind::FunctionBlock => {
                self.pou_call(pou, None, &arguments, span)
            }
            None if !logix && arguments.iter().any(|argument| argument.name.is_some()) => {
                let instance = self.expr(callee);
                self.foreign_call(name.clone(), Some(instance), &arguments, span)
            }
            _ => self.foreign_call(name.clone(), None, &arguments, span),
        }
    }

    /// The instructions that take a routine or an instance as their first operand.
    fn logix_call(&mut self, name: &Name, arguments: &[&'p Argument], span: Span) -> Option<Expr<'p>> {
        let (first, rest) = arguments.split_first()?;
        if name.is_any(&["JSR", "FOR"])
            && let model::ExprKind::Name(routine, _) = &first.value.kind
        {
            let Some(routine) = self.program.find_member(self.context.pou?, routine, false) else {
                return Some(self.foreign_call(name.clone(), None, rest, span));
            };
            let args = self.bind(&[], rest);
            let mut expr = self.member_call(routine, None, args, span);
            // The name tells a single run from a loop.
            if let ExprKind::Call(call) = &mut expr.kind {
                call.name = name.clone();
            }
            return Some(expr);
        }
        if let Some(pou) =
            self.program.find_pou(name).filter(|&pou| self.program.kind_of(pou) != PouKind::Program)
        {
            let instance = self.expr(&first.value);
            return Some(self.pou_call(pou, Some(instance), rest, span));
        }
        if !name.is_any(&["TON", "TOF", "RTO", "CTU", "CTD", "RES"]) {
            return None;
        }
        let instance = self.expr(&first.value);
        let pou = match instance.ty {
            Ty::Block(pou) => pou,
            _ if name.is("RES") => return None,
            _ => self.program.find_pou(&Name::new(if name.is_any(&["CTU", "CTD"]) {
                "COUNTER"
            } else {
                "TIMER"
            }))?,
        };
        let routine = self.program.find_member(pou, name, false)?;
        let named: Arguments = rest.iter().copied().filter(|argument| argument.name.is_some()).collect();
        let args = self.bind(&self.program[routine].vars.clone(), &named);
        Some(self.member_call(routine, Some(instance), args, span))
    }

    /// `instance.Method()`, `Program.Action()` and `Library.Function()`; not `outer.instance()`.
    fn method_call(
        &mut self,
        base: &'p model::Expr,
        name: &Name,
        arguments: &[&'p Argument],
        span: Span,
    ) -> Option<Expr<'p>> {
        if let Some(qualifier) =
            self.qualifier(base).filter(|qualifier| !qualifier.is_any(&["THIS", "SUPER"]))
        {
            if let Some(routine) =
                self.program.find_pou(qualifier).and_then(|pou| self.program.find_member(pou, name, false))
            {
                let args = self.bind(&self.program[routine].vars.clone(), arguments);
                return Some(self.member_call(routine, None, args, span));
            } else if self.program.find_qualified(qualifier, name).is_some() {
                return None;
            } else if let Some(pou) =
                self.program.find_pou(name).filter(|&pou| self.program.kind_of(pou) == PouKind::Function)
            {
                return Some(self.pou_call(pou, None, arguments, span));
            }
        }
        let instance = self.expr(base);
        if self.program.find_field(&instance.ty, name).is_some() {
            return None;
        }
        let inherited = is_super(base);
        if let Ty::Block(pou) = instance.ty
            && let Some(pou) = if inherited { self.program[pou].base } else { Some(pou) }
            && let Some(routine) = self.program.find_member(pou, name, false)
        {
            let args = self.bind(&self.program[routine].vars.clone(), arguments);
            let instance = Some(instance).filter(|instance| !self.is_this(instance));
            let expr = self.member_call(routine, instance, args, span);
            return Some(if inherited { not_overridden(expr) } else { expr });
        }
        // Siemens names the block after its instance: `"Delay".TON(...)`.
        match self.program.find_pou(name).filter(|&pou| self.program[pou].standard) {
            Some(block) if self.program.dialect() == Dialect::Siemens => {
                Some(self.pou_call(block, Some(instance), arguments, span))
            }
            _ => Some(self.foreign_call(name.clone(), Some(instance), arguments, span)),
        }
    }

    fn instance_call(
        &mut self,
        name: Name,
        instance: Expr<'p>,
        arguments: &[&'p Argument],
        span: Span,
    ) -> Expr<'p> {
        match instance.ty {
            Ty::Block(pou) => {
                let instance = Some(instance).filter(|instance| !self.is_this(instance));
                self.pou_call(pou, instance, arguments, span)
            }
            _ => self.foreign_call(name, Some(instance), arguments, span),
        }
    }

    fn pou_call(
        &mut self,
        pou: PouId,
        instance: Option<Expr<'p>>,
        arguments: &[&'p Argument],
        span: Span,
    ) -> Expr<'p> {
        let program = &*self.program;
        let mut parameters: Vec<VarId> = Vec::new();
        for pou in program.lineage(pou) {
            parameters
                .splice(0..0, program[pou].vars.iter().copied().filter(|&var| program[var].is_parameter()));
        }
        let result = program[pou].entry.first().and_then(|&body| program[body].result);
        let ty = result.map_or(Ty::Unknown, |result| program[result].ty.clone());
        let name = program[pou].decl.name.clone();
        let call = Call { name, target: Target::Pou(pou), instance, args: self.bind(&parameters, arguments) };
        Expr::new(ExprKind::Call(Box::new(call)), ty, span)
    }

    pub fn member_call(
        &self,
        id: RoutineId,
        instance: Option<Expr<'p>>,
        args: Vec<Arg<'p>>,
        span: Span,
    ) -> Expr<'p> {
        let routine = &self.program[id];
        let name = routine.member.map_or_else(Name::default, |member| member.name.clone());
        let ty = routine.result.map_or(Ty::Unknown, |result| self.program[result].ty.clone());
        let pou = &self.program[routine.pou];
        let overridable = !pou.derived.is_empty() || pou.decl.kind == PouKind::Interface;
        let call = Call { name, target: Target::Member { routine: id, overridable }, instance, args };
        Expr::new(ExprKind::Call(Box::new(call)), ty, span)
    }

    /// The call that assigns `value` to the property that `getter` reads.
    pub fn setter_call(&self, getter: &Call<'p>, value: &Expr<'p>) -> Option<Call<'p>> {
        let Target::Member { routine, overridable } = getter.target else { return None };
        let routine = self.program.find_member(self.program[routine].pou, &getter.name, true)?;
        let (name, param) = (Some(getter.name.clone()), self.program[routine].result);
        let args = vec![Arg { name, param, mode: Mode::In, negated: false, value: value.clone() }];
        (self.program[routine].kind() == Some(MemberKind::Setter)).then(|| Call {
            target: Target::Member { routine, overridable },
            args,
            ..getter.clone()
        })
    }

    fn foreign_call(
        &mut self,
        name: Name,
        instance: Option<Expr<'p>>,
        arguments: &[&'p Argument],
        span: Span,
    ) -> Expr<'p> {
        let known = library::logix_operands(&name).filter(|_| self.program.dialect() == Dialect::Rockwell);
        let mut args = self.bind(&[], arguments);
        for (arg, letter) in args.iter_mut().zip(known.unwrap_or_default().bytes()) {
            arg.mode = library::operand_mode(letter);
            if letter == b'-' {
                arg.value = Expr {
                    syntax: arg.value.syntax,
                    ..Expr::unknown(Vec::new(), Ty::Unknown, arg.value.span)
                };
            }
        }
        Expr::new(
            ExprKind::Call(Box::new(Call { name, target: Target::Foreign, instance, args })),
            Ty::Unknown,
            span,
        )
    }

    fn bind(&mut self, parameters: &[VarId], arguments: &[&'p Argument]) -> Vec<Arg<'p>> {
        let mut remaining = parameters.iter().copied();
        let mut args = Vec::with_capacity(arguments.len());
        for argument in arguments {
            let program = &*self.program;
            let named = |name: &Name| parameters.iter().copied().find(|&var| program[var].name == *name);
            let param = match &argument.name {
                Some(name) => named(name).or_else(|| {
                    let standard =
                        program.pou_of(*parameters.first()?).is_some_and(|pou| program[pou].standard);
                    named(&library::standard_parameter(name).filter(|_| standard)?)
                }),
                None => remaining.find(|&var| match program.dialect() {
                    Dialect::Rockwell => {
                        program[var].decl.is_some_and(|decl| decl.required)
                            || program[var].section == Section::InOut
                    }
                    _ => matches!(program[var].section, Section::Input | Section::InOut),
                }),
            };
            let var = param.map(|param| &program[param]);
            let mode = match var {
                _ if argument.direction == Direction::Out => Mode::Out,
                Some(var) if var.section == Section::Output => Mode::Out,
                Some(var) if var.section == Section::InOut && var.decl.is_some_and(|decl| decl.constant) => {
                    Mode::In
                }
                Some(var) if var.section == Section::InOut || matches!(var.ty, Ty::Reference(_)) => {
                    Mode::InOut
                }
                Some(var) if !is_generic(&var.ty) => Mode::In,
                _ if argument.name.as_ref().is_some_and(|name| name.is_any(&["EN", "EnableIn"])) => Mode::In,
                _ => Mode::Unknown,
            };
            let name = var.map(|var| var.name.clone()).or(argument.name.clone());
            let ty = var.map_or(Ty::Unknown, |var| var.ty.clone());
            let (negated, value) = match &argument.value.kind {
                model::ExprKind::Unary(UnaryOp::Not, target) if mode == Mode::Out => (true, &**target),
                _ => (false, &argument.value),
            };
            args.push(Arg { name, param, mode, negated, value: self.expr_as(value, &ty) });
        }
        args
    }

    fn builtin_call(&mut self, name: &Name, arguments: &[&'p Argument], span: Span) -> Option<Expr<'p>> {
        if name.is("__CHOICE") {
            return Some(Expr::new(ExprKind::Choice, Ty::Bool, span));
        }
        let logix = self.program.dialect() == Dialect::Rockwell;
        let builtin = library::builtin(name).filter(|_| !logix || library::logix_operands(name).is_none())?;
        let (mut inputs, outputs): (Arguments, Arguments) =
            arguments.iter().partition(|argument| argument.direction == Direction::In);
        let is_named = |argument: &Argument, word| argument.name.as_ref().is_some_and(|name| name.is(word));
        let fits = match builtin {
            Builtin::Operator(op) => inputs.len() == 2 || inputs.len() > 2 && !op.is_comparison() && !logix,
            Builtin::Not | Builtin::Move => inputs.len() == 1,
            Builtin::Function(
                Function::Min | Function::Max | Function::Multiplex | Function::Size,
                least,
                _,
            )
            | Builtin::Function(Function::Other, least, _) => {
                inputs.len() == least || inputs.len() > least && !logix
            }
            Builtin::Function(_, count, _) => inputs.len() == count,
        };
        if !fits
            || inputs.iter().any(|input| is_named(input, "EN"))
            || outputs.len() > 1
            || outputs.iter().any(|output| is_named(output, "ENO"))
        {
            return None;
        }
        if inputs.iter().all(|input| input.name.is_some()) {
            inputs.sort_by_key(|input| input.name.as_ref().map(library::argument_rank));
        }
        let bound = matches!(builtin, Builtin::Function(Function::IsBound, ..));
        let mut operands = inputs
            .iter()
            .map(|input| if bound { self.unfollowed(&input.value) } else { self.expr(&input.value) });
        let value = match builtin {
            Builtin::Operator(op) => operands.reduce(|left, right| binary(op, left, right))?,
            Builtin::Not => unary(UnaryOp::Not, operands.next()?),
            Builtin::Move => operands.next()?,
            Builtin::Function(Function::Convert, ..) => {
                let (from, to) = library::conversion(name)?;
                let mut operand = operands.next()?;
                if let (Some(from), Ty::Unknown) = (from, &operand.ty) {
                    operand.ty = from;
                }
                convert(operand, to)
            }
            Builtin::Function(function, _, ty) => apply(name, function, operands.collect(), ty, span),
        };
        Some(match outputs.first() {
            Some(output) => {
                let (target, ty) = (self.expr(&output.value), value.ty.clone());
                Expr::new(ExprKind::Assign(Box::new(target), Box::new(value)), ty, span)
            }
            None => value,
        })
    }
}

fn apply<'p>(
    name: &Name,
    function: Function,
    operands: Vec<Expr<'p>>,
    ty: Option<Ty>,
    span: Span,
) -> Expr<'p> {
    if function == Function::Size
        && let Some(size) = static_size(name, &operands)
    {
        return Expr::new(ExprKind::Const { value: Value::Int(size), named: true }, Ty::AnyInt, span);
    }
    let deciding = match function {
        Function::Select | Function::Multiplex => &operands[1..],
        Function::Min | Function::Max | Function::Limit => &operands[..],
        _ => &operands[..operands.len().min(1)],
    };
    let common = || deciding.iter().fold(Ty::AnyInt, |ty, operand| ty.common(&operand.ty));
    let ty = ty.unwrap_or_else(common);
    let expr = Expr::new(ExprKind::Apply(function, operands), ty, span);
    Expr { key: expr.key.with(name), ..expr }
}

/// `SIZEOF`, `LOWER_BOUND` or `UPPER_BOUND`, where the type gives it.
fn static_size(name: &Name, operands: &[Expr]) -> Option<i128> {
    match (operands, &operands[0].ty) {
        ([_], ty) => ty.bits().filter(|&bits| bits >= 8).map(|bits| bits / 8),
        ([_, dimension], Ty::Array(array)) if dimension.int() == Some(1) => {
            array.bounds.map(|(low, high)| if name.is("LOWER_BOUND") { low } else { high })
        }
        _ => None,
    }
}

/// A parameter of such a type is passed by address.
fn is_generic(ty: &Ty) -> bool {
    matches!(ty, Ty::Foreign(name) if name.is_any(&["ANY", "VARIANT", "POINTER", "ANY_NUM"]))
}

/// `SUPER` or `SUPER^`.
pub(super) fn is_super(expr: &model::Expr) -> bool {
    match &expr.kind {
        model::ExprKind::Deref(inner) => is_super(inner),
        kind => matches!(kind, model::ExprKind::Name(name, _) if name.is("SUPER")),
    }
}

/// A call through `SUPER` runs the very method that it names.
pub(super) fn not_overridden(mut expr: Expr) -> Expr {
    if let ExprKind::Call(call) = &mut expr.kind
        && let Target::Member { overridable, .. } = &mut call.target
    {
        *overridable = false;
    }
    expr
}
