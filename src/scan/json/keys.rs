//! Finding a repeated key, in time linear in the size of the object.

use std::collections::HashSet;
use std::ops::Range;

use super::unescape;

/// Up to this many keys of an object are compared one by one, which needs no allocation.
const FEW: usize = 32;

/// The keys of every object that is open.
#[derive(Debug, Default)]
pub struct Keys {
    spans: Vec<Range<usize>>,
    objects: Vec<Object>,
}

#[derive(Debug)]
struct Object {
    first_span: usize,
    /// The decoded keys, once there are many, or one needs decoding to be compared.
    decoded: Option<HashSet<Vec<u8>>>,
}

impl Keys {
    pub fn clear(&mut self) {
        self.spans.clear();
        self.objects.clear();
    }

    pub fn open(&mut self) {
        self.objects.push(Object { first_span: self.spans.len(), decoded: None });
    }

    pub fn close(&mut self) {
        if let Some(object) = self.objects.pop() {
            self.spans.truncate(object.first_span);
        }
    }

    /// Adds a key to the innermost object, and says whether it is new there. A `plain` key is in
    /// double quotes and has no escape.
    #[inline]
    pub fn insert(&mut self, bytes: &[u8], span: Range<usize>, plain: bool) -> bool {
        let Some(object) = self.objects.last_mut() else { return true };
        let (key, earlier) = (&bytes[span.clone()], &self.spans[object.first_span..]);
        if plain && object.decoded.is_none() && earlier.len() < FEW {
            let is_new = earlier.iter().all(|other| other.len() != key.len() || &bytes[other.clone()] != key);
            self.spans.push(span);
            return is_new;
        }
        let decode = |key| unescape(key).into_owned();
        let all = || earlier.iter().map(|other| decode(&bytes[other.clone()])).collect();
        object.decoded.get_or_insert_with(all).insert(decode(key))
    }
}
