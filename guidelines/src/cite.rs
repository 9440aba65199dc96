//! Chooses the clauses, and the sentence of each, that bear on a rule. A wrong citation is worse than none.

use std::collections::BTreeSet;

use cordon_findings::Rule;
use serde::{Deserialize, Serialize};

use crate::chunk::without_markup;
use crate::clause::{leading_id, pattern, sentences};
use crate::error::Result;
use crate::index::{Query, Statistics, terms};
use crate::library::{Hit, Library, Method, Part};
use crate::packs;
use crate::subject::Subject;

/// Hits that are searched for each rule, and of those on its subject, how many are weighed sentence by sentence.
const SEARCHED: usize = 40;
const WEIGHED: usize = 6;
const MAX_QUOTE_CHARACTERS: usize = 500;

/// The least relevance that is cited. docs/guidelines.md has the measurement.
const THRESHOLD: f32 = 0.56;

/// A longer sentence shares words by chance, and counts for less.
const PLAIN_SENTENCE_WORDS: f32 = 35.0;

/// Of the best built-in clause's score for a sentence, the share that the rule's own clause must reach.
const NEAR_ENOUGH: f32 = 0.85;

/// What is left of its relevance to a sentence that describes, and requires nothing.
const DESCRIPTION_DISCOUNT: f32 = 0.75;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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
        let built_in = packs::naming(rule.id).and_then(|hit| opening(&hit));
        if self.is_empty() {
            return Ok(Vec::from_iter(built_in));
        }
        let statistics = Statistics([self.keywords(), vec![self.packs()?]].concat());
        let own = match naming(rule, &self.parts, &statistics)? {
            None => self.most_relevant(rule, built_in.as_ref(), &statistics)?,
            named => named,
        };
        Ok(own.into_iter().chain(built_in).collect())
    }

    /// The site's requirements that are nearest to a text, for a model to hold code against.
    pub fn clauses_for(&self, text: &str, subject: Subject, limit: usize) -> Result<Vec<Citation>> {
        let requirement = |hit: &Hit| {
            let sentences = quotable(hit);
            let first = sentences.iter().position(|sentence| is_requirement(sentence))?;
            Some(citation(hit, &sentences[first..].join(" "), hit.score.clamp(0.0, 1.0)))
        };
        let hits = self.search(text, Method::Hybrid, SEARCHED)?;
        Ok(hits.iter().filter(|hit| is_about(hit, subject)).filter_map(requirement).take(limit).collect())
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
        let asked = self.embed(&query)?;
        let mut hits = self.search_near(&query, asked.as_deref(), Method::Hybrid, SEARCHED)?;
        hits.retain(|hit| is_about(hit, Subject::of_rule(rule.id)));
        let mut best: Option<Citation> = None;
        for (hit, quote) in
            hits.iter().take(WEIGHED).flat_map(|hit| quotable(hit).into_iter().map(move |quote| (hit, quote)))
        {
            let text = without_markup(quote);
            if built_in.is_some() && !self.is_nearest_rule(rule, &text)? {
                continue;
            }
            let shares = wordings.iter().map(|wording| shared_words(wording, &text, statistics));
            let mut relevance = shares.collect::<Result<Vec<_>>>()?.into_iter().fold(0.0, f32::max);
            if let Some((asked, said)) = asked.as_ref().zip(self.embed(&text)?) {
                let similarity: f32 = asked.iter().zip(said).map(|(a, b)| a * b).sum();
                relevance = (relevance + similarity) / 2.0;
            }
            relevance *= if is_requirement(quote) { 1.0 } else { DESCRIPTION_DISCOUNT };
            relevance *= (PLAIN_SENTENCE_WORDS / quote.split_whitespace().count() as f32).min(1.0).sqrt();
            if relevance > best.as_ref().map_or(THRESHOLD, |best| best.relevance) {
                best = Some(citation(hit, quote, relevance));
            }
        }
        Ok(best)
    }

    /// A sentence that fits some other rule's built-in clause clearly better is about that rule.
    fn is_nearest_rule(&self, rule: &Rule, sentence: &str) -> Result<bool> {
        let packs = self.packs()?;
        let statistics = Statistics(vec![packs]);
        let own = packs.search(&Query::mentions(rule.id), 1, &statistics)?;
        let nearest = packs.search(&Query::words(sentence), WEIGHED, &statistics)?;
        Ok(nearest.iter().any(|&(clause, score)| {
            own.iter().any(|own| own.0 == clause) && score >= NEAR_ENOUGH * nearest[0].1
        }))
    }
}

fn is_about(hit: &Hit, subject: Subject) -> bool {
    hit.subjects.is_empty() || hit.subjects.contains(&subject)
}

/// The first sentence of a clause that names the rule by its id.
fn naming(rule: &Rule, parts: &[Part], statistics: &Statistics) -> Result<Option<Citation>> {
    for part in parts {
        if let Some(&(number, _)) =
            part.segment.keywords.search(&Query::mentions(rule.id), 1, statistics)?.first()
        {
            return Ok(opening(&part.hit(number, 1.0, None)?));
        }
    }
    Ok(None)
}

fn opening(hit: &Hit) -> Option<Citation> {
    quotable(hit).first().map(|quote| citation(hit, quote, 1.0))
}

/// The share of a wording's words that a sentence holds, with rare words counting most.
fn shared_words(wording: &str, sentence: &str, statistics: &Statistics) -> Result<f32> {
    let (held, mut shared, mut total) = (terms(sentence), 0.0, f32::MIN_POSITIVE);
    for stem in terms(wording).into_iter().collect::<BTreeSet<_>>() {
        let weight = statistics.rarity(&stem)?;
        shared += if held.contains(&stem) { weight } else { 0.0 };
        total += weight;
    }
    Ok(shared / total)
}

/// A numbered clause, a sentence with a word of obligation, or one that starts with a command.
fn is_requirement(sentence: &str) -> bool {
    let obliges = pattern!(
        r"(?xi) (?-u:\b) (shall|must|should|never|always|do\ not|don't|may\ not|required|recommended|forbidden|prohibited|not\ allowed) (?-u:\b)
        | ^ [^a-z]* (use|avoid|prefer|ensure|check|test|keep|make|declare|define|give|remove|validate|limit|no|only|each|every) (?-u:\b)"
    );
    leading_id(sentence).is_some() || obliges.is_match(sentence)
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
