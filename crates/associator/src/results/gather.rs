//! Reads chosen indices of a dataset, in little more memory than they take.

use rust_hdf5::{H5Dataset, H5Type, Result};

/// The largest slice, in values, that is read whole in order to pick some values out of it.
const LARGEST_BOX: f64 = (1 << 20) as f64;

/// The values at every combination of the `chosen` indices, in row-major order.
pub(crate) fn gather<T: H5Type + Copy>(dataset: &H5Dataset, chosen: &[&[u64]]) -> Result<Vec<T>> {
    if chosen.is_empty() {
        return dataset.read_raw();
    }
    let bounds = chosen.iter().map(|indices| {
        indices.iter().min().zip(indices.iter().max()).map(|(&low, &high)| (low, high - low + 1))
    });
    let Some((starts, counts)) = bounds.collect::<Option<(Vec<u64>, Vec<u64>)>>() else {
        return Ok(Vec::new());
    };
    if chosen.iter().all(|indices| indices.is_sorted_by(|&index, &next| index + 1 == next)) {
        return dataset.read_slice(&starts, &counts);
    }
    if counts.iter().map(|&count| count as f64).product::<f64>() > LARGEST_BOX {
        let axis =
            chosen.iter().position(|indices| indices.len() > 1).expect("a single value is a whole box");
        let (first, second) = chosen[axis].split_at(chosen[axis].len() / 2);
        let half = |half| gather::<T>(dataset, &[&chosen[..axis], &[half], &chosen[axis + 1..]].concat());
        let mut values = half(first)?;
        values.extend(half(second)?);
        return Ok(values);
    }
    let (values, mut places) = (dataset.read_slice::<T>(&starts, &counts)?, vec![0]);
    for ((indices, start), count) in chosen.iter().zip(starts).zip(counts) {
        places = places
            .iter()
            .flat_map(|place| indices.iter().map(move |index| place * count + index - start))
            .collect();
    }
    Ok(places.into_iter().map(|place| values[place as usize]).collect())
}
