//! The values of literals.

use crate::model::Literal;

/// What stands before the `#` of a literal that has a syntax of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Prefix {
    Duration,
    Date,
    TimeOfDay,
    DateTime,
    /// Siemens `P#M0.0 BYTE 2`.
    Pointer,
}

impl Prefix {
    pub fn of(word: &[u8]) -> Option<Self> {
        Some(match word.to_ascii_uppercase().as_slice() {
            b"T" | b"TIME" | b"LT" | b"LTIME" | b"S5T" | b"S5TIME" => Self::Duration,
            b"D" | b"DATE" | b"LD" | b"LDATE" => Self::Date,
            b"TOD" | b"TIME_OF_DAY" | b"LTOD" | b"LTIME_OF_DAY" => Self::TimeOfDay,
            b"DT" | b"DATE_AND_TIME" | b"LDT" | b"LDATE_AND_TIME" | b"DTL" => Self::DateTime,
            b"P" => Self::Pointer,
            _ => return None,
        })
    }

    /// How much of the text after the `#` belongs to the literal.
    pub fn length(self, rest: &[u8]) -> usize {
        let digit_at = |at: usize| rest.get(at).is_some_and(u8::is_ascii_digit);
        let belongs = |at: usize| match (self, rest[at]) {
            (_, b'0'..=b'9' | b'_') | (Self::Duration | Self::Pointer, b'a'..=b'z' | b'A'..=b'Z') => true,
            (Self::Pointer, b'#' | b'"' | b'.') | (Self::DateTime, b'Z') => true,
            (Self::Duration, b'-' | b'+') => at == 0,
            (Self::Duration, b' ') => at == 0 && digit_at(1),
            (Self::Date | Self::DateTime, b'-') | (Self::TimeOfDay | Self::DateTime, b':') | (_, b'.') => {
                digit_at(at + 1)
            }
            _ => false,
        };
        let length = (0..rest.len()).take_while(|&at| belongs(at)).count();
        if self == Self::Pointer
            && let [b' ', tail @ ..] = &rest[length..]
            && let unit @ 1.. = tail.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()
            && let [b' ', count @ ..] = &tail[unit..]
            && let digits @ 1.. = count.iter().take_while(|byte| byte.is_ascii_digit()).count()
        {
            return length + unit + digits + 2;
        }
        length
    }

    pub fn value(self, text: &str) -> Option<Literal> {
        let text = text.replace(['_', ' '], "").to_ascii_lowercase();
        match self {
            Self::Duration => duration(&text).map(Literal::Duration),
            Self::Date => date(&text).map(Literal::Date),
            Self::TimeOfDay => time_of_day(&text).map(Literal::TimeOfDay),
            Self::DateTime => {
                let (day, time) = text.trim_end_matches('z').rsplit_once('-')?;
                Some(Literal::DateTime(date(day)? + time_of_day(time)? / 1_000_000_000))
            }
            Self::Pointer => None,
        }
    }
}

fn duration(text: &str) -> Option<i64> {
    let mut rest = text.trim_start_matches(['-', '+']);
    let mut total = 0i128;
    loop {
        let (number, tail) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
        let (unit, tail) = tail.split_at(tail.find(|c: char| !c.is_alphabetic()).unwrap_or(tail.len()));
        let nanoseconds: i64 = match unit {
            "d" => 86_400_000_000_000,
            "h" => 3_600_000_000_000,
            "m" => 60_000_000_000,
            "s" => 1_000_000_000,
            "ms" | "" => 1_000_000,
            "us" => 1_000,
            "ns" => 1,
            _ => return None,
        };
        total = total.saturating_add(match number.parse::<u64>() {
            Ok(whole) => i128::from(whole) * i128::from(nanoseconds),
            Err(_) => (number.parse::<f64>().ok()? * nanoseconds as f64).round() as i128,
        });
        rest = tail;
        if rest.is_empty() {
            let total = i64::try_from(total).unwrap_or(i64::MAX);
            return Some(if text.starts_with('-') { -total } else { total });
        }
    }
}

fn date(text: &str) -> Option<i64> {
    let mut parts = text.split('-');
    let (year, month, day) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?, parts.next()?);
    // Siemens writes two-digit years, from 1990.
    let year: i16 = match year {
        0..90 => year + 2000,
        90..100 => year + 1900,
        _ => year,
    };
    let date = jiff::civil::Date::new(year, month, day.parse().ok()?).ok()?;
    Some(date.duration_since(jiff::civil::date(1970, 1, 1)).as_secs())
}

fn time_of_day(text: &str) -> Option<i64> {
    let seconds = text
        .split(':')
        .zip([3600.0, 60.0, 1.0])
        .map(|(part, unit)| Some(part.parse::<f64>().ok()? * unit))
        .sum::<Option<f64>>()?;
    Some((seconds * 1e9).round() as i64)
}

pub(super) fn integer(text: &str) -> Option<i128> {
    if let Ok(plain) = text.parse::<u64>() {
        return Some(plain.into());
    }
    let text = text.replace('_', "");
    let (radix, digits) = text.split_once('#').unwrap_or(("10", &text));
    let radix = radix.parse().ok().filter(|radix| (2..=16).contains(radix))?;
    u64::from_str_radix(digits, radix).ok().map(i128::from)
}

/// The value of a string literal, given with its quotes.
pub(super) fn string(text: &str) -> Box<str> {
    let digits = if text.starts_with('"') { 4 } else { 2 };
    let mut rest = &text[1..text.len() - 1];
    let mut value = String::with_capacity(rest.len());
    while let Some((before, escape)) = rest.split_once('$') {
        value.push_str(before);
        let code = escape.get(..digits).and_then(|hex| u32::from_str_radix(hex, 16).ok());
        let (letter, length) = match (code.and_then(char::from_u32), escape.chars().next()) {
            (Some(letter), _) => (letter, digits),
            (_, Some('L' | 'l' | 'N' | 'n')) => ('\n', 1),
            (_, Some('R' | 'r')) => ('\r', 1),
            (_, Some('T' | 't')) => ('\t', 1),
            (_, Some('P' | 'p')) => ('\x0c', 1),
            (_, Some(other)) => (other, other.len_utf8()),
            (_, None) => ('$', 0),
        };
        value.push(letter);
        rest = &escape[length..];
    }
    (value + rest).into()
}
