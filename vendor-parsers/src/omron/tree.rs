//! The nested `Key:=value;` text of a `.cxt` file.

use crate::text::lines;

/// Real projects nest 10 deep.
const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub struct Node<'a> {
    /// Without its index: `Sec` for `Sec[3]`.
    pub key: &'a str,
    pub value: &'a str,
    pub children: Vec<Node<'a>>,
}

impl<'a> Node<'a> {
    pub fn all(&self, key: &'a str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.key == key)
    }

    /// The first node at a path such as `PLC/Name`.
    pub fn at(&self, path: &str) -> Option<&Self> {
        path.split('/').try_fold(self, |node, key| node.children.iter().find(|child| child.key == key))
    }

    /// The value at a path, or else an empty part of this node's key.
    pub fn get(&self, path: &str) -> &'a str {
        self.at(path).map_or(&self.key[..0], |node| node.value)
    }

    /// The fields of each line of the list at a path.
    pub fn rows(&self, path: &str) -> impl Iterator<Item = Vec<&'a str>> + use<'a> {
        lines(self.get(path)).map(|line| line.trim_end_matches(';').split(',').collect())
    }

    /// The nodes with a key, at any depth.
    pub fn find_all(&self, key: &str) -> Vec<&Self> {
        self.children
            .iter()
            .flat_map(|child| if child.key == key { vec![child] } else { child.find_all(key) })
            .collect()
    }
}

/// An error is the text at which reading stopped.
pub fn parse(text: &str) -> Result<Node<'_>, &str> {
    let mut rest = text;
    Ok(Node { key: &text[..0], value: &text[..0], children: entries(&mut rest, 0)? })
}

fn entries<'a>(rest: &mut &'a str, depth: usize) -> Result<Vec<Node<'a>>, &'a str> {
    let mut nodes = Vec::new();
    loop {
        *rest = rest.trim_start_matches(|letter: char| letter.is_whitespace() || letter == ';');
        if let Some(after) = rest.strip_prefix("END;").or((depth == 0 && rest.is_empty()).then_some(rest)) {
            *rest = after;
            return Ok(nodes);
        }
        let (key, after) = rest
            .split_once(":=")
            .filter(|(key, _)| !key.contains('\n') && depth <= MAX_DEPTH)
            .ok_or(*rest)?;
        let mut node =
            Node { key: key.split('[').next().unwrap_or(key), value: &after[..0], children: Vec::new() };
        *rest = after.trim_start();
        let marker = rest.split_whitespace().next().unwrap_or_default();
        if marker == "BEGIN" {
            *rest = &rest[marker.len()..];
            node.children = entries(rest, depth + 1)?;
        } else {
            let (open, close) = match marker.strip_prefix("BEGIN_LIST") {
                Some(number) => (marker, format!("END_LIST{number}")),
                None if marker.starts_with("$?St$Bk?") => (marker, marker.to_owned()),
                None if marker.starts_with('"') => ("\"", "\";".to_owned()),
                None => ("", ";".to_owned()),
            };
            (node.value, *rest) = rest[open.len()..].split_once(&close).ok_or(*rest)?;
        }
        nodes.push(node);
    }
}
