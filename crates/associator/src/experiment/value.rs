//! Checks one TOML value against what a setting allows, and writes it back.

use std::fmt::Display;

use associator_core::analysis::Property;
use associator_core::model::Measure;
use associator_core::model::{Activation, NoiseKind, Order, Precision, Rule, Solver, Update};
use associator_core::patterns::{Center, Coding, TeacherKind};
use associator_core::records::{Cadence, Detail};
use strum::VariantArray;
use toml::Value;

use super::handbook;
use crate::error::{bad_input, refuse};
use crate::limits;
use crate::wording::{excerpt, grouped, list, suggestion};
use crate::{Error, Result};

/// A value as messages quote it.
pub(super) fn quoted(value: &Value) -> String {
    excerpt(&value.to_string())
}

fn wrong(value: &Value, allowed: impl Display) -> Error {
    bad_input!("must be {allowed}, not {}", quoted(value))
}

pub(crate) fn as_number(value: &Value) -> Option<f64> {
    value.as_float().or(value.as_integer().map(|integer| integer as f64))
}

fn number(value: &Value, low: f64, high: f64, allowed: &str) -> Result<f64> {
    as_number(value).filter(|number| (low..=high).contains(number)).ok_or_else(|| wrong(value, allowed))
}

pub(super) fn finite(value: &Value) -> Result<f64> {
    number(value, f64::MIN, f64::MAX, "a finite number")
}

pub(super) fn size(value: &Value) -> Result<f64> {
    number(value, 0.0, 1e30, "0 or more (at most 1e30)")
}

pub(super) fn positive(value: &Value) -> Result<f64> {
    number(value, 1e-30, 1e30, "greater than 0 (from 1e-30 to 1e30)")
}

pub(super) fn chance(value: &Value) -> Result<f64> {
    number(value, 0.0, 1.0, "from 0 to 1")
}

/// `1e3` and `2.0` are whole numbers too.
pub(super) fn integer<const LOW: u64, const HIGH: u64>(value: &Value) -> Result<u64> {
    let allowed = || wrong(value, format_args!("a whole number from {LOW} to {}", grouped(HIGH)));
    let number = as_number(value)
        .filter(|number| number.fract() == 0.0 && (LOW as f64..=HIGH as f64).contains(number));
    number.map(|number| number as u64).ok_or_else(allowed)
}

pub(super) fn units(value: &Value) -> Result<usize> {
    Ok(integer::<1, { limits::UNITS }>(value)? as usize)
}

pub(super) fn pairs(value: &Value) -> Result<usize> {
    Ok(integer::<1, { limits::TRIALS_IN_EPOCH }>(value)? as usize)
}

pub(super) fn switch(value: &Value) -> Result<bool> {
    value.as_bool().ok_or_else(|| wrong(value, "true or false"))
}

pub(super) fn text(value: &Value) -> Result<String> {
    value.as_str().map(String::from).ok_or_else(|| wrong(value, "text in quotes"))
}

/// A name such as `147` needs no quotes.
pub(super) fn name(value: &Value) -> Result<String> {
    value.as_integer().map_or_else(|| text(value), |number| Ok(number.to_string()))
}

/// A list of `item`s. One alone is a list of one.
fn several<T>(value: &Value, item: impl Fn(&Value) -> Result<T>) -> Result<Vec<T>> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(item).collect()
}

pub(super) fn names(value: &Value) -> Result<Vec<String>> {
    several(value, name)
}

/// One of an enum's words, in any case.
pub(crate) fn word<T: VariantArray + Display + Copy>(value: &Value) -> Result<T> {
    word_among(value, T::VARIANTS)
}

