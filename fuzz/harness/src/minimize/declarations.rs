//! Edits of declarations: dropping those that nothing mentions, simplifying others, and renaming.

use std::collections::{HashMap, HashSet};

use lockstep_syntax::{
    Data, Expr, ExprKind, InputId, ListRef, ListType, LocalKind, ParamId, ParamType, Program,
    RecordId, StateId, StateKind, StmtKind, Type, Var,
};

use crate::case::Case;
use crate::tree::build::node;
use crate::tree::{self, Owner, edit_all_lists, locals};

/// A table of declarations.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Table {
    States,
    Records,
    Inputs,
    Functions,
    Params(usize),
    Fields(RecordId),
}

type Declaration = (Table, u32);

/// Visits every index into a table of declarations. `before` is the case's program as it was.
fn each_mention(case: &mut Case, before: &Program, visit: &mut dyn FnMut(Table, &mut u32)) {
    fn list_type(ty: &mut ListType, visit: &mut dyn FnMut(Table, &mut u32)) {
        ty.key.iter_mut().for_each(|key| visit(Table::Fields(ty.record), &mut key.0));
        visit(Table::Records, &mut ty.record.0);
    }
    let program = &mut case.program;
    for owner in Owner::all(before) {
        let scope = owner.scope(before);
        let fields = |list: Option<ListRef>| {
            Table::Fields(scope.list_type(list.expect("an item has a list")).record)
        };
        let params = Table::Params(if let Owner::Handler(input) = owner { input } else { 0 });
        // Fields come first, while the lists that they belong to still have their old numbers.
        tree::edit_exprs(program, owner, |expr| match &mut expr.kind {
            ExprKind::Field(item, field) => visit(fields(scope.list_of(item)), &mut field.0),
            ExprKind::Call(id, _) => visit(Table::Functions, &mut id.0),
            ExprKind::Param(param) => visit(params, &mut param.0),
            _ => {}
        });
        if let Owner::Handler(input) = owner {
            tree::edit_stmts(program, input, |stmt| match &mut stmt.kind {
                StmtKind::Store(item, field, _) => visit(fields(scope.list_of(item)), &mut field.0),
                StmtKind::Insert(list, literal) => {
                    literal
                        .fields
                        .iter_mut()
                        .for_each(|(field, _)| visit(fields(Some(*list)), &mut field.0));
                }
                _ => {}
            });
        }
        tree::edit_vars(program, owner, |var| {
            if let Var::State(state) = var {
                visit(Table::States, &mut state.0);
            }
        });
        edit_all_lists(program, owner, |list| match list {
            ListRef::State(state) => visit(Table::States, &mut state.0),
            ListRef::Rows(param) => visit(params, &mut param.0),
            ListRef::Local(_) => {}
        });
        for local in locals(program, owner) {
            if let LocalKind::List(ty) = &mut local.kind {
                list_type(ty, visit);
            }
        }
    }
    for state in &mut program.states {
        if let StateKind::List(ty) = &mut state.kind {
            list_type(ty, visit);
        }
    }
    for param in program.inputs.iter_mut().flat_map(|input| &mut input.params) {
        if let ParamType::Rows(record) = &mut param.ty {
            visit(Table::Records, &mut record.0);
        }
    }
    case.events.iter_mut().for_each(|event| visit(Table::Inputs, &mut event.message.input.0));
}

/// The declarations that nothing mentions. A record keeps one field at least.
fn unused(case: &Case) -> Vec<Declaration> {
    let (program, mut used) = (&case.program, HashSet::new());
    each_mention(&mut case.clone(), program, &mut |table, index| used.extend([(table, *index)]));
    let mut tables = vec![
        (Table::Inputs, program.inputs.len()),
        (Table::Functions, program.functions.len()),
        (Table::States, program.states.len()),
        (Table::Records, program.records.len()),
    ];
    tables.extend(
        program
            .inputs
            .iter()
            .enumerate()
            .map(|(id, input)| (Table::Params(id), input.params.len())),
    );
    tables.extend(
        program
            .records
            .iter()
            .zip(0..)
            .map(|(record, id)| (Table::Fields(RecordId(id)), record.fields.len())),
    );
    let mut unused = Vec::new();
    for (table, count) in tables {
        let idle: Vec<_> = (0..count as u32)
            .map(|index| (table, index))
            .filter(|one| !used.contains(one))
            .collect();
        unused
            .extend(&idle[usize::from(matches!(table, Table::Fields(_)) && idle.len() == count)..]);
    }
    unused
}

