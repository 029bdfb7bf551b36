//! An event whose fields go by name, and whose rows are borrowed columns.

use lockstep_syntax::{Data, InputId, Param, ParamType, Record, Type, Value};

use super::element::{Element, Kernels};
use crate::kernels::Cpu;
use crate::lists::{Cell, Cells, List, MAX_CELLS, each_width};
use crate::message::{BadMessage, Schema};
use crate::names::number;
use crate::number::Range;
use crate::probe::Probe;

/// A message for [`Instance::deliver`](crate::Instance::deliver), with its fields by name.
///
/// ```
/// use lockstep_executor::{Event, Instance, Loaded, Settings};
///
/// let loaded = Loaded::from_source(
///     "record Sale { price = 0, count = 1 }
///      state large: list of Sale
///      input go = message { least: number, sales: list of Sale }
///      view total = sum(sale.price * sale.count for sale in large)
///      on go { for sale in go.sales where sale.price >= go.least { large.append(Sale { ..sale }) } }",
/// )?;
/// let mut instance = Instance::new(&loaded, Settings::default());
///
/// let (prices, counts) = ([2.5, 40.0, 12.5], [7_u32, 1, 2]);
/// let event = Event::new("go").set("least", 10);
/// let event = event.column("sales", "price", &prices).column("sales", "count", &counts);
/// assert_eq!(instance.deliver(&event)?.fault, None);
/// assert_eq!(instance.column::<u32>("large", "count")?, [1, 2]);
/// assert_eq!(instance.get::<f64>("total")?, 65.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Event<'a> {
    input: &'a str,
    given: Vec<Given<'a>>,
}

/// A single value, or one column of some rows.
struct Given<'a> {
    field: &'a str,
    column: Option<&'a str>,
    values: Box<dyn Values + 'a>,
}

impl<'a> Event<'a> {
    /// An event for the input with this name. Each of its fields must be given.
    pub fn new(input: &'a str) -> Self {
        Self { input, given: Vec::new() }
    }

    /// Gives a field that is a number or a bool.
    #[must_use]
    pub fn set(mut self, field: &'a str, value: impl Element) -> Self {
        self.given.push(Given { field, column: None, values: Box::new(Typed::One([value])) });
        self
    }

    /// Gives one column of a field that is rows. Its columns must be equally long, and one that is
    /// left out takes its default.
    #[must_use]
    pub fn column(mut self, field: &'a str, column: &'a str, values: &'a [impl Element]) -> Self {
        let values = Box::new(Typed::Many(values));
        self.given.push(Given { field, column: Some(column), values });
        self
    }

    /// The input and each of its fields, if the event fits it.
    pub(crate) fn checked(
        &self,
        schema: &Schema,
        cpu: Cpu,
    ) -> Result<(InputId, Vec<Field<'_>>), BadMessage> {
        let Some(id) = schema.inputs.iter().position(|input| input.name == self.input) else {
            return Err(BadMessage(format!("the program has no input `{}`", self.input)));
        };
        let params = &schema.inputs[id].params;
        if let Some(odd) =
            self.given.iter().find(|it| params.iter().all(|param| param.name != it.field))
        {
            return Err(BadMessage(format!("`{}` has no field `{}`", self.input, odd.field)));
        }
        let field = |param: &Param| {
            let given: Vec<_> = self.given.iter().filter(|it| it.field == param.name).collect();
            let field = match (param.ty, &given[..]) {
                (_, []) => Err("is not given".to_owned()),
                (ParamType::Rows(record), _) => rows(&schema.records[record.index()], &given, cpu),
                (_, [Given { column: None, values, .. }]) => values.first(cpu).and_then(|value| {
                    schema.check_field(param.ty, &Data::Scalar(value))?;
                    Ok(Field::Value(number(value)))
                }),
                (_, [_]) => Err("must be a single value, not rows".to_owned()),
                _ => Err("is given twice".to_owned()),
            };
            field.map_err(|why| BadMessage(format!("`{}.{}` {why}", self.input, param.name)))
        };
        Ok((InputId(id as u32), params.iter().map(field).collect::<Result<_, _>>()?))
    }
}

