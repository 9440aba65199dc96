//! Runs calls.

use super::memory::CellId;
use super::place::Location;
use super::term::{FALSE, Sort, TRUE, Term};
use super::{Frame, Machine};
use crate::ir::{Arg, Call, Mode, PouId, RoutineId, Selector, Target, Ty, VarId};
use crate::model::{Dialect, MemberKind, Name, Origin, PouKind, Role};

/// How deep calls may nest.
const MAX_DEPTH: usize = 48;

/// An argument, once the caller has evaluated it.
enum Passed {
    Value(Term),
    Place(Location),
}

impl<'a> Machine<'a> {
    pub fn call(&mut self, call: &'a Call<'a>, sort: Sort) -> Term {
        let instance = call.instance.as_ref().map(|instance| self.locate(instance));
        let passed: Vec<Passed> = call.args.iter().map(|arg| self.pass(arg)).collect();
        let candidates = match &instance {
            None => vec![(TRUE, self.frame.instance)],
            Some(Location::Among(candidates)) => {
                candidates.iter().map(|it| (it.when, Some(it.cell))).collect()
            }
            Some(_) => return self.foreign(call, instance.as_ref(), &passed, sort),
        };
        let mut result = None;
        for (when, cell) in candidates.into_iter().filter(|&(when, _)| when != FALSE) {
            let value = self.under(when, |machine| match machine.callee(call, cell) {
                Some(callee) => machine.enter(call, callee, cell, &passed, sort),
                None => machine.foreign(call, instance.as_ref(), &passed, sort),
            });
            result = Some(result.map_or(value, |other| self.memory.terms.choose(when, value, other)));
        }
        result.unwrap_or(FALSE)
    }

    fn pass(&mut self, arg: &'a Arg<'a>) -> Passed {
        let ty = arg.param.map_or(&arg.value.ty, |param| &self.program[param].ty);
        match arg.mode {
            Mode::In if Sort::of(ty).is_some() => Passed::Value(self.evaluate_as(&arg.value, ty)),
            _ if arg.value.place().is_some() => Passed::Place(self.locate(&arg.value)),
            _ => {
                self.evaluate_for_effect(&arg.value);
                Passed::Place(Location::Indirect)
            }
        }
    }

    /// What a call runs on an instance, if its code is here.
    fn callee(&self, call: &Call, instance: Option<CellId>) -> Option<Target> {
        let program = self.program;
        let (target, pou) = match (call.target, instance.map(|cell| &self.memory.cells[cell].ty)) {
            (Target::Foreign, _) => return None,
            (Target::Pou(pou), _) => (call.target, pou),
            (Target::Member { routine, overridable: true }, Some(Ty::Block(actual)))
                if program.kind_of(program[routine].pou) != PouKind::Program =>
            {
                let setter = program[routine].kind() == Some(MemberKind::Setter);
                let routine = program.find_member(*actual, &call.name, setter)?;
                (Target::Member { routine, overridable: false }, program[routine].pou)
            }
            (Target::Member { routine, .. }, _) => (call.target, program[routine].pou),
        };
        let has_code = match target {
            Target::Member { routine, .. } => program[routine].body.is_some(),
            _ => !program[pou].entry.is_empty(),
        };
        let readable =
            program[pou].decl.origin == Origin::Source && program.kind_of(pou) != PouKind::Interface;
        // An instance of a counter for a wider type, or of a vendor's own timer, is not the standard block.
        let fits = !program[pou].standard
            || instance.is_some_and(|cell| {
                matches!(self.memory.cells[cell].ty, Ty::Block(actual) if actual == pou)
                    || call.name.is_any(&["TON", "TOF", "TP", "RTO"])
            });
        (has_code && readable && fits && self.depth < MAX_DEPTH && !call.name.is("FOR")).then_some(target)
    }

