//! Firmware versions, and the ways in which advisories write ranges of them.

use std::cmp::Ordering;

use super::Applies;

/// The numbers of a version such as `V2.9.7`, `SV4.10` or `v.33.011`.
fn numbers(text: &str) -> Option<Vec<u32>> {
    let text = text.trim().trim_start_matches(['S', 's', 'V', 'v', '.', ' ']);
    text.split('.').map(|number| number.trim().parse().ok()).collect()
}

/// `33.11` is within the bound `33`. `None` if the firmware is `2.9` and the bound `2.9.7`.
fn compare(firmware: &[u32], bound: &[u32]) -> Option<Ordering> {
    let differing = firmware.iter().zip(bound).map(|(own, other)| own.cmp(other)).find(|order| order.is_ne());
    differing
        .or_else(|| bound.iter().skip(firmware.len()).all(|&number| number == 0).then_some(Ordering::Equal))
}

pub fn covers(range: &str, firmware: Option<&str>) -> Applies {
    let range = range
        .strip_prefix("vers:")
        .and_then(|rest| rest.split_once('/'))
        .map_or(range, |(_, range)| range)
        .trim();
    if range == "*"
        || range.to_ascii_lowercase().starts_with("all versions")
            && !range.contains(|c: char| c.is_ascii_digit())
    {
        return Applies::Yes;
    }
    let Some(firmware) = firmware.and_then(numbers) else { return Applies::Perhaps };
    let range =
        range.to_ascii_lowercase().replace("all versions", "").replace("prior to", "<").replace(" and ", "|");
    // As in a `vers` range, a lower bound and the upper bound after it make one interval.
    let (mut best, mut above) = (Applies::No, None);
    for constraint in range.split('|').map(str::trim) {
        let met = meets(constraint, &firmware);
        match constraint.chars().next() {
            Some('>') => best = best.max(above.replace(met).unwrap_or(Applies::No)),
            Some('<') => best = best.max(above.take().map_or(met, |above: Applies| above.min(met))),
            _ => best = best.max(met),
        }
    }
    best.max(above.unwrap_or(Applies::No))
}

fn meets(constraint: &str, firmware: &[u32]) -> Applies {
    let (operator, bounds) =
        constraint.split_at(constraint.find(|c| !"<>=".contains(c)).unwrap_or(constraint.len()));
    if let Some((low, high)) = bounds.split_once('-').filter(|_| operator.is_empty()) {
        return meets(&format!(">={low}"), firmware).min(meets(&format!("<={high}"), firmware));
    }
    // A list gives one bound for each major version.
    let Some(bounds) = bounds.split(['_', ',']).map(numbers).collect::<Option<Vec<_>>>() else {
        return Applies::Perhaps;
    };
    let same_major = bounds.iter().find(|bound| bound.first() == firmware.first());
    let order = same_major.or(bounds.iter().min()).and_then(|bound| compare(firmware, bound));
    let holds = match (operator, order) {
        (_, None) => return Applies::Perhaps,
        ("<", Some(order)) => order.is_lt(),
        ("<=", Some(order)) => order.is_le(),
        (">", Some(order)) => order.is_gt(),
        (">=", Some(order)) => order.is_ge(),
        // Some vendors give only the first version that is affected.
        ("", Some(Ordering::Greater)) if same_major.is_some() => return Applies::Perhaps,
        (_, Some(order)) => order.is_eq(),
    };
    if holds { Applies::Yes } else { Applies::No }
}
