//! BM25 search on tantivy, which also stores the chunks. A chunk's number is its tantivy document id.

use std::path::Path;
use std::sync::LazyLock;

use tantivy::collector::TopDocs;
use tantivy::directory::{Directory, MmapDirectory, RamDirectory};
use tantivy::query::{Bm25StatisticsProvider, BooleanQuery, BoostQuery, Occur, TermQuery};
use tantivy::schema::{Field, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions, Value};
use tantivy::tokenizer::{
    AsciiFoldingFilter, Language, LowerCaser, RemoveLongFilter, SimpleTokenizer, Stemmer, StopWordFilter,
    TextAnalyzer,
};
use tantivy::{DocAddress, Index, IndexReader, ReloadPolicy, Searcher, TantivyDocument, Term};

use crate::chunk::{Chunk, without_markup};
use crate::clause::identifiers;
use crate::error::{Error, Result};

/// The fields, in the schema's order. Their text is split into terms here, and tantivy splits it only at spaces.
const BODY: Field = Field::from_field_id(0);
const HEADINGS: Field = Field::from_field_id(1);
const IDENTIFIERS: Field = Field::from_field_id(2);
const CLAUSE: Field = Field::from_field_id(3);
const STORED_CHUNK: Field = Field::from_field_id(4);

/// How much a word of the headings counts beyond its place in the body.
const HEADING_WEIGHT: f32 = 0.5;

/// Stems in lower case, without stop words.
pub fn terms(text: &str) -> Vec<String> {
    static ANALYZER: LazyLock<TextAnalyzer> = LazyLock::new(|| {
        let words = TextAnalyzer::builder(SimpleTokenizer::default()).filter(RemoveLongFilter::limit(40));
        let stop_words = StopWordFilter::new(Language::English).unwrap_or_else(|| StopWordFilter::remove([]));
        words
            .filter(LowerCaser)
            .filter(AsciiFoldingFilter)
            .filter(stop_words)
            .filter(Stemmer::new(Language::English))
            .build()
    });
    let mut found = Vec::new();
    ANALYZER.clone().token_stream(text).process(&mut |token| found.push(token.text.clone()));
    found
}

pub struct Keywords(Searcher);

pub struct Query(BooleanQuery);

impl Query {
    pub fn words(text: &str) -> Self {
        let mut words = terms(text);
        words.sort();
        words.dedup();
        let stems =
            words.into_iter().flat_map(|word| [(BODY, word.clone(), 1.0), (HEADINGS, word, HEADING_WEIGHT)]);
        Self::any(stems.chain(identifiers(text).map(|whole| (IDENTIFIERS, whole, 1.0))))
    }

    /// The chunks of the clauses whose ids stand in the text.
    pub fn clauses(text: &str) -> Self {
        Self::any(identifiers(text).map(|id| (CLAUSE, id, 1.0)))
    }

    /// The chunks that hold any of the text's identifiers, whole.
    pub fn mentions(text: &str) -> Self {
        Self::any(identifiers(text).map(|id| (IDENTIFIERS, id, 1.0)))
    }

    fn any(terms: impl Iterator<Item = (Field, String, f32)>) -> Self {
        let clause =
            |(field, text, weight): (Field, String, f32)| -> (Occur, Box<dyn tantivy::query::Query>) {
                let term = TermQuery::new(Term::from_field_text(field, &text), IndexRecordOption::WithFreqs);
                (Occur::Should, Box::new(BoostQuery::new(Box::new(term), weight)))
            };
        Self(BooleanQuery::new(terms.map(clause).collect()))
    }
}

impl Keywords {
    /// With no folder the index is in memory.
    pub fn write(folder: Option<&Path>, chunks: &[Chunk]) -> Result<Self> {
        let mut schema = Schema::builder();
        let indexing = TextFieldIndexing::default()
            .set_tokenizer("whitespace")
            .set_index_option(IndexRecordOption::WithFreqs);
        for name in ["body", "headings", "identifiers", "clause"] {
            schema.add_text_field(name, TextOptions::default().set_indexing_options(indexing.clone()));
        }
        schema.add_text_field("chunk", STORED);
        let directory: Box<dyn Directory> = match folder {
            Some(folder) => Box::new(MmapDirectory::open(folder).map_err(damaged)?),
            None => Box::new(RamDirectory::create()),
        };
        // The budget only sizes a hash table, which grows as needed.
        let mut writer =
            Index::builder().schema(schema.build()).single_segment_index_writer(directory, 1 << 20)?;
        for chunk in chunks {
            let (mut document, text) =
                (TantivyDocument::new(), format!("{} {}", chunk.context, without_markup(&chunk.text)));
            let joined = |text: &str| identifiers(text).collect::<Vec<_>>().join(" ");
            document.add_text(BODY, terms(&text).join(" "));
            document.add_text(HEADINGS, terms(&chunk.section).join(" "));
            document.add_text(IDENTIFIERS, joined(&text));
            document.add_text(CLAUSE, joined(chunk.clause.as_deref().unwrap_or_default()));
            document.add_text(STORED_CHUNK, serde_json::to_string(chunk).map_err(damaged)?);
            writer.add_document(document)?;
        }
        Self::of(&writer.finalize()?)
    }

    pub fn open(folder: &Path) -> Result<Self> {
        Self::of(&Index::open_in_dir(folder)?)
    }

    fn of(index: &Index) -> Result<Self> {
        let reader: IndexReader = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        Ok(Self(reader.searcher()))
    }

    pub fn chunk(&self, number: u32) -> Result<Chunk> {
        let document: TantivyDocument = self.0.doc(DocAddress::new(0, number))?;
        let stored = document.get_first(STORED_CHUNK).and_then(|value| value.as_str()).unwrap_or_default();
        serde_json::from_str(stored).map_err(damaged)
    }

    /// Chunk numbers with their scores, best first.
    pub fn search(&self, query: &Query, limit: usize, statistics: &Statistics) -> Result<Vec<(u32, f32)>> {
        let best = self.0.search_with_statistics_provider(
            &query.0,
            &TopDocs::with_limit(limit).order_by_score(),
            statistics,
        )?;
        Ok(best.into_iter().map(|(score, address)| (address.doc_id, score)).collect())
    }
}

fn damaged(cause: impl ToString) -> Error {
    Error::Index(cause.to_string())
}

/// Counts over several indexes, so that a chunk scores the same whichever one it is in.
pub struct Statistics<'a>(pub Vec<&'a Keywords>);

impl Statistics<'_> {
    /// BM25's weight of one of [`terms`]: the rarer, the higher.
    pub fn rarity(&self, term: &str) -> Result<f32> {
        let (holding, all) =
            (self.doc_freq(&Term::from_field_text(BODY, term))? as f32, self.total_num_docs()? as f32);
        Ok((1.0 + (all - holding + 0.5) / (holding + 0.5)).ln())
    }
}

impl Bm25StatisticsProvider for Statistics<'_> {
    fn total_num_tokens(&self, field: Field) -> tantivy::Result<u64> {
        self.0.iter().map(|index| index.0.total_num_tokens(field)).sum()
    }

    fn total_num_docs(&self) -> tantivy::Result<u64> {
        self.0.iter().map(|index| index.0.total_num_docs()).sum()
    }

    fn doc_freq(&self, term: &Term) -> tantivy::Result<u64> {
        self.0.iter().map(|index| index.0.doc_freq(term)).sum()
    }
}
