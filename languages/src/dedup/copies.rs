//! Finds runs of statements that repeat earlier ones, exactly or with other names and values.
//!
//! One pass goes through all statements, as a compressor would. The first tokens of each are looked up among those
//! met before, and the longest match is taken and stepped over. So each copy is found once, against its first occurrence.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::stream::{Class, Piece, Stream, Token, hash};

/// The tokens that are looked up.
const SEED_TOKENS: usize = 32;
/// How many earlier places with the same seed are tried.
const CANDIDATES: usize = 12;

/// The least size of a copy of a whole routine, and of any other.
pub(super) const ROUTINE_TOKENS: usize = 40;
const FRAGMENT_TOKENS: usize = 80;
const TEST_TOKENS: usize = 400;

/// Lists, tables and rows of accessors look alike without being copies. They have few different runs of four tokens.
/// With most names changed, the structure alone must show a copy, so more are needed.
const LEAST_VARIETY: usize = 30;

#[derive(Debug)]
pub(super) struct Copy {
    pub original: Piece,
    pub copy: Piece,
    pub is_exact: bool,
}

/// Where a statement starts, with the hashes of its first tokens as they are and as shapes.
type Seed = (u32, [u64; 2]);

pub(super) fn find(streams: &[Stream]) -> Vec<Copy> {
    let seeds: Vec<Vec<Seed>> = streams.par_iter().map(seeds).collect();
    let mut earlier: FxHashMap<u64, Vec<(u32, u32)>> = FxHashMap::default();
    let mut copies = Vec::new();
    for (stream, seeds) in seeds.into_iter().enumerate() {
        let mut resume = 0;
        for (start, keys) in seeds {
            if (start as usize) < resume {
                continue;
            }
            let candidates = keys.iter().filter_map(|key| earlier.get(key)).flatten();
            let matches = candidates.map(|&other| extend(streams, other, (stream as u32, start)));
            // Of two equally long, the exact one, and then the first.
            let longest = matches.min_by_key(|found| (usize::MAX - found.copy.tokens.len(), !found.is_exact));
            if let Some(found) = longest.filter(|found| is_long(found, streams)) {
                let (end, is_list) = (found.copy.tokens.end, variety(found.copy.of(streams)) < LEAST_VARIETY);
                if is_telling(&found, streams) {
                    copies.push(found);
                    resume = end;
                    continue;
                }
                // Trying each row of a long list against all that follow would take quadratic time.
                if is_list && found.copy.tokens.len() > 8 * FRAGMENT_TOKENS {
                    resume = end;
                }
            }
            for key in keys {
                let places = earlier.entry(key).or_default();
                if places.len() < CANDIDATES {
                    places.push((stream as u32, start));
                }
            }
        }
    }
    copies
}

fn seeds(stream: &Stream) -> Vec<Seed> {
    let windows =
        stream.tokens.windows(SEED_TOKENS).enumerate().filter(|(_, window)| window[0].statement > 0);
    let seed = |(start, window): (usize, &[Token])| {
        let exact = |token: &Token| if token.class == Class::Title { 0 } else { token.text };
        let key = |view: &dyn Fn(&Token) -> u32| {
            hash((stream.family, std::array::from_fn::<_, SEED_TOKENS, _>(|index| view(&window[index]))))
        };
        (start as u32, [key(&exact), key(&Token::shape)])
    };
    windows.map(seed).collect()
}

/// The most whole statements that are alike from two places on. A name must stand for the same name throughout.
fn extend(streams: &[Stream], original: (u32, u32), copy: (u32, u32)) -> Copy {
    let from = |(stream, start): (u32, u32)| &streams[stream as usize].tokens[start as usize..];
    let room = if original.0 == copy.0 { (copy.1 - original.1) as usize } else { usize::MAX };
    let (mut whole, mut next, mut exact) = (0, 0, usize::MAX);
    for (offset, (a, b)) in from(original).iter().zip(from(copy)).take(room).enumerate() {
        let within = |token: &Token| Some(token.back).filter(|&back| back > 0 && back as usize <= offset);
        if a.shape() != b.shape() || a.statement != b.statement || within(a) != within(b) {
            break;
        }
        if offset == next {
            if a.statement == 0 {
                break;
            }
            next += a.statement as usize;
        }
        if a.text != b.text && a.class != Class::Title {
            exact = exact.min(offset);
        }
        if offset + 1 == next {
            whole = next;
        }
    }
    // An exact copy is still one if what follows it happens to have the same shape.
    let starts =
        std::iter::successors(Some(0), |&at| (at < whole).then(|| at + from(copy)[at].statement as usize));
    let same = starts.take_while(|&at| at <= exact).last().unwrap_or(0);
    let length = if same * 4 >= whole * 3 { same } else { whole };
    let piece = |(stream, start): (u32, u32)| Piece {
        stream: stream as usize,
        tokens: start as usize..start as usize + length,
    };
    Copy { original: piece(original), copy: piece(copy), is_exact: length == same }
}

fn is_long(found: &Copy, streams: &[Stream]) -> bool {
    let Piece { stream, tokens } = &found.copy;
    tokens.len() >= FRAGMENT_TOKENS
        || (tokens.len() >= ROUTINE_TOKENS && streams[*stream].routine(tokens).is_some())
}

/// Whether two pieces are too alike for chance or habit. Tests are meant to be alike.
fn is_telling(found: &Copy, streams: &[Stream]) -> bool {
    let (original, copy) = (found.original.of(streams), found.copy.of(streams));
    let stream = &streams[found.copy.stream];
    let is_whole = stream.routine(&found.copy.tokens).is_some();
    if found.copy.tokens.start >= stream.tests_from {
        return found.is_exact && (is_whole || copy.len() >= TEST_TOKENS);
    }
    if found.is_exact {
        return true;
    }
    let least = match (shared_names(original, copy) >= 0.4, is_whole) {
        (true, _) => LEAST_VARIETY,
        (false, true) => LEAST_VARIETY * 4 / 3,
        (false, false) => LEAST_VARIETY * 2,
    };
    // A short routine with a single statement is mostly its signature.
    let statements = copy.iter().filter(|token| token.statement > 0).count();
    let has_work = copy.len() >= FRAGMENT_TOKENS || statements > 3 || stream.family == Stream::PLC;
    has_work && variety(copy) >= least
}

pub(super) fn variety(tokens: &[Token]) -> usize {
    let runs = tokens.windows(4).map(|run| hash(std::array::from_fn::<_, 4, _>(|index| run[index].shape())));
    runs.collect::<FxHashSet<_>>().len()
}

/// From 0 to 1.
pub(super) fn shared_names(a: &[Token], b: &[Token]) -> f32 {
    let names = |tokens: &[Token]| -> FxHashSet<u32> {
        tokens.iter().filter(|token| token.class == Class::Name).map(|token| token.text).collect()
    };
    let (a, b) = (names(a), names(b));
    2.0 * a.intersection(&b).count() as f32 / (a.len() + b.len()).max(1) as f32
}
