//! Colours that can be read on a dark or a light background.

use cordon_findings::Severity;
use ratatui::style::{Color, Style};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Theme {
    Dark,
    Light,
}

impl Theme {
    /// Some terminals give their colours as `foreground;background`, in which 7 and 15 are white.
    pub fn of_terminal() -> Self {
        let colours = std::env::var("COLORFGBG").unwrap_or_default();
        if matches!(colours.rsplit(';').next(), Some("7" | "15")) { Self::Light } else { Self::Dark }
    }

    pub(super) fn other(self) -> Self {
        if self == Self::Dark { Self::Light } else { Self::Dark }
    }

    fn pick(self, dark: u8, light: u8) -> Color {
        Color::Indexed(if self == Self::Dark { dark } else { light })
    }

    fn ink(self, dark: u8, light: u8) -> Style {
        Style::new().fg(self.pick(dark, light))
    }

    pub(super) fn page(self) -> Style {
        self.ink(252, 235).bg(self.pick(234, 231))
    }

    pub(super) fn quiet(self) -> Style {
        self.ink(245, 242)
    }

    pub(super) fn good(self) -> Style {
        self.ink(114, 28)
    }

    pub(super) fn keyword(self) -> Style {
        self.ink(111, 25)
    }

    pub(super) fn literal(self) -> Style {
        self.ink(180, 94)
    }

    /// Underlined too, for a terminal without colour.
    pub(super) fn marked(self) -> Style {
        self.ink(231, 16).bg(self.pick(94, 222)).bold().underlined()
    }

    pub(super) fn severity(self, severity: Severity) -> Style {
        match severity {
            Severity::Critical | Severity::High => self.ink(203, 160),
            Severity::Medium => self.ink(221, 130),
            Severity::Low => self.quiet(),
        }
    }
}
