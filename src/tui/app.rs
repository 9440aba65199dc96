//! What the view holds, and what each key does to it.

use std::path::PathBuf;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::ListState;

use super::Theme;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::fix::{self, Answer, Rules};
use crate::report::{WaiverKind, summary};
use crate::store::{Job, Listed, Standing, Store, decision};

/// How many rows Ctrl-D and Ctrl-U move.
const PAGE: isize = 10;

pub struct App<'a> {
    config: &'a Config,
    store: Store,
    /// Of the database, when it was last read.
    version: i64,
    pub folder: PathBuf,
    pub theme: Theme,
    all: Vec<Listed>,
    /// Those that pass the filter.
    pub findings: Vec<Listed>,
    pub jobs: Vec<Job>,
    pub daemon_is_running: bool,
    pub list: ListState,
    pub scroll: u16,
    pub filter: String,
    pub shows_all: bool,
    pub mode: Mode,
    /// The result of the last action.
    pub message: String,
    pub has_quit: bool,
}

#[derive(Clone)]
pub enum Mode {
    Browse,
    Help,
    Filter,
    /// Each question holds its finding, since the list may change while the user types.
    Reason {
        finding: Box<Listed>,
        kind: WaiverKind,
        typed: String,
    },
    Until {
        finding: Box<Listed>,
        reason: String,
        typed: String,
    },
    ConfirmFix(Box<Listed>),
}

impl<'a> App<'a> {
    pub fn new(config: &'a Config, folder: PathBuf, theme: Theme) -> Result<Self> {
        let mut app = Self {
            config,
            store: Store::open(&config.data)?,
            version: 0,
            folder,
            theme,
            all: Vec::new(),
            findings: Vec::new(),
            jobs: Vec::new(),
            daemon_is_running: crate::daemon::is_running(config),
            list: ListState::default(),
            scroll: 0,
            filter: String::new(),
            shows_all: false,
            mode: Mode::Browse,
            message: String::new(),
            has_quit: false,
        };
        app.reload().map(|()| app)
    }

    pub fn selected(&self) -> Option<&Listed> {
        self.findings.get(self.list.selected()?)
    }

    pub fn refresh_if_changed(&mut self) {
        self.daemon_is_running = crate::daemon::is_running(self.config);
        if self.store.version().is_ok_and(|version| version != self.version) {
            self.reload().unwrap_or_else(|cause| self.message = cause.to_string());
        }
    }

    pub fn press(&mut self, key: KeyEvent) {
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        self.has_quit = has_control && key.code == KeyCode::Char('c');
        self.message.clear();
        let done = match std::mem::replace(&mut self.mode, Mode::Browse) {
            Mode::Browse => self.browse(key.code, has_control),
            Mode::ConfirmFix(finding) if key.code == KeyCode::Char('y') => self.fix(&finding),
            Mode::Help | Mode::ConfirmFix(_) => Ok(()),
            typing => self.type_in(typing, key.code),
        };
        done.unwrap_or_else(|cause| self.message = cause.to_string());
    }

    fn browse(&mut self, key: KeyCode, has_control: bool) -> Result<()> {
        let finding = self.selected().cloned().map(Box::new);
        match (key, finding) {
            (KeyCode::Char('d'), _) if has_control => self.step(PAGE),
            (KeyCode::Char('u'), _) if has_control => self.step(-PAGE),
            _ if has_control => {}
            (KeyCode::Char('j') | KeyCode::Down, _) => self.step(1),
            (KeyCode::Char('k') | KeyCode::Up, _) => self.step(-1),
            (KeyCode::Char('g') | KeyCode::Home, _) => self.step(isize::MIN),
            (KeyCode::Char('G') | KeyCode::End, _) => self.step(isize::MAX),
            (KeyCode::Char('J') | KeyCode::PageDown, _) => self.scroll = self.scroll.saturating_add(3),
            (KeyCode::Char('K') | KeyCode::PageUp, _) => self.scroll = self.scroll.saturating_sub(3),
            (KeyCode::Char('/'), _) => self.mode = Mode::Filter,
            (KeyCode::Esc, _) => self.filter.clear(),
            (KeyCode::Char('a'), _) => self.shows_all = !self.shows_all,
            (KeyCode::Char('t'), _) => self.theme = self.theme.other(),
            (KeyCode::Char('?'), _) => self.mode = Mode::Help,
            (KeyCode::Char('q'), _) => self.has_quit = true,
            (KeyCode::Char(letter @ ('c' | 'w')), Some(finding)) => {
                let kind = if letter == 'c' { WaiverKind::Closed } else { WaiverKind::Waived };
                self.mode = Mode::Reason { finding, kind, typed: String::new() };
            }
            (KeyCode::Char('r'), Some(finding)) => {
                self.store.decide(&finding, None).and_then(|()| self.reload())?
            }
            (KeyCode::Char('f'), Some(finding))
                if finding.entry.fix.is_some() && finding.standing == Standing::Open =>
            {
                self.mode = Mode::ConfirmFix(finding);
            }
            (KeyCode::Char('f'), Some(_)) => {
                self.message = "This finding has no fix, or is not open.".to_owned()
            }
            _ => {}
        }
        if matches!(key, KeyCode::Esc | KeyCode::Char('a')) {
            self.apply_filter();
        }
        Ok(())
    }