    fn enter(
        &mut self,
        call: &'a Call<'a>,
        callee: Target,
        instance: Option<CellId>,
        passed: &[Passed],
        sort: Sort,
    ) -> Term {
        let program = self.program;
        let (pou, member) = match callee {
            Target::Member { routine, .. } => (program[routine].pou, Some(routine)),
            Target::Pou(pou) => (pou, None),
            Target::Foreign => return FALSE,
        };
        if let Some(cell) = instance
            .filter(|&cell| program[pou].standard && !matches!(self.memory.cells[cell].ty, Ty::Block(_)))
        {
            self.memory.cells[cell].ty = Ty::Block(pou);
        }
        // An action or method of the caller's own instance sees the same in-out parameters.
        let bound = if call.instance.is_none() { self.frame.bound.clone() } else { Default::default() };
        let caller = std::mem::replace(&mut self.frame, Frame { instance, bound, ..Frame::default() });
        self.depth += 1;
        match member {
            Some(routine) => program[routine]
                .vars
                .iter()
                .filter(|&&var| program.is_transient(var))
                .for_each(|&var| self.memory.renew(var)),
            None => self.renew_temporaries(pou),
        }
        // An overriding method has parameters of its own, with the same names.
        let parameter = |arg: &Arg| match (member, arg.param) {
            (Some(routine), Some(param)) => {
                program[routine].vars.iter().copied().find(|&var| program[var].name == program[param].name)
            }
            (_, param) => param,
        };
        for (arg, passed) in call.args.iter().zip(passed) {
            parameter(arg).into_iter().for_each(|param| self.receive(param, arg, passed));
        }
        match member {
            Some(routine) => self.run_routine(routine),
            None => self.run_enabled(pou, call),
        }
        for (arg, passed) in call.args.iter().zip(passed) {
            self.give_back(parameter(arg), arg, passed, &call.name);
        }
        let result =
            member.or(program[pou].entry.first().copied()).and_then(|routine| program[routine].result);
        let result = result
            .filter(|&result| Sort::of(&program[result].ty).is_some())
            .map_or(Location::Indirect, |result| self.variable(result));
        let value = if sort == Sort::Bool && matches!(result, Location::Indirect) && program[pou].standard {
            FALSE
        } else {
            self.load(&result, sort)
        };
        self.depth -= 1;
        self.frame = caller;
        value
    }

    fn receive(&mut self, param: VarId, arg: &Arg, passed: &Passed) {
        let var = &self.program[param];
        match passed {
            _ if arg.mode == Mode::Out || matches!(var.ty, Ty::Reference(_)) => {}
            Passed::Place(location) if var.section == crate::model::Section::InOut => {
                drop(self.frame.bound.insert(param, location.clone()))
            }
            Passed::Value(value) if var.section == crate::model::Section::InOut => {
                let copy = self.own_cell(&format!("argument {}", param.0), self.memory.terms.sort(*value));
                self.frame.bound.insert(param, Location::of(copy));
                self.store(&Location::of(copy), *value);
            }
            Passed::Value(value) => {
                let target = self.variable(param);
                self.store(&target, *value);
            }
            Passed::Place(location) => {
                let target = self.variable(param);
                self.copy(&target, location, &var.ty);
            }
        }
    }

    fn give_back(&mut self, param: Option<VarId>, arg: &Arg, passed: &Passed, callee: &Name) {
        let Passed::Place(target) = passed else { return };
        let Some(param) = param.filter(|_| arg.mode != Mode::Unknown) else {
            if arg.mode != Mode::In {
                self.clobber(target, &format!("what `{callee}` returns"));
            }
            return;
        };
        if arg.mode == Mode::Out {
            let (source, ty) = (self.variable(param), &self.program[param].ty);
            let Some(sort) = Sort::of(ty) else { return self.copy(target, &source, ty) };
            let value = self.load(&source, sort);
            let value = if arg.negated { self.memory.terms.not(value) } else { value };
            self.store(target, value);
        }
    }

    pub fn renew_temporaries(&mut self, pou: PouId) {
        let program = self.program;
        let results = program[pou].entry.iter().filter_map(|&body| program[body].result.as_ref());
        let vars = program.lineage(pou).flat_map(|pou| &program[pou].vars).chain(results);
        vars.filter(|&&var| program.is_transient(var)).for_each(|&var| self.memory.renew(var));
    }