fn rows<'a>(record: &Record, given: &[&'a Given], cpu: Cpu) -> Result<Field<'a>, String> {
    let count = given[0].values.count();
    if count as u64 > MAX_CELLS {
        return Err(format!("has {count} rows, and may have at most {MAX_CELLS}"));
    }
    let mut columns: Vec<_> =
        record.fields.iter().map(|it| Filling::Default(number(it.default))).collect();
    for Given { column, values, .. } in given {
        let name = column.ok_or("must be rows, not a single value")?;
        let Some(place) = record.fields.iter().position(|field| field.name == name) else {
            return Err(format!("has no column `{name}`"));
        };
        let holds = record.fields[place].default.ty();
        let range = match columns[place] {
            Filling::Given(..) => Err("is given twice".to_owned()),
            _ if values.count() != count => {
                Err(format!("has {} rows, but the first has {count}", values.count()))
            }
            _ if values.ty() != holds && holds == Type::Bool => Err("must hold bools".to_owned()),
            _ if values.ty() != holds => Err("must hold numbers".to_owned()),
            Filling::Default(_) => {
                values.range(cpu).map_err(|(row, why)| format!("row {row} {why}"))
            }
        };
        let range = range.map_err(|why| format!("column `{name}` {why}"))?;
        columns[place] = Filling::Given(&**values, range);
    }
    Ok(Field::Rows(Columns { count, columns }))
}

/// A field that fits its input.
pub(crate) enum Field<'a> {
    Value(f64),
    Rows(Columns<'a>),
}

/// Rows that fit their record.
pub(crate) struct Columns<'a> {
    count: usize,
    columns: Vec<Filling<'a>>,
}

enum Filling<'a> {
    Given(&'a dyn Values, Range),
    Default(f64),
}

impl Columns<'_> {
    /// Makes them the items of a plain list of their record.
    pub fn fill(&self, list: &mut List, probe: &mut impl Probe) {
        list.clear(probe);
        for (column, filling) in list.columns.iter_mut().zip(&self.columns) {
            let range = match *filling {
                Filling::Given(_, range) => range,
                Filling::Default(x) => Range::of(x),
            };
            column.admit(range, probe);
            column.reserve_lazily(self.count);
            match *filling {
                Filling::Given(values, _) => values.append_to(&mut column.cells),
                Filling::Default(x) => {
                    each_width!(&mut column.cells, cells => cells.resize(self.count, Cell::from_number(x)));
                }
            }
        }
        list.extend_dense(self.count, probe);
    }
}

/// Values of any [`Element`] type.
trait Values: Send + Sync {
    fn ty(&self) -> Type;
    fn count(&self) -> usize;
    /// The first, if all are values of the language.
    fn first(&self, cpu: Cpu) -> Result<Value, String>;
    /// A range that they lie in; or the first that is no value of the language, and why.
    fn range(&self, cpu: Cpu) -> Result<Range, (usize, String)>;
    /// The cells must be wide enough for their range.
    fn append_to(&self, cells: &mut Cells);
}

enum Typed<'a, T> {
    One([T; 1]),
    Many(&'a [T]),
}

impl<T> Typed<'_, T> {
    fn all(&self) -> &[T] {
        match self {
            Self::One(value) => value,
            Self::Many(values) => values,
        }
    }
}

impl<T: Element> Values for Typed<'_, T> {
    fn ty(&self) -> Type {
        T::TYPE
    }

    fn count(&self) -> usize {
        self.all().len()
    }

    fn first(&self, cpu: Cpu) -> Result<Value, String> {
        self.range(cpu).map_err(|(_, why)| why)?;
        let x = self.all()[0].to_number();
        Ok(if T::TYPE == Type::Bool { Value::Bool(x != 0.0) } else { Value::Number(x) })
    }

    fn range(&self, cpu: Cpu) -> Result<Range, (usize, String)> {
        T::measure(self.all(), Kernels(cpu)).map_err(|row| {
            let wanted = if T::ROOM.is_some() { "within ±2^53" } else { "a finite number" };
            (row, format!("must be {wanted}, not {}", self.all()[row]))
        })
    }

    fn append_to(&self, cells: &mut Cells) {
        fn extend<T: Element, C: Cell>(cells: &mut Vec<C>, values: &[T]) {
            let is_wide = size_of::<C>() == size_of::<f64>();
            let cell = |x: &T| {
                if is_wide { C::from_number(x.to_number()) } else { C::from_int(x.to_int()) }
            };
            cells.extend(values.iter().map(cell));
        }
        each_width!(cells, cells => extend(cells, self.all()));
    }
}
