use fixedbitset::FixedBitSet;

/// Which nodes of a growing acyclic graph have a path to which.
#[derive(Clone)]
pub(super) struct Reach {
    /// Each set includes its own node.
    below: Vec<FixedBitSet>,
    above: Vec<FixedBitSet>,
}

impl Reach {
    pub(super) fn new(nodes: usize) -> Self {
        let alone = |node: usize| {
            let mut set = FixedBitSet::with_capacity(nodes);
            set.insert(node);
            set
        };
        let below: Vec<FixedBitSet> = (0..nodes).map(alone).collect();
        Self { above: below.clone(), below }
    }

    pub(super) fn has_path(&self, from: usize, to: usize) -> bool {
        self.below[from][to]
    }

    /// Adds the edge, unless it would close a cycle.
    pub(super) fn try_add(&mut self, from: usize, to: usize) -> bool {
        if self.has_path(to, from) {
            return false;
        }
        if !self.has_path(from, to) {
            // Only sets that gain a member are touched, which bounds the total work.
            let (sources, targets) = (self.above[from].clone(), self.below[to].clone());
            let known_targets = self.below[from].clone();
            for source in sources.difference(&self.above[to]) {
                self.below[source].union_with(&targets);
            }
            for target in targets.difference(&known_targets) {
                self.above[target].union_with(&sources);
            }
        }
        true
    }
}
