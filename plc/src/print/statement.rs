//! Bodies and statements.

use super::{Printer, list};
use crate::model::{AssignKind, Body, BodyState, Branch, CaseLabel, Edit, Rung, Stmt, StmtKind};

impl Printer {
    pub(super) fn body(&mut self, body: &Body) {
        self.comment(match body.state {
            BodyState::Read => "",
            BodyState::Partial => "NOT READ WHOLE: some of this code is missing below.",
            BodyState::Protected => "NOT READ: this code is protected.",
            BodyState::Unsupported => "NOT READ: this code is in a language that is not supported.",
        });
        self.statements(&body.statements);
        body.chart.iter().for_each(|chart| self.chart(chart));
    }

    pub(super) fn statements(&mut self, statements: &[Stmt]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    pub(super) fn block(&mut self, head: &str, statements: &[Stmt]) {
        self.line(head);
        self.indented(|printer| printer.statements(statements));
    }

    /// A statement that fits on one line.
    fn simple(&mut self, statement: &Stmt) -> Option<String> {
        Some(match &statement.kind {
            StmtKind::Assign { target, value, kind } => {
                let (value, target) = (self.expr(value), self.expr(target));
                match kind {
                    AssignKind::Plain | AssignKind::Coil => format!("{target} := {value};"),
                    AssignKind::Set => format!("IF {value} THEN {target} := TRUE; END_IF;"),
                    AssignKind::Reset => format!("IF {value} THEN {target} := FALSE; END_IF;"),
                    AssignKind::Reference => format!("{target} REF= {value};"),
                }
            }
            StmtKind::Expr(expr) => format!("{};", self.expr(expr)),
            StmtKind::Exit => "EXIT;".to_owned(),
            StmtKind::Continue => "CONTINUE;".to_owned(),
            StmtKind::Return => "RETURN;".to_owned(),
            StmtKind::Label(name) => format!("{name}: ;"),
            StmtKind::Jump(name) => format!("JMP {name};"),
            StmtKind::Unknown => "// NOT READ".to_owned(),
            _ => return None,
        })
    }

    fn statement(&mut self, statement: &Stmt) {
        let end = match &statement.kind {
            StmtKind::Rung(rung) => return self.rung(rung),
            StmtKind::If { branches, otherwise } => {
                for (Branch { condition, body }, keyword) in
                    branches.iter().zip(["IF"].into_iter().chain(std::iter::repeat("ELSIF")))
                {
                    let head = format!("{keyword} {} THEN", self.expr(condition));
                    self.block(&head, body);
                }
                otherwise.iter().for_each(|body| self.block("ELSE", body));
                "END_IF;".to_owned()
            }
            StmtKind::Case { selector, arms, otherwise } => {
                let head = format!("CASE {} OF", self.expr(selector));
                self.line(&head);
                for arm in arms {
                    let label = |CaseLabel { low, high }: &CaseLabel| {
                        self.expr(low)
                            + &high.as_ref().map(|high| format!("..{}", self.expr(high))).unwrap_or_default()
                    };
                    let labels = list(&arm.labels, label) + ":";
                    self.indented(|printer| printer.block(&labels, &arm.body));
                }
                otherwise.iter().for_each(|body| self.block("ELSE", body));
                "END_CASE;".to_owned()
            }
            StmtKind::For(each) => {
                let [counter, from, to] = [&each.counter, &each.from, &each.to].map(|part| self.expr(part));
                let step =
                    each.step.as_ref().map(|step| format!(" BY {}", self.expr(step))).unwrap_or_default();
                self.block(&format!("FOR {counter} := {from} TO {to}{step} DO"), &each.body);
                "END_FOR;".to_owned()
            }
            StmtKind::While { condition, body } => {
                let head = format!("WHILE {} DO", self.expr(condition));
                self.block(&head, body);
                "END_WHILE;".to_owned()
            }
            StmtKind::Repeat { body, until } => {
                self.block("REPEAT", body);
                format!("UNTIL {} END_REPEAT;", self.expr(until))
            }
            StmtKind::Try { body, handler, finally } => {
                [("__TRY", body), ("__CATCH", handler), ("__FINALLY", finally)]
                    .into_iter()
                    .for_each(|(head, part)| self.block(head, part));
                "__ENDTRY;".to_owned()
            }
            _ => self.simple(statement).unwrap_or_default(),
        };
        self.line(&end);
    }

    fn rung(&mut self, rung: &Rung) {
        let edit = match rung.edit {
            Some(Edit::Incoming) => " (online edit, not running)",
            Some(Edit::Outgoing) => " (running, but marked by an online edit)",
            None => "",
        };
        let title = rung.title.as_ref().map(|title| format!(": {title}")).unwrap_or_default();
        self.gap();
        self.comment(&format!("{} {}{edit}{title}", rung.kind.name(), rung.number));
        let outer = self.inactive;
        self.inactive |= rung.edit == Some(Edit::Incoming);
        self.statements(&rung.body);
        self.inactive = outer;
    }
}