fn without(case: &Case, gone: &[Declaration]) -> Case {
    let mut tables: HashMap<Table, Vec<u32>> = HashMap::new();
    gone.iter().for_each(|&(table, index)| tables.entry(table).or_default().push(index));
    let gone = |table| tables.get(&table).map_or(&[][..], Vec::as_slice);
    // Every `period`th item stands for the same declaration.
    fn thin<T>(items: &mut Vec<T>, period: usize, gone: &[u32]) {
        let mut places = (0..period as u32).cycle();
        items.retain(|_| places.next().is_some_and(|place| gone.binary_search(&place).is_err()));
    }
    let mut new = case.clone();
    for message in new.events.iter_mut().map(|event| &mut event.message) {
        for (param, data) in
            case.program.inputs[message.input.index()].params.iter().zip(&mut message.fields)
        {
            if let (ParamType::Rows(record), Data::Rows(rows)) = (param.ty, data) {
                thin(&mut rows.cells, rows.fields, gone(Table::Fields(record)));
                rows.fields -= gone(Table::Fields(record)).len();
            }
        }
        thin(&mut message.fields, u32::MAX as usize, gone(Table::Params(message.input.index())));
    }
    each_mention(&mut new, &case.program, &mut |table, index| {
        *index -= gone(table).partition_point(|earlier| earlier < index) as u32;
    });
    let (program, all) = (&mut new.program, u32::MAX as usize);
    for (record, id) in program.records.iter_mut().zip(0..) {
        thin(&mut record.fields, all, gone(Table::Fields(RecordId(id))));
    }
    for (id, input) in program.inputs.iter_mut().enumerate() {
        thin(&mut input.params, all, gone(Table::Params(id)));
    }
    thin(&mut program.records, all, gone(Table::Records));
    thin(&mut program.states, all, gone(Table::States));
    thin(&mut program.functions, all, gone(Table::Functions));
    thin(&mut program.inputs, all, gone(Table::Inputs));
    new
}

/// A checked case without any declaration that nothing mentions.
pub(super) fn tidied(mut case: Case) -> Case {
    loop {
        let gone = unused(&case);
        if gone.is_empty() {
            return case;
        }
        case = without(&case, &gone);
    }
}

/// The case without a function that nothing calls.
pub(super) fn without_function(case: &Case, id: usize) -> Case {
    without(case, &[(Table::Functions, id as u32)])
}

pub(super) fn drop_unused(case: &Case, site: usize) -> Option<Vec<Case>> {
    Some(vec![without(case, &[*unused(case).get(site)?])])
}

pub(super) fn drop_view(case: &Case, site: usize) -> Option<Vec<Case>> {
    case.program.views.get(site)?;
    Some(vec![case.edited(|case| drop(case.program.views.remove(site)))])
}

pub(super) fn drop_handler(case: &Case, site: usize) -> Option<Vec<Case>> {
    case.program.inputs.get(site)?;
    Some(vec![case.edited(|case| case.program.inputs[site].handler = None)])
}

/// Puts the last event's values in place of a message's fields: all at once, then one by one.
pub(super) fn inline_params(case: &Case, site: usize) -> Option<Vec<Case>> {
    let inputs = case.program.inputs.iter().zip(0..);
    let mut choices = inputs.flat_map(|(input, id)| {
        let count = input.params.len();
        std::iter::once(0..count)
            .chain((0..count).map(|one| one..one + 1))
            .map(move |params| (InputId(id), params))
    });
    let (input, params) = choices.nth(site)?;
    let last = case.events.iter().rfind(|event| event.message.input == input);
    let inline = |event: &crate::case::Event| {
        case.edited(|case| {
            for param in params {
                if let Data::Scalar(value) = event.message.fields[param] {
                    let (old, new) =
                        (ExprKind::Param(ParamId(param as u32)), node(ExprKind::Constant(value)));
                    tree::substitute(&mut case.program, Owner::Handler(input.index()), &old, &new);
                }
            }
        })
    };
    Some(last.map(inline).into_iter().collect())
}

