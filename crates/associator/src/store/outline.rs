//! A result file as a tree whose values are fetched later, each in its stored type.

use rust_hdf5::H5Group;
use rust_hdf5::format::messages::datatype::DatatypeMessage;

use super::tree::{Attribute, Node, Values, Variable};
use super::{AXES, ResultFile};
use crate::Result;

impl ResultFile {
    /// Every group. The variables' values are empty, and show only their type.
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
            match self.checked(self.file.dataset(&within(&name)))?.attr(AXES) {
                Ok(axes) => {
                    let axes =
                        self.checked(axes.read_string())?.split_terminator('/').map(String::from).collect();
                    node.variables.push(Variable { values: self.kind(&within(&name))?, name, axes });
                }
                Err(_) => node.axes.push(self.axis(&path, &name)?),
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

    /// A box of the variable at `path`, in row-major order.
    pub fn read_values(&self, path: &str, starts: &[u64], counts: &[u64]) -> Result<Values> {
        let (kind, dataset) = (self.kind(path)?, self.checked(self.file.dataset(path))?);
        let bytes: f64 =
            counts.iter().map(|&count| count as f64).product::<f64>() * dataset.element_size() as f64;
        self.fits_in_memory(bytes / 16.0)?;
        if counts.contains(&0) { Ok(kind) } else { self.checked(kind.read_like(&dataset, starts, counts)) }
    }
}