fn word_among<T: Display + Copy>(value: &Value, choices: &[T]) -> Result<T> {
    if let Some(&word) = choices
        .iter()
        .find(|word| value.as_str().is_some_and(|given| word.to_string().eq_ignore_ascii_case(given.trim())))
    {
        return Ok(word);
    }
    let words: Vec<String> = choices.iter().map(T::to_string).collect();
    let refusal = wrong(value, format_args!("one of {}", list(&words)));
    let Some(given) = value.as_str() else { return Err(refusal) };
    let hint = match handbook::our_word(given) {
        Some(ours) if words.iter().any(|word| word == ours) => format!("did you mean `{ours}`?"),
        _ => suggestion(given, words.iter().map(String::as_str)),
    };
    if hint.ends_with('?') { refuse!("{refusal}; {hint}") } else { Err(refusal) }
}

/// Several of an enum's words, each kept once.
pub(super) fn words<T: VariantArray + Display + Copy + PartialEq>(value: &Value) -> Result<Vec<T>> {
    let mut distinct = Vec::new();
    for word in several(value, word)? {
        if !distinct.contains(&word) {
            distinct.push(word);
        }
    }
    Ok(distinct)
}

fn is_word(value: &Value, word: &str) -> bool {
    value.as_str().is_some_and(|given| given.eq_ignore_ascii_case(word))
}

/// A phase's rule, of either kind.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub(crate) enum RuleChoice {
    #[strum(to_string = "{0}")]
    ByTrials(Rule),
    #[strum(to_string = "{0}")]
    AtOnce(Solver),
}

pub(super) fn rule(value: &Value) -> Result<RuleChoice> {
    let (rules, solvers) = (Rule::VARIANTS.iter().copied(), Solver::VARIANTS.iter().copied());
    word_among(value, &Vec::from_iter(rules.map(RuleChoice::ByTrials).chain(solvers.map(RuleChoice::AtOnce))))
}

/// A test's activation.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub(crate) enum TestActivation {
    #[strum(to_string = "{0}")]
    OfEachUnit(Activation),
    #[strum(to_string = "winners")]
    Winners,
}

pub(super) fn test_activation(value: &Value) -> Result<TestActivation> {
    let functions = Activation::VARIANTS.iter().copied().map(TestActivation::OfEachUnit);
    word_among(value, &Vec::from_iter(functions.chain([TestActivation::Winners])))
}

/// A precision that was asked for, or `None` for the fastest that is safe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PrecisionChoice(pub Option<Precision>);

pub(super) fn precision(value: &Value) -> Result<PrecisionChoice> {
    if is_word(value, "auto") {
        return Ok(PrecisionChoice(None));
    }
    word(value).map(Some).map(PrecisionChoice).map_err(|_| wrong(value, "one of auto, f32, f64"))
}

/// A seed. TOML's integers stop at 2^63 - 1, so larger ones are text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Seed(pub u64);

pub(super) fn seed(value: &Value) -> Result<Seed> {
    let seed = match value {
        Value::Integer(number) => u64::try_from(*number).ok(),
        Value::String(digits) => digits.parse().ok(),
        _ => integer::<0, { 1 << 53 }>(value).ok(),
    };
    seed.map(Seed).ok_or_else(|| wrong(value, "a whole number from 0 to 2^64 - 1"))
}

/// A learning rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rate {
    Fixed(f64),
    OverInputs(f64),
}

pub(super) fn rate(value: &Value) -> Result<Rate> {
    let over_inputs = |text: &str| {
        let (factor, _) =
            text.split_once('/').filter(|(_, divisor)| divisor.trim().eq_ignore_ascii_case("n"))?;
        size(&Value::Float(factor.trim().parse().ok()?)).ok().map(Rate::OverInputs)
    };
    let rate = value.as_str().map_or_else(|| size(value).ok().map(Rate::Fixed), over_inputs);
    rate.ok_or_else(|| {
        wrong(value, "a finite number, 0 or more (at most 1e30), or \"K/n\" for K over the number of inputs")
    })
}

fn epoch_step(value: &Value) -> Result<u64> {
    integer::<1, { limits::EPOCHS }>(value)
}

