//! One cause under examination. Each explanation takes the samples that it fits.

use super::trial::{Lab, Tried};
use super::words::Tip;
use super::{records, values};
use crate::Cause;
use crate::dialect::Tweak;
use crate::engine::evidence::{Evidence, Exhibit, Sample};
use crate::engine::plan::Column;

/// Advice with more parts would be a list of guesses.
const MOST_TIPS: usize = 3;

pub struct Case<'a> {
    pub lab: &'a Lab<'a>,
    pub evidence: &'a Evidence,
    pub exhibit: &'a Exhibit,
    pub cause: &'a Cause,
    unexplained: Vec<&'a Sample>,
    tips: Vec<(usize, Tip)>,
}

impl<'a> Case<'a> {
    pub fn new(lab: &'a Lab, evidence: &'a Evidence, exhibit: &'a Exhibit, cause: &'a Cause) -> Self {
        Self {
            lab,
            evidence,
            exhibit,
            cause,
            unexplained: exhibit.samples.iter().collect(),
            tips: Vec::new(),
        }
    }

    pub fn explain(mut self) -> Option<Tip> {
        records::explain(&mut self);
        values::explain(&mut self);
        self.tips.first()?;
        let (all, summary) = (self.exhibit.samples.len(), &self.cause.summary);
        self.suspect_data(|_| true, summary, "");
        self.tips.sort_by_key(|(samples, tip)| (tip.reason == *summary, all - samples));
        self.tips.truncate(MOST_TIPS);
        if let [(samples, tip)] = &self.tips[..]
            && *samples == all
        {
            return Some(tip.clone());
        }
        let whole = if self.cause.count > all as u64 { format!("the first {all}") } else { all.to_string() };
        let part = |(samples, tip): &(usize, Tip)| format!("{samples} of {whole}: {}", tip.text());
        let reason = self.tips.iter().map(|(_, tip)| &*tip.reason).collect::<Vec<_>>().join(" ");
        let text = self.tips.iter().map(part).collect::<Vec<_>>().join("\n");
        Some(Tip { whole_text: Some(text), ..Tip::new(reason, "") })
    }

    /// If `tip` has something to say of the samples that pass `test`, they are explained.
    pub fn suspect(
        &mut self,
        test: impl Fn(&Sample) -> bool,
        tip: impl FnOnce(&Self, &[&'a Sample]) -> Option<Tip>,
    ) {
        let (fitting, others): (Vec<_>, Vec<_>) = self.unexplained.iter().partition(|sample| test(sample));
        if !fitting.is_empty()
            && let Some(tip) = tip(self, &fitting)
        {
            self.tips.push((fitting.len(), tip));
            self.unexplained = others;
        }
    }

    /// The same where the explanation stands only if these options rescue a row.
    pub fn suspect_option(&mut self, test: impl Fn(&Sample) -> bool, reason: &str, tweaks: &[Tweak]) {
        self.suspect(test, |case, samples| Some(Tip::new(reason, case.attempt(samples, tweaks)?.text)));
    }

    /// The same where only the file can be mended.
    pub fn suspect_data(&mut self, test: impl Fn(&Sample) -> bool, reason: &str, fix: &str) {
        self.suspect(test, |_, _| Some(Tip::new(reason, fix)));
    }

    pub fn attempt(&self, samples: &[&Sample], tweaks: &[Tweak]) -> Option<Tried> {
        self.lab.try_options(self.exhibit, samples, tweaks)
    }

    /// The words of a fix by these options, or else `otherwise`.
    pub fn fix_or(&self, samples: &[&Sample], tweaks: &[Tweak], otherwise: &str) -> String {
        self.attempt(samples, tweaks).map_or(otherwise.into(), |tried| tried.text)
    }

    pub fn column(&self) -> Option<&'a Column> {
        self.exhibit.layout.fields().column_at_fault(self.exhibit.samples.first()?.fault.cause)
    }
}
