//! `.f` file lists, as simulators take them.

/// What a list says. Paths are as written, without any leading environment variable.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct FileList<'a> {
    pub files: Vec<&'a str>,
    /// Further lists, named by `-f` or `-F`.
    pub lists: Vec<&'a str>,
    /// From `+incdir+`, `-I` and `-y`.
    pub include_dirs: Vec<&'a str>,
    pub defines: Vec<&'a str>,
}

impl<'a> FileList<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut list = Self::default();
        let mut words = text.split(['\n', '\r']).flat_map(|line| {
            line.split_whitespace().take_while(|word| !word.starts_with("//") && !word.starts_with('#'))
        });
        while let Some(word) = words.next() {
            if let Some(folders) = word.strip_prefix("+incdir+").or(word.strip_prefix("-I")) {
                list.include_dirs.extend(folders.split('+').filter(|folder| !folder.is_empty()).map(path));
            } else if let Some(defines) = word.strip_prefix("+define+").or(word.strip_prefix("-D")) {
                list.defines.extend(defines.split('+').filter(|define| !define.is_empty()));
            } else if matches!(word, "-f" | "-F") {
                list.lists.extend(words.next().map(path));
            } else if word == "-y" {
                list.include_dirs.extend(words.next().map(path));
            } else if crate::format_by_suffix(path(word)).is_some() && !word.starts_with(['+', '-']) {
                list.files.push(path(word));
            }
        }
        list
    }
}

/// Cuts `$ROOT/` or `${ROOT}/` from a path: the audit does not depend on its environment.
fn path(word: &str) -> &str {
    let word = word.trim_matches('"');
    word.rfind('$').and_then(|at| word[at..].split_once('/')).map_or(word, |(_, rest)| rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_comments_and_variables_are_told_from_files() {
        let list = FileList::parse(
            "// core.v\r\n+incdir+inc+${IP}/inc +define+FAST+W=8\n\
             -f more.f -v $IP/cells.v\ntop.sv # old.sv\n+libext+.v",
        );
        assert_eq!(list.files, ["cells.v", "top.sv"]);
        assert_eq!(list.lists, ["more.f"]);
        assert_eq!(list.include_dirs, ["inc", "inc"]);
        assert_eq!(list.defines, ["FAST", "W=8"]);
    }
}
