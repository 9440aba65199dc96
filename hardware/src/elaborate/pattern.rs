//! Assignment patterns, and concatenations that rearrange elements.

use super::Elaborator;
use crate::ir::{NodeId, Shape, Ty};
use crate::syntax::ast::{Expr, ExprKind, PatternKey};

/// Elements that a pattern or a stream may arrange one by one.
const MAX_ELEMENTS: u32 = 1 << 16;

type Items<'a> = &'a [(PatternKey<'a>, Expr<'a>)];

impl<'a> Elaborator<'a, '_> {
    pub(super) fn pattern(&mut self, items: Items<'a>, ty: Ty<'a>) -> (NodeId, Ty<'a>) {
        let node = self.fitted_pattern(items, ty).unwrap_or_else(|| {
            let inputs: Vec<_> = items.iter().map(|(_, value)| self.operand(value).node).collect();
            self.module.graph.opaque(ty.width, &inputs)
        });
        (node, ty)
    }

    fn fitted_pattern(&mut self, items: Items<'a>, ty: Ty<'a>) -> Option<NodeId> {
        let default =
            items.iter().find(|(key, _)| matches!(key, PatternKey::Default)).map(|(_, value)| value);
        let array = ty.dimension();
        let fields = if let Shape::Struct(fields) = ty.shape { Some(fields) } else { None };
        if !ty.is_known() {
            return None;
        } else if let (Some(default), 1, None) = (default, items.len(), fields) {
            let element = self.default_for(default, array.element)?;
            return Some(self.module.graph.repeat(element, array.len()));
        }
        let count = Some(fields.map_or(array.len(), |fields| fields.len() as u32))
            .filter(|&count| count <= MAX_ELEMENTS)?;
        let mut given = vec![None; count as usize];
        for (position, (key, value)) in items.iter().enumerate() {
            let from_left = match (key, fields) {
                (PatternKey::Default, _) => continue,
                (PatternKey::Position, _) => position,
                (PatternKey::Key(key), Some(fields)) => fields
                    .iter()
                    .position(|field| matches!(key.kind, ExprKind::Name(name) if name == field.name))?,
                // A field of a type that is not a struct under these parameters.
                (PatternKey::Key(Expr { kind: ExprKind::Name(name), .. }), None)
                    if self.lookup(name).is_none() =>
                {
                    return None;
                }
                (PatternKey::Key(key), None) => {
                    usize::try_from(i64::from(count - 1).checked_sub(array.position(self.integer(key)?))?)
                        .ok()?
                }
            };
            *given.get_mut(from_left)? = Some(value);
        }
        let mut parts = Vec::with_capacity(given.len());
        for (position, value) in given.into_iter().enumerate() {
            let member = fields.map_or(array.element, |fields| fields[position].ty);
            parts.push(match value {
                Some(value) => self.value_as(value, member),
                None => self.default_for(default?, member)?,
            });
        }
        let width: u64 = parts.iter().map(|&part| u64::from(self.module.graph.width(part))).sum();
        (width == ty.width.into()).then(|| self.module.graph.concat(&parts))
    }

    /// A `default` reaches down through unpacked arrays to the first element that it fits.
    fn default_for(&mut self, value: &'a Expr<'a>, ty: Ty<'a>) -> Option<NodeId> {
        if ty.is_unpacked() && !matches!(value.kind, ExprKind::Pattern(_)) && self.type_of(value) != ty {
            let element = self.default_for(value, ty.dimension().element)?;
            return Some(self.module.graph.repeat(element, ty.dimension().len()));
        }
        Some(self.value_as(value, ty))
    }

    pub(super) fn unpacked_concatenation(&mut self, parts: &'a [Expr<'a>], ty: Ty<'a>) -> (NodeId, Ty<'a>) {
        let array = ty.dimension();
        if parts.len() != array.len() as usize {
            return self.concatenation(parts);
        }
        let elements: Vec<_> = parts.iter().map(|part| self.value_as(part, array.element)).collect();
        (self.module.graph.concat(&elements), ty)
    }

    /// With a slice size, the slices are put in reverse order.
    pub(super) fn stream(&mut self, size: Option<&'a Expr<'a>>, parts: &'a [Expr<'a>]) -> (NodeId, Ty<'a>) {
        let (node, ty) = self.concatenation(parts);
        let Some(size) = size else { return (node, ty) };
        let step = if matches!(size.kind, ExprKind::Type(_)) {
            Some(self.type_of(size).width.into())
        } else {
            self.integer(size)
        };
        let step = step
            .and_then(|step| u32::try_from(step).ok())
            .filter(|&step| step > 0 && ty.width / step <= MAX_ELEMENTS);
        let graph = &mut self.module.graph;
        let Some(step) = step else { return (graph.opaque(ty.width, &[node]), ty) };
        let slices: Vec<_> = (0..ty.width)
            .step_by(step as usize)
            .map(|low| graph.slice(node, low, step.min(ty.width - low)))
            .collect();
        (graph.concat(&slices), ty)
    }
}