/// Reads a scalar state as its first value, makes a keyed list plain, or merges a state with another.
pub(super) fn simplify_state(case: &Case, site: usize) -> Option<Vec<Case>> {
    let (state, kind) = (StateId(site as u32), case.program.states.get(site)?.kind);
    let everywhere = |edit: &dyn Fn(&mut Program, Owner)| {
        case.edited(|case| {
            Owner::all(&case.program).for_each(|owner| edit(&mut case.program, owner))
        })
    };
    let mut candidates = match kind {
        StateKind::Scalar(first) => {
            let (old, new) = (ExprKind::Var(Var::State(state)), node(ExprKind::Constant(first)));
            vec![everywhere(&|program, owner| tree::substitute(program, owner, &old, &new))]
        }
        StateKind::List(ty) => {
            vec![case.edited(|case| {
                case.program.states[site].kind = StateKind::List(ListType { key: None, ..ty })
            })]
        }
    };
    for (earlier, other) in case.program.states[..site]
        .iter()
        .enumerate()
        .map(|(id, other)| (StateId(id as u32), other.kind))
        .rev()
        .take(3)
    {
        match (kind, other) {
            (StateKind::Scalar(a), StateKind::Scalar(b)) if a.ty() == b.ty() => {
                candidates.push(everywhere(&|program, owner| {
                    tree::edit_vars(program, owner, |var| {
                        if *var == Var::State(state) {
                            *var = Var::State(earlier);
                        }
                    });
                }))
            }
            (StateKind::List(ours), StateKind::List(theirs)) => {
                candidates.extend(
                    share_record(case, state, ours, theirs.record).into_iter().flat_map(|shared| {
                        let merged = shared.edited(|case| {
                            for owner in Owner::all(&case.program) {
                                edit_all_lists(&mut case.program, owner, |list| {
                                    if *list == ListRef::State(state) {
                                        *list = ListRef::State(earlier);
                                    }
                                });
                            }
                        });
                        [merged, shared]
                    }),
                );
            }
            _ => {}
        }
    }
    Some(candidates)
}

/// Keeps one number in place of a list whose items have one field: each cell is read as that number,
/// and each store and insert assigns to it.
pub(super) fn list_as_number(case: &Case, site: usize) -> Option<Vec<Case>> {
    let (list, kind) = (ListRef::State(StateId(site as u32)), case.program.states.get(site)?.kind);
    let StateKind::List(ty) = kind else { return Some(Vec::new()) };
    let [field] = &case.program.records[ty.record.index()].fields[..] else {
        return Some(Vec::new());
    };
    Some(vec![case.edited(|Case { program, .. }| {
        let number = Var::State(tree::new_state(program, StateKind::Scalar(field.default)));
        for owner in Owner::all(&case.program) {
            let is_item = |item: &Expr| owner.scope(&case.program).list_of(item) == Some(list);
            tree::edit_exprs(program, owner, |expr| {
                if matches!(&expr.kind, ExprKind::Field(item, _) if is_item(item)) {
                    expr.kind = ExprKind::Var(number);
                }
            });
            let Owner::Handler(input) = owner else { continue };
            tree::edit_stmts(program, input, |stmt| {
                let value = match &stmt.kind {
                    StmtKind::Store(item, _, value) if is_item(item) => value.clone(),
                    StmtKind::Insert(into, literal) if *into == list => {
                        let given = literal.fields.first().map(|(_, value)| value.clone());
                        given.unwrap_or_else(|| node(ExprKind::Constant(field.default)))
                    }
                    _ => return,
                };
                stmt.kind = StmtKind::Assign(number, value);
            });
        }
    })])
}

/// Gives a list another list's record, which takes any fields that it is short of.
fn share_record(case: &Case, state: StateId, ty: ListType, record: RecordId) -> Option<Case> {
    let [ours, theirs] = [ty.record, record].map(|id| &case.program.records[id.index()].fields);
    let is_sent = case
        .program
        .inputs
        .iter()
        .flat_map(|input| &input.params)
        .any(|param| param.ty == ParamType::Rows(record));
    (ours.len() <= theirs.len() || !is_sent).then(|| {
        case.edited(|case| {
            let missing = ours
                .iter()
                .skip(theirs.len())
                .map(|field| lockstep_syntax::Field { name: format!("{}_", field.name), ..*field });
            case.program.records[record.index()].fields.extend(missing);
            case.program.states[state.index()].kind = StateKind::List(ListType { record, ..ty });
        })
    })
}

