//! Pairs spans with weights, by the order in which a model makes the one and reads the other.
//!
//! A span is known by its place among the model's. Where the order allows two answers, it gets none.

/// Spans that are made straight after their weight is read, with that weight's number of axes.
const AFTER: [(&str, usize); 3] = [("linear", 2), ("embedding", 2), ("layer-norm", 1)];
/// Those that are made straight before.
const BEFORE: [(&str, usize); 2] = [("rms-norm", 1), ("conv2d", 4)];

#[derive(Default)]
pub(crate) struct Naming {
    /// The modules whose weights were read since the last span, with the most axes of any of those.
    unclaimed: Vec<(String, usize)>,
    /// The span that takes the next module, with the axes that it must have.
    waiting: Option<(usize, usize)>,
    /// The module that was taken so. Its further weights claim nothing.
    taken: String,
}

impl Naming {
    /// The name of a span of `kind` that is made now.
    pub(crate) fn span(&mut self, place: usize, kind: &str) -> Option<String> {
        let axes_in = |table: &[(&str, usize)]| table.iter().find(|it| it.0 == kind).map(|it| it.1);
        self.waiting = axes_in(&BEFORE).map(|axes| (place, axes));
        let mut unclaimed = std::mem::take(&mut self.unclaimed);
        let (module, axes) = unclaimed.pop()?;
        // Several of one form may have been joined, or the span may be for the first.
        let is_alone = unclaimed.iter().all(|(_, other)| *other != axes);
        (axes_in(&AFTER) == Some(axes) && is_alone).then_some(module)
    }

    /// The span that a weight which is read now gives a name to, and that name.
    pub(crate) fn weight(&mut self, name: &str, axes: usize) -> Option<(usize, String)> {
        let module = name.rsplit_once('.').map_or(name, |(module, _)| module);
        if let Some((place, _)) = self.waiting.take().filter(|(_, wanted)| *wanted == axes) {
            self.taken = module.into();
            return Some((place, module.into()));
        }
        match self.unclaimed.last_mut() {
            Some((last, most)) if last == module => *most = axes.max(*most),
            _ if self.taken == module => {}
            _ => self.unclaimed.push((module.into(), axes)),
        }
        None
    }
}

/// The module that holds all of `names`, if there are several. With one, that may be any above it.
pub(crate) fn holder(names: &[String]) -> Option<&str> {
    let first = names.first().filter(|first| names.iter().any(|name| name != *first))?;
    let mut modules = first.rmatch_indices('.').map(|(dot, _)| &first[..=dot]);
    modules.find(|module| names.iter().all(|name| name.starts_with(module)))?.strip_suffix('.')
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A word with a slash is a weight and its axes, and any other is a span.
    fn names(loading: &str) -> Vec<String> {
        let (mut naming, mut names) = (Naming::default(), Vec::new());
        for word in loading.split(' ') {
            match word.split_once('/') {
                None => names.push(naming.span(names.len(), word).unwrap_or(word.into())),
                Some((weight, axes)) => {
                    if let Some((place, name)) = naming.weight(weight, axes.parse().unwrap()) {
                        names[place] = name;
                    }
                }
            }
        }
        names
    }

    #[test]
    fn a_span_is_named_only_where_the_order_leaves_one_answer() {
        assert_eq!(
            names("e.weight/2 n.weight/1 n.bias/1 layer-norm q.weight/2 q.bias/1 linear attn"),
            ["n", "q", "attn"]
        );
        assert_eq!(
            names("rms-norm n.weight/1 conv2d c.weight/4 c.bias/1 layer-norm"),
            ["n", "c", "layer-norm"]
        );
        assert_eq!(names("q.weight/2 k.weight/2 linear linear"), ["linear", "linear"]);
        assert_eq!(
            names("n.weight/1 linear rms-norm q.weight/2 linear"),
            ["linear", "rms-norm", "q"]
        );
    }

    #[test]
    fn a_holder_ends_at_a_dot() {
        let holder = |names: &[&str]| {
            holder(&Vec::from_iter(names.iter().map(|it| it.to_string()))).map(String::from)
        };
        assert_eq!(holder(&["a.layer.1.q", "a.layer.11.q"]).as_deref(), Some("a.layer"));
        assert_eq!((holder(&["a.q"]), holder(&["a.q", "b.q"])), (None, None));
    }
}
