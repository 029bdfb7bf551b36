//! Declarations: records, states, inputs, views and the heads of handlers, and their order of reading.

use super::cursor::Place;
use super::names::Meaning;
use super::{Body, Parser, lacking};
use crate::data::Value;
use crate::error::{Error, Result, fail};
use crate::lex::{Keyword, Kind};
use crate::tree::*;

impl Parser<'_> {
    /// Reads the whole text, and notes its errors.
    pub(super) fn declarations(&mut self) {
        let starts: Vec<_> = self.cursor.declarations().collect();
        self.cursor.skip_statement_ends();
        if let Err(error) = self.expect_declaration() {
            return self.error.note(error, "");
        }
        let (mut records, mut states, mut inputs) = (0, 0, 0);
        let next = |count: &mut u32| std::mem::replace(count, *count + 1);
        for (at, &(word, start)) in starts.iter().enumerate() {
            let meaning = match word {
                Keyword::Record => Meaning::Record(RecordId(next(&mut records))),
                Keyword::State => Meaning::State(StateId(next(&mut states))),
                Keyword::Input => Meaning::Input(InputId(next(&mut inputs))),
                Keyword::Fn => Meaning::Function(self.reserve_function()),
                Keyword::View => Meaning::View,
                _ => continue,
            };
            self.cursor.seek(start);
            self.cursor.advance();
            let declared = self.cursor.name("a name").and_then(|name| self.declare(name, meaning));
            declared.unwrap_or_else(|error| self.give_up(error, &starts[at..]));
        }
        // Each may use what those before it in this order declare.
        let all = |words: &[Keyword]| -> Vec<usize> {
            (0..starts.len()).filter(|&at| words.contains(&starts[at].0)).collect()
        };
        let order = [
            all(&[Keyword::Record]),
            all(&[Keyword::State, Keyword::Input]),
            self.callees_first(&all(&[Keyword::Fn]), &starts),
            all(&[Keyword::View, Keyword::On]),
        ];
        for at in order.into_iter().flatten() {
            let (word, start) = starts[at];
            self.cursor.seek(start);
            let declares_nothing = matches!(word, Keyword::View | Keyword::On);
            if !(declares_nothing && self.error.precedes(self.cursor.span().start)) {
                self.declaration(word).unwrap_or_else(|error| self.give_up(error, &starts[at..]));
            }
        }
    }

    /// Notes an error in the first of `declarations`, and takes what that declares out of scope.
    fn give_up(&mut self, error: Error, declarations: &[(Keyword, Place)]) {
        let culprit = self.cursor.text(error.span);
        self.error.note(error, culprit);
        self.cursor.joined = false;
        let ((word, start), end) = (declarations[0], declarations.get(1).map(|next| next.1));
        if let Some(own) = self.cursor.names(start, end).next().filter(|_| word != Keyword::On) {
            self.names.remove(own);
        }
        self.error
            .doubt(self.cursor.names(start, end).filter(|name| !self.names.contains_key(name)));
    }

    /// Keeps the id of a declaration that could not be read, so that later ones keep theirs.
    fn stand_in(&mut self, word: Keyword) {
        let (Program { records, states, inputs, .. }, name) =
            (&mut self.program, Default::default());
        match word {
            Keyword::Record => records.push(Record { name, fields: Vec::new() }),
            Keyword::State => {
                states.push(State { name, kind: StateKind::Scalar(Value::Bool(false)) })
            }
            Keyword::Input => inputs.push(Input { name, params: Vec::new(), handler: None }),
            _ => {}
        }
    }

    /// Checks that the text ends here, or goes on with something that a pass will read.
    fn expect_declaration(&mut self) -> Result<()> {
        use Keyword::*;
        match self.cursor.kind() {
            Kind::End => Ok(()),
            Kind::Keyword(Record | State | Input | Fn | View | On) => {
                self.cursor.advance();
                self.cursor.name("a name").map(drop)
            }
            _ if self.cursor.eat_word("fn") => self.cursor.expected("a name"),
            _ => self.cursor.expected("`record`, `state`, `input`, `fn`, `view` or `on`"),
        }
    }

    fn declaration(&mut self, word: Keyword) -> Result<()> {
        self.cursor.advance();
        let read = match word {
            Keyword::Record => self.record(),
            Keyword::State => self.state(),
            Keyword::Input => self.input(),
            Keyword::Fn => self.function(),
            Keyword::View => self.view(),
            _ => self.handler(),
        };
        read.inspect_err(|_| self.stand_in(word))?;
        if !self.cursor.skip_statement_ends() && self.cursor.kind() != Kind::End {
            return self.cursor.expected("a line end or `;` after the declaration");
        }
        self.expect_declaration()
    }

    fn record(&mut self) -> Result<()> {
        let name = self.cursor.name("a name")?;
        let id = RecordId(self.program.records.len() as u32);
        let mut fields = Vec::new();
        self.field_list(|this| {
            let field = this.cursor.name("a field's name")?;
            if field.text == "position" {
                return fail(field.span, "a field may not be called `position`: items have one");
            }
            if this.fields.insert((id, field.text), FieldId(fields.len() as u32)).is_some() {
                return fail(field.span, format!("the field `{}` is declared twice", field.text));
            }
            this.cursor.expect(Kind::Assign, "`=` and the field's default")?;
            fields.push(Field { name: field.text.into(), default: this.constant()? });
            Ok(())
        })?;
        if fields.is_empty() {
            return fail(name.span, "a record needs at least one field");
        }
        self.given_at.resize(fields.len().max(self.given_at.len()), Span::default());
        self.program.records.push(Record { name: name.text.into(), fields });
        Ok(())
    }

    fn state(&mut self) -> Result<()> {
        let name = self.cursor.name("a name")?.text.into();
        let kind = if self.cursor.eat(Kind::Colon) {
            StateKind::List(self.list_type()?)
        } else {
            self.cursor.expect(Kind::Assign, "`= constant` or `: list of Record`")?;
            StateKind::Scalar(self.constant()?)
        };
        self.program.states.push(State { name, kind });
        Ok(())
    }

    fn input(&mut self) -> Result<()> {
        let name = self.cursor.name("a name")?.text.into();
        let id = InputId(self.program.inputs.len() as u32);
        self.cursor.expect(Kind::Assign, "`= message`")?;
        if !self.cursor.eat_word("message") {
            return self.cursor.expected("`message`");
        }
        let mut params = Vec::new();
        if self.cursor.kind() == Kind::OpenBrace {
            self.field_list(|this| {
                let name = this.cursor.name("a field's name")?;
                if this.params.insert((id, name.text), ParamId(params.len() as u32)).is_some() {
                    return fail(name.span, format!("the field `{}` is declared twice", name.text));
                }
                this.cursor.expect(Kind::Colon, "`:` and the field's type")?;
                params.push(Param { name: name.text.into(), ty: this.param_type()? });
                Ok(())
            })?;
        }
        self.program.inputs.push(Input { name, params, handler: None });
        Ok(())
    }

    fn view(&mut self) -> Result<()> {
        let name = self.cursor.name("a name")?.text.into();
        self.cursor.expect(Kind::Assign, "`=`")?;
        self.body = Body::default();
        let value = self.scalar("a view")?.expr;
        let locals = std::mem::take(&mut self.body.locals);
        self.program.views.push(View { name, locals, value });
        Ok(())
    }

    fn handler(&mut self) -> Result<()> {
        let name = self.cursor.name("a name")?;
        let Some(&Meaning::Input(id)) = self.names.get(name.text) else {
            return fail(name.span, format!("there is no input called `{}`", name.text));
        };
        if self.program.inputs[id.index()].handler.is_some() {
            return fail(name.span, format!("`{}` already has a handler", name.text));
        }
        self.body = Body { input: Some(id), ..Body::default() };
        let body = self.block()?;
        let locals = std::mem::take(&mut self.body.locals);
        self.program.inputs[id.index()].handler = Some(Handler { locals, body });
        Ok(())
    }

    fn constant(&mut self) -> Result<Value> {
        Ok(if self.cursor.eat(Kind::Keyword(Keyword::True)) {
            Value::Bool(true)
        } else if self.cursor.eat(Kind::Keyword(Keyword::False)) {
            Value::Bool(false)
        } else if self.cursor.eat(Kind::Operator(Binary::Subtract)) {
            Value::Number(-self.cursor.number()?)
        } else if self.cursor.kind() == Kind::Number {
            Value::Number(self.cursor.number()?)
        } else {
            lacking::no_operand(&self.cursor)?;
            return self.cursor.expected("a constant: a number, `true` or `false`");
        })
    }

    fn param_type(&mut self) -> Result<ParamType> {
        let scalars =
            [("u32", ParamType::U32), ("number", ParamType::Number), ("bool", ParamType::Bool)];
        match scalars.into_iter().find(|(word, _)| self.cursor.eat_word(word)) {
            Some((_, ty)) => Ok(ty),
            None => {
                self.list_of("`u32`, `number`, `bool` or `list of Record`").map(ParamType::Rows)
            }
        }
    }

    fn list_of(&mut self, wanted: &str) -> Result<RecordId> {
        if !self.cursor.eat_word("list") {
            lacking::no_type(&self.cursor)?;
            return self.cursor.expected(wanted);
        }
        if !self.cursor.eat_word("of") {
            return self.cursor.expected("`of`");
        }
        if !self.names.contains_key(self.cursor.text(self.cursor.span())) {
            lacking::no_item_type(&self.cursor)?;
        }
        self.record_name()
    }

    pub(super) fn list_type(&mut self) -> Result<ListType> {
        let record = self.list_of("`list of Record`")?;
        if !self.cursor.eat_word("by") {
            return Ok(ListType { record, key: None });
        }
        let name = self.cursor.name("the name of the key field")?;
        match self.field(record, name)? {
            (key, Type::Number) => Ok(ListType { record, key: Some(key) }),
            _ => fail(name.span, format!("a key must be a number, but `{}` is a bool", name.text)),
        }
    }
}
