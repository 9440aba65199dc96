//! Visits to the expressions of statements.

use super::{Expr, ExprKind, Stmt, StmtKind};

/// The operands of an expression, in the order of evaluation.
pub fn operands<'a>(expr: &'a mut Expr, visit: &mut impl FnMut(&'a mut Expr)) {
    match &mut expr.kind {
        ExprKind::Literal(_) | ExprKind::Name(..) | ExprKind::Temp(_) => {}
        ExprKind::Address(_) | ExprKind::Unknown(_) | ExprKind::Typed(..) => {}
        ExprKind::Member(inner, _) | ExprKind::Deref(inner) | ExprKind::Unary(_, inner) => visit(inner),
        ExprKind::Paren(inner) => visit(inner),
        ExprKind::Bit(left, right) | ExprKind::Binary(_, left, right) | ExprKind::Assign(left, right) => {
            visit(left);
            visit(right);
        }
        ExprKind::Index(array, indexes) => {
            visit(array);
            indexes.iter_mut().for_each(visit);
        }
        ExprKind::Call(call) => {
            visit(&mut call.callee);
            call.arguments.iter_mut().for_each(|argument| visit(&mut argument.value));
        }
        ExprKind::Edge(edge) => {
            visit(&mut edge.signal);
            edge.memory.iter_mut().for_each(visit);
        }
        ExprKind::Array(values) => values.iter_mut().for_each(|(_, value)| visit(value)),
        ExprKind::Struct(fields) => fields.iter_mut().for_each(|(_, value)| visit(value)),
    }
}

/// An expression and all within it.
pub fn expression(expr: &mut Expr, visit: &mut impl FnMut(&mut Expr)) {
    visit(expr);
    operands(expr, &mut |operand| expression(operand, visit));
}

/// Every expression of the statements, at any depth.
pub fn statements(list: &mut [Stmt], visit: &mut impl FnMut(&mut Expr)) {
    for statement in list {
        match &mut statement.kind {
            StmtKind::Assign { target, value, .. } => {
                expression(value, visit);
                expression(target, visit);
            }
            StmtKind::Expr(expr) => expression(expr, visit),
            StmtKind::If { branches, otherwise } => {
                for branch in branches {
                    expression(&mut branch.condition, visit);
                    statements(&mut branch.body, visit);
                }
                statements(otherwise.as_deref_mut().unwrap_or_default(), visit);
            }
            StmtKind::Case { selector, arms, otherwise } => {
                expression(selector, visit);
                arms.iter_mut().for_each(|arm| statements(&mut arm.body, visit));
                statements(otherwise.as_deref_mut().unwrap_or_default(), visit);
            }
            StmtKind::For(each) => {
                let head =
                    [&mut each.counter, &mut each.from, &mut each.to].into_iter().chain(&mut each.step);
                head.for_each(|expr| expression(expr, visit));
                statements(&mut each.body, visit);
            }
            StmtKind::While { condition, body } | StmtKind::Repeat { body, until: condition } => {
                expression(condition, visit);
                statements(body, visit);
            }
            StmtKind::Try { body, handler, finally } => {
                [body, handler, finally].into_iter().for_each(|part| statements(part, visit));
            }
            StmtKind::Rung(rung) => statements(&mut rung.body, visit),
            StmtKind::Exit | StmtKind::Continue | StmtKind::Return | StmtKind::Unknown => {}
            StmtKind::Label(_) | StmtKind::Jump(_) => {}
        }
    }
}
