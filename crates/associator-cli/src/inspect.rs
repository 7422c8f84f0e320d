//! `associator inspect`: puts a set's analysis into words.

use associator::analysis::{Inspection, Separability};
use associator::wording::{count, list, significant};
use associator::{InspectedSet, Result};

use crate::arguments::InspectArguments;
use crate::terminal::{print, table};

/// Similarities are tabulated for up to this many pairs.
const TABULATED: usize = 18;
/// The most overlaps and conflicts named.
const NAMED: usize = 5;

pub fn inspect(arguments: &InspectArguments) -> Result<()> {
    for (index, set) in
        InspectedSet::load(&arguments.patterns, [arguments.inputs, arguments.outputs])?.iter().enumerate()
    {
        let (plain, biased) = (set.problem(false), set.problem(true));
        let report = Report { set, plain: Inspection(&plain), biased: Inspection(&biased) };
        print(&format!(
            "{}{}{}{}",
            if index > 0 { "\n" } else { "" },
            report.heading(),
            report.similarities(),
            report.findings()
        ))?;
    }
    Ok(())
}

struct Report<'a> {
    set: &'a InspectedSet,
    plain: Inspection<'a>,
    biased: Inspection<'a>,
}

impl Report<'_> {
    /// Lists the names of `pairs`, as in `a, b and c`.
    fn names(&self, pairs: &[usize]) -> String {
        match pairs {
            [most @ .., last] if (1..20).contains(&most.len()) => format!(
                "{} and {}",
                list(most.iter().map(|&pair| self.set.set.name(pair))),
                self.set.set.name(*last)
            ),
            _ => list(pairs.iter().map(|&pair| self.set.set.name(pair))),
        }
    }

    fn heading(&self) -> String {
        let InspectedSet { name, set, .. } = self.set;
        let whose = if set.is_shared() { "" } else { ", as replica 0 draws them" };
        let wired = "\nSome connections are absent or fixed, so each unit's rank and verdict rest on the inputs that it learns from.";
        let wired = if self.set.is_masked() { wired } else { "" };
        format!(
            "{name}: {} of {} and {}{whose}{wired}\n\n",
            count(set.count() as u64, "pair"),
            count(set.inputs() as u64, "input"),
            count(set.outputs() as u64, "output")
        )
    }

    fn similarities(&self) -> String {
        let (set, mut text) = (&self.set.set, String::new());
        for (side, title) in
            ["input", "target"].into_iter().enumerate().filter(|_| (2..=TABULATED).contains(&set.count()))
        {
            let line = |first| {
                let values = (0..=first)
                    .map(move |second| format!("{:.2}", self.plain.similarity(first, second)[side] + 0.0));
                std::iter::once(set.name(first)).chain(values).collect()
            };
            let header =
                std::iter::once(String::new()).chain((0..set.count()).map(|pair| set.name(pair))).collect();
            let rows: Vec<Vec<String>> = std::iter::once(header).chain((0..set.count()).map(line)).collect();
            text += &format!("{title} similarities (normalised dot products)\n{}\n", table(&rows, 1));
        }
        text
    }

    fn findings(&self) -> String {
        let fit = self.plain.least_squares();
        let biased_fit = self.biased.least_squares();
        let pairs = self.set.set.count();
        let (overlaps, largest) = self.plain.overlaps(NAMED);
        let largest = largest.iter().map(|&(first, second, cosine)| {
            format!("{} ({})", self.names(&[first, second]), significant(cosine, 2))
        });
        let with_bias = |plain: f64, biased: f64| {
            format!("{}; with a bias, {}", significant(plain, 6), significant(biased, 6))
        };
        let facts = [
            (
                "orthogonal inputs",
                match overlaps {
                    0 => "yes".into(),
                    _ => format!(
                        "no; the largest of {} (cosines): {}",
                        count(overlaps, "overlap"),
                        list(largest)
                    ),
                },
            ),
            (
                "rank",
                format!(
                    "{} of {pairs}: the inputs are linearly {}dependent",
                    significant(fit.rank, 9),
                    if fit.rank == pairs as f64 { "in" } else { "" }
                ),
            ),
            (
                if self.set.weight_range().is_some() {
                    "least-squares tss without bounds"
                } else {
                    "least-squares tss"
                },
                with_bias(fit.tss, biased_fit.tss),
            ),
            (
                "stable lrate",
                format!("below {}", with_bias(self.plain.0.stable_lrate(), self.biased.0.stable_lrate())),
            ),
        ];
        let verdicts = match self.set.weight_range() {
            None => vec![
                ("Hebb rule", self.hebb(overlaps)),
                ("Delta rule, linear units", self.linear(fit.tss, biased_fit.tss)),
                ("Delta rule, threshold units", self.threshold()),
            ],
            Some([0.0, f64::INFINITY]) => {
                vec![("Delta rule, threshold units without negative weights", self.threshold())]
            }
            Some(_) => vec![("No verdicts", vec!["they cannot allow for this `weight_range`.".into()])],
        };
        let verdicts: String =
            verdicts.iter().map(|(rule, lines)| format!("\n{rule}: {}\n", lines.join("\n  "))).collect();
        table(&facts.map(|(name, value)| vec![name.into(), value]), 2) + &verdicts
    }

    fn hebb(&self, overlaps: u64) -> Vec<String> {
        let recall = self.plain.hebbian_recall(self.set.cut);
        let lrate = significant(recall.lrate, 6);
        if recall.tss == 0.0 {
            return vec![format!("learns the set exactly, in one epoch at lrate = {lrate}.")];
        }
        let cause =
            if overlaps > 0 { "overlapping inputs cause cross-talk" } else { "the inputs differ in length" };
        let signs = match &recall.wrong_signs[..] {
            [] => "Threshold units on the same weights would still get every pair right.".into(),
            wrong => {
                format!("Threshold units on the same weights would get these wrong: {}.", self.names(wrong))
            }
        };
        vec![
            format!("cannot learn the set exactly; {cause}."),
            format!("The least tss after one epoch is {}, at lrate = {lrate}.", significant(recall.tss, 6)),
            signs,
        ]
    }

    fn linear(&self, floor: f64, biased_floor: f64) -> Vec<String> {
        if floor == 0.0 {
            return vec!["learns the set exactly, at any stable rate.".into()];
        }
        let verdict = format!(
            "cannot learn the set{}; tss stays at {} or more.",
            if biased_floor == 0.0 { " without a bias" } else { ", even with a bias" },
            significant(if biased_floor == 0.0 { floor } else { biased_floor }, 6)
        );
        let conflicts = if biased_floor == 0.0 { &self.plain } else { &self.biased }.linear_conflicts();
        let explain = |pairs: &Vec<usize>| match pairs.len() {
            1 => format!("{} has no input, but a target.", self.names(pairs)),
            2 if self.are_twins(pairs) => {
                format!("{} conflict: they have the same input and different targets.", self.names(pairs))
            }
            _ => format!(
                "{} conflict: one input is a weighted sum of the others, but its target is not the same sum of theirs.",
                self.names(pairs)
            ),
        };
        std::iter::once(verdict).chain(at_most(conflicts.iter().map(explain).collect())).collect()
    }

    fn are_twins(&self, pairs: &[usize]) -> bool {
        matches!(pairs, &[first, second] if self.plain.0.pairs.pair(first).0 == self.plain.0.pairs.pair(second).0)
    }

    fn threshold(&self) -> Vec<String> {
        let all_learn = |units: &[Separability]| units.iter().all(|unit| *unit == Separability::Separable);
        let on = format!("taking targets above {} as on", self.set.cut);
        let plain = self.plain.separability(self.set.cut);
        if all_learn(&plain) {
            return vec![format!("learns the set, {on}.")];
        }
        let biased = self.biased.separability(self.set.cut);
        let (units, unless) =
            if all_learn(&biased) { (plain, " without a bias") } else { (biased, ", even with a bias") };

        // Output units that fail for the same reason share a line.
        let mut faults: Vec<(&Separability, Vec<usize>)> = Vec::new();
        for (unit, answer) in
            units.iter().enumerate().filter(|(_, answer)| **answer != Separability::Separable)
        {
            match faults.iter_mut().find(|(other, _)| *other == answer) {
                Some((_, sharing)) => sharing.push(unit),
                None => faults.push((answer, vec![unit])),
            }
        }
        let explain = |(answer, units): &(&Separability, Vec<usize>)| {
            let reason = match answer {
                Separability::Inseparable(pairs) if self.are_twins(pairs) => {
                    format!("{} conflict: they have the same input", self.names(pairs))
                }
                Separability::Inseparable(pairs) => format!(
                    "no weights get {} right{}",
                    self.names(pairs),
                    if pairs.len() > 1 { " together" } else { "" }
                ),
                _ => "too close to call in double precision".into(),
            };
            format!("Output{} {}: {reason}.", if units.len() > 1 { "s" } else { "" }, list(units))
        };
        let is_proved = faults.iter().any(|(answer, _)| **answer != Separability::Undecided);
        let verdict =
            format!("{} learn the set{unless}, {on}.", if is_proved { "cannot" } else { "may not" });
        std::iter::once(verdict).chain(at_most(faults.iter().map(explain).collect())).collect()
    }
}

fn at_most(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > NAMED {
        let rest = lines.split_off(NAMED).len();
        lines.push(format!("And {rest} more."));
    }
    lines
}