    fn type_in(&mut self, mut mode: Mode, key: KeyCode) -> Result<()> {
        let text = match &mut mode {
            Mode::Reason { typed, .. } | Mode::Until { typed, .. } => typed,
            _ => &mut self.filter,
        };
        match key {
            KeyCode::Char(letter) => text.push(letter),
            KeyCode::Backspace => drop(text.pop()),
            KeyCode::Esc => text.clear(),
            _ => {}
        }
        self.apply_filter();
        match (key, mode) {
            (KeyCode::Esc, _) | (KeyCode::Enter, Mode::Filter) => {}
            (KeyCode::Enter, Mode::Reason { finding, kind: WaiverKind::Waived, typed })
                if !typed.trim().is_empty() =>
            {
                self.mode = Mode::Until { finding, reason: typed, typed: String::new() };
            }
            (KeyCode::Enter, Mode::Reason { finding, kind, typed }) => {
                self.decide(&finding, kind, &typed, "")?
            }
            (KeyCode::Enter, Mode::Until { finding, reason, typed }) => {
                // A mistyped date does not cost the reason.
                let decided = self.decide(&finding, WaiverKind::Waived, &reason, typed.trim());
                decided.inspect_err(|_| self.mode = Mode::Until { finding, reason, typed: String::new() })?;
            }
            (_, mode) => self.mode = mode,
        }
        Ok(())
    }

    fn decide(&mut self, finding: &Listed, kind: WaiverKind, reason: &str, until: &str) -> Result<()> {
        let waiver = decision(kind, reason, Some(until).filter(|until| !until.is_empty()))?;
        self.store.decide(finding, Some(&waiver))?;
        self.message = format!("{} is {waiver}", finding.entry.id);
        self.reload()
    }

    fn fix(&mut self, finding: &Listed) -> Result<()> {
        // The user has just seen this one diff and said yes, and there is a snapshot.
        let rules = Rules { allow_dirty: true, ..Rules::default() };
        let fixing = fix::apply(
            self.config,
            &finding.project,
            std::slice::from_ref(&finding.entry),
            &rules,
            &mut Answer::Yes,
        )?;
        if let Some(left) = fixing.left.first() {
            return Err(Error::Usage(format!("Not fixed: {}.", left.reason)));
        }
        self.message = format!("{}. The next audit checks it.", summary::fixing(&fixing).concat());
        Ok(())
    }

    fn step(&mut self, rows: isize) {
        let last = self.findings.len().checked_sub(1);
        self.list
            .select(last.map(|last| self.list.selected().unwrap_or(0).saturating_add_signed(rows).min(last)));
        self.scroll = 0;
    }

    fn reload(&mut self) -> Result<()> {
        self.version = self.store.version()?;
        (self.all, self.jobs) = (self.store.findings(&self.folder)?, self.store.jobs()?);
        self.apply_filter();
        Ok(())
    }

    /// Every word must occur. The selection stays on its finding where it can.
    fn apply_filter(&mut self) {
        let (chosen, filter) =
            (self.selected().map(|listed| listed.entry.id.clone()), self.filter.to_lowercase());
        let passes = |listed: &&Listed| {
            let entry = &listed.entry;
            let parts = [
                &entry.id,
                entry.severity.name(),
                listed.standing.name(),
                &entry.rule,
                listed.path_from(&self.folder),
                &entry.message,
            ];
            let text = parts.join(" ").to_lowercase();
            (self.shows_all || matches!(listed.standing, Standing::Open | Standing::Waived))
                && filter.split_whitespace().all(|word| text.contains(word))
        };
        self.findings = self.all.iter().filter(passes).cloned().collect();
        match self.findings.iter().position(|listed| Some(&listed.entry.id) == chosen.as_ref()) {
            Some(row) => self.list.select(Some(row)),
            None => self.step(0),
        }
    }
}
