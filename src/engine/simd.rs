//! The choice of instruction set.

use std::str::FromStr;

use fearless_simd::Level;

use crate::Error;

/// Which instructions a check uses. The result is the same for all.
///
/// Parse one from `scalar`, `sse2`, `sse4.2`, `avx2`, `avx512` or `neon`. The default is the best
/// that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct Simd(pub(crate) Option<Level>);

impl Simd {
    /// None: every record goes through the exact reader.
    pub const SCALAR: Self = Self(None);

    /// Every level that this processor has, by name, from the lowest.
    pub fn available() -> Vec<(&'static str, Self)> {
        let best = Level::new();
        let levels: &[(_, Option<Level>)] = &[
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("sse2", best.as_sse2().map(Level::Sse2)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx2", best.as_avx2().map(Level::Avx2)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx512", best.as_avx512().map(Level::Avx512)),
            #[cfg(target_arch = "aarch64")]
            ("neon", best.as_neon().map(Level::Neon)),
        ];
        let present =
            levels.iter().filter(|(_, level)| level.is_some()).map(|&(name, level)| (name, Self(level)));
        [("scalar", Self::SCALAR)].into_iter().chain(present).collect()
    }
}

impl Default for Simd {
    fn default() -> Self {
        Self(Some(Level::new()))
    }
}

impl FromStr for Simd {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let available = Self::available();
        available
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
            .map(|&(_, simd)| simd)
            .ok_or_else(|| {
                let names: Vec<_> = available.iter().map(|&(name, _)| name).collect();
                Error::Usage(format!(
                    "no SIMD level '{name}' on this processor, which has: {}",
                    names.join(", ")
                ))
            })
    }
}
