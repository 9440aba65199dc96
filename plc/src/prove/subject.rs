//! Works out where a property applies, and what must be run to decide it.

use cordon_findings::SourceId;
use rayon::prelude::*;

use super::{Effort, Proof, PropertyError, Prover, Verdict};
use crate::analysis::{Access, Analysis};
use crate::exec::Plan;
use crate::ir::{Context, Expr, ExprKind, Owner, PouId, Program, Selector, Ty, VarKind};
use crate::model::{self, PouKind, Project, Scope, Task, TaskKind};
use crate::st::{self, Text};

/// As [`prove`], in each project that has the property's variables. It is an error if none has.
pub fn prove_in_all(
    projects: &[Project],
    property: &str,
    within: Option<&str>,
    effort: Effort,
) -> Result<Vec<Proof>, PropertyError> {
    let results: Vec<_> =
        projects.par_iter().map(|project| prove(project, property, within, effort)).collect();
    match results.iter().any(Result::is_ok) {
        true => Ok(results.into_iter().flatten().flatten().collect()),
        false => results.into_iter().next().unwrap_or(Ok(Vec::new())),
    }
}

/// Decides `property` in every program and function block whose variables it names, or only in `within`.
pub fn prove(
    project: &Project,
    property: &str,
    within: Option<&str>,
    effort: Effort,
) -> Result<Vec<Proof>, PropertyError> {
    let text = Text::verbatim(property, SourceId(0), 0);
    let syntax =
        st::parse_expression(&text, project.dialect).map_err(|error| PropertyError::Syntax(error.message))?;
    let mut program = Program::new(project);
    let readings = readings(&mut program, &syntax, within)?;
    let analysis = Analysis::new(&program);
    Ok(readings.iter().map(|(pou, condition)| decide(&analysis, property, *pou, condition, effort)).collect())
}

/// The property as each POU reads it; or once, with no POU, if it needs none.
fn readings<'p>(
    program: &mut Program<'p>,
    syntax: &'p model::Expr,
    within: Option<&str>,
) -> Result<Vec<(Option<PouId>, Expr<'p>)>, PropertyError> {
    let runnable = |pou: &PouId| matches!(program.kind_of(*pou), PouKind::Program | PouKind::FunctionBlock);
    let candidates: Vec<Option<PouId>> = match within {
        Some(name) => vec![Some(
            program
                .find_pou(&name.into())
                .filter(runnable)
                .ok_or_else(|| PropertyError::NoSuchPou(name.to_owned()))?,
        )],
        None => std::iter::once(None).chain(program.source_pous().filter(runnable).map(Some)).collect(),
    };
    let (known, mut found, mut fewest_unknown) =
        (program.vars.len(), Vec::<(_, Expr)>::new(), None::<Vec<String>>);
    for pou in candidates {
        let condition = program.resolve(Context { pou, routine: None }, syntax);
        let mut unknown = Vec::new();
        condition
            .walk(&mut |part| unknown.extend(is_unknown(program, part, known).then(|| part.to_string())));
        if !unknown.is_empty() {
            fewest_unknown = fewest_unknown.filter(|fewest| fewest.len() <= unknown.len()).or(Some(unknown));
        } else if found.iter().all(|(_, other)| other.key != condition.key)
            || pou.is_some_and(|pou| program[pou].base.is_some() && names_own(program, &condition))
        {
            found.push((pou, condition));
        }
    }
    let acts =
        |part: &Expr| matches!(part.kind, ExprKind::Call(_) | ExprKind::Assign(..) | ExprKind::Unknown(_));
    match (found.first(), fewest_unknown.and_then(|names| names.into_iter().next())) {
        (None, Some(name)) => Err(PropertyError::UnknownName(name)),
        _ if found
            .iter()
            .all(|(_, it)| matches!(it.ty, Ty::Bool | Ty::Unknown) && !it.any(&mut { acts })) =>
        {
            Ok(found)
        }
        _ => Err(PropertyError::NotACondition),
    }
}

