//! The letter n-grams of words.

use unicode_segmentation::UnicodeSegmentation;

/// Cuts words into n-grams.
#[derive(Default)]
pub(super) struct Ngrams {
    /// The words, each between two `#`.
    text: String,
    /// Where each letter of the latest word begins in that, and where the last one ends.
    bounds: Vec<usize>,
    spans: Vec<[usize; 2]>,
}

impl Ngrams {
    /// The n-grams of this `length` in each of `words`. A word that is too short for one is its own single n-gram.
    pub fn of<'a>(
        &mut self,
        words: impl Iterator<Item = &'a str>,
        length: usize,
    ) -> impl Iterator<Item = &str> {
        self.text.clear();
        self.spans.clear();
        for word in words {
            let start = self.text.len();
            self.text.extend(["#", word, "#"]);
            self.bounds.clear();
            self.bounds.push(start);
            self.bounds.extend(word.grapheme_indices(true).map(|(place, _)| start + 1 + place));
            self.bounds.extend([self.text.len() - 1, self.text.len()]);
            let ngrams = self.bounds.windows(self.bounds.len().min(length + 1));
            self.spans.extend(ngrams.map(|bounds| [bounds[0], bounds[bounds.len() - 1]]));
        }
        self.spans.iter().map(|&[start, end]| &self.text[start..end])
    }
}
