//! System functions and tasks.

use super::{Elaborator, Mode};
use crate::ir::{NodeId, Operand, Operator, Ty, Value};
use crate::syntax::ast::{Argument, Expr};

impl<'a> Elaborator<'a, '_> {
    pub(super) fn system_call(&mut self, name: &str, arguments: &'a [Argument<'a>]) -> (NodeId, Ty<'a>) {
        let arguments: Vec<_> = arguments.iter().filter_map(|argument| argument.value).collect();
        let number = match (name, &arguments[..]) {
            ("$signed" | "$unsigned", [argument]) => {
                let Operand { node, ty, .. } = self.operand(argument);
                let ty = if ty.is_known() { Ty::vector(ty.width).with_sign(name == "$signed") } else { ty };
                return (node, ty);
            }
            ("$bits", [argument]) => {
                Some(self.type_of(argument)).filter(|ty| ty.is_known()).map(|ty| ty.width.into())
            }
            ("$size" | "$left" | "$right" | "$high" | "$low", [array, rest @ ..]) => {
                self.array_query(name, array, rest.first().copied())
            }
            ("$clog2" | "$countones" | "$rtoi", [argument]) => {
                let Operand { node, ty, .. } = self.operand(argument);
                let value = self.module.graph.value(node).filter(|value| value.is_known());
                let number = match name {
                    "$rtoi" => self.as_real(node, ty).map(|real| real as i64),
                    "$countones" => value.map(|value| value.count_ones().into()),
                    _ if ty.is_real() => {
                        self.as_integer(node, ty).map(|number| ceiling_log2(&Value::signed(64, number)))
                    }
                    _ => value.map(ceiling_log2),
                };
                if number.is_none() {
                    return (self.module.graph.opaque(32, &[node]), Ty::UNKNOWN);
                }
                number
            }
            ("$itor" | "$ceil" | "$floor" | "$ln" | "$log10" | "$sqrt" | "$exp" | "$pow", [_, ..]) => {
                return (self.real_function(name, &arguments), Ty::REAL);
            }
            (
                "$readmemh" | "$readmemb" | "$value$plusargs" | "$fscanf" | "$sscanf" | "$fread" | "$cast",
                _,
            ) => {
                for argument in arguments {
                    self.touch(argument, |this, width| this.module.graph.opaque(width, &[]));
                }
                None
            }
            ("$onehot" | "$onehot0" | "$countbits", _) => {
                let inputs: Vec<_> = arguments.iter().map(|argument| self.operand(argument).node).collect();
                return (self.module.graph.opaque(1, &inputs), Ty::UNKNOWN);
            }
            // The rest print or serve a simulation, and build nothing.
            _ => None,
        };
        match number {
            Some(number) => (self.module.graph.constant(Value::signed(32, number)), Ty::INTEGER),
            None => (self.module.graph.opaque(1, &[]), Ty::UNKNOWN),
        }
    }

    fn array_query(
        &mut self,
        name: &str,
        array: &'a Expr<'a>,
        dimension: Option<&'a Expr<'a>>,
    ) -> Option<i64> {
        let whole = Some(self.type_of(array)).filter(|ty| ty.is_known())?;
        let depth = dimension.map_or(Some(1), |dimension| self.integer(dimension))?;
        let array = (1..depth.min(64)).fold(whole.dimension(), |array, _| array.element.dimension());
        Some(match name {
            "$size" => array.len().into(),
            "$left" => array.left.into(),
            "$right" => array.right.into(),
            "$high" => array.left.max(array.right).into(),
            _ => array.left.min(array.right).into(),
        })
    }

    fn real_function(&mut self, name: &str, arguments: &[&'a Expr<'a>]) -> NodeId {
        let real = |argument: &&'a Expr<'a>| {
            let Operand { node, ty, .. } = self.with_mode(Mode::FOLDING, |this| this.operand(argument));
            self.as_real(node, ty)
        };
        let reals: Option<Vec<f64>> = arguments.iter().map(real).collect();
        let result = reals.and_then(|reals| match (name, &reals[..]) {
            ("$itor", &[real]) => Some(real),
            ("$ceil", [real]) => Some(real.ceil()),
            ("$floor", [real]) => Some(real.floor()),
            ("$ln", [real]) => Some(real.ln()),
            ("$log10", [real]) => Some(real.log10()),
            ("$sqrt", [real]) => Some(real.sqrt()),
            ("$exp", [real]) => Some(real.exp()),
            ("$pow", &[base, exponent]) => Some(base.powf(exponent)),
            _ => None,
        });
        self.real(result)
    }
}

fn ceiling_log2(value: &Value) -> i64 {
    if value.is_zero() {
        return 0;
    }
    value.apply(Operator::Subtract, &Value::new(value.width(), 1_u8)).significant_bits().into()
}
