//! Weight files: each receiver's range of senders in turn, and then a bias for every unit.

use super::{Net, Word, Words};
use crate::Result;
use crate::error::refuse;

/// The weights `[output][input]`, each row ending in its bias. Without a `net`, the file must list the whole
/// matrix of all units, or only the block from inputs to outputs.
pub(crate) fn parse(text: &str, inputs: usize, outputs: usize, net: Option<&Net>) -> Result<Vec<f64>> {
    let (units, found) = (inputs + outputs, Words::new(text).count());
    let (whole, block) = (units * units + units, inputs * outputs + units);
    let senders = |unit: usize| match net {
        Some(net) => net.senders[unit].clone(),
        None if found == whole => 0..units,
        None => 0..if unit < inputs { 0 } else { inputs },
    };
    let listed: usize = (0..units).map(|unit| senders(unit).len()).sum();
    if found != listed + units {
        Words::new(text).try_for_each(|word| word.number().map(drop))?;
        let wanted = if net.is_some() { (listed + units).to_string() } else { format!("{block} or {whole}") };
        refuse!(
            "holds {found} numbers, but a pa weight file for {inputs} inputs and {outputs} outputs has {wanted}; a matrix goes in a .csv or .npy file"
        );
    }
    let mut lines = Words::new(text).zip(Words::new(text).skip(1));
    if let Some((word, _)) = lines.find(|(word, next)| word.line == next.line) {
        return Err(
            word.fault("a pa weight file has one number on each line; a matrix goes in a .csv or .npy file")
        );
    }

    let weights =
        (0..units).flat_map(|receiver| senders(receiver).map(move |sender| (receiver, Some(sender))));
    let places = weights.chain((0..units).map(|receiver| (receiver, None)));
    let mut values = vec![0.0; outputs * (inputs + 1)];
    for (word, (receiver, sender)) in Words::new(text).zip(places) {
        let value = Word::number(word)?;
        match (receiver.checked_sub(inputs), sender) {
            (Some(_), Some(sender)) if sender >= inputs && value != 0.0 => {
                return Err(word.fault(format_args!(
                    "output unit {receiver} has a weight from output unit {sender}, but only inputs can send"
                )));
            }
            (Some(output), None) => values[output * (inputs + 1) + inputs] = value,
            (Some(output), Some(sender)) if sender < inputs => values[output * (inputs + 1) + sender] = value,
            // Weights and biases into an input unit are ignored, as they are in pa.
            _ => {}
        }
    }
    Ok(values)
}
