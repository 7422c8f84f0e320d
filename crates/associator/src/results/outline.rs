//! A result file as a tree whose values are fetched later, each in its stored type.

use rust_hdf5::H5Group;
use rust_hdf5::format::messages::datatype::DatatypeMessage;

use super::encoding::Encoding;
use super::tree::{Attribute, Node, Values, Variable};
use super::{AXES, ResultFile};
use crate::{Axis, Result};

impl ResultFile {
    /// Lists every group. Each variable's values are left empty, so they show only its type.
    pub fn outline(&self) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        self.descend(&self.file.root_group(), String::new(), &mut nodes).map(|()| nodes)
    }

    fn descend(&self, group: &H5Group, path: String, nodes: &mut Vec<Node>) -> Result<()> {
        let within = |name: &str| format!("{path}/{name}").trim_start_matches('/').to_owned();
        let mut node = Node { path: path.clone(), ..Node::default() };
        for name in self.checked(group.attr_names())? {
            let attribute = self.checked(group.attr(&name))?;
            let value = match attribute.read_numeric_as::<i64>().as_deref() {
                Ok(&[number]) => Attribute::Number(number),
                _ => Attribute::Text(self.checked(attribute.read_string())?),
            };
            node.attributes.push((name, value));
        }
        for name in self.checked(group.dataset_names())? {
            if self.is_variable(&within(&name))? {
                let axes = self.dimensions(&within(&name))?.into_iter().map(|(axis, _)| axis).collect();
                node.variables.push(Variable {
                    values: self.gather(&within(&name), &[Vec::new()])?,
                    name,
                    axes,
                });
            } else {
                node.axes.push(self.axis(&path, &name, None)?);
            }
        }
        nodes.push(node);
        let children = self.checked(group.group_names())?;
        children
            .iter()
            .try_for_each(|name| self.descend(&self.checked(group.group(name))?, within(name), nodes))
    }

    fn kind(&self, path: &str) -> Result<Values> {
        let dataset = self.checked(self.file.dataset(path))?;
        Ok(match (self.checked(dataset.datatype())?, dataset.element_size()) {
            (DatatypeMessage::FloatingPoint { .. }, 4) => Values::F32(Vec::new()),
            (DatatypeMessage::FloatingPoint { .. }, 8) => Values::F64(Vec::new()),
            (DatatypeMessage::FixedPoint { signed: true, .. }, 8) => Values::I64(Vec::new()),
            (DatatypeMessage::FixedPoint { signed: true, .. }, 1) => Values::I8(Vec::new()),
            (DatatypeMessage::FixedPoint { signed: false, .. }, 4) => Values::U32(Vec::new()),
            (DatatypeMessage::FixedPoint { signed: false, .. }, 1) => Values::U8(Vec::new()),
            _ => return Err(self.damaged(format_args!("{path} has values of an unknown type"))),
        })
    }

    /// Whether the theory of the variable at `path` holds only as the net grows, in some condition at least.
    pub fn has_limit_theory(&self, path: &str) -> bool {
        self.attribute("limit_theories").is_ok_and(|paths| paths.lines().any(|listed| listed == path))
    }

    /// The names and lengths of a variable's axes, without reading their coordinates.
    pub fn dimensions(&self, path: &str) -> Result<Vec<(String, u64)>> {
        let dataset = self.checked(self.file.dataset(path))?;
        let names = self.checked(dataset.attr(AXES).and_then(|names| names.read_string()))?;
        Ok(names.split_terminator('/').map(String::from).zip(self.checked(dataset.shape())?).collect())
    }

    /// A variable's values at every combination of the indices `chosen` along each axis, in row-major order.
    pub fn gather(&self, path: &str, chosen: &[Vec<u64>]) -> Result<Values> {
        let (kind, dataset) = (self.kind(path)?, self.checked(self.file.dataset(path))?);
        let values: f64 = chosen.iter().map(|indices| indices.len() as f64).product();
        self.fits_in_memory(values * dataset.element_size() as f64)?;
        let stored =
            self.checked(kind.gather_like(&dataset, &chosen.iter().map(Vec::as_slice).collect::<Vec<_>>()))?;
        let encoding = self.checked(Encoding::of(&dataset))?;
        Ok(if encoding.is_plain { stored } else { Values::F64(encoding.decode(stored.into_f64())) })
    }
}

impl ResultFile {
    /// The paths of the recorded variables, group by group, without the suffixes `_mean`, `_sd` and `_theory`.
    pub fn recorded(&self) -> Result<Vec<String>> {
        let may_lack_mean = |path: &str| {
            matches!(path, "network/weights" | "network/bias" | "trials/activation" | "trials/pattern")
        };
        let named = |path: &String| {
            path.strip_suffix("_mean").or(may_lack_mean(path).then_some(path)).map(String::from)
        };
        let is_result = |path: &&String| path.contains('/') && !path.starts_with("patterns/");
        let mut paths: Vec<String> = self.paths()?.iter().filter(is_result).filter_map(named).collect();
        paths.dedup();
        Ok(paths)
    }

    /// The sweep's axes, and for each of its conditions whether any replica diverged.
    pub fn conditions(&self) -> Result<(Vec<Axis>, Vec<bool>)> {
        let divergence = self.variable("outcome/diverged_mean")?;
        let (phases, sweep) = divergence.axes.split_last().ok_or_else(|| self.damaged("it has no phases"))?;
        let has_diverged = |shares: &[f64]| shares.iter().any(|&share| share > 0.0);
        Ok((
            sweep.into(),
            divergence.read()?.chunks(phases.length().max(1) as usize).map(has_diverged).collect(),
        ))
    }
}
