//! Where the values of a window of records lie: what an index makes, and the screens read.

/// Bytes for each step of every SIMD loop.
pub const BLOCK: usize = 64;
/// The longest window. Offsets into it fit 16 bits.
pub const MAX_WINDOW: usize = (1 << 16) - 2 * BLOCK;
/// Bytes that must be readable past a window, so that no load needs a special case at the end.
pub const PADDING: usize = BLOCK;

/// One 16-bit entry for each slot, with room to overrun. Any `u16` indexes it unchecked.
pub type PerSlot = [u16; (1 << 16) + 2 * BLOCK];

/// A zeroed array that is never on the stack, and costs nothing until it is touched.
pub fn zeroed<T: Copy + Default, const N: usize>() -> Box<[T; N]> {
    vec![T::default(); N].try_into().unwrap_or_else(|_| unreachable!("the vector has N elements"))
}

/// What a window holds, beyond plain ASCII fields. Steps that it does not call for are skipped.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seen {
    pub quote: bool,
    /// A quote that is data: inside a bare field, or a double one in a syntax that has no quotes.
    pub loose_quote: bool,
    /// Two quotes side by side in a field. Known only where lengths are exact.
    pub inner_quote: bool,
    pub escape: bool,
    pub carriage_return: bool,
    pub non_ascii: bool,
}

/// A slot for each field of each row, row by row.
pub struct Matrix {
    pub starts: Box<PerSlot>,
    /// See [`Matrix::ends`]. It is in use only if `has_own_ends`.
    pub own_ends: Box<PerSlot>,
    pub has_own_ends: bool,
    pub rows: usize,
    pub seen: Seen,
}

impl Matrix {
    pub fn new() -> Self {
        Self { starts: zeroed(), own_ends: zeroed(), has_own_ends: false, rows: 0, seen: Seen::default() }
    }

    /// For each slot, its start plus its length plus one, if lengths were asked for.
    pub fn ends(&self) -> &[u16] {
        if self.has_own_ends { &self.own_ends[..] } else { &self.starts[1..] }
    }
}

/// What must be known of the fields' lengths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lengths {
    None,
    /// Enclosing quotes, and all but one byte of the separator, may be counted in. This is free.
    Rough,
    /// Enclosing quotes are counted in.
    Raw,
    Exact,
}

/// The places of the set bits.
#[inline(always)]
pub fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        place
    })
}
