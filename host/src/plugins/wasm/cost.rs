//! What a file would cost to compile, judged in one quick pass over it.
//!
//! A compiler's work grows faster than its input for some shapes, so a small file can ask for
//! gigabytes. This knows the shapes that do so. Each price is about half of what was measured, so
//! that a file which would fit its limits is not refused.

use wasmparser::{
    BlockType, ComponentAlias, ComponentInstance, ComponentOuterAliasKind, ComponentTypeRef,
    CompositeInnerType, FunctionBody, Operator, Parser, Payload, TypeRef,
};

/// The compiler keeps a table of each local's value in each block.
const PER_LOCAL_AND_BLOCK: Cost = Cost { bytes: 3.0, seconds: 8e-9 };
/// A loop takes each local that it changes as a parameter, and so does each loop around it.
const PER_CHANGED_LOCAL_AND_LOOP: Cost = Cost { bytes: 100.0, seconds: 4e-6 };
/// A call of two bytes can pass a thousand values. Those that ordinary calls pass are not counted.
const PER_VALUE_OF_A_CALL: Cost = Cost { bytes: 250.0, seconds: 6e-6 };
const ORDINARY_ARITY: u32 = 16;
const PER_VALUE_OF_A_BRANCH: Cost = Cost { bytes: 10.0, seconds: 1e-7 };
const PER_BLOCK: Cost = Cost { bytes: 450.0, seconds: 2e-6 };
/// Each has a check of fuel and one of time.
const PER_LOOP: Cost = Cost { bytes: 10_000.0, seconds: 8e-5 };
/// A function's code is kept until all are done.
const PER_FUNCTION: Cost = Cost { bytes: 3000.0, seconds: 9e-5 };
/// A component is expanded anew each time that it is instantiated.
const PER_COMPONENT_ITEM: Cost = Cost { bytes: 40.0, seconds: 8e-7 };

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    pub bytes: f64,
    pub seconds: f64,
}

impl Cost {
    fn add(&mut self, count: f64, each: Self) {
        self.bytes += count * each.bytes;
        self.seconds += count * each.seconds;
    }
}

/// The parameters and results of a module's types and functions, counted.
#[derive(Default)]
struct Arities {
    of_types: Vec<u32>,
    of_functions: Vec<u32>,
    /// The function whose body comes next.
    next_body: usize,
}

impl Arities {
    fn of_type(&self, index: u32) -> u32 {
        self.of_types.get(index as usize).copied().unwrap_or(0)
    }

    fn of_function(&self, index: usize) -> u32 {
        self.of_functions.get(index).copied().unwrap_or(0)
    }
}

/// A module or component that has yet to end.
#[derive(Default)]
struct Scope {
    items: f64,
    /// How often it instantiates a component.
    instances: f64,
    /// The items of the largest component that it can name, when expanded.
    largest: f64,
    imports_a_component: bool,
}

pub(super) fn estimate(bytes: &[u8]) -> wasmparser::Result<Cost> {
    let (mut total, mut largest_function) = (Cost::default(), 0f64);
    let (mut arities, mut scope, mut outer) = (Arities::default(), Scope::default(), Vec::new());
    // An imported component can be any, so each importer may multiply all that the file expands to.
    let (mut largest_component, mut factor) = (0f64, 1.0);
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::ModuleSection { .. } | Payload::ComponentSection { .. } => {
                outer.push(std::mem::take(&mut scope));
                arities = Arities::default();
            }
            Payload::End(_) => {
                let items = 1.0 + scope.items + scope.instances * scope.largest;
                if scope.imports_a_component {
                    factor *= scope.instances.max(1.0);
                }
                largest_component = largest_component.max(items);
                scope = outer.pop().unwrap_or_default();
                scope.largest = scope.largest.max(items);
            }
            Payload::ComponentInstanceSection(section) => {
                for instance in section {
                    scope.instances +=
                        f64::from(matches!(instance?, ComponentInstance::Instantiate { .. }));
                }
            }
            Payload::ComponentAliasSection(section) => {
                scope.items += f64::from(section.count());
                for alias in section {
                    if let ComponentAlias::Outer {
                        kind: ComponentOuterAliasKind::Component, ..
                    }
                    | ComponentAlias::InstanceExport {
                        kind: wasmparser::ComponentExternalKind::Component,
                        ..
                    } = alias?
                    {
                        scope.largest = largest_component;
                    }
                }
            }
            Payload::ComponentImportSection(section) => {
                for import in section {
                    scope.imports_a_component |=
                        matches!(import?.ty, ComponentTypeRef::Component(_));
                }
            }
            Payload::ComponentCanonicalSection(section) => {
                scope.items += f64::from(section.count())
            }
            Payload::InstanceSection(section) => scope.items += f64::from(section.count()),
            Payload::TypeSection(section) => {
                for group in section {
                    arities.of_types.extend(group?.types().map(
                        |it| match &it.composite_type.inner {
                            CompositeInnerType::Func(it) => {
                                (it.params().len() + it.results().len()) as u32
                            }
                            _ => 0,
                        },
                    ));
                }
            }
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    if let TypeRef::Func(index) = import?.ty {
                        arities.of_functions.push(arities.of_type(index));
                        arities.next_body += 1;
                    }
                }
            }
            Payload::FunctionSection(section) => {
                for index in section {
                    arities.of_functions.push(arities.of_type(index?));
                }
            }
            Payload::CodeSectionEntry(body) => {
                let cost = of_function(&body, &arities)?;
                arities.next_body += 1;
                largest_function = largest_function.max(cost.bytes);
                total.seconds += cost.seconds;
                total.add(1.0, PER_FUNCTION);
            }
            _ => {}
        }
    }
    total.bytes += largest_function;
    total.add(factor * largest_component, PER_COMPONENT_ITEM);
    Ok(total)
}

