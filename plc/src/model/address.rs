//! Direct addresses, such as `%IX0.1`.

use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Area {
    Input,
    Output,
    Memory,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Address {
    pub area: Area,
    /// 1, 8, 16, 32 or 64.
    pub bits: u8,
    /// The numbers between the dots. Empty for `%I*`, which the I/O configuration places.
    pub path: Vec<u32>,
}

impl Address {
    /// Reads `%IX0.1`, `%QW4`, `%M3.0`, `%I*` and the German `%E` and `%A`; the `%` may be left out.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().trim_start_matches('%').to_ascii_uppercase();
        let text = text.trim_end_matches(":P");
        let (area, rest) = text.strip_prefix('P').unwrap_or(text).split_at_checked(1)?;
        let area = match area {
            "I" | "E" => Area::Input,
            "Q" | "A" => Area::Output,
            "M" => Area::Memory,
            _ => return None,
        };
        let (bits, numbers) = match rest.split_at_checked(1)? {
            ("X", numbers) => (1, numbers),
            ("B", numbers) => (8, numbers),
            ("W", numbers) => (16, numbers),
            ("D" | "F", numbers) => (32, numbers),
            ("L", numbers) => (64, numbers),
            _ => (1, rest),
        };
        let path = match numbers.trim() {
            "*" => Vec::new(),
            numbers => numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?,
        };
        Some(Self { area, bits, path })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let area = match self.area {
            Area::Input => 'I',
            Area::Output => 'Q',
            Area::Memory => 'M',
        };
        if self.path.is_empty() {
            return write!(formatter, "%{area}*");
        }
        let size = match self.bits {
            1 => 'X',
            8 => 'B',
            16 => 'W',
            32 => 'D',
            _ => 'L',
        };
        let numbers: Vec<String> = self.path.iter().map(u32::to_string).collect();
        write!(formatter, "%{area}{size}{}", numbers.join("."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vendor_spellings_give_one_address() {
        let shown = |text| Address::parse(text).map(|address| address.to_string());
        for (text, expected) in
            [("%i0.1", "%IX0.1"), ("%AW4", "%QW4"), ("%Q*", "%Q*"), ("%IW256:P", "%IW256")]
        {
            assert_eq!(shown(text).as_deref(), Some(expected));
        }
        assert_eq!(shown("%S13"), None);
        assert_eq!(shown("%"), None);
    }
}