    /// An Add-On Instruction runs its logic only on a true rung, and otherwise its routine for a false one.
    fn run_enabled(&mut self, pou: PouId, call: &Call) {
        let program = self.program;
        let flags = ["EnableIn", "EnableOut"].map(|name| {
            program.find_in_pou(pou, &Name::new(name)).filter(|_| program.dialect() == Dialect::Rockwell)
        });
        let [Some(enable), done] = flags.map(|flag| flag.map(|flag| self.variable(flag))) else {
            return self.run_pou(pou);
        };
        if call.argument(&["EnableIn"]).is_none() {
            self.store(&enable, TRUE);
        }
        let enabled = self.load(&enable, Sort::Bool);
        done.iter().for_each(|done| self.store(done, enabled));
        self.under(enabled, |machine| machine.run_pou(pou));
        let disabled = self.memory.terms.not(enabled);
        for &routine in
            program[pou].routines.iter().filter(|&&routine| program[routine].role() == Role::Disabled)
        {
            self.under(disabled, |machine| machine.run_routine(routine));
        }
    }

    pub fn run_pou(&mut self, pou: PouId) {
        if self.program[pou].decl.origin != Origin::Source {
            return self.lose_everything("a program that is protected, or is not in this export");
        }
        self.program[pou].entry.iter().for_each(|&routine| self.run_routine(routine));
    }

    pub fn run_routine(&mut self, routine: RoutineId) {
        let entered = self.live;
        self.block(&self.program[routine].code);
        for (_, jumped) in std::mem::take(&mut self.frame.jumps) {
            self.live = jumped;
            self.lose_everything("a jump that repeats with no small bound, or has no label");
        }
        self.live = entered;
    }

    /// A call whose code is not here may write its instance and the arguments that it can reach.
    fn foreign(
        &mut self,
        call: &'a Call<'a>,
        instance: Option<&Location>,
        passed: &[Passed],
        sort: Sort,
    ) -> Term {
        let reason = format!("`{}`, whose code is not modelled", call.name);
        if self.may_reach_beyond_arguments(call) {
            // Another POU cannot see this one's variables, but an action or an inherited method can.
            let inherits = |cell: CellId| match self.memory.cells[cell].ty {
                Ty::Block(pou) => self.program[pou].decl.extends.is_some(),
                _ => false,
            };
            let is_own = call.instance.is_none()
                && (call.args.is_empty() || self.frame.instance.is_some_and(inherits));
            let is_apart =
                call.target == Target::Foreign && !is_own && self.program.dialect() != Dialect::Rockwell;
            let reach = if is_apart { Location::of(self.globals()) } else { Location::Anywhere };
            self.clobber(&reach, &reason);
        }
        instance.into_iter().for_each(|instance| self.clobber(instance, &reason));
        for (arg, passed) in call.args.iter().zip(passed).filter(|(arg, _)| arg.mode != Mode::In) {
            let (Passed::Place(location), Some(place)) = (passed, arg.value.place()) else { continue };
            // A copy runs on past the element that it is given.
            let runs_on = call.name.is_any(&["COP", "CPS", "FLL"])
                || matches!(place.path.last(), Some(Selector::Index(..)));
            let location = if runs_on { self.variable(place.root) } else { location.clone() };
            self.clobber(&location, &reason);
        }
        self.memory.terms.unknown(sort, reason)
    }

    fn may_reach_beyond_arguments(&self, call: &Call) -> bool {
        let program = self.program;
        match call.target {
            // No Logix instruction reaches past its operands, but for those that run or reset other logic.
            _ if program.dialect() == Dialect::Rockwell => {
                call.name.is_any(&["JSR", "JXR", "FOR", "SFR", "SFP", "MCR", "TND", "BRK", "EOT"])
                    || matches!(call.target, Target::Member { routine, .. } if !program[program[routine].pou].standard)
            }
            // In a whole controller it is library code, which knows nothing of the project's variables.
            Target::Foreign => {
                !program.is_whole()
                    && !call.instance.as_ref().is_some_and(
                        |it| matches!(&it.ty, Ty::Foreign(name) if crate::ir::is_standard_variant(name)),
                    )
            }
            Target::Pou(pou) => {
                !program[pou].standard && (program[pou].decl.origin != Origin::Library || !program.is_whole())
            }
            Target::Member { .. } => true,
        }
    }
}
