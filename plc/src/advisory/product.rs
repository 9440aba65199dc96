//! Whether an advisory's product is a device: by order number, by a part number in its name, or by family.

use super::{AffectedProduct, Applies};
use crate::model::Device;

/// Advisories name these controllers by family alone. A safety model has an `S` after its number.
const FAMILIES: &[(&str, &str, &str)] = &[
    ("1756L9", "CONTROLLOGIX5590", "CONTROLLOGIX5590"),
    ("1756L8", "CONTROLLOGIX5580", "GUARDLOGIX5580"),
    ("1756L7", "CONTROLLOGIX5570", "GUARDLOGIX5570"),
    ("1756L6", "CONTROLLOGIX5560", "GUARDLOGIX5560"),
    ("5069L3", "COMPACTLOGIX5380", "GUARDLOGIX5380"),
    ("5069L4", "COMPACTLOGIX5480", "COMPACTLOGIX5480"),
    ("1769L1*ER*", "COMPACTLOGIX5370", "GUARDLOGIX5370"),
    ("1769L2*ER*", "COMPACTLOGIX5370", "GUARDLOGIX5370"),
    ("1769L3*ER*", "COMPACTLOGIX5370", "GUARDLOGIX5370"),
    ("NJ", "NJNXSERIESMACHINE", "NJNXSERIESMACHINE"),
    ("NX1", "NJNXSERIESMACHINE", "NJNXSERIESMACHINE"),
    ("NX7", "NJNXSERIESMACHINE", "NJNXSERIESMACHINE"),
];

pub struct Identity {
    number: String,
    /// The `D` of `1756-EN2T/D`.
    series: Option<char>,
    family: Option<&'static str>,
}

/// Upper case, with nothing but letters, digits and `*`.
fn plain(text: &str) -> String {
    text.replace('□', "*")
        .chars()
        .filter(|letter| letter.is_ascii_alphanumeric() || *letter == '*')
        .collect::<String>()
        .to_ascii_uppercase()
}

/// A number and the series letter that may follow it.
fn split_series(text: &str) -> (&str, Option<char>) {
    match text.rsplit_once('/') {
        Some((number, series)) if series.len() == 1 => {
            (number, series.chars().next().map(|letter| letter.to_ascii_uppercase()))
        }
        _ => (text, None),
    }
}

/// `*` stands for any run of characters.
fn fits(pattern: &str, number: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == number };
    let (middle, last) = tail.rsplit_once('*').unwrap_or(("", tail));
    let inner = number.strip_prefix(head).and_then(|rest| rest.strip_suffix(last));
    inner
        .and_then(|inner| middle.split('*').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}

impl Identity {
    pub fn of(device: &Device) -> Option<Self> {
        let (number, series) = split_series(device.catalog.as_deref().or(device.product.as_deref())?);
        let number = plain(number);
        let safety = number.get(5..).is_some_and(|model| model.trim_end_matches("NSE").contains('S'));
        let family = FAMILIES
            .iter()
            .find(|(start, ..)| device.controller.is_some() && fits(&format!("{start}*"), &number));
        let family = family.map(|&(_, standard, safe)| if safety { safe } else { standard });
        (!number.is_empty()).then_some(Self { number, series, family })
    }

    pub fn is(&self, product: &AffectedProduct) -> Applies {
        let words = product
            .name
            .split([' ', ',', '(', ')', ':'])
            .filter(|word| word.len() > 4 && word.contains(|c: char| c.is_ascii_digit() || c == '*'));
        let mut numbers = product.model_numbers.iter().map(String::as_str).chain(words).map(split_series);
        let Some((_, series)) = numbers.find(|(number, _)| {
            Some(plain(number)).is_some_and(|it| it.trim_matches('*').len() > 2 && fits(&it, &self.number))
        }) else {
            let name = self
                .family
                .map(|family| (plain(&product.name), family))
                .filter(|(name, family)| name.contains(family));
            let variant = |(name, _): &(String, _)| {
                name.contains("REDUNDAN") || name.contains("PROCESS") && !self.number.ends_with('P')
            };
            return name
                .map_or(Applies::No, |name| if variant(&name) { Applies::Perhaps } else { Applies::Yes });
        };
        let named =
            product.name.split_once("Series ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
        match (series.or(named), self.series) {
            (Some(wanted), Some(actual)) if wanted != actual => Applies::No,
            (Some(_), None) => Applies::Perhaps,
            _ => Applies::Yes,
        }
    }
}