fn names_own(program: &Program, condition: &Expr) -> bool {
    condition
        .any(&mut |part| part.place().is_some_and(|place| matches!(program[place.root].owner, Owner::Pou(_))))
}

/// Whether a place is a name that no code uses, a temporary, or a field that its type lacks.
fn is_unknown(program: &Program, expr: &Expr, known: usize) -> bool {
    let Some(place) = expr.place() else { return false };
    let misspelt = place.path.iter().any(|selector| matches!(selector, Selector::Field(_, None)))
        && matches!(program[place.leaf()].ty.innermost(), Ty::Record(_) | Ty::Block(_));
    let local = matches!(expr.syntax, Some(model::Expr { kind: model::ExprKind::Name(_, Scope::Local), .. }));
    place.root.index() >= known && (program[place.root].kind != VarKind::This || local)
        || misspelt
        || program.is_transient(place.root)
}

fn decide<'a>(
    analysis: &Analysis<'a>,
    property: &str,
    pou: Option<PouId>,
    condition: &'a Expr<'a>,
    effort: Effort,
) -> Proof {
    let program = analysis.program;
    let places = analysis.uses.sources(program, condition).into_iter().filter_map(Expr::place);
    let mut writes: Vec<&Access> = places.flat_map(|place| analysis.uses.touching(program, place)).collect();
    writes.retain(|access| access.may_write());
    let (subject, verdict) = match plan_for(analysis, pou, &writes) {
        Ok((subject, plan)) => (subject, Prover::new(program, plan, effort).never(vec![condition])),
        Err(reason) => (program.project.name.clone(), Verdict::Undecided { reason }),
    };
    let mut places: Vec<_> = writes.iter().map(|write| write.expr.span).collect();
    if places.is_empty() {
        let declared = pou.or(program.source_pous().next()).map(|pou| program[pou].decl.span);
        places.extend(declared.or(program.project.globals.first().map(|global| global.span)));
    }
    Proof { property: property.to_owned(), project: program.project.name.clone(), subject, verdict, places }
}

/// A function block is run alone, on any inputs. A program is run with the others of its task.
fn plan_for<'a>(
    analysis: &Analysis<'a>,
    pou: Option<PouId>,
    writes: &[&Access<'a>],
) -> Result<(String, Plan<'a>), String> {
    let program = analysis.program;
    let top =
        |write: &&Access<'a>| analysis.call_path(write.site).last().map(|site| program[site.routine].pou);
    let tops = || writes.iter().filter_map(top);
    let is_program = |pou: &PouId| program.kind_of(*pou) == PouKind::Program;
    let pou = pou
        .or_else(|| tops().find(is_program))
        .or_else(|| tops().next())
        .ok_or("no code in this export writes its variables")?;
    let runs = |task: &&Task| !task.inhibited && !matches!(task.kind, TaskKind::Startup | TaskKind::Fault);
    let reached = |task: &&Task| {
        program[pou]
            .entry
            .iter()
            .any(|&body| analysis.cyclic_tasks(body).any(|other| other.name == task.name))
    };
    let Some(task) = program.project.tasks.iter().filter(runs).find(reached).filter(|_| is_program(&pou))
    else {
        return Ok((program[pou].decl.name.to_string(), Plan::alone(analysis, pou)));
    };
    let all_calls = || program.project.tasks.iter().flat_map(|task| &task.calls);
    if let Some(twice) =
        task.calls.iter().find(|call| all_calls().filter(|other| other.pou == call.pou).count() > 1)
    {
        return Err(format!("the program `{}` has several instances, which are not told apart", twice.pou));
    }
    let pous = task.calls.iter().map(|call| {
        program
            .find_pou(&call.pou)
            .ok_or_else(|| format!("the task runs `{}`, which is not in this export", call.pou))
    });
    let mut pous = pous.collect::<Result<Vec<_>, _>>()?;
    pous.retain(|&pou| !program[pou].decl.disabled);
    Ok((format!("task {}", task.name), Plan::of_scan(analysis, pous)))
}
