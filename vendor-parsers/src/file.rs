//! What every reader keeps while it reads one file: the dialect, the place that it has reached, and the gaps.

use cordon_findings::{Bodies, Coverage, Source, SourceId, Span};
use cordon_plc::model::{
    Association, Body, BodyState, Chart, Dialect, Expr, Language, Pou, Pragma, Project, Qualifier, Section,
    StepAction, Stmt, StmtKind, Type, Unit, Variable,
};
use cordon_plc::st::{self, Parsed, Text};

use crate::lower::{Flow, Kind, Operator};
use crate::scope::{Part, Tie};
use crate::text::{is_word_char, range_in, whole_span};
use crate::tree::Tree;
use crate::xml::Element;

/// Why nothing in a file can be read.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Malformed {
    pub span: Option<Span>,
    pub cause: String,
}

impl Malformed {
    pub fn at(span: Span, cause: impl Into<String>) -> Self {
        Self { span: Some(span), cause: cause.into() }
    }
}

pub struct File<'a> {
    pub source: &'a Source,
    pub tree: &'a Tree<'a>,
    /// The other files that were read as part of this one.
    pub members: Vec<SourceId>,
    pub dialect: Dialect,
    pub coverage: Coverage,
    /// The POU or routine being read, which messages name.
    place: String,
    /// Variables that the lowering of the current POU needs.
    generated: Vec<Variable>,
    wires: usize,
    /// Those of the text that is embedded in the current body.
    comments: Vec<Span>,
    pragmas: Vec<Pragma>,
}

impl<'a> File<'a> {
    pub fn new(source: &'a Source, tree: &'a Tree<'a>, format: &'static str, dialect: Dialect) -> Self {
        Self {
            source,
            tree,
            members: Vec::new(),
            dialect,
            coverage: Coverage::new(format),
            place: String::new(),
            generated: Vec::new(),
            wires: 0,
            comments: Vec::new(),
            pragmas: Vec::new(),
        }
    }

