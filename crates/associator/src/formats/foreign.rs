//! Names the formats of other programs, which are not read, and says how to convert each.

use crate::Result;
use crate::error::refuse;

const FROM_R: &str = "in R, save its table with write.csv";
const UNPACK: &str = "unpack it, or pack the one file with gzip";

/// The first bytes of each format, its description, and advice on converting it.
const BINARY: [(&[u8], &str, &str); 16] = [
    (
        b"MATLAB",
        "a MATLAB .mat file",
        "save its matrix with writematrix, or load it in Python with scipy.io.loadmat and pass the arrays",
    ),
    (
        b"PAR1",
        "a Parquet file",
        "save it as CSV, or load it in Python with pandas.read_parquet and pass the DataFrame",
    ),
    (
        b"ARROW1",
        "a Feather (Arrow) file",
        "save it as CSV, or load it in Python with pandas.read_feather and pass the DataFrame",
    ),
    (b"\x89HDF", "an HDF5 file", "save its table as CSV, or load it in Python and pass the arrays"),
    (b"CDF\x01", "a netCDF-3 file", "save it as netCDF-4 or as CSV"),
    (b"CDF\x02", "a netCDF-3 file", "save it as netCDF-4 or as CSV"),
    (b"\x93NUMPY", "a NumPy array", "name two .npy files with `input` and `target` in place of `file`"),
    (b"RDX", "an R data file", FROM_R),
    (b"X\n\0\0", "an R .rds file", FROM_R),
    (b"$FL2", "an SPSS file", "export it as CSV"),
    (b"<stata_dta>", "a Stata file", "export it as CSV"),
    (
        b"\xd0\xcf\x11\xe0",
        "an old (.xls) or protected Excel workbook",
        "save it as .xlsx without a password, or as CSV",
    ),
    (
        b"PK\x03\x04",
        "a zip archive, or a workbook whose name does not end in .xlsx",
        "save the one table as .xlsx or as CSV",
    ),
    (b"BZh91AY", "packed with bzip2", UNPACK),
    (b"\xfd7zXZ", "packed with xz", UNPACK),
    (b"\x28\xb5\x2f\xfd", "packed with zstd", UNPACK),
];

/// Refuses a binary file by its first bytes.
pub(super) fn check_bytes(start: &[u8]) -> Result<()> {
    if let Some((_, format, way_out)) = BINARY.iter().find(|(magic, ..)| start.starts_with(magic)) {
        refuse!("is {format}, which is not read here; {way_out}");
    }
    if let [0x80, 2..=5, ..] = start {
        refuse!(
            "is a Python pickle, which is not read here; load it in Python, and pass the DataFrame or the arrays"
        );
    }
    Ok(())
}

/// Refuses another simulator's patterns by their first lines.
pub(super) fn check_patterns(start: &str) -> Result<()> {
    let lines =
        start.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).take(20);
    let words: Vec<&str> = lines.flat_map(|line| line.split_whitespace().take(1000)).collect();
    let has = |starts: &[&str]| words.iter().any(|word| starts.iter().any(|start| word.starts_with(start)));
    let begins = |start: &str| words.first().is_some_and(|word| word.to_lowercase().starts_with(start));
    let (format, way_out) = if begins("_h:") || begins("_d:") {
        (
            "an emergent table",
            "remove its `_H:` column, give the others plain headers, and name them with `input_columns` and `target_columns`",
        )
    } else if words.iter().any(|word| word.ends_with(';'))
        && ((has(&["I:", "i:"]) && has(&["T:", "t:"])) || has(&["B:", "b:"]))
    {
        ("a Lens example file", "write each example on a line as a name, its inputs, `|` and its targets")
    } else if begins("@relation") {
        ("a Weka ARFF file", "keep the rows after `@data`, and save them as CSV")
    } else if begins("snns") && has(&["pattern"]) {
        ("an SNNS pattern file", "write each pair on a line as a name, its inputs, `|` and its targets")
    } else if words.windows(3).any(|around| {
        [">", "->", "=>"].contains(&around[1])
            && [around[0], around[2]].iter().all(|word| word.parse::<f64>().is_ok())
    }) {
        (
            "another simulator's pattern file, with an arrow before the targets",
            "write `|` in place of each arrow",
        )
    } else {
        return Ok(());
    };
    refuse!("looks like {format}, which is not read; {way_out}")
}