fn of_function(body: &FunctionBody<'_>, arities: &Arities) -> wasmparser::Result<Cost> {
    let own_arity = arities.of_function(arities.next_body);
    // Only the locals that are used count, each up to the block that uses it last.
    let mut last_uses = foldhash::HashMap::<u32, LastUse>::default();
    // The arity of each open block, and whether it is a loop.
    let mut open = vec![(own_arity, false)];
    let (mut cost, mut blocks, mut open_loops) = (Cost::default(), 0u64, 0u64);
    let pass = |cost: &mut Cost, arity: u32| {
        cost.add(arity.saturating_sub(ORDINARY_ARITY).into(), PER_VALUE_OF_A_CALL)
    };
    pass(&mut cost, own_arity);
    for operator in body.get_operators_reader()? {
        match operator? {
            ref block @ (Operator::Block { blockty }
            | Operator::Loop { blockty }
            | Operator::If { blockty }) => {
                let arity = if let BlockType::FuncType(index) = blockty {
                    arities.of_type(index)
                } else {
                    0
                };
                let is_loop = matches!(block, Operator::Loop { .. });
                open.push((arity, is_loop));
                (blocks, open_loops) = (blocks + 1, open_loops + u64::from(is_loop));
                cost.add(arity.into(), PER_VALUE_OF_A_BRANCH);
                cost.add(is_loop.into(), PER_LOOP);
            }
            Operator::End => open_loops -= u64::from(open.pop().is_some_and(|it| it.1)),
            Operator::BrIf { relative_depth } => {
                blocks += 1;
                let arity = open.iter().nth_back(relative_depth as usize).map_or(0, |it| it.0);
                cost.add(arity.into(), PER_VALUE_OF_A_BRANCH);
            }
            Operator::Call { function_index } | Operator::ReturnCall { function_index } => {
                pass(&mut cost, arities.of_function(function_index as usize));
            }
            Operator::CallIndirect { type_index, .. }
            | Operator::ReturnCallIndirect { type_index, .. }
            | Operator::CallRef { type_index }
            | Operator::ReturnCallRef { type_index } => {
                pass(&mut cost, arities.of_type(type_index))
            }
            Operator::LocalGet { local_index } => {
                last_uses.entry(local_index).or_default().block = blocks
            }
            Operator::LocalSet { local_index } | Operator::LocalTee { local_index } => {
                let used = last_uses.entry(local_index).or_default();
                *used = LastUse { block: blocks, loops: used.loops.max(open_loops) };
            }
            _ => {}
        }
    }
    cost.add(last_uses.values().map(|it| it.block as f64).sum(), PER_LOCAL_AND_BLOCK);
    cost.add(last_uses.values().map(|it| it.loops as f64).sum(), PER_CHANGED_LOCAL_AND_LOOP);
    cost.add(blocks as f64, PER_BLOCK);
    Ok(cost)
}

#[derive(Default)]
struct LastUse {
    /// How many blocks come before it.
    block: u64,
    /// The most loops that are around any change of the local.
    loops: u64,
}
