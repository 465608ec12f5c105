//! Which values of a document are wanted, and finding them among its tokens.

use rustc_hash::FxHashMap;

use super::{Token, TokenKind, unescape};

const MOST_STRAYS: usize = 4096;

/// One step down into a document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Element(usize),
}

/// A tree of the paths to the values that fill a row's fields. Node 0 is the document.
#[derive(Debug)]
pub struct Paths {
    nodes: Vec<Node>,
    folds_case: bool,
}

#[derive(Debug, Default)]
pub struct Node {
    pub fields: Vec<usize>,
    keys: FxHashMap<Vec<u8>, usize>,
    elements: FxHashMap<usize, usize>,
    /// If it must be an array: how many elements it needs, and the field that needs the last.
    pub least_len: Option<(usize, usize)>,
}

impl Paths {
    /// One path for each field.
    pub fn new(paths: &[Vec<Step>], folds_case: bool) -> Self {
        let mut tree = Self { nodes: vec![Node::default()], folds_case };
        for (field, path) in paths.iter().enumerate() {
            let node = path.iter().fold(0, |node, step| tree.add(node, step, field));
            tree.nodes[node].fields.push(field);
        }
        tree
    }

    fn add(&mut self, parent: usize, step: &Step, field: usize) -> usize {
        let (new, parent) = (self.nodes.len(), &mut self.nodes[parent]);
        let node = *match step {
            Step::Key(name) if self.folds_case => {
                parent.keys.entry(name.to_uppercase().into()).or_insert(new)
            }
            Step::Key(name) => parent.keys.entry(name.clone().into()).or_insert(new),
            &Step::Element(index) => {
                parent.least_len = parent.least_len.max(Some((index.saturating_add(1), field)));
                parent.elements.entry(index).or_insert(new)
            }
        };
        self.nodes.resize_with(new.max(node + 1), Node::default);
        node
    }

    pub fn node(&self, node: usize) -> &Node {
        &self.nodes[node]
    }

    pub fn key(&self, parent: usize, name: &[u8]) -> Option<usize> {
        let keys = &self.nodes[parent].keys;
        if self.folds_case && !keys.is_empty() {
            keys.get(String::from_utf8_lossy(name).to_uppercase().as_bytes())
        } else {
            keys.get(name)
        }
        .copied()
    }

    pub fn element(&self, parent: usize, index: usize) -> Option<usize> {
        self.nodes[parent].elements.get(&index).copied()
    }

    /// Whether some value fills several fields.
    pub fn has_repeats(&self) -> bool {
        self.nodes.iter().any(|node| node.fields.len() > 1)
    }
}

/// What one document holds of the wanted values. Of two for one field, the later counts.
#[derive(Debug, Default)]
pub struct Found {
    pub values: Vec<Option<Token>>,
    /// How many keys or elements the document itself has.
    pub members: usize,
    /// A field whose path leads to an element that is not there.
    pub missing_element: Option<usize>,
    /// The document's own keys that lead to no value, with their quotes.
    pub strays: Vec<std::ops::Range<usize>>,
    /// Each field that had another value earlier in the document, with the span of the first such value.
    pub overwritten: Vec<(usize, std::ops::Range<usize>)>,
    open: Vec<Container>,
    /// The node of the latest key.
    keyed: Option<usize>,
}

#[derive(Debug)]
struct Container {
    node: Option<usize>,
    is_array: bool,
    members: usize,
}

impl Found {
    pub fn clear(&mut self, fields: usize) {
        self.values.clear();
        self.values.resize(fields, None);
        self.open.clear();
        self.strays.clear();
        self.overwritten.clear();
        (self.members, self.missing_element) = (0, None);
    }

    #[inline]
    pub fn visit(&mut self, paths: &Paths, bytes: &[u8], token: Token) {
        let (node, members) = match (token.kind, self.open.last_mut()) {
            (TokenKind::Key, parent) => {
                self.keyed =
                    parent.and_then(|parent| paths.key(parent.node?, &unescape(&bytes[token.span.clone()])));
                if self.keyed.is_none() && self.open.len() == 1 && self.strays.len() < MOST_STRAYS {
                    self.strays.push(token.span);
                }
                return;
            }
            (TokenKind::Object | TokenKind::Array, _) => {
                self.open.pop().map_or((None, 0), |closed| (closed.node, closed.members))
            }
            (_, None) => (Some(0), 0),
            (_, Some(parent)) => {
                parent.members += 1;
                let element = || paths.element(parent.node?, parent.members - 1);
                (if parent.is_array { element() } else { self.keyed }, 0)
            }
        };
        if token.kind == TokenKind::Open {
            return self.open.push(Container { node, is_array: bytes[token.span.start] == b'[', members });
        }
        let Some(node) = node.map(|node| paths.node(node)) else { return };
        self.members = members;
        if let Some((len, field)) = node.least_len
            && token.kind != TokenKind::Null
            && (token.kind != TokenKind::Array || members < len)
        {
            self.missing_element.get_or_insert(field);
        }
        for &field in &node.fields {
            if let Some(earlier) = self.values[field].replace(token.clone())
                && earlier.kind != TokenKind::Null
                && bytes[earlier.span.clone()] != bytes[token.span.clone()]
                && self.overwritten.iter().all(|(known, _)| *known != field)
            {
                self.overwritten.push((field, earlier.span));
            }
        }
    }
}
