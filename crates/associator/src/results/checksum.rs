//! HDF5's Fletcher-32 checksum of a chunk, several times faster than the library's filter.

const MODULUS: u64 = 65535;
/// The number of words summed side by side, and the most rows of words whose sums fit in 32 bits.
const WORDS: usize = 16;
const ROWS: usize = 256;

/// The sum of the big-endian 16-bit words and the sum of its running totals, as libhdf5 stores them.
fn fletcher32(bytes: &[u8]) -> [u8; 4] {
    let (rows, tail) = bytes.as_chunks::<{ 2 * WORDS }>();
    let (mut sum, mut totals, mut any) = (0, 0, false);
    for block in rows.chunks(ROWS) {
        let (mut sums, mut running) = ([[0u32; WORDS / 2]; 2], [[0u32; WORDS / 2]; 2]);
        for row in block {
            for (lane, pair) in row.as_chunks::<4>().0.iter().enumerate() {
                let pair = u32::from_le_bytes(*pair);
                for (half, word) in [pair & 0xffff, pair >> 16].into_iter().enumerate() {
                    sums[half][lane] += word;
                    running[half][lane] += sums[half][lane];
                }
            }
        }
        totals += (block.len() * WORDS) as u64 * sum;
        for column in 0..WORDS {
            let [own, running] = [sums, running].map(|values| u64::from(values[column % 2][column / 2]));
            totals += WORDS as u64 * running - column as u64 * own;
            (sum, any) = (sum + own, any || own > 0);
        }
        (sum, totals) = (sum % MODULUS, totals % MODULUS);
    }
    for word in tail.chunks(2) {
        sum += u64::from(word[0]) + 256 * u64::from(word.get(1).copied().unwrap_or(0));
        (totals, any) = (totals + sum, any || sum > 0);
    }
    // Modulo 65535, swapping a word's bytes multiplies it by 256. Only data that are all zero give 0.
    let stored = |value: u64| if any { (256 * value + MODULUS - 1) % MODULUS + 1 } else { 0 } as u32;
    (stored(totals) << 16 | stored(sum)).to_le_bytes()
}

/// Fills `buffer` with the chunk and its checksum, as the Fletcher-32 filter stores them.
pub(crate) fn with_checksum(chunk: &[u8], buffer: &mut Vec<u8>) {
    buffer.clear();
    buffer.extend(chunk);
    buffer.extend(fletcher32(chunk));
}

#[cfg(test)]
mod tests {
    use rust_hdf5::format::messages::filter::apply_filters;

    #[test]
    fn it_is_the_library_filter() {
        let fills: [fn(usize) -> u8; 4] =
            [|_| 0, |_| 255, |place| u8::from(place == 1), |place| (place * place / 7) as u8];
        for (length, fill) in [1, 2, 31, 32, 33, 720, 8192, 8195, 100_001]
            .into_iter()
            .flat_map(|length| fills.map(|fill| (length, fill)))
        {
            let (chunk, mut stored): (Vec<u8>, _) = ((0..length).map(fill).collect(), Vec::new());
            super::with_checksum(&chunk, &mut stored);
            assert!(
                stored == apply_filters(&crate::results::compress::filters(false, 1), &chunk).unwrap(),
                "{length} bytes"
            );
        }
    }
}
