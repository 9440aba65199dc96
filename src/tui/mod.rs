//! The full-screen view of the history and the queue.

mod app;
mod detail;
mod screen;
mod theme;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use app::App;
use ratatui::crossterm::event::{self, Event, KeyEventKind};
pub use theme::Theme;

use crate::config::Config;
use crate::error::{At, Result};

/// How often other processes' changes are looked for.
const REFRESH: Duration = Duration::from_millis(500);

const TERMINAL: &str = "the terminal";

static IS_OPEN: AtomicBool = AtomicBool::new(false);

/// `folder` is canonical.
pub fn run(config: &Config, folder: PathBuf, theme: Theme) -> Result<()> {
    let mut app = App::new(config, folder, theme)?;
    let mut terminal = ratatui::try_init().at(TERMINAL)?;
    IS_OPEN.store(true, Ordering::Relaxed);
    let mut show = || -> Result<()> {
        while !app.has_quit {
            terminal.draw(|frame| screen::draw(frame, &mut app)).at(TERMINAL)?;
            match event::poll(REFRESH).at(TERMINAL)?.then(event::read).transpose().at(TERMINAL)? {
                Some(Event::Key(key)) if key.kind != KeyEventKind::Release => app.press(key),
                Some(_) => {}
                None => app.refresh_if_changed(),
            }
        }
        Ok(())
    };
    let shown = show();
    leave();
    shown
}

/// Gives the terminal back as it was, if the view is open.
pub fn leave() {
    if IS_OPEN.swap(false, Ordering::Relaxed) {
        let _ = ratatui::try_restore()
            .and_then(|()| ratatui::crossterm::execute!(std::io::stdout(), ratatui::crossterm::cursor::Show));
    }
}
