//! The nodes of an ONNX file, by the field numbers of its schema. Weights are passed over.

use debugcaps::gpu;
use prost::Message;
use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

#[derive(Message)]
struct Model {
    #[prost(message, optional, tag = "7")]
    graph: Option<Graph>,
}

#[derive(Message)]
pub(crate) struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub(crate) nodes: Vec<Node>,
    #[prost(message, repeated, tag = "12")]
    outputs: Vec<Named>,
}

#[derive(Message)]
struct Named {
    #[prost(string, tag = "1")]
    name: String,
}

#[derive(Message)]
pub(crate) struct Node {
    /// An optional one that is left out has an empty name.
    #[prost(string, repeated, tag = "1")]
    pub(crate) inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub(crate) outputs: Vec<String>,
    #[prost(string, tag = "3")]
    given_name: String,
    #[prost(string, tag = "4")]
    pub(crate) kind: String,
    #[prost(message, repeated, tag = "5")]
    attributes: Vec<Attribute>,
}

#[derive(Message)]
struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, optional, tag = "6")]
    body: Option<Graph>,
    #[prost(int64, tag = "3")]
    integer: i64,
    #[prost(int32, tag = "20")]
    kind: i32,
}

/// The name of the tensor that [`Graph::expose_unrounded`] adds for `tensor`.
pub(crate) fn unrounded(tensor: &str) -> String {
    format!("debugcaps unrounded {tensor}")
}

impl Node {
    /// A node with no name has that of its first output, as in tract.
    pub(crate) fn name(&self) -> &str {
        let mut names = std::iter::once(&self.given_name).chain(&self.outputs);
        names.find(|name| !name.is_empty()).unwrap_or(&self.kind)
    }

    /// The tensors that the nodes of its loop or its branches read.
    pub(crate) fn read_in_bodies(&self) -> BTreeSet<&str> {
        let nodes =
            self.attributes.iter().filter_map(|it| it.body.as_ref()).flat_map(|it| &it.nodes);
        nodes
            .flat_map(|node| node.inputs.iter().map(String::as_str).chain(node.read_in_bodies()))
            .collect()
    }
}

impl Graph {
    /// Constants are left out, as ONNX Runtime makes weights of them before it numbers the nodes.
    pub(crate) fn read(model: &[u8]) -> Result<Self, String> {
        let model = Model::decode(model).map_err(|error| error.to_string())?;
        let mut graph = model.graph.ok_or("it has no graph")?;
        graph.nodes.retain(|node| node.kind != "Constant");
        Ok(graph)
    }

    pub(crate) fn declare(&self, layers: &mut gpu::Graph) {
        for node in self.nodes.iter().filter(|node| node.kind != "Constant") {
            layers.layer(&node.kind, node.name());
            for Attribute { name, body, .. } in &node.attributes {
                match (name.as_str(), body) {
                    (_, None) => {}
                    ("then_branch", Some(body)) => {
                        layers.branch("Branch_True", |it| body.declare(it))
                    }
                    ("else_branch", Some(body)) => {
                        layers.branch("Branch_False", |it| body.declare(it))
                    }
                    (_, Some(body)) => layers.body(|it| body.declare(it)),
                }
            }
        }
    }

    /// Our name for a node of ONNX Runtime's profile, which calls one with no name `<type>_<index>`.
    /// Only its later versions escape a name as JSON.
    pub(crate) fn name_of<'a>(&'a self, profiled: &'a str) -> Cow<'a, str> {
        if profiled.contains('\\')
            && self.nodes.iter().all(|node| node.given_name != profiled)
            && let Ok(name) = serde_json::from_str(&format!("\"{profiled}\""))
        {
            return Cow::Owned(name);
        }
        let unnamed = || {
            let (kind, index) = profiled.rsplit_once('_')?;
            let node = self.nodes.get(index.parse::<usize>().ok()?)?;
            (node.given_name.is_empty() && node.kind == kind).then(|| node.name())
        };
        unnamed().unwrap_or(profiled).into()
    }

    /// Makes every tensor that a node reads or writes an output of `model`. Protobuf merges a message
    /// that is appended to another.
    pub(crate) fn expose(&self, model: &mut Vec<u8>) {
        let known: HashSet<_> = self.outputs.iter().map(|it| &it.name).collect();
        let used = self.nodes.iter().flat_map(|node| node.inputs.iter().chain(&node.outputs));
        let hidden: BTreeSet<_> = used.filter(|it| !it.is_empty() && !known.contains(it)).collect();
        let outputs = hidden.into_iter().map(|name| Named { name: name.clone() }).collect();
        model.extend(Model { graph: Some(Self { outputs, ..Self::default() }) }.encode_to_vec());
    }

    /// Adds an f32 output for each inner result that `is_f16`, and returns whether there was one.
    ///
    /// The CPU's provider computes most f16 nodes in f32, and rounds only what leaves the model. It
    /// skips that for a cast back to f32, unless the cast itself is an output: hence the `Identity`.
    pub(crate) fn expose_unrounded(
        &self,
        model: &mut Vec<u8>,
        is_f16: impl Fn(&str) -> bool,
    ) -> bool {
        /// The schema's numbers for an attribute that is an integer, and for f32.
        const INT: i32 = 2;
        const FLOAT: i64 = 1;
        let node = |kind: &str, input: &str, output: &str| Node {
            kind: kind.into(),
            inputs: vec![input.into()],
            outputs: vec![output.into()],
            ..Node::default()
        };
        let is_inner = |name: &str| self.outputs.iter().all(|output| output.name != name);
        let results = self.nodes.iter().flat_map(|node| &node.outputs);
        let mut added = Self::default();
        for result in results.filter(|name| is_f16(name) && is_inner(name)) {
            let (cast, name) = (format!("debugcaps cast {result}"), unrounded(result));
            let to = Attribute { name: "to".into(), body: None, integer: FLOAT, kind: INT };
            added.nodes.push(Node { attributes: vec![to], ..node("Cast", result, &cast) });
            added.nodes.push(node("Identity", &cast, &name));
            added.outputs.push(Named { name });
        }
        let has_added = !added.outputs.is_empty();
        model.extend(Model { graph: Some(added) }.encode_to_vec());
        has_added
    }
}
