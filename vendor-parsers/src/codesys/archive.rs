//! Serialised objects. TwinCAT writes `<o n="Name">` where CODESYS writes `<Single Name="Name">`.

use cordon_findings::Span;
use cordon_plc::st::Text;

use crate::text::{append_line, slice};
use crate::xml::{Element, truth};

#[derive(Clone, Copy)]
pub struct Object<'a>(pub Element<'a>);

impl<'a> Object<'a> {
    fn is_twincat(self) -> bool {
        self.0.tag().len() <= 2
    }

    pub fn is_null(self) -> bool {
        matches!(self.0.tag(), "n" | "Null")
    }

    pub fn span(self) -> Span {
        self.0.head()
    }

    /// The name of its type in TwinCAT, and the GUID in CODESYS.
    pub fn kind(self) -> &'a str {
        let of_list = || self.0.parent()?.attr("cet");
        self.0.attr("t").or(self.0.attr("Type")).or_else(of_list).unwrap_or_default()
    }

    fn slot(self, name: &str) -> Option<Self> {
        let key = if self.is_twincat() { "n" } else { "Name" };
        self.0.children().find(|child| child.get(key) == name).map(Self)
    }

    /// Whether it has the field, even if that is null.
    pub fn has(self, name: &str) -> bool {
        self.slot(name).is_some()
    }

    /// The field at a path such as `Text/Text`, unless it is null.
    pub fn field(self, path: &str) -> Option<Self> {
        path.split('/').try_fold(self, Self::slot).filter(|field| !field.is_null())
    }

    /// The items of the list at a path, nulls included.
    pub fn items(self, path: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.field(path).into_iter().flat_map(|list| list.0.children().map(Self))
    }

    pub fn value(self) -> &'a str {
        let value = self.0.value();
        let unquoted = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        unquoted.filter(|_| self.is_twincat()).unwrap_or(value)
    }

    /// The value at a path, or the empty string.
    pub fn get(self, path: &str) -> &'a str {
        self.field(path).map_or("", Self::value)
    }

    pub fn flag(self, path: &str) -> bool {
        truth(self.get(path)) == Some(true)
    }

    /// Calls `read` with the string at a path, as text to parse.
    pub fn with_text<T>(self, path: &str, read: impl FnOnce(&Text) -> T) -> T {
        let Some(field) = self.field(path) else { return read(&Text::empty(self.span())) };
        let text = field.0.text();
        let length = text.as_str().len();
        let quoted = field.is_twincat()
            && length >= 2
            && text.as_str().starts_with('"')
            && text.as_str().ends_with('"');
        if quoted { read(&slice(&text, 1..length - 1)) } else { read(&text) }
    }

    /// The text of a text document.
    pub fn lines(self) -> Text<'static> {
        let mut text = Text::empty(self.span());
        for line in self.items("TextLines") {
            line.with_text("Text", |line| append_line(&mut text, line));
        }
        // Later versions keep the whole text in one value.
        if self.has("TextBlobForSerialisation") {
            self.with_text("TextBlobForSerialisation", |all| append_line(&mut text, all));
        }
        text
    }
}
