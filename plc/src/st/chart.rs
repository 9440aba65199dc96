//! Sequential function charts in their textual form.

use cordon_findings::Span;

use super::SyntaxError;
use super::lexer::Kind;
use super::parser::{Parser, Result};
use crate::model::{
    Association, Body, BodyState, Chart, Expr, Name, Qualifier, Step, StepAction, Transition,
};

/// A chart whose transitions still name their steps.
#[derive(Default)]
pub(super) struct ChartText {
    steps: Vec<Step>,
    transitions: Vec<(Transition, [Vec<Name>; 2])>,
}

impl ChartText {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.transitions.is_empty()
    }
}

impl Parser<'_> {
    pub fn step(&mut self, chart: &mut ChartText) -> Result<()> {
        let initial = self.is(0, &["INITIAL_STEP"]);
        self.advance();
        let (span, name) = (self.span(), self.name()?);
        let mut step = Step { initial, ..Step::new(name, span) };
        self.expect(Kind::Colon, "`:`")?;
        while !self.eat_word(&["END_STEP"]) {
            step.actions.push(self.association()?);
            self.eat(Kind::Semicolon);
        }
        chart.steps.push(step);
        Ok(())
    }

    /// `Fill(L, T#5s)`.
    fn association(&mut self) -> Result<Association> {
        let first = self.at;
        self.eat(Kind::Hash);
        let span = self.span();
        let mut action = Expr::name(self.name()?, span);
        while self.eat(Kind::Dot) {
            action = action.member(self.name()?);
        }
        self.expect(Kind::Open, "`(`")?;
        let (mut qualifier, mut duration) = (Qualifier::N, None);
        if self.kind() == Kind::Word {
            qualifier =
                Qualifier::parse(self.spelling(0)).ok_or_else(|| self.expected("an action qualifier"))?;
            self.advance();
        }
        self.operators = 0;
        while self.eat(Kind::Comma) {
            duration = duration.or(Some(self.expression()?));
        }
        self.expect(Kind::Close, "`)`")?;
        Ok(Association {
            qualifier,
            duration,
            action: StepAction::Named(action),
            span: self.span_from(first),
        })
    }

    pub fn at_chart_transition(&self) -> bool {
        [1, 2].into_iter().any(|ahead| self.is(ahead, &["FROM"]) || self.is(ahead + 1, &["PRIORITY"]))
    }

    pub fn transition(&mut self, chart: &mut ChartText) -> Result<()> {
        let first = self.at;
        self.advance();
        self.operators = 0;
        let name = (self.is_name(0) && !self.is(0, &["FROM"])).then(|| self.name()).transpose()?;
        if self.eat(Kind::Open) {
            self.arguments()?;
        }
        self.expect_word("FROM")?;
        let from = self.step_names()?;
        self.expect_word("TO")?;
        let to = self.step_names()?;
        let span = self.span_from(first);
        self.expect(Kind::Assign, "`:=` and a condition in ST")?;
        let condition = self.expression()?;
        self.eat(Kind::Semicolon);
        self.expect_word("END_TRANSITION")?;
        let transition =
            Transition { name, span, from: Vec::new(), to: Vec::new(), setup: Vec::new(), condition };
        chart.transitions.push((transition, [from, to]));
        Ok(())
    }

    fn step_names(&mut self) -> Result<Vec<Name>> {
        if !self.eat(Kind::Open) {
            return Ok(vec![self.name()?]);
        }
        let names = self.separated(Self::name)?;
        self.expect(Kind::Close, "`)`")?;
        Ok(names)
    }

    /// The body of an action, with the steps and transitions that follow its statements.
    pub fn chart_after(&mut self, code: Body) -> Body {
        if !self.is(0, &["INITIAL_STEP", "STEP"]) {
            return code;
        }
        let (mut chart, first, errors) = (ChartText::default(), self.at, self.error_count);
        loop {
            let element = if self.is(0, &["INITIAL_STEP", "STEP"]) {
                self.step(&mut chart)
            } else if self.is(0, &["TRANSITION"]) && self.at_chart_transition() {
                self.transition(&mut chart)
            } else {
                break;
            };
            self.tolerate(element);
        }
        self.chart_body(chart, Some(code), self.span_from(first), errors)
    }

    /// Joins the transitions to their steps. `errors` is the count from before the chart.
    pub fn chart_body(&mut self, text: ChartText, code: Option<Body>, span: Span, errors: usize) -> Body {
        let mut chart = Chart { steps: text.steps, transitions: Vec::new() };
        let indexes: rustc_hash::FxHashMap<_, _> =
            chart.steps.iter().map(|step| &step.name).zip(0..).collect();
        for (transition, ends) in text.transitions {
            let span = transition.span;
            let [from, to] = ends.map(|names| {
                let missing = |name| SyntaxError { span, message: format!("the chart has no step `{name}`") };
                let found = names.iter().map(|name| indexes.get(name).copied().ok_or_else(|| missing(name)));
                self.tolerate(found.collect::<Result<Vec<usize>>>())
            });
            if let (Some(from), Some(to)) = (from, to) {
                chart.transitions.push(Transition { from, to, ..transition });
            }
        }
        let state = if self.error_count > errors { BodyState::Partial } else { BodyState::Read };
        Body {
            state,
            statements: code.map(|code| code.statements).unwrap_or_default(),
            ..Body::from_chart(span, chart)
        }
    }
}