/// Uses one record in place of another, or one field in place of another of its record.
pub(super) fn merge_declarations(case: &Case, site: usize) -> Option<Vec<Case>> {
    let records = &case.program.records;
    let fields =
        records.iter().zip(0..).map(|(r, id)| (Table::Fields(RecordId(id)), r.fields.len()));
    let tables = std::iter::once((Table::Records, records.len())).chain(fields);
    let (table, count, old) = tables
        .flat_map(|(table, count)| (0..count).map(move |old| (table, count, old)))
        .nth(site)?;
    let is_sent = |record: usize| {
        let mut params = case.program.inputs.iter().flat_map(|input| &input.params);
        params.any(|param| param.ty == ParamType::Rows(RecordId(record as u32)))
    };
    let types = |record: usize| -> Vec<Type> {
        records[record].fields.iter().map(|field| field.default.ty()).collect()
    };
    let fits = |&new: &usize| match table {
        _ if new == old => false,
        Table::Fields(record) => types(record.index())[new] == types(record.index())[old],
        // A message's rows keep their width.
        _ if is_sent(old) => types(new) == types(old),
        _ => {
            let mut fits = true;
            each_mention(&mut case.clone(), &case.program, &mut |of, &mut field| {
                fits &= of != Table::Fields(RecordId(old as u32))
                    || types(new).get(field as usize) == types(old).get(field as usize);
            });
            fits
        }
    };
    let merged = |new: usize| {
        case.edited(|merged| {
            each_mention(merged, &case.program, &mut |of, index| {
                if (of, *index) == (table, old as u32) {
                    *index = new as u32;
                }
            })
        })
    };
    Some((0..count).filter(fits).take(3).map(merged).collect())
}

/// Short, regular names, so that one bug ends as the same text wherever it came from.
pub(super) fn renamed(case: &Case) -> Case {
    const RECORDS: &[&str] = &["R", "S", "T"];
    const FIELDS: &[&str] = &["a", "b", "c", "d"];
    const LISTS: &[&str] = &["xs", "ys", "zs"];
    const STATES: &[&str] = &["s", "t", "u"];
    const INPUTS: &[&str] = &["go"];
    const PARAMS: &[&str] = &["n", "m"];
    const FUNCTIONS: &[&str] = &["p", "q", "r"];
    const VIEWS: &[&str] = &["v", "w"];
    const COUNTERS: &[&str] = &["i", "j", "k"];
    const ITEMS: &[&str] = &["e", "f", "g"];
    const LETS: &[&str] = &["x", "y", "z"];
    let mut given: HashMap<&str, usize> = HashMap::new();
    let mut next = |pool: &'static [&'static str]| {
        let serial = *given.entry(pool[0]).and_modify(|count| *count += 1).or_default();
        pool.get(serial)
            .map_or_else(|| format!("{}{}", pool[0], serial + 1), |name| (*name).to_owned())
    };
    let counters: HashSet<_> = tree::stmts(&case.program)
        .iter()
        .filter_map(|site| match site.stmt.kind {
            StmtKind::Count(local, ..) => Some((Owner::Handler(site.input), local.index())),
            _ => None,
        })
        .collect();
    case.edited(|Case { program, .. }| {
        // Fields that share a name go on sharing one, since `..item` matches them by name.
        let mut fields = HashMap::new();
        for record in &mut program.records {
            record.name = next(RECORDS);
            for field in &mut record.fields {
                field.name =
                    fields.entry(field.name.clone()).or_insert_with(|| next(FIELDS)).clone();
            }
        }
        for state in &mut program.states {
            state.name =
                next(if matches!(state.kind, StateKind::List(_)) { LISTS } else { STATES });
        }
        for input in &mut program.inputs {
            input.name = next(INPUTS);
            input.params.iter_mut().for_each(|param| param.name = next(PARAMS));
        }
        program.functions.iter_mut().for_each(|function| function.name = next(FUNCTIONS));
        program.views.iter_mut().for_each(|view| view.name = next(VIEWS));
        for owner in Owner::all(program) {
            for (id, local) in locals(program, owner).iter_mut().enumerate() {
                local.name = next(match local.kind {
                    LocalKind::List(_) => LISTS,
                    LocalKind::Value(Type::Item(_)) => ITEMS,
                    _ if counters.contains(&(owner, id)) => COUNTERS,
                    _ => LETS,
                });
            }
        }
    })
}