pub(super) fn every(value: &Value) -> Result<Cadence> {
    if is_word(value, "log") {
        return Ok(Cadence::Log);
    }
    let cadence = match value {
        Value::Array(_) => several(value, integer::<0, { 1 << 53 }>).map(Cadence::Listed),
        _ => epoch_step(value).map(Cadence::Every),
    };
    cadence.map_err(|_| wrong(value, "a whole number of epochs, 1 or more, or \"log\", or a list of epochs"))
}

/// When weights are kept, if ever.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Snapshots(pub Option<Cadence>);

pub(super) fn snapshots(value: &Value) -> Result<Snapshots> {
    let named = [("none", None), ("final", Some(Cadence::Last)), ("phase", Some(Cadence::PhaseEnds))];
    let cadence = named.into_iter().find(|(word, _)| is_word(value, word)).map(|(_, cadence)| cadence);
    let cadence = cadence.or_else(|| Some(Some(Cadence::Multiples(epoch_step(value).ok()?))));
    cadence
        .map(Snapshots)
        .ok_or_else(|| wrong(value, "\"none\", \"final\", \"phase\" or a whole number of epochs, 1 or more"))
}

/// How many replicas keep their single results.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kept {
    All,
    First(u64),
}

pub(super) fn kept(value: &Value) -> Result<Kept> {
    if is_word(value, "all") {
        return Ok(Kept::All);
    }
    integer::<0, { limits::REPLICAS }>(value)
        .map(Kept::First)
        .map_err(|_| wrong(value, "\"all\" or a whole number, 0 or more"))
}

/// How often a pair is shown, compared with one that has no frequency.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Frequency(pub f64);

pub(super) fn frequencies(value: &Value) -> Result<Vec<(String, Frequency)>> {
    let table = value.as_table().ok_or_else(|| wrong(value, "a table such as { name = 3 }"))?;
    let allowed = format!("from 0 to {}", crate::wording::grouped(limits::TRIALS_IN_EPOCH));
    let entry = |(name, given): (&String, _)| {
        let frequency =
            number(given, 0.0, limits::TRIALS_IN_EPOCH as f64, &allowed).map_err(|error| error.at(name))?;
        Ok((name.clone(), Frequency(frequency)))
    };
    table.iter().map(entry).collect()
}

/// The values that `where` or `where_not` names for each column, as a table's cells spell them.
pub(super) fn wanted_values(value: &Value) -> Result<Vec<(String, Vec<String>)>> {
    let table =
        value.as_table().ok_or_else(|| wrong(value, "a table such as { band = [\"high\", \"low\"] }"))?;
    let cell =
        |value: &Value| if value.is_bool() || value.is_float() { Ok(value.to_string()) } else { name(value) };
    let entry = |(column, values): (&String, _)| {
        Ok((column.clone(), several(values, cell).map_err(|error| error.at(column))?))
    };
    table.iter().map(entry).collect()
}

/// A number of either sign.
pub(super) fn signed(value: &Value) -> Result<f64> {
    number(value, -1e30, 1e30, "a number from -1e30 to 1e30")
}

/// The bounds of the weights, as they were given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum WeightRange {
    /// From minus this to plus this.
    Within(f64),
    Between([f64; 2]),
}

impl WeightRange {
    /// The lowest and highest weight, unless neither is finite.
    pub fn bounds(self) -> Option<[f64; 2]> {
        let bounds = match self {
            Self::Within(size) => [-size, size],
            Self::Between(bounds) => bounds,
        };
        bounds.iter().any(|bound| bound.is_finite()).then_some(bounds)
    }
}

pub(super) fn weight_range(value: &Value) -> Result<WeightRange> {
    let bound = |value: &Value| as_number(value).filter(|bound| bound.is_infinite() || bound.abs() <= 1e30);
    let range = match value.as_array().map(Vec::as_slice) {
        Some([low, high]) => bound(low)
            .zip(bound(high))
            .filter(|(low, high)| low < high)
            .map(|(low, high)| WeightRange::Between([low, high])),
        _ => bound(value).filter(|&size| size > 0.0).map(WeightRange::Within),
    };
    range.ok_or_else(|| {
        wrong(value, "[low, high] with low below high, such as [0, inf], or a number L above 0 for [-L, L]")
    })
}

