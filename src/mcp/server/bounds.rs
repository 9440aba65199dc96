//! Keeps every result within one size. A result's lists are given in parts, and each part says what it lacks.

use std::collections::{BTreeMap, VecDeque};

use cordon_reviewer::clipped;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::error::{Error, Result};

pub const CURSOR: &str = "cursor";

/// Of a result as JSON.
const RESULT_BYTES: usize = 32 << 10;
/// Of one item of a list, and of all that is in no list.
const ITEM_BYTES: usize = 12 << 10;
/// Kept free for the fields of [`Bounded`].
const NOTICE_BYTES: usize = 1 << 10;
/// How many results can be continued.
const KEPT: usize = 8;
/// Part of a patch could be applied as if it were all, so it goes whole or not at all.
const PATCH: &str = "fix";

#[derive(Serialize, JsonSchema)]
pub struct Bounded<T> {
    /// True if this is not the whole result. An empty list then does not mean that there is nothing.
    truncated: bool,
    /// What is missing, in words.
    truncation: Option<String>,
    /// Pass it as `cursor` to the same tool for the next part.
    next_cursor: Option<String>,
    #[serde(flatten)]
    result: T,
}

/// The latest results that had more than one part.
#[derive(Default)]
pub struct Pages(VecDeque<Whole>);

struct Whole {
    /// Differs between workers, so that an old cursor never continues a new result.
    id: String,
    tool: String,
    /// With its lists empty.
    head: Map<String, Value>,
    lists: BTreeMap<String, Vec<Value>>,
}

impl Pages {
    pub fn first(&mut self, tool: &str, mut result: Value) -> Value {
        let mut head = result.as_object_mut().map(std::mem::take).unwrap_or_default();
        let lists = head
            .iter_mut()
            .filter_map(|(name, value)| Some((name.clone(), std::mem::take(value.as_array_mut()?))));
        let (lists, id) = (lists.collect(), format!("{:x}", jiff::Timestamp::now().as_nanosecond()));
        let whole = Whole { id, tool: tool.to_owned(), head, lists };
        let page = whole.page(&vec![0; whole.lists.len()]);
        if page["next_cursor"].is_string() {
            self.0.truncate(KEPT - 1);
            self.0.push_front(whole);
        }
        page
    }

    pub fn next(&self, tool: &str, cursor: &str) -> Result<Value> {
        let page = || {
            let (id, starts) = cursor.split_once('-')?;
            let whole = self.0.iter().find(|whole| whole.id == id && whole.tool == tool)?;
            let starts: Vec<usize> =
                starts.split('.').map(|start| start.parse().ok()).collect::<Option<_>>()?;
            let fits = |(list, &start): (&Vec<Value>, &usize)| start <= list.len();
            (starts.len() == whole.lists.len() && whole.lists.values().zip(&starts).all(fits))
                .then(|| whole.page(&starts))
        };
        page().ok_or_else(|| {
            Error::Usage("that cursor is unknown or too old; call the tool again without it".to_owned())
        })
    }
}

impl Whole {
    /// The lists take turns, so that a long one crowds out no other.
    fn page(&self, starts: &[usize]) -> Value {
        let mut is_clipped = false;
        let mut result = fitted(&Value::Object(self.head.clone()), &mut is_clipped);
        let (mut room, mut ends) = (RESULT_BYTES - NOTICE_BYTES - size(&result), starts.to_vec());
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for ((name, list), end) in self.lists.iter().zip(&mut ends) {
                let mut is_item_clipped = false;
                let item = list.get(*end).map(|item| fitted(item, &mut is_item_clipped));
                if let Some((item, shown)) =
                    item.filter(|item| size(item) < room).zip(result[name].as_array_mut())
                {
                    (room, *end, has_grown) = (room - size(&item) - 1, *end + 1, true);
                    is_clipped |= is_item_clipped;
                    shown.push(item);
                }
            }
        }
        let parts = || self.lists.iter().zip(starts.iter().zip(&ends));
        let mut missing: Vec<String> = parts()
            .filter(|((_, list), (start, end))| *end - *start < list.len())
            .map(|((name, list), (start, end))| format!("`{name}` holds {} of {}", end - start, list.len()))
            .collect();
        missing.extend(
            is_clipped.then(|| "texts, lists or fixes that were too long are cut or left out".to_owned()),
        );
        let has_more = parts().any(|((_, list), (_, &end))| end < list.len());
        let ends = Vec::from_iter(ends.iter().map(usize::to_string)).join(".");
        json!(Bounded {
            truncated: !missing.is_empty(),
            truncation: (!missing.is_empty())
                .then(|| format!("This is not the whole result: {}.", missing.join("; "))),
            next_cursor: has_more.then(|| format!("{}-{ends}", self.id)),
            result,
        })
    }
}

