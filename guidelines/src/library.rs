//! Searches several shelves as one, by keywords and by meaning.

use std::collections::{BTreeMap, HashMap};

use cordon_models::{Embedder, Progress};
use serde::{Deserialize, Serialize};

use crate::chunk::Chunk;
use crate::error::{Error, Result};
use crate::index::{Keywords, Query, Segment, Statistics, Vector};
use crate::packs;
use crate::shelf::{Document, Shelf};
use crate::subject::Subject;

/// Chunks that each kind of search puts forward from each segment.
const CANDIDATES: usize = 60;

/// The keywords' share of a fused score.
const KEYWORD_WEIGHT: f32 = 0.25;

/// Each further hit from one document counts this much less, so that no one document crowds the others out.
const REPEAT_DISCOUNT: f32 = 0.97;

/// Above any fused score: a clause that the query names by its id comes first.
const NAMED_CLAUSE: f32 = 2.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Keywords and vectors, or with no embedder, keywords.
    Hybrid,
    Keywords,
    Vectors,
    /// Vectors, compared with every chunk's and not found through the graph.
    Exact,
}

#[derive(Debug, Clone, Serialize)]
pub struct Hit {
    pub document: String,
    pub sha256: String,
    pub section: String,
    pub page: Option<u32>,
    pub text: String,
    pub score: f32,
    /// The cosine of the query's and the chunk's vectors.
    pub similarity: Option<f32>,
    #[serde(skip)]
    pub(crate) chunk: Chunk,
    #[serde(skip)]
    pub(crate) subjects: Vec<Subject>,
}

impl Hit {
    /// With a full score.
    pub(crate) fn whole(document: &str, sha256: &str, chunk: Chunk) -> Self {
        Self {
            document: document.to_owned(),
            sha256: sha256.to_owned(),
            section: chunk.section.clone(),
            page: chunk.page,
            text: chunk.text.trim_end().to_owned(),
            score: 1.0,
            similarity: None,
            chunk,
            subjects: Vec::new(),
        }
    }
}

/// A segment and its documents.
pub(crate) struct Part {
    pub segment: Segment,
    pub documents: Vec<Document>,
}

impl Part {
    pub fn hit(&self, mut number: u32, score: f32, similarity: Option<f32>) -> Result<Hit> {
        let chunk = self.segment.keywords.chunk(number)?;
        let document = self
            .documents
            .iter()
            .find(|document| number.checked_sub(document.chunks as u32).map(|rest| number = rest).is_none());
        let document = document.ok_or_else(|| Error::Index("it holds a chunk of no document".to_owned()))?;
        let subjects = document.subjects.clone();
        Ok(Hit { score, similarity, subjects, ..Hit::whole(&document.name, &document.sha256, chunk) })
    }
}

pub struct Library {
    pub(crate) parts: Vec<Part>,
    pub(crate) embedder: Option<Embedder>,
    packs: std::sync::OnceLock<Keywords>,
}

impl Library {
    pub fn open(shelves: &[Shelf], embedder: Option<Embedder>, progress: &dyn Progress) -> Result<Self> {
        let mut parts = Vec::new();
        for shelf in shelves {
            let segments = shelf.open(embedder.as_ref(), progress)?;
            parts.extend(segments.into_iter().map(|(segment, documents)| Part { segment, documents }));
        }
        Ok(Self { parts, embedder, packs: std::sync::OnceLock::new() })
    }

    /// The built-in packs, indexed in memory on first use.
    pub(crate) fn packs(&self) -> Result<&Keywords> {
        match self.packs.get() {
            Some(packs) => Ok(packs),
            None => packs::keywords().map(|packs| self.packs.get_or_init(|| packs)),
        }
    }

    /// Whether it has nothing but the built-in packs.
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub(crate) fn keywords(&self) -> Vec<&Keywords> {
        self.parts.iter().map(|part| &part.segment.keywords).collect()
    }

    /// The best chunks, best first.
    pub fn search(&self, text: &str, method: Method, limit: usize) -> Result<Vec<Hit>> {
        let meaning = if method == Method::Keywords { None } else { self.embed(text)? };
        self.search_near(text, meaning.as_deref(), method, limit)
    }

    /// `None` with no embedder.
    pub(crate) fn embed(&self, text: &str) -> Result<Option<Vec<f32>>> {
        let vectors = self.embedder.as_ref().map(|embedder| embedder.embed(&[text], &())).transpose()?;
        Ok(vectors.and_then(|mut one| one.pop()))
    }

    pub(crate) fn search_near(
        &self,
        text: &str,
        meaning: Option<&[f32]>,
        method: Method,
        limit: usize,
    ) -> Result<Vec<Hit>> {
        let vector = meaning.map(Vector::new);
        let (words, clauses, statistics) =
            (Query::words(text), Query::clauses(text), Statistics(self.keywords()));
        let wanted = CANDIDATES.max(limit);

        // By part and chunk: the keyword score, and whether the query names the clause.
        let mut candidates: BTreeMap<(usize, u32), (f32, bool)> = BTreeMap::new();
        for (index, Part { segment, .. }) in self.parts.iter().enumerate() {
            if let Some((vectors, vector)) = segment.vectors.as_ref().zip(vector.as_ref()) {
                let near = if method == Method::Exact {
                    vectors.exact(vector, wanted)
                } else {
                    vectors.nearest(vector, wanted)
                };
                candidates.extend(near.into_iter().map(|number| ((index, number), Default::default())));
            }
            if matches!(method, Method::Hybrid | Method::Keywords) {
                for (number, score) in segment.keywords.search(&words, 4 * wanted, &statistics)? {
                    candidates.entry((index, number)).or_default().0 = score;
                }
                for (number, _) in segment.keywords.search(&clauses, wanted, &statistics)? {
                    candidates.entry((index, number)).or_default().1 = true;
                }
            }
        }

        let best_keywords = candidates.values().fold(f32::MIN_POSITIVE, |best, &(score, _)| best.max(score));
        let fuse = |((index, number), (keywords, named)): ((usize, u32), (f32, bool))| {
            let vectors = self.parts[index].segment.vectors.as_ref().zip(vector.as_ref());
            let similarity = vectors.map(|(vectors, vector)| vectors.similarity(number, vector));
            let score = match similarity {
                Some(similarity) => {
                    KEYWORD_WEIGHT * keywords / best_keywords + (1.0 - KEYWORD_WEIGHT) * similarity
                }
                None => keywords / best_keywords,
            };
            (score + if named { NAMED_CLAUSE } else { 0.0 }, similarity, index, number)
        };
        let mut ranked: Vec<_> = candidates.into_iter().map(fuse).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let hit = |(score, similarity, index, number): (f32, Option<f32>, usize, u32)| {
            self.parts[index].hit(number, score, similarity)
        };
        let mut hits: Vec<Hit> =
            ranked.into_iter().take(limit + CANDIDATES / 2).map(hit).collect::<Result<_>>()?;
        if method == Method::Hybrid {
            let mut discounts: HashMap<String, f32> = HashMap::new();
            for hit in &mut hits {
                let discount = discounts.entry(hit.document.clone()).or_insert(1.0);
                hit.score *= *discount;
                *discount *= REPEAT_DISCOUNT;
            }
            hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        }
        hits.truncate(limit);
        Ok(hits)
    }
}