/// The factor of each input that is named.
pub(super) fn saliences(value: &Value) -> Result<Vec<(String, f64)>> {
    let table = value.as_table().ok_or_else(|| wrong(value, "a table such as { light = 0.4 }"))?;
    table
        .iter()
        .map(|(name, factor)| Ok((name.clone(), size(factor).map_err(|error| error.at(name))?)))
        .collect()
}

/// Pairs of a cue and an outcome.
pub(super) fn traces(value: &Value) -> Result<Vec<[String; 2]>> {
    let pair = |pair: &Value| match pair.as_array().map(Vec::as_slice) {
        Some([cue, outcome]) => Ok([name(cue)?, name(outcome)?]),
        _ => Err(wrong(value, "a list of cues with their outcomes, such as [[\"light\", \"food\"]]")),
    };
    several(value, pair)
}

/// A setting as an experiment file would give it; `None` if it is unset.
pub(super) trait Written {
    fn written(&self) -> Option<Value>;
}

macro_rules! written {
    ($($($kind:ty),+ => |$this:ident| $value:expr;)*) => {$($(
        impl Written for $kind {
            fn written(&self) -> Option<Value> {
                let $this = self;
                Some($value.into())
            }
        }
    )+)*};
}

written! {
    f64, bool, String => |value| value.to_owned();
    u64, usize => |number| *number as i64;
    Activation, Center, Coding, Detail, Measure, NoiseKind, Order, Precision, Property, RuleChoice, TeacherKind, TestActivation, Update, crate::formats::events::Duplicates, crate::formats::Layer, super::SetKind => |word| word.to_string();
    [String; 2] => |labels| labels.to_vec();
    Seed => |seed| i64::try_from(seed.0).map_or_else(|_| Value::from(seed.0.to_string()), Value::from);
    Rate => |rate| match *rate {
        Rate::Fixed(rate) => Value::from(rate),
        Rate::OverInputs(factor) => format!("{factor}/n").into(),
    };
    Cadence => |cadence| match *cadence {
        Cadence::Last => Value::from("final"),
        Cadence::PhaseEnds => "phase".into(),
        Cadence::Log => "log".into(),
        Cadence::Listed(ref epochs) => Vec::from_iter(epochs.iter().map(|&epoch| epoch as i64)).into(),
        Cadence::Every(step) | Cadence::Multiples(step) => (step as i64).into(),
    };
    PrecisionChoice => |choice| choice.0.written().unwrap_or_else(|| "auto".into());
    Snapshots => |snapshots| snapshots.0.written().unwrap_or_else(|| "none".into());
        WeightRange => |range| match *range {
        WeightRange::Within(size) => Value::from(size),
        WeightRange::Between(bounds) => bounds.to_vec().into(),
    };
    Vec<(String, f64)> => |entries| entries.iter().map(|(name, factor)| (name.clone(), Value::from(*factor))).collect::<toml::Table>();
    Kept => |kept| match *kept {
        Kept::All => Value::from("all"),
        Kept::First(count) => (count as i64).into(),
    };
    Vec<(String, Vec<String>)> => |entries| entries.iter().map(|(column, values)| (column.clone(), Value::from(values.clone()))).collect::<toml::Table>();
    Frequency => |frequency| if frequency.0.fract() == 0.0 { Value::from(frequency.0 as i64) } else { frequency.0.into() };
    Vec<(String, Frequency)> => |entries| entries.iter().filter_map(|(name, frequency)| Some((name.clone(), frequency.written()?))).collect::<toml::Table>();
}

impl<T: Written> Written for Option<T> {
    fn written(&self) -> Option<Value> {
        self.as_ref()?.written()
    }
}

impl<T: Written> Written for Vec<T> {
    fn written(&self) -> Option<Value> {
        Some(Value::Array(self.iter().filter_map(T::written).collect()))
    }
}
