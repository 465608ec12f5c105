//! Step 2: removing the separators that stand inside quotes.

use fearless_simd::prelude::*;

use super::Planes;
use super::plane::{Plane, Words};
use crate::scan::matrix::Seen;
use crate::scan::parity::{prefix_xor, spread_top_bit};
use crate::scan::syntax::{Quoting, Syntax};

/// Clears the quoted bits of the separator planes, and marks as odd what the exact reader must see.
/// Says whether some quote is data.
#[inline(always)]
pub fn resolve<S: Simd>(simd: S, syntax: &Syntax, bytes: &[u8], planes: &mut Planes, seen: Seen) -> bool {
    let Planes { separators, row_ends, field_ends, quotes, odd, scratch: [inside, _], .. } = planes;
    if syntax.quoted_escape.is_some() && (seen.escape || syntax.quoted_escape != syntax.bare_escape) {
        // Outside quotes this escape has no power, but a quote after it opens nothing either.
        let escaped = &mut *inside;
        escaped.mark(simd, bytes, syntax.quoted_escape.as_slice());
        escaped.escapes_to_escaped();
        quotes.remove(escaped.bits());
    }
    inside.set(quotes.bits().map(prefix_xor));
    carry_parity(inside);
    let has_strays = has_stray_quotes(separators, quotes, inside);
    if has_strays {
        drop_stray_quotes(syntax, separators, quotes, inside, odd);
    }
    if syntax.quoting == Quoting::Outer {
        // Two quotes side by side are not one literal quote here.
        odd.add(quotes.bits().and(quotes.later(1)).and(inside.bits()));
    }
    if !syntax.quotes_span_lines() {
        odd.add(row_ends.bits().and(inside.bits()));
    }
    separators.remove(inside.bits());
    row_ends.remove(inside.bits());
    field_ends.remove(inside.bits());

    // A closing quote must be followed by a separator, or by the quote that doubles it.
    let after_closing = quotes.later(1).without(inside.later(1));
    odd.add(after_closing.without(field_ends.bits().or(quotes.bits())));
    has_strays
}

/// An opening quote follows a separator, or the closing quote that it doubles.
#[inline(always)]
fn has_stray_quotes(separators: &Plane, quotes: &Plane, inside: &Plane) -> bool {
    let mut strays = quotes.bits().and(inside.bits()).without(separators.later(1).or(quotes.later(1)));
    // Nothing precedes the window's first byte, but a record starts there.
    strays.next().is_some_and(|first| first > 1) || strays.has_any()
}

/// Whether any quote doubles the one before it. An empty field's two do not count.
#[inline(always)]
pub fn has_inner_quotes(planes: &Planes) -> bool {
    let Planes { quotes, field_ends, .. } = planes;
    quotes.later(1).and(quotes.later(2)).without(field_ends.bits()).has_any()
}

/// Whether every field ends in a quote that closes it, if it is in no odd record.
#[inline(always)]
pub fn are_all_quoted(planes: &Planes) -> bool {
    !planes.field_ends.bits().without(planes.quotes.later(1)).has_any()
}

/// Takes enclosing quotes off the lengths that `field_ends` implies.
#[inline(always)]
pub fn shorten_quoted_fields(planes: &mut Planes) {
    let Planes { field_ends, quotes, scratch: [quoted_ends, _], .. } = planes;
    quoted_ends.set(quotes.later(1).and(field_ends.bits()));
    field_ends.remove(quoted_ends.bits());
    field_ends.add(quoted_ends.earlier(2));
}

/// Makes the parity of each word run on from the words before it.
#[inline(always)]
fn carry_parity(parities: &mut Plane) {
    let mut carried = 0;
    for word in parities.as_mut_slice() {
        let ends_inside = spread_top_bit(*word);
        *word ^= carried;
        carried ^= ends_inside;
    }
}

/// A quote that would open anywhere but at a field's start is data, as in `5" nail`. It is dropped
/// on the spot, so that it slows only its own block.
#[inline(always)]
fn drop_stray_quotes(
    syntax: &Syntax,
    separators: &Plane,
    quotes: &mut Plane,
    parities: &mut Plane,
    odd: &mut Plane,
) {
    let (mut flipped, mut carried_may_open) = (0, 1);
    let words =
        separators.bits().zip(quotes.as_mut_slice()).zip(parities.as_mut_slice()).zip(odd.as_mut_slice());
    for (((separators, quotes), parity), odd) in words {
        let mut inside = *parity ^ flipped;
        loop {
            let precedes_opening = separators | *quotes & !inside;
            let strays = *quotes & inside & !(precedes_opening << 1 | carried_may_open);
            if strays == 0 {
                carried_may_open = precedes_opening >> 63;
                break;
            }
            let first = strays.isolate_lowest_one();
            *quotes ^= first;
            // By two's complement, this is the bit and all above it.
            inside ^= first.wrapping_neg();
            if syntax.trim || syntax.quoting == Quoting::Strict {
                // After blanks it does open a field, and elsewhere it may be an error.
                *odd |= first;
            }
        }
        flipped = spread_top_bit(*parity ^ inside);
        *parity = inside;
    }
}
