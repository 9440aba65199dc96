//! Writes expressions as ST.

use crate::ir::Value;
use crate::model::{Direction, Expr, ExprKind, Literal, UnaryOp};

pub fn expression(expr: &Expr) -> String {
    let operand = |inner: &Expr, floor: u8| match inner.kind {
        ExprKind::Binary(op, ..) if op.precedence() < floor => format!("({})", expression(inner)),
        _ => expression(inner),
    };
    match &expr.kind {
        ExprKind::Literal(Literal::Duration(time)) => format!("T#{}ms", time / 1_000_000),
        ExprKind::Literal(literal) => Value::of_literal(literal).0.to_string(),
        ExprKind::Typed(ty, inner) => format!("{ty}#{}", expression(inner)),
        ExprKind::Name(name, _) | ExprKind::Unknown(name) => name.to_string(),
        ExprKind::Temp(number) => format!("#{number}"),
        ExprKind::Address(address) => address.to_string(),
        ExprKind::Member(base, name) => format!("{}.{name}", expression(base)),
        ExprKind::Index(base, indexes) => {
            format!("{}[{}]", expression(base), indexes.iter().map(expression).collect::<Vec<_>>().join(", "))
        }
        ExprKind::Bit(base, bit) if matches!(bit.kind, ExprKind::Literal(_)) => {
            format!("{}.{}", expression(base), expression(bit))
        }
        ExprKind::Bit(base, bit) => format!("{}.[{}]", expression(base), expression(bit)),
        ExprKind::Deref(pointer) => format!("{}^", expression(pointer)),
        ExprKind::Unary(op, inner) => {
            format!("{}{}", if *op == UnaryOp::Not { "NOT " } else { "-" }, operand(inner, 8))
        }
        ExprKind::Binary(op, left, right) => format!(
            "{} {} {}",
            operand(left, op.precedence()),
            op.symbol(),
            operand(right, op.precedence() + 1)
        ),
        ExprKind::Paren(inner) => format!("({})", expression(inner)),
        ExprKind::Call(call) => {
            let arguments =
                call.arguments.iter().map(|argument| match (&argument.name, argument.direction) {
                    (Some(name), Direction::In) => format!("{name} := {}", expression(&argument.value)),
                    (Some(name), Direction::Out) => format!("{name} => {}", expression(&argument.value)),
                    (None, _) => expression(&argument.value),
                });
            format!("{}({})", expression(&call.callee), arguments.collect::<Vec<_>>().join(", "))
        }
        ExprKind::Edge(edge) => format!("EDGE({})", expression(&edge.signal)),
        ExprKind::Assign(target, value) => format!("{} := {}", expression(target), expression(value)),
        ExprKind::Array(_) | ExprKind::Struct(_) => "...".to_owned(),
    }
}