fn size(value: &Value) -> usize {
    value.to_string().len()
}

/// With its texts and lists cut ever shorter, until it fits.
fn fitted(item: &Value, is_clipped: &mut bool) -> Value {
    let (mut item, mut bytes) = (item.clone(), ITEM_BYTES / 2);
    while size(&item) > ITEM_BYTES && bytes > 0 {
        clip(&mut item, bytes);
        (bytes, *is_clipped) = (bytes / 2, true);
    }
    item
}

fn clip(value: &mut Value, bytes: usize) {
    const BYTES_FOR_EACH_ITEM: usize = 100;
    match value {
        Value::String(text) => *text = clipped(text, bytes),
        Value::Array(items) => {
            items.truncate(bytes / BYTES_FOR_EACH_ITEM);
            items.iter_mut().for_each(|item| clip(item, bytes));
        }
        Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| match name.as_str() {
            PATCH if size(field) > bytes => *field = Value::Null,
            PATCH => {}
            _ => clip(field, bytes),
        }),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_patch_is_never_cut_and_a_result_that_fits_is_left_alone() {
        let small = json!({"findings": [{"fix": {"diff": "-a\n+b\n"}}]});
        let page = Pages::default().first("audit", small.clone());
        assert_eq!((&page["truncated"], &page["findings"]), (&json!(false), &small["findings"]));
        let page =
            Pages::default().first("audit", json!({"findings": [{"fix": {"diff": "+a\n".repeat(9000)}}]}));
        assert_eq!((&page["truncated"], &page["findings"]), (&json!(true), &json!([{"fix": null}])));
    }

    fn check_parts(lengths: &[usize], gaps: usize) {
        let item = |(id, &length): (usize, &usize)| json!({"id": id, "text": "ä\u{1}".repeat(length)});
        let findings: Vec<Value> = lengths.iter().enumerate().map(item).collect();
        let mut pages = Pages::default();
        let mut parts = vec![pages.first("audit", json!({"findings": findings, "gaps": vec!["gap"; gaps]}))];
        while let Some(cursor) = parts[parts.len() - 1]["next_cursor"].as_str() {
            assert!(pages.next("dedup", cursor).is_err());
            parts.push(pages.next("audit", cursor).unwrap());
        }
        let all =
            |name: &str| Vec::from_iter(parts.iter().flat_map(|part| part[name].as_array().unwrap().clone()));
        let ids = |items: &[Value]| Vec::from_iter(items.iter().map(|item| item["id"].clone()));
        assert_eq!((ids(&all("findings")), all("gaps").len()), (ids(&findings), gaps));
        let is_whole = parts.len() == 1 && all("findings") == findings;
        assert!(parts.iter().all(|part| size(part) <= RESULT_BYTES && part["truncated"] == !is_whole));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 16,
            rng_seed: proptest::test_runner::RngSeed::Fixed(7),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn the_parts_hold_every_item_once_within_the_size(
            lengths in prop::collection::vec(prop_oneof![0..300usize, 0..9000usize], 0..20),
            gaps in 0..400usize,
        ) {
            check_parts(&lengths, gaps);
        }
    }
}
