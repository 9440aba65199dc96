//! Chooses the clauses, and the sentence of each, that bear on a rule. A wrong citation is worse than none.

use std::collections::BTreeSet;

use cordon_findings::Rule;
use serde::Serialize;

use crate::chunk::without_markup;
use crate::clause::sentences;
use crate::error::Result;
use crate::index::{Query, Statistics, terms};
use crate::library::{Hit, Library, Method, Part};

/// Hits that are weighed for each rule.
const CONSIDERED: usize = 8;
const MAX_QUOTE_CHARACTERS: usize = 500;

/// The least relevance that is cited, with an embedder and without. docs/guidelines.md has the measurement.
const HYBRID_THRESHOLD: f32 = 0.5;
const KEYWORD_THRESHOLD: f32 = 0.5;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Citation {
    pub document: String,
    pub section: String,
    pub page: Option<u32>,
    /// The document's own words. Line ends are spaces here.
    pub quote: String,
    pub sha256: String,
    /// From 0 to 1; 1 when the clause names the rule.
    pub relevance: f32,
}

impl Library {
    /// The site's clause, if one is relevant enough, and then that of the built-in pack.
    pub fn cite(&self, rule: &Rule) -> Result<Vec<Citation>> {
        let packs = self.packs()?;
        let statistics = Statistics([self.keywords(), vec![&packs.segment.keywords]].concat());
        let naming = |parts: &[Part]| -> Result<Option<Citation>> {
            for part in parts {
                if let Some(&(number, _)) =
                    part.segment.keywords.search(&Query::mentions(rule.id), 1, &statistics)?.first()
                {
                    let hit = part.hit(number, 1.0, None)?;
                    return Ok(quotable(&hit).first().map(|quote| citation(&hit, quote, 1.0)));
                }
            }
            Ok(None)
        };
        let built_in = naming(std::slice::from_ref(packs))?;
        let own = match naming(&self.parts)? {
            None if !self.parts.is_empty() => self.most_relevant(rule, built_in.as_ref(), &statistics)?,
            named => named,
        };
        Ok(own.into_iter().chain(built_in).collect())
    }

    /// The rule is worded twice: as a fault, by its title, and as a requirement, by the built-in pack.
    fn most_relevant(
        &self,
        rule: &Rule,
        built_in: Option<&Citation>,
        statistics: &Statistics,
    ) -> Result<Option<Citation>> {
        let wordings: Vec<&str> =
            [rule.title].into_iter().chain(built_in.map(|cited| cited.quote.as_str())).collect();
        let query = wordings.join(". ");
        let hits = self.search(&query, Method::Hybrid, CONSIDERED)?;
        let quotes: Vec<(&Hit, &str)> =
            hits.iter().flat_map(|hit| quotable(hit).into_iter().map(move |quote| (hit, quote))).collect();
        let in_place = |&(hit, quote): &(&Hit, &str)| {
            format!(
                "{}: {}",
                hit.section.rsplit(" > ").find(|part| part.contains(char::is_lowercase)).unwrap_or_default(),
                without_markup(quote)
            )
        };
        let texts: Vec<String> = quotes.iter().map(in_place).collect();

        let mut relevances = vec![0f32; texts.len()];
        for wording in &wordings {
            let stems = terms(wording).into_iter().collect::<BTreeSet<_>>().into_iter();
            let weighted =
                stems.map(|stem| Ok((statistics.rarity(&stem)?, stem))).collect::<Result<Vec<_>>>()?;
            let total: f32 = weighted.iter().map(|(weight, _)| weight).sum();
            for (relevance, text) in relevances.iter_mut().zip(&texts) {
                let own = terms(text);
                let shared: f32 =
                    weighted.iter().filter(|(_, stem)| own.contains(stem)).map(|(weight, _)| weight).sum();
                *relevance = relevance.max(shared / total);
            }
        }
        let mut threshold = KEYWORD_THRESHOLD;
        if let Some(embedder) = &self.embedder {
            let asked = embedder.embed(&[query], &())?.remove(0);
            for (relevance, vector) in relevances.iter_mut().zip(embedder.embed(&texts, &())?) {
                let similarity: f32 = asked.iter().zip(vector).map(|(a, b)| a * b).sum();
                *relevance = 0.7 * similarity + 0.3 * *relevance;
            }
            threshold = HYBRID_THRESHOLD;
        }
        let best = quotes.into_iter().zip(relevances).rev().max_by(|a, b| a.1.total_cmp(&b.1));
        Ok(best
            .filter(|&(_, relevance)| relevance >= threshold)
            .map(|((hit, quote), relevance)| citation(hit, quote, relevance)))
    }
}

/// The chunk's sentences that say enough to stand alone. A short paragraph or table row is kept whole.
fn quotable(hit: &Hit) -> Vec<&str> {
    let paragraphs = hit.chunk.prose.iter().map(|range| &hit.chunk.text[range.clone()]);
    let pieces = paragraphs.flat_map(|text| if text.contains(" | ") { vec![text] } else { sentences(text) });
    pieces.map(str::trim).filter(|piece| piece.split_whitespace().count() >= 4).collect()
}

fn citation(hit: &Hit, quote: &str, relevance: f32) -> Citation {
    let mut length = 0;
    let words = quote.split_whitespace().take_while(|word| {
        length += word.chars().count() + 1;
        length <= MAX_QUOTE_CHARACTERS
    });
    Citation {
        document: hit.document.clone(),
        section: hit.section.clone(),
        page: hit.page,
        quote: words.collect::<Vec<_>>().join(" "),
        sha256: hit.sha256.clone(),
        relevance: (relevance * 100.0).round() / 100.0,
    }
}