    /// The file's name without its suffix.
    pub fn stem(&self) -> &'a str {
        let name = self.source.file_name();
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }

    /// An empty project of the file's name and dialect.
    pub fn project(&self) -> Project {
        Project::new(self.stem(), self.dialect)
    }

    pub fn part(&self, project: Project, tie: Tie) -> Part {
        Part { source: self.source.id(), project, members: Vec::new(), tie }
    }

    /// Declarations that share a scope with those of other files.
    pub fn loose(&self, mut unit: Unit) -> Part {
        let (mut project, members) = (self.project(), std::mem::take(&mut unit.members));
        project.add(unit);
        Part { members, ..self.part(project, Tie::Loose) }
    }

    /// The span of a `part` that was cut from the file's own text.
    pub fn span_of(&self, part: &str) -> Span {
        self.source.span(range_in(self.source.text(), part))
    }

    pub fn enter(&mut self, place: impl Into<String>) {
        self.place = place.into();
    }

    fn here(&self, message: &str) -> String {
        if self.place.is_empty() { message.to_owned() } else { format!("{}: {message}", self.place) }
    }

    pub fn gap(&mut self, span: Span, message: impl AsRef<str>) {
        self.coverage.gap(Some(span), self.here(message.as_ref()));
    }

    pub fn note(&mut self, span: Span, message: impl AsRef<str>) {
        self.coverage.note(Some(span), self.here(message.as_ref()));
    }

    /// States a gap, and gives the statement that stands for the lost code.
    pub fn lost(&mut self, span: Span, message: impl AsRef<str>) -> Stmt {
        self.gap(span, message);
        Stmt::new(StmtKind::Unknown, span)
    }

    /// States each syntax error as a gap.
    pub fn parsed<T>(&mut self, parsed: Parsed<T>) -> T {
        for error in parsed.errors {
            self.gap(error.span, error.message);
        }
        parsed.value
    }

    pub fn expression(&mut self, text: &Text) -> Expr {
        if matches!(text.as_str().trim(), "" | "???" | "<???>" | "<??.?>") {
            return self.unfilled(whole_span(text));
        }
        st::parse_expression(text, self.dialect).unwrap_or_else(|error| {
            // A constant names no variable, so nothing but its value is lost.
            let is_constant = text.as_str().split_once('#').is_some_and(|(ty, value)| {
                !ty.is_empty()
                    && ty.chars().chain(value.chars()).all(|letter| is_word_char(letter) || letter == '#')
            });
            if is_constant {
                self.note(error.span, format!("`{}` is not a valid constant", text.as_str()));
            } else {
                self.gap(error.span, error.message);
            }
            Expr::unknown("?", whole_span(text))
        })
    }

    /// An operand that the author has yet to fill in. Nothing is lost by that, so it is no gap.
    pub fn unfilled(&mut self, span: Span) -> Expr {
        self.note(span, "an operand is not filled in");
        Expr::unknown("?", span)
    }

    /// An initial value. One that is not understood is unknown, which no analysis takes for zero.
    pub fn initial(&self, text: &Text) -> Option<Expr> {
        let value = || st::parse_expression(text, self.dialect);
        (!text.as_str().trim().is_empty())
            .then(|| value().unwrap_or_else(|_| Expr::unknown("?", whole_span(text))))
    }

    /// An operand that is a whole attribute value.
    pub fn operand(&mut self, element: Element, attribute: &str) -> Expr {
        self.expression(&element.attr_text(attribute))
    }

    /// The name on a box, which may be an operator's.
    pub fn callee(&mut self, text: &Text) -> Expr {
        let name = text.as_str().trim();
        if Operator::named(name).is_some() {
            Expr::name(name, whole_span(text))
        } else {
            self.expression(text)
        }
    }

    /// An action of a step. `duration` is blank unless the qualifier is timed.
    pub fn association(
        &mut self,
        qualifier: &str,
        duration: &Text,
        action: StepAction,
        span: Span,
    ) -> Association {
        let qualifier = Qualifier::parse(qualifier).unwrap_or_else(|| {
            self.gap(span, format!("the action qualifier `{qualifier}` is not known"));
            Qualifier::N
        });
        Association { qualifier, duration: self.initial(duration), action, span }
    }

    pub fn ty(&mut self, text: &Text) -> Type {
        if text.as_str().trim().is_empty() {
            return Type::Unknown;
        }
        st::parse_type(text, self.dialect).unwrap_or_else(|error| {
            self.gap(error.span, error.message);
            Type::Unknown
        })
    }

    pub fn declarations(&mut self, text: &Text) -> Unit {
        self.parsed(st::parse_declarations(text, self.dialect))
    }

    pub fn st_body(&mut self, text: &Text) -> Body {
        let mut body = self.parsed(st::parse_body(text, self.dialect));
        for pragma in body.pragmas.iter().filter(|pragma| pragma.text.starts_with('{')) {
            self.gap(pragma.span, "embedded C code is not audited");
            body.state = BodyState::Partial;
        }
        body
    }

    /// States a gap for a drawn element that is not understood, and gives what stands for it.
    pub fn unknown_element(&mut self, span: Span, name: &str) -> Kind {
        Kind::Code(vec![self.lost(span, format!("the element `{name}` is not read"))])
    }

    /// ST within a graphical body.
    pub fn statements(&mut self, text: &Text) -> Vec<Stmt> {
        let body = self.st_body(text);
        self.comments.extend(body.comments);
        self.pragmas.extend(body.pragmas);
        body.statements
    }

    pub fn comments(&mut self, spans: impl IntoIterator<Item = Span>) {
        self.comments.extend(spans);
    }

    /// A body that `lower` writes on a flow. It counts as read only if `lower` states no gap.
    pub fn lowered(
        &mut self,
        language: Language,
        span: Span,
        lower: impl FnOnce(&mut Self, &mut Flow),
    ) -> Body {
        self.body(|file, flow| {
            lower(file, flow);
            Body::new(language, span, flow.finish())
        })
    }

    pub fn charted(&mut self, span: Span, lower: impl FnOnce(&mut Self, &mut Flow) -> Chart) -> Body {
        self.body(|file, flow| Body::from_chart(span, lower(file, flow)))
    }

    pub fn body(&mut self, lower: impl FnOnce(&mut Self, &mut Flow) -> Body) -> Body {
        let gaps = self.coverage.gaps.len();
        let mut body = lower(self, &mut Flow::default());
        if self.coverage.gaps.len() > gaps && body.state == BodyState::Read {
            body.state = BodyState::Partial;
        }
        body.comments.append(&mut self.comments);
        body.pragmas.append(&mut self.pragmas);
        body
    }

    pub fn protected(&mut self, span: Span) -> Body {
        self.gap(span, "the code is protected and was not audited");
        Body::unread(Language::St, span, BodyState::Protected)
    }

    pub fn unsupported(&mut self, span: Span, language: &str) -> Body {
        self.gap(span, format!("code in the language `{language}` is not read"));
        Body::unread(Language::St, span, BodyState::Unsupported)
    }

    /// A new variable of the current POU, for a wire that must keep its value from scan to scan.
    pub fn state(&mut self, span: Span) -> Expr {
        self.wires += 1;
        let name = format!("_wire{}", self.wires);
        let variable = Variable::new(name.as_str(), span, Section::Local, Type::Unknown);
        self.generated.push(Variable { generated: true, ..variable });
        Expr::name(name, span)
    }

    /// Gives a POU the variables that lowering has made since the last call.
    pub fn give_generated(&mut self, pou: &mut Pou) {
        pou.variables.append(&mut self.generated);
    }

    /// Ends a POU: gives it the variables that its lowering made, and counts its bodies.
    pub fn close(&mut self, mut pou: Pou) -> Pou {
        self.give_generated(&mut pou);
        self.wires = 0;
        pou.bodies().for_each(|body| self.count(body));
        self.place.clear();
        pou
    }

    pub fn count(&mut self, body: &Body) {
        let Bodies { total, read } = self.coverage.bodies.get_or_insert_default();
        *total += 1;
        *read += u32::from(body.state == BodyState::Read);
    }
}
